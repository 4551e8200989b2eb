"""A picture of a lattice, by Graphviz."""

import graphviz
import numpy as np

from bridge.lattice import paths
from bridge.lattice.hypothesis import Weighing
from lexicons.drawing import empty_graph, plain_label


def draw_lattice(weighing: Weighing, most_arcs: int) -> graphviz.Digraph:
    """The arcs of the best paths. Each has its word and posterior, and the best path is heavy."""
    lattice, excess = weighing.lattice, paths.excess(*weighing.graph)
    best = set(paths.best_arcs(*weighing.graph).tolist())
    limit = np.sort(excess)[most_arcs] - 1e-6 if len(excess) > most_arcs else np.inf
    arcs = sorted({*np.flatnonzero(excess < limit).tolist(), *best})
    graph = empty_graph(len(arcs), "draw a shorter utterance, or fewer of its arcs")
    shown = f" (the best {len(arcs)} of {len(lattice)} arcs)" * (len(arcs) < len(lattice))
    graph.attr(label=plain_label(lattice.id + shown), fontname="sans-serif")
    for node in np.union1d(lattice.src[arcs], lattice.dst[arcs]).tolist():
        label = f"{lattice.times[node]:.2f}" if lattice.timed else ""
        graph.node(str(node), label, shape="box", style="rounded", width="0.2", height="0.2", margin="0.04")
    for arc in arcs:
        label = plain_label(f"{lattice.symbols[lattice.labels[arc]]} {weighing.posteriors[arc]:.2f}")
        style = (
            {"penwidth": "2.5", "color": "#1f5a85", "weight": "8"} if arc in best else {"color": "#777777"}
        )
        graph.edge(str(lattice.src[arc]), str(lattice.dst[arc]), label, **style)
    return graph
