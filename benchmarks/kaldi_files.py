"""The graph and likelihoods of the Kaldi baseline, in this project's terms."""

from pathlib import Path

import numpy as np

from bridge.graph.network import ARC, NONE, PAUSE, Graph
from bridge.lattice.lattice import Lattice
from lexicons.arrays import distinct_rows, offsets_of, ranges

BEAM, LATTICE_BEAM, MAX_ACTIVE, MIN_ACTIVE, LM_WEIGHT = 13.0, 6.0, 7000, 200, 1 / 0.083333


def read_hclg(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Arcs as rows of (source, destination, density or NONE, word, cost), and finals as (state, cost)."""
    _, *by_transition_id = (folder / "pdfs.txt").read_text().split()
    pdfs = np.array([NONE, *map(int, by_transition_id)])
    arcs, finals = [], []
    with (folder / "HCLG.txt").open() as lines:
        for fields in map(str.split, lines):
            rows, width = (arcs, 5) if len(fields) > 2 else (finals, 2)
            rows.extend(map(float, [*fields, "0"][:width]))
    table = np.reshape(arcs, (-1, 5))
    table[:, 2] = pdfs[table[:, 2].astype(int)]
    return table, np.reshape(finals, (-1, 2))


def as_graph(table: np.ndarray, finals: np.ndarray, densities: int) -> Graph:
    """The same paths and costs. A node is a state together with the density on the arcs that enter it."""
    start, end = int(table[0, 0]), int(table[:, :2].max()) + 1
    exits = np.zeros((len(finals), 5))
    exits[:, 0], exits[:, 1:4], exits[:, 4] = finals[:, 0], (end, NONE, 0), finals[:, 1]
    table = np.vstack([table, exits])
    table = table[np.argsort(table[:, 0], kind="stable")]
    src, dst, pdf, word = table[:, :4].astype(int).T
    nodes, targets = distinct_rows(np.column_stack([np.append(dst, start), np.append(pdf, NONE)]))
    arcs = np.full(len(table), np.array((0, NONE, NONE, NONE, 0, 0, 0), ARC))
    arcs["dst"], arcs["word"] = targets[:-1], np.where(word > 0, word, np.where(dst == end, PAUSE, NONE))
    arcs["cost"] = arcs["lm"] = table[:, 4]
    bounds = offsets_of(np.bincount(src, minlength=end + 1))
    counts = np.diff(bounds)[nodes[:, 0]]
    arcs = arcs.take(ranges(bounds[nodes[:, 0]], counts))
    columns = np.arange(densities)[:, None]
    return Graph(
        offsets_of(counts), arcs, nodes[:, 1].astype(np.int32), columns, targets[-1:], len(nodes) - 1
    )


def as_kaldi_text(lattice: Lattice, word_ids: dict[str, int]) -> str:
    ids = [0, *(word_ids[word.plain] for word in lattice.symbols[1:])]
    rows = zip(
        lattice.src,
        lattice.dst,
        lattice.labels,
        -lattice.scores["lm"],
        -lattice.scores["acoustic"],
        strict=True,
    )
    arcs = "".join(f"{src} {dst} {ids[label]} {lm},{acoustic},\n" for src, dst, label, lm, acoustic in rows)
    return f"{lattice.id}\n{arcs}{len(lattice.times) - 1}\n\n"
