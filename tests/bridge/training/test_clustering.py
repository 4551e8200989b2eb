import itertools

import numpy as np

from bridge.acoustic.tree import answers
from bridge.training.clustering import ContextStatistics, find_questions, grow_tree
from lexicons import SILENCE, Phone

PHONES = [SILENCE, *(Phone(base).tagged(creaky=creaky) for base in "aeptk" for creaky in "01")]


def grow(shift, asks=True):
    """A tree over quinphones of `a`, whose mean is `shift(phones)`. Vowels differ from stops."""
    random = np.random.default_rng(0)
    windows = random.integers(1, len(PHONES), (3000, 5))
    means = [
        [shift([PHONES[n] for n in row]) * (PHONES[row[2]].base == "a"), 5 * (PHONES[row[2]].base in "ae")]
        for row in windows
    ]
    frames = random.normal(np.array(means)[:, None], 1, (len(windows), 5, 2))
    statistics = np.column_stack([np.full(len(windows), 5), frames.sum(axis=1), (frames**2).sum(axis=1)])
    questions = find_questions(
        PHONES,
        np.ones(len(PHONES), int),
        windows[:, 2],
        np.zeros(len(windows), int),
        statistics,
        lambda _: asks,
    )
    roots = np.array([PHONES[n].base != "a" for n in windows[:, 2]], int)
    return grow_tree(
        PHONES, questions, windows, roots, statistics, np.array([True, False]), leaves=20
    ), windows


def asked(tree):
    return {(position - 2, tree.questions[question].key) for position, question, _, _ in tree.splits.tolist()}


def test_a_planted_effect_of_a_class_two_phones_away_takes_one_split():
    tree, windows = grow(lambda phones: 2.0 * (phones[4].base in "ptk"))
    leaves = tree.look_up(np.zeros(len(windows), int), windows, answers(tree.questions, PHONES))
    assert asked(tree) == {(2, "base")}
    assert len({(leaf, PHONES[n].base in "ptk") for leaf, n in zip(leaves, windows[:, 4], strict=True)}) == 2


def test_a_tag_attracts_splits_only_if_it_matters_and_is_allowed():
    def creak(phones):
        return 2.0 * (phones[2].tag("creaky") == "1")

    assert asked(grow(creak)[0]) == {(0, "creaky")}
    assert (0, "creaky") not in asked(grow(creak, asks=False)[0])
    assert asked(grow(lambda _: 0.0)[0]) == set()


def test_context_statistics_add():
    random = np.random.default_rng(0)
    rows = np.array(list(itertools.product(range(3), repeat=2)))
    chosen = [random.permutation(9)[:5] for _ in range(8)]
    parts = [ContextStatistics([(rows[some], np.ones((5, 3)))]) for some in chosen]
    contexts, sums = sum(parts[1:], parts[0]).merged()
    assert np.array_equal(contexts, rows)
    assert np.array_equal(sums[:, 0], np.bincount(np.concatenate(chosen)))
