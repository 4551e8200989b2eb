"""The engines on small random graphs, against the enumeration of every path."""

import sys

import numpy as np
import pytest

from bridge.graph.network import ARC, NONE, Graph
from bridge.runtime.executors import Workers
from bridge.search import native
from bridge.search.engine import Query, open_engine, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.words import word_lattice
from lexicons import InputError, Word
from lexicons.arrays import offsets_of
from tests.oracles import best_by_key, lattice_strings, log_sum

WORDS = [Word(name) for name in ("<sil>", "a", "b", "c")]
WIDE, COLUMNS = Beams(1e4, 1e4, 10**6, 0), 4


def make_space(node_columns, arcs):
    """From (source, destination, word, cost) in order of source. The last node is the end."""
    table = np.array([(dst, NONE, word, NONE, cost, cost, 0) for _, dst, word, cost in arcs], ARC)
    offsets = offsets_of(np.bincount([arc[0] for arc in arcs], minlength=len(node_columns)))
    nodes = np.array(node_columns, np.int32)
    return SearchSpace(
        Graph(offsets, table, nodes, np.arange(COLUMNS)[:, None], np.array([0]), len(nodes) - 1),
        np.zeros(0),
        1.0,
    )


def random_space(random, adjoining_nulls):
    columns = [NONE, *random.integers(COLUMNS, size=4), NONE, NONE, NONE]
    arcs = []
    for src in range(7):
        for dst in random.integers(1, 8, size=4):
            if not (columns[src] == columns[dst] == NONE) or (adjoining_nulls and dst > src):
                word = random.integers(4) if columns[dst] == NONE or random.random() < 0.1 else NONE
                arcs.append((src, dst, word, np.float32(2 * random.random())))
    return make_space(columns, arcs)


def every_path(space, scores):
    """(score, words, the column of each frame)"""
    graph, stack = space.graph, [(0, 0.0, (), ())]
    while stack:
        node, score, words, columns = stack.pop()
        if node == graph.end and len(columns) == len(scores):
            yield score, words, columns
        for arc in graph.arcs[graph.offsets[node] : graph.offsets[node + 1]]:
            column, said = (
                graph.node_columns[arc["dst"]],
                words + (WORDS[arc["word"]].plain,) * int(arc["word"] != NONE),
            )
            if column == NONE:
                stack.append((arc["dst"], score - float(arc["cost"]), said, columns))
            elif len(columns) < len(scores):
                stack.append(
                    (
                        arc["dst"],
                        score - float(arc["cost"]) + scores[len(columns), column],
                        said,
                        (*columns, column),
                    )
                )


@pytest.mark.parametrize("seed", range(40))
def test_viterbi_forward_backward_and_lattices_agree_with_enumeration(engine, seed):
    random = np.random.default_rng(seed)
    space, scores = random_space(random, engine == "native"), -3 * random.random((4, COLUMNS))
    expected, searcher = list(every_path(space, scores)), open_engine(engine)
    (trellis,) = searcher.search(space, None, [Query(scores)], WIDE)
    if not expected:
        assert trellis is None
        return
    top = max(score for score, _, _ in expected)
    assert -trellis.best_path().costs().sum() == pytest.approx(top, abs=1e-4)

    total, gamma, found = (
        log_sum([path[0] for path in expected]),
        np.zeros(scores.shape),
        np.zeros(scores.shape),
    )
    for score, _, columns in expected:
        gamma[np.arange(len(scores)), columns] += np.exp(score - total)
    occupancy = trellis.occupancy(trellis.posteriors(), least=0)
    np.add.at(found, (occupancy.frames, occupancy.leaves[:, 0]), occupancy.weights)
    np.testing.assert_allclose(found, gamma, atol=1e-4)

    strings = best_by_key((words, score) for score, words, _ in expected)
    in_lattice = lattice_strings(word_lattice(trellis, WORDS, "id"))
    assert {words: score for words, (score, _) in in_lattice.items()} == pytest.approx(strings, abs=1e-4)

    (pruned,) = searcher.search(space, None, [Query(scores)], Beams(1e4, 1.5, 10**6, 0))
    in_lattice = lattice_strings(word_lattice(pruned, WORDS, "id"))
    for words in (words for words, score in strings.items() if score > top - 1.499):
        assert in_lattice[words][0] == pytest.approx(strings[words], abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_pruning_along_the_way_changes_nothing(seed, monkeypatch):
    random = np.random.default_rng(seed)
    space, query = random_space(random, True), Query(-3 * random.random((200, COLUMNS)))
    (once,) = open_engine().search(space, None, [query], Beams(8, 2))
    monkeypatch.setattr(native, "LINKS_BETWEEN_PRUNINGS", 7)
    (often,) = open_engine().search(space, None, [query], Beams(8, 2))
    assert (once is None) == (often is None)
    for field in ("times", "src", "dst", "arc_numbers", "emissions") if once else ():
        assert np.array_equal(getattr(once, field), getattr(often, field))


def garden_path():
    """Node 1 looks better by 1 a frame, but only node 2, and then 3, leads to the end."""
    arcs = [(0, 1, NONE, 0), (0, 2, NONE, 0), (1, 1, NONE, 0), (2, 2, NONE, 0), (2, 3, NONE, 0), (3, 4, 1, 0)]
    return make_space([NONE, 0, 1, 2, NONE], arcs), np.tile([0.0, -1, -1, -1], (12, 1))


def search(engine, space, scores, beams, **options):
    return search_all(
        open_engine(engine), space, None, [Query(scores)], beams, lambda _, t: t, Workers(), **options
    )[0]


def test_an_empty_search_is_retried_with_a_wider_beam(engine):
    (space, scores), narrow = garden_path(), Beams(4, 1, 100, 0)
    assert open_engine(engine).search(space, None, [Query(scores)], narrow) == [None]
    assert word_lattice(search(engine, space, scores, narrow), WORDS, "id").best().words == ["a"]


def test_a_search_that_cannot_end_may_stop_short(engine):
    space, scores = garden_path()
    assert search(engine, space, scores[:1], WIDE) is None
    trellis = search(engine, space, scores[:1], WIDE, partial=True)
    assert trellis.space is not space
    assert word_lattice(trellis, WORDS, "id").best().words == []


def test_max_active_bounds_the_tokens_of_a_frame():
    count = 1000
    arcs = [(0, n, NONE, n / 100) for n in range(1, count + 1)]
    arcs += [(n, dst, word, 0) for n in range(1, count + 1) for dst, word in ((n, NONE), (count + 1, 1))]
    space = make_space([NONE, *[0] * count, NONE], arcs)
    trellis = search("native", space, np.zeros((3, COLUMNS)), Beams(20, 20, 100, 0))
    assert 100 <= (trellis.times == 2).sum() <= 105


def test_a_cycle_of_null_nodes_is_refused():
    space = make_space([NONE, NONE, NONE], [(0, 1, NONE, 0), (1, 0, NONE, 0)])
    with pytest.raises(InputError, match="cycle"):
        search("native", space, np.zeros((1, COLUMNS)), WIDE)


def test_a_k2_that_does_not_load_gives_one_line_with_the_cure(tmp_path, monkeypatch):
    (tmp_path / "k2.py").write_text("raise ImportError('undefined symbol:\\n_ZN2at')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "k2", raising=False)
    with pytest.raises(InputError, match=r"^k2 .* with torch \d.*undefined symbol: _ZN2at.*pip install .*$"):
        open_engine("k2")


@pytest.mark.k2
@pytest.mark.parametrize("device", ["cuda:99", "abacus"])
def test_a_missing_device_is_named(device):
    with pytest.raises(InputError, match=device):
        open_engine("k2", device)
