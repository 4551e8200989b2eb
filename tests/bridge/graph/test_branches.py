"""Multi-path graphs against the paper's example and a direct enumeration; biphones against their sources."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import logsumexp

from bridge.acoustic.biphones import Blend, with_blends
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.model import AcousticModel, Stream
from bridge.acoustic.multipath import BRANCH, Multipath, with_branches
from bridge.acoustic.topology import EXIT, Topology
from bridge.acoustic.tree import Question, Tree
from bridge.acoustic.tying import PhoneTying, Tying
from bridge.graph.compiler import GraphCompiler
from bridge.graph.network import NONE
from bridge.lattice import paths
from bridge.search.engine import Query, open_engine
from bridge.search.space import SearchSpace
from lexicons import SILENCE, Entry, InputError, Lexicon, NgramModel, Phone, Word
from tests.bridge.graph.test_compiler import WIDE, World
from tests.oracles import arpa_text, log_sum, ways_to_say


def numbered(tying):
    """A model in which each leaf is one Gaussian, whose mean is the leaf's number."""

    def stream(count):
        means = np.arange(count, dtype=float)[:, None]
        return Stream(None, None, 1.0, Gmm(np.arange(count + 1), np.ones(count), means, np.ones((count, 1))))

    streams = tuple(stream(tree.leaves) for tree in tying.streams)
    return AcousticModel(16000, tying, streams, tying.initial_transitions())


def taki():
    """One state to a phone, and a leaf for each triphone of the paper's Figure 3."""
    bases = ["SIL", "t", "a", "k", "i"]
    questions = (Question("base", ("SIL",)), Question("base", ("t",)))
    names = ["sil", "t", "i", "sil-k+i", "a-k+i", "t-a+sil", "t-a+k", "x-a+sil", "x-a+k"]
    splits = np.array([[0, 0, ~4, ~3], [2, 0, 2, 3], [0, 1, ~8, ~6], [0, 1, ~7, ~5]])
    tree = Tree(questions, np.array([~0, ~1, 1, 0, ~2]), splits)
    tying = Tying(dict.fromkeys(bases, Topology.left_to_right(1)), 1, 1, (tree,), Tree.unsplit(5))
    return tying, Lexicon([Entry(Word("taki"), tuple(map(Phone, "taki")))], "ja"), names


def unit_strings(graph, names, node):
    if node == graph.end:
        yield ()
    for dst in graph.arcs["dst"][graph.offsets[node] : graph.offsets[node + 1]].tolist():
        column = graph.node_columns[dst]
        own = () if column == NONE else (names[graph.columns[column, 0]],)
        if dst != node:
            yield from (own + rest for rest in unit_strings(graph, names, dst))


@pytest.mark.parametrize(("silence", "biphone", "pause"), list(itertools.product([True, False], repeat=3)))
def test_the_papers_branches_and_their_ablations(silence, biphone, pause):
    tying, lexicon, names = taki()
    wanted = Multipath(silence_branch=silence, biphone_branch=biphone, pause=pause)
    model, branching = with_branches(numbered(tying), lexicon, wanted)
    gmm = model.streams[0].gmm
    # An added leaf is known by what it was made of.
    for mean in gmm.means[len(names) :, 0]:
        names.append("pause" if mean == 0 else "t-a+*" if 5 < mean < 6 else "other")
    graph = GraphCompiler(tying, lexicon, "none", branching).for_transcripts([["taki"]])
    vowels = [["t-a+k"], *[["t-a+sil"]] * silence, *[["t-a+*"]] * biphone]
    consonants = [["a-k+i"], *[["sil-k+i"]] * silence]
    ways = itertools.product(vowels, [[], *[["pause"]] * pause], consonants)
    assert sorted(unit_strings(graph, names, graph.starts[0])) == sorted(
        ("t", *vowel, *gap, *consonant, "i") for vowel, gap, consonant in ways
    )


def test_a_biphone_has_the_moments_of_its_triphones_weighed_by_their_contexts():
    tying, lexicon, names = taki()
    model, branching = with_branches(numbered(tying), lexicon, Multipath())
    number = {phone.base: n for n, phone in enumerate(lexicon.phones)}
    phones = PhoneTying(branching.tying, [*lexicon.phones, Phone("a").tagged(**{BRANCH: "biphone"})])
    silent = 1.5 / 9.5  # each phone counts once more than it occurs, and silence half a time for each word
    for left, after in (("t", "t"), ("k", "x")):
        windows = np.array([[number[left], len(number), right] for right in number.values()])
        (leaf,) = set(phones.leaves(windows, np.zeros(len(windows), int))[:, 0])
        low, gmm = names.index(f"{after}-a+sil"), model.streams[0].gmm
        assert gmm.means[leaf, 0] == pytest.approx(low + 1 - silent)
        assert gmm.variances[leaf, 0] == pytest.approx(1 + silent * (1 - silent))
        assert names[branching.origins[leaf]] == f"{after}-a+k"


@pytest.mark.parametrize("seed", range(4))
def test_blends_keep_the_mean_and_variance_of_both_twins_and_every_old_leaf(seed):
    random = np.random.default_rng(seed)

    def gmm():
        weights = random.dirichlet(np.ones(4), 5).ravel()
        own = np.arange(4) * 4, weights[:12], random.normal(size=(12, 3)), random.uniform(1, 2, (12, 3))
        return Gmm(*own, np.array([2, 0]), weights[12:])

    def moments(gmm, leaf):
        own = slice(*gmm.bounds[leaf : leaf + 2])
        return gmm.weights[own] @ np.hstack([gmm.means[own], gmm.means[own] ** 2 + gmm.variances[own]])

    twins, blend = [gmm(), gmm()], Blend(np.array([0, 1, 3]), random.dirichlet(np.ones(3)))
    for old, new in zip(twins, with_blends(twins, [blend], [3]), strict=True):
        old, new = old.untied(), new.untied()
        assert np.diff(new.bounds).tolist() == [4, 4, 4, 3, 4, 4]
        assert moments(new, 3) == pytest.approx(blend.shares @ [moments(old, n) for n in blend.leaves])
        assert np.allclose([moments(new, n) for n in (0, 1, 2, 4, 5)], [moments(old, n) for n in range(5)])


class BranchedWorld(World):
    """Every choice of a branch for each phone, and of a pause after each syllable."""

    def __init__(self, seed):
        super().__init__(seed)
        self.frames += 4
        self.paths = Multipath(branch_cost=0.4, pause_cost=0.7)
        model, branching = with_branches(numbered(self.tying), self.lexicon, self.paths)
        self.compiler = GraphCompiler(self.tying, self.lexicon, self.silence, branching)
        self.tying, generator = branching.tying, np.random.default_rng(seed)
        self.transitions = -generator.random(model.transitions.shape)
        self.likelihoods = [-3 * generator.random((self.frames, t.leaves)) for t in self.tying.streams]

    def unit(self, phones, at):
        states = range(self.tying.topologies[phones[at].base].states)
        return tuple(tuple(self.leaf(t, phones, at, state) for t in self.tying.trees) for state in states)

    def branches(self, phones, at, first, last):
        """{unit: its least cost}"""
        costs = {}
        for left, right in itertools.product(
            ["own", "sil"][: 1 + first], ["own", "sil", "*"][: 1 + 2 * last]
        ):
            phone, place = phones[at], phones[at].tag("word_position")
            if place:
                initial = left == "sil" or place in ("initial", "single")
                final = right == "sil" or place in ("final", "single")
                place = [["medial", "final"], ["initial", "single"]][initial][final]
                phone = phone.tagged(word_position=place)
            phone = phone.tagged(**{BRANCH: "biphone"}) if right == "*" else phone
            before, after = phones[:at] * (left == "own"), phones[at + 1 :] * (right == "own")
            unit = self.unit([*before, phone, *after], len(before))
            cost = self.paths.branch_cost * ((left != "own") + (right != "own"))
            costs[unit] = min(cost, costs.get(unit, math.inf))
        return costs

    def through(self, arriving, topology, unit):
        """From the log probability of entering a unit at each frame, that of leaving it."""
        inside, leaving = (
            np.full((self.frames + 1, topology.states), -np.inf),
            np.full(len(arriving), -np.inf),
        )
        for time in range(self.frames):
            for state, p in topology.entries:
                inside[time, state] = np.logaddexp(inside[time, state], arriving[time] + math.log(p))
            for state, (*leaves, duration) in enumerate(unit):
                heard = inside[time, state] + sum(
                    x[time, n] for x, n in zip(self.likelihoods, leaves, strict=True)
                )
                for move, (target, _) in enumerate(topology.moves[state]):
                    table, at = (leaving, time + 1) if target == EXIT else (inside, (time + 1, target))
                    table[at] = np.logaddexp(table[at], heard + self.transitions[duration, move])
        return leaving

    def total(self, entries, said):
        phones, places, remaining = [], [], iter(entries)
        for word, own in said:
            starts = next(remaining).syllables if word else ()
            phones += own
            for n in range(len(own)):
                places.append((n in starts, bool(word) and n + 1 in (*starts, len(own)), n + 1 < len(own)))
        last_state = self.tying.topologies["SIL"].moves[-1]
        pause = Topology((tuple((min(target, 0), p) for target, p in last_state),))
        quiet = self.unit([SILENCE.tagged(**{BRANCH: "pause"})], 0)[-1:]
        scores = np.array([0.0] + [-np.inf] * self.frames)
        for at, (first, last, inner) in enumerate(places):
            topology, branches = (
                self.tying.topologies[phones[at].base],
                self.branches(phones, at, first, last),
            )
            scores = logsumexp([self.through(scores, topology, u) - c for u, c in branches.items()], axis=0)
            if last and inner:
                scores = np.logaddexp(scores, self.through(scores, pause, quiet) - self.paths.pause_cost)
        return scores[-1]


@pytest.mark.parametrize("seed", range(24))
def test_a_graph_has_exactly_the_paths_of_its_branches(engine, seed):
    world, transcripts = BranchedWorld(seed), [["x"], ["y", "z"]]
    graph = world.compiler.for_transcripts(transcripts)
    scores = sum(x[:, leaves] for x, leaves in zip(world.likelihoods, graph.columns.T, strict=True))
    space, queries = SearchSpace(graph, world.transitions, 1.0), [Query(scores, n) for n in range(2)]
    for words, trellis in zip(
        transcripts, open_engine(engine).search(space, None, queries, WIDE), strict=True
    ):
        totals = [
            math.log(prior) + world.total(entries, said)
            for entries in itertools.product(*(world.lexicon[word] for word in words))
            for said, prior in ways_to_say(entries, world.silence, None, world.frames)
        ]
        if not (totals := [total for total in totals if total > -np.inf]):
            assert trellis is None
            continue
        _, backward = paths.distances(trellis.src, trellis.dst, trellis.costs(), len(trellis.times), True)
        assert -backward[0] == pytest.approx(log_sum(totals), abs=1e-3)
        path = trellis.best_path()
        assert path.arcs["cost"].sum() == pytest.approx(path.arcs["pronunciation"].sum(), abs=1e-3)


def test_each_setting_has_its_own_cached_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path / "cache"))
    tying, lexicon, _ = taki()
    (tmp_path / "lm.arpa").write_text(arpa_text({(w,): (-1, 0) for w in ("taki", "<s>", "</s>")}, 1))
    for wanted in (None, Multipath(), Multipath(pause=False), Multipath(pause_cost=2), None):
        branching = wanted and with_branches(numbered(tying), lexicon, wanted)[1]
        compiler = GraphCompiler(tying, lexicon, "optional", branching)
        fresh = compiler.for_language_model(NgramModel.read(tmp_path / "lm.arpa"))
        assert np.array_equal(compiler.for_language_model(tmp_path / "lm.arpa").arcs, fresh.arcs)


def test_a_lexicon_without_syllables_and_a_negative_cost_are_refused():
    tying, lexicon, _ = taki()
    branching = with_branches(numbered(tying), lexicon, Multipath())[1]
    with pytest.raises(InputError, match="need syllables"):
        GraphCompiler(tying, Lexicon.from_words(["taki"]), "optional", branching)
    with pytest.raises(InputError, match="not negative"):
        Multipath(pause_cost=-1)
