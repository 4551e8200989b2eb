"""Small random lattices, and all that their paths hold."""

import numpy as np
import pytest

from bridge import Lattice
from bridge.lattice.lattice import SILENCE_WORD
from lexicons import Word
from tests.oracles import dag_paths

SYMBOLS = (SILENCE_WORD, Word("no"), Word("no", (("final", "1"),)), Word("go"), Word("'em"), Word("né"))


def random_lattice(seed, nodes=6, symbols=SYMBOLS):
    random = np.random.default_rng(seed)
    pairs = [
        (a, b)
        for a in range(nodes)
        for b in range(a + 1, nodes)
        for _ in range(random.integers(2) + (b == a + 1))
    ]
    src, dst = np.array(pairs, np.int32).T.copy()
    scores = {name: -random.random(len(src)).astype(np.float32) * 5 for name in ("acoustic", "lm")}
    labels = random.integers(len(symbols), size=len(src)).astype(np.int32)
    weights = {"acoustic": 1.0, "lm": 2.0}
    return Lattice(f"id{seed}", symbols, np.arange(nodes) / 10, src, dst, labels, scores, weights)


def every_path(lattice):
    """Of each: its plain words, its arcs and its weighted score."""
    total = lattice.total()
    for path in dag_paths(lattice.src.tolist(), lattice.dst.tolist()):
        words = tuple(lattice.symbols[label].plain for label in lattice.labels[path] if label)
        yield words, path, total[path].sum()


def contents(lattice, columns=("acoustic", "lm"), timed=True):
    """Each path's tagged words with their times, and its totals."""
    arcs, rows = list(lattice), []
    for _, path, _ in every_path(lattice):
        spoken = [arcs[n] for n in path if lattice.labels[n]]
        words = [(a.word, round(a.start, 3), round(a.end, 3)) if timed else a.word for a in spoken]
        rows.append((words, [sum(arcs[n].scores[name] for n in path) for name in columns]))
    return sorted(rows)


def assert_same_paths(found, expected, **options):
    found, expected = contents(found, **options), contents(expected, **options)
    assert [words for words, _ in found] == [words for words, _ in expected]
    assert np.array([x for _, x in found]) == pytest.approx(np.array([x for _, x in expected]), abs=1e-3)


def levenshtein(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]
