"""Pictures of FSTs, pronunciation trees and lexical networks, by Graphviz."""

import math
from pathlib import Path

import graphviz

from lexicons.errors import InputError
from lexicons.fst import Fst
from lexicons.network import LexicalNetwork, PronunciationTree
from lexicons.storage import replacing
from lexicons.text import AnyPath

MOST_ARCS = 1500  # beyond this, Graphviz takes minutes over a picture that no one can read
SOURCE_SUFFIXES = (".dot", ".gv")


def draw_fst(fst: Fst) -> graphviz.Digraph:
    """Arcs read `input:output/cost`, and final states have two rings."""
    graph = empty_graph(len(fst.arcs))
    for state in sorted({0, *fst.arcs["src"].tolist(), *fst.arcs["dst"].tolist()}):
        cost = float(fst.final[state])
        shape = "doublecircle" if cost < math.inf else "circle"
        graph.node(str(state), f"{state}{_cost(cost)}", shape=shape, style="solid" if state else "bold")
    for src, dst, ilabel, olabel, cost in fst.arcs.tolist():
        read, written = fst.input_symbols[ilabel] if ilabel else "ε", fst.output_symbols[olabel]
        label = read + f":{written}" * (olabel > 0 and written != read) + _cost(cost)
        graph.edge(str(src), str(dst), plain_label(label))
    return graph


def draw_tree(tree: PronunciationTree) -> graphviz.Digraph:
    graph, lexicon, words = empty_graph(len(tree)), tree.lexicon, dict[int, list[str]]()
    for entry, node in zip(lexicon, tree.entry_nodes.tolist(), strict=True):
        words.setdefault(node, []).append(str(entry.word))
    graph.node("0", shape="point")
    for node in range(1, len(tree) + 1):
        label = lexicon.symbol(lexicon.phones[tree.units[node]])
        label += f" → {', '.join(words[node])}" if node in words else ""
        _unit(graph, str(node), label, node in words)
        graph.edge(str(tree.parents[node]), str(node))
    return graph


def draw_network(network: LexicalNetwork) -> graphviz.Digraph:
    graph = empty_graph(len(network.starts) + len(network.src))
    graph.node("start", shape="point")
    for state in range(len(network)):
        _unit(graph, str(state), network.tree.lexicon.symbol(network.unit(state)), network.is_end[state])
    graph.edges(("start", str(state)) for state in network.starts)
    graph.edges(zip(map(str, network.src), map(str, network.dst), strict=True))
    return graph


def save_picture(graph: graphviz.Digraph, path: AnyPath) -> None:
    """In the format that the suffix names. Only `.dot` and `.gv` do without Graphviz's programs."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".png", ".pdf", *SOURCE_SUFFIXES):
        raise InputError.at(path, None, "a picture's name must end in .svg, .png, .pdf or .dot")
    try:
        data = graph.source.encode() if suffix in SOURCE_SUFFIXES else graph.pipe(format=suffix[1:])
    except graphviz.ExecutableNotFound:
        problem = "drawing needs Graphviz's `dot` (graphviz.org/download); a name that ends in .dot does not"
        raise InputError(problem) from None
    with replacing(Path(path)) as partial:
        partial.write_bytes(data)


def empty_graph(arcs: int, advice: str = "choose some words") -> graphviz.Digraph:
    if arcs > MOST_ARCS:
        raise InputError(f"{arcs} arcs are too many to draw (the limit is {MOST_ARCS}): {advice}")
    font = {"fontname": "sans-serif", "fontsize": "11"}
    return graphviz.Digraph(
        graph_attr={"rankdir": "LR"}, node_attr=font, edge_attr=font | {"arrowsize": "0.7"}
    )


def _unit(graph: graphviz.Digraph, name: str, label: str, is_end: bool) -> None:
    graph.node(name, plain_label(label), shape="box", style="rounded", peripheries=str(1 + is_end))


def _cost(cost: float) -> str:
    return f"/{cost:.2f}" if 0.005 < abs(cost) < math.inf else ""


def plain_label(label: str) -> str:
    """Graphviz would read backslashes, entities and angle brackets as its own."""
    return graphviz.escape(label.replace("&", "&amp;"))
