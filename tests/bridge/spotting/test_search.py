import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge import SearchSettings
from bridge.acoustic.durations import Durations
from bridge.acoustic.topology import EXIT, Topology
from bridge.acoustic.tying import Tying
from bridge.spotting.keywords import Keyword
from bridge.spotting.network import Parameters, build_network
from bridge.spotting.search import ExhaustiveSearch, Search
from lexicons import SILENCE, Lexicon, Phone, schemes

LONGEST = 50


class Toy:
    """Monophones, with a row of scores for each state."""

    def __init__(self, words, topology, durations=None):
        self.words, self.topology = words, topology
        bases = [SILENCE.base, *sorted({base for word in words for base in word})]
        self.first = {base: n * topology.states for n, base in enumerate(bases)}
        tying = Tying.monophone(dict.fromkeys(bases, topology), 1)
        self.rows = tying.durations.leaves
        model = Parameters(tying, tying.initial_transitions(), [np.arange(self.rows)], durations)
        keywords = [Keyword("", ((tuple(map(Phone, word)),),)) for word in words]
        self.network, _, self.columns = build_network(keywords, model, 1.0)

    def endings(self, scores, search=Search, cuts=(), **settings):
        pools = np.split(self.columns.rows, self.columns.pool_bounds[1:-1])
        ratios = np.column_stack([scores[:, pool].max(axis=1) for pool in pools]).astype(np.float32)
        running = search(self.network, SearchSettings(**settings), LONGEST)
        return np.concatenate([running.advance(part) for part in np.split(ratios, cuts) if len(part)])

    def spoken(self, units, frames=2):
        """Scores under which only these units fit."""
        rows = [self.first[unit] + state for unit in units for state in range(self.topology.states)]
        return np.where(np.repeat(rows, frames)[:, None] == np.arange(self.rows), 0.0, -1000.0)

    def best_total(self, word, scores):
        """Of every path through the word that uses all these frames."""

        def onward(unit, state, time):
            if time == len(scores):
                return -math.inf
            ways = [
                math.log(p)
                + (
                    onward(unit, to, time + 1)
                    if to != EXIT
                    else onward(unit + 1, 0, time + 1)
                    if unit + 1 < len(word)
                    else [-math.inf, 0][time + 1 == len(scores)]
                )
                for to, p in self.topology.moves[state]
            ]
            return scores[time, self.first[word[unit]] + state] + max(ways)

        return onward(0, 0, 0)


def demisyllables(*words):
    lexicon = schemes.demisyllable(Lexicon.from_words(words, "es"))
    return [tuple(phone.base for phone in lexicon[word][0].phones) for word in words]


def fitting(endings):
    return {int(ending["word"]) for ending in endings if ending["total"] > -500}


def test_the_papers_three_words_share_a_tail_and_keep_their_names():
    words = demisyllables("treinta", "sesenta", "setenta")
    toy = Toy(words, Topology.left_to_right(2))
    assert (len(toy.network.depth) - 1, len(toy.network.exits)) == (14, 9 * 2)
    for number, word in enumerate(words):
        endings = toy.endings(toy.spoken(word))
        best = endings[endings["score"].argmax()]
        assert (fitting(endings), best["start"], best["end"]) == ({number}, 0, 4 * len(word))


def test_several_hypotheses_let_all_three_through_the_shared_tail():
    words = demisyllables("treinta", "sesenta", "setenta")
    toy = Toy(words, Topology.left_to_right(2))
    scores = toy.spoken(words[1]) / 1000
    last = [toy.endings(scores, hypotheses=n) for n in (1, 2, 3)]
    assert [set(x["word"][x["end"] == len(scores)].tolist()) for x in last] == [{1}, {1, 2}, {0, 1, 2}]


@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=6, unique=True))
def test_the_network_accepts_exactly_its_lexicon(words):
    toy = Toy(words, Topology((((EXIT, 1.0),),)))
    for length in (1, 2, 3):
        for units in itertools.product(sorted(set("".join(words))), repeat=length):
            endings = toy.endings(toy.spoken(units, 1), theta=1.0)
            found = [words[n] for n in fitting(endings[endings["end"] == length])]
            assert found == [word for word in words if tuple(word) == units]


@pytest.mark.parametrize("seed", range(4))
def test_a_pass_from_one_frame_agrees_with_enumeration(seed):
    toy = Toy(["ab", "b", "bab", "cb"], Topology.left_to_right(2 + seed % 2, skips=seed > 1))
    scores = -np.random.default_rng(seed).exponential(size=(9, toy.rows))
    endings = toy.endings(scores, theta=1.0)
    assert set(endings["start"]) == {0}
    for (number, word), end in itertools.product(enumerate(toy.words), range(1, 10)):
        own = endings["total"][(endings["word"] == number) & (endings["end"] == end)]
        assert own.max(initial=-np.inf) == pytest.approx(toy.best_total(word, scores[:end]), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_exhaustive_search_finds_the_best_mean_and_one_pass_never_beats_it(seed):
    toy = Toy(["a", "b"], Topology.left_to_right(3, skips=True))
    scores = -np.random.default_rng(seed).exponential(size=(8, toy.rows))
    exact = {(x["word"], x["end"]): x["score"] for x in toy.endings(scores, ExhaustiveSearch, cuts=[3, 5])}
    assert exact == pytest.approx(
        {
            (number, end): max(toy.best_total(word, scores[n:end]) / (end - n) for n in range(end))
            for number, word in enumerate(toy.words)
            for end in range(2, 9)
        },
        abs=1e-4,
    )
    for word, start, end, total, score in toy.endings(scores).tolist():
        assert score <= exact[word, end] + 1e-4
        assert total <= toy.best_total(toy.words[word], scores[start:end]) + 1e-4


def test_a_path_restarts_where_a_frame_beats_its_average_by_theta():
    toy = Toy(["a"], Topology.left_to_right(1))
    scores = np.log([[1, 0.2], [1, 0.1], [1, 0.3], [1, 0.9]])
    starts = [toy.endings(scores, theta=theta)["start"].tolist() for theta in (0, 0.5, 1)]
    assert starts == [[0, 0, 2, 3], [0, 0, 0, 3], [0, 0, 0, 0]]


@given(st.lists(st.integers(0, 40), max_size=5))
def test_frames_may_come_in_any_chunks(cuts):
    toy = Toy(["ab", "bab", "cb"], Topology.left_to_right(2, skips=True))
    scores = -np.random.default_rng(0).exponential(size=(40, toy.rows))
    assert toy.endings(scores, cuts=sorted(cuts)).tolist() == toy.endings(scores).tolist()


def test_a_units_length_is_scored_by_its_mean_and_variance():
    counts = np.zeros((2, 100))
    counts[:, [7, 11]] = 1e6  # 8 and 12 frames: a mean of 10 and a variance of 4
    toys = [
        Toy(["a"], Topology.left_to_right(1), x)
        for x in (None, Durations.fitted("phone", counts, "gaussian"))
    ]
    plain, timed = (toy.endings(np.zeros((14, 2)), theta=1.0)["total"] for toy in toys)
    assert (timed - plain)[5:] == pytest.approx(-((np.arange(6, 15) - 10) ** 2) / 8, abs=0.02)
