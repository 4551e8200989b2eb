"""Explicit durations on both engines, against the enumeration of every segmentation."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats

from bridge.acoustic.durations import LONGEST, Durations, Timing, add_lengths
from bridge.acoustic.topology import Topology
from bridge.acoustic.tying import Tying
from bridge.graph.compiler import GraphCompiler
from bridge.runtime.executors import Workers
from bridge.search.engine import Query, open_engine, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.words import word_lattice
from lexicons import Entry, Grammar, Lexicon, Phone, Word
from tests.oracles import best_by_key, lattice_strings, log_sum

WIDE = Beams(1e4, 1e4, 10**6, 0)
SPELLINGS = {"a": "A", "b": "B", "ab": "AB"}
LEXICON = Lexicon(Entry(Word(word), tuple(map(Phone, phones))) for word, phones in SPELLINGS.items())
TYING = Tying.monophone({base: Topology.left_to_right(2) for base in ("SIL", "A", "B")}, 1)
LEAVES = {"A": (2, 3), "B": (4, 5)}
SENTENCES = ["a", "b a", "ab", "a b", "ab a"]


def random_task(seed, frames=8):
    random = np.random.default_rng(seed)
    stay = random.uniform(0.2, 0.8, 6)
    graph = GraphCompiler(TYING, LEXICON, "none").for_language_model(Grammar.from_sentences(SENTENCES))
    space = SearchSpace(graph, np.log(np.column_stack([stay, 1 - stay])), 1.0)
    return random, space, -3 * random.random((frames, 6))


def search(engine, space, durations, emissions, beams=WIDE):
    space = replace(space, timing=durations and Timing.of(TYING, space.transitions, durations))
    query = Query(emissions[:, space.graph.columns[:, 0]])
    return search_all(open_engine(engine), space, None, [query], beams, lambda _, x: x, Workers())[0]


def segmentations(durations, emissions):
    """(words, score, the leaf of each frame, each unit's leaf and length), by Ferguson's definition."""
    for sentence in SENTENCES:
        leaves = [leaf for word in sentence.split() for phone in SPELLINGS[word] for leaf in LEAVES[phone]]
        for cuts in itertools.combinations(range(1, len(emissions)), len(leaves) - 1):
            lengths = np.diff([0, *cuts, len(emissions)])
            frames = np.repeat(leaves, lengths)
            units = list(zip(leaves, lengths, strict=True))
            if durations.unit == "phone":
                units = list(zip(leaves[1::2], lengths[::2] + lengths[1::2], strict=True))
            score = emissions[np.arange(len(frames)), frames].sum() - np.log(len(SENTENCES))
            for leaf, length in units:
                score += (
                    durations.table[leaf, min(length, 3) - 1] + max(length - 3, 0) * durations.decay[leaf]
                )
            yield tuple(sentence.split()), score, frames, units


def occupancies(trellis, frames):
    occupancy, found = trellis.occupancy(trellis.posteriors(), least=0), np.zeros((frames, 6))
    np.add.at(found, (occupancy.frames, occupancy.leaves[:, 0]), occupancy.weights)
    return found


@pytest.mark.parametrize("unit", ["state", "phone"])
@pytest.mark.parametrize("seed", range(4))
def test_best_paths_posteriors_and_expected_counts_agree_with_enumeration(engine, unit, seed):
    random, space, emissions = random_task(seed)
    durations = Durations(unit, -3 * random.random((6, 3)), -random.random(6))
    trellis, expected = search(engine, space, durations, emissions), list(segmentations(durations, emissions))
    strings = best_by_key((words, score) for words, score, _, _ in expected)
    lattice = word_lattice(trellis, [Word("<sil>"), *(entry.word for entry in LEXICON)], "id")
    found = {words: score for words, (score, _) in lattice_strings(lattice).items()}
    assert found == pytest.approx(strings, abs=1e-4)
    best = search(engine, space, durations, emissions, replace(WIDE, lattice_beam=0))
    assert -best.costs().sum() == pytest.approx(max(strings.values()), abs=1e-4)

    total = log_sum([score for _, score, _, _ in expected])
    gamma, counts = np.zeros(emissions.shape), np.zeros((6, LONGEST))
    for _, score, frames, units in expected:
        gamma[np.arange(len(frames)), frames] += np.exp(score - total)
        for leaf, length in units:
            counts[leaf, length - 1] += np.exp(score - total)
    np.testing.assert_allclose(occupancies(trellis, len(emissions)), gamma, atol=1e-4)
    leaves = trellis.space.timing.leaves[trellis.arcs["label"]]
    counted = np.zeros((6, LONGEST))
    add_lengths(counted, leaves, trellis.lengths, trellis.posteriors())
    np.testing.assert_allclose(counted, counts, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_geometric_durations_reproduce_the_plain_hmm(engine, seed):
    _, space, emissions = random_task(seed, frames=30)
    stay, leave = space.transitions.T
    geometric = Durations("state", leave[:, None] + stay[:, None] * np.arange(4), stay)
    plain, explicit = (search(engine, space, durations, emissions) for durations in (None, geometric))
    assert explicit.best_path().costs().sum() == pytest.approx(plain.best_path().costs().sum(), abs=1e-3)
    np.testing.assert_allclose(occupancies(explicit, 30), occupancies(plain, 30), atol=1e-4)


def test_the_weight_counts_the_duration_column_in_the_search_and_the_lattice_alike():
    random, space, emissions = random_task(0)
    trellis = search(
        "native", space, Durations("phone", -3 * random.random((6, 3)), -np.ones(6), 4.0), emissions
    )
    words = [Word("<sil>"), *(entry.word for entry in LEXICON)]
    whole, pruned = (word_lattice(trellis, words, "id", beam=beam) for beam in (np.inf, 5.0))
    assert whole.weights["duration"] == 4
    assert whole.best().scores["duration"] != 0
    assert whole.best().score == pytest.approx(-trellis.best_path().costs().sum(), abs=1e-4)
    assert (pruned.best().score, len(pruned) < len(whole)) == (pytest.approx(whole.best().score), True)


@pytest.mark.parametrize(
    ("family", "truth"),
    [
        ("gamma", scipy.stats.gamma(6, scale=2).pdf),
        ("lognormal", scipy.stats.lognorm(0.4, scale=9).pdf),
        ("geometric", scipy.stats.geom(0.2).pmf),
        ("histogram", lambda n: scipy.stats.norm(4, 1).pdf(n) / 2 + scipy.stats.norm(30, 8).pdf(n) / 2),
    ],
)
def test_each_family_recovers_its_distribution_sums_to_one_and_allows_any_length(family, truth):
    expected = truth(np.arange(1, LONGEST + 1))
    fitted = Durations.fitted("phone", np.stack([1e5 * expected, 0 * expected]), family)
    lengths = np.arange(1, 5000)
    for leaf in range(2):  # one that saw nothing is like the rest
        scores = fitted.log_probabilities(np.full(len(lengths), leaf), lengths)
        assert np.isfinite(scores).all()
        assert np.exp(scores).sum() == pytest.approx(1)
    assert np.abs(np.exp(fitted.table[0, :LONGEST]) - expected).sum() < 0.08
