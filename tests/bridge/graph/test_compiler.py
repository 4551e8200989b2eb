"""Compiled graphs against a direct enumeration of words, variants, pauses, contexts and states."""

import itertools
import math
import random as stdlib_random

import numpy as np
import pytest

from bridge.acoustic.topology import EXIT, Topology
from bridge.acoustic.tree import Question, Tree
from bridge.acoustic.tying import Tying
from bridge.graph.compiler import GraphCompiler
from bridge.lattice import paths
from bridge.lattice.lattice import SILENCE_WORD
from bridge.search.engine import Query, open_engine
from bridge.search.space import Beams, SearchSpace
from bridge.search.words import word_lattice
from lexicons import SILENCE, Entry, InputError, Lexicon, NgramModel, Pauses, Phone, Silence, Word, schemes
from tests.oracles import (
    arpa_text,
    best_by_key,
    fst_paths,
    lattice_strings,
    log_sum,
    random_ngrams,
    ways_to_say,
    with_syllables_and_pauses,
)
from tests.sampling import sampled

PAUSE, WIDE = Silence(probability=0.3), Beams(1e4, 1e4, 10**6, 0)
TOPOLOGIES = [
    Topology.left_to_right(1),
    Topology.left_to_right(2),
    Topology.left_to_right(3, skips=True),
    Topology((((1, 0.5), (EXIT, 0.5)), ((0, 0.3), (1, 0.3), (EXIT, 0.4)))),  # with a cycle
    Topology((((0, 0.5), (EXIT, 0.5)), ((1, 0.2), (EXIT, 0.8))), entries=((0, 0.4), (1, 0.6))),  # two paths
]
QUESTIONS = (
    *(Question("base", values) for values in [("a",), ("b",), ("SIL",), ("b", "c")]),
    *(Question("word_position", values) for values in [("initial", "single"), ("final",)]),
)


def random_tree(random, roots, width):
    splits, leaves = [], itertools.count()

    def grow(depth):
        if depth == 3 or random.random() < 0.25:
            return ~next(leaves)
        number = len(splits)
        splits.append([random.randrange(width), random.randrange(len(QUESTIONS))])
        splits[number] += [grow(depth + 1), grow(depth + 1)]
        return number

    return Tree(QUESTIONS, np.array([grow(0) for _ in range(roots)]), np.array(splits, int).reshape(-1, 4))


class World:
    """A random lexicon, tying of two streams, and scores."""

    def __init__(self, seed, kind="optional", scope=None):
        self.random = random = stdlib_random.Random(seed)
        entries = [
            Entry(
                Word(word),
                tuple(map(Phone, random.choices("abc", k=random.randint(1, 3)))),
                random.uniform(0.2, 1),
            )
            for word in "xxyz"
        ]
        self.silence, dice = Silence(kind, 0.3, 0.2), stdlib_random.Random(-seed)
        entries = [with_syllables_and_pauses(entry, dice) for entry in entries]
        self.lexicon = Lexicon(entries).changed(edges=Pauses(0.6, 1.3, 0.7))
        self.lexicon = schemes.apply_schemes(
            self.lexicon, ["word-position"] * (seed % 2) + [scope] * bool(scope)
        )
        self.frames = 3 + min(len(entry.phones) for entry in entries)  # few enough to enumerate
        topologies = {base: random.choice(TOPOLOGIES) for base in ("SIL", "a", "b", "c")}
        left, right = seed // 2 % 3, seed // 6 % 4
        roots = sum(topology.states for topology in topologies.values())
        *streams, durations = (random_tree(random, roots, left + 1 + right) for _ in range(3))
        self.tying = Tying(topologies, left, right, tuple(streams), durations)
        generator = np.random.default_rng(seed)
        self.transitions = -generator.random(self.tying.initial_transitions().shape)
        self.likelihoods = [-3 * generator.random((self.frames, tree.leaves)) for tree in streams]
        self.compiler = GraphCompiler(self.tying, self.lexicon, self.silence)

    def leaf(self, tree, phones, at, state):
        node = tree.roots[self.tying.root_bases.index(phones[at].base) + state]
        while node >= 0:
            position, question, no, yes = tree.splits[node]
            where = at + position - self.tying.left
            between = phones[max(min(at, where), 0) : max(at, where)]
            seen = 0 <= where < len(phones) and not any(phone.tag("scope") for phone in between)
            phone, (key, values) = phones[where] if seen else SILENCE, tree.questions[question]
            node = yes if (phone.base if key == "base" else phone.tag(key)) in values else no
        return ~node

    def alignments(self, phones, at=0, time=0, state=None):
        """(score, the frame at which each phone ends) for every way through the phones' states."""
        if at == len(phones) or time == self.frames:
            yield from [(0.0, [])] * (at == len(phones) and time == self.frames)
            return
        topology = self.tying.topologies[phones[at].base]
        if state is None:
            for first, p in topology.entries:
                yield from ((math.log(p) + s, ends) for s, ends in self.alignments(phones, at, time, first))
            return
        pairs = zip(self.tying.streams, self.likelihoods, strict=True)
        emission = sum(scores[time, self.leaf(tree, phones, at, state)] for tree, scores in pairs)
        for move, (target, _) in enumerate(topology.moves[state]):
            step = emission + self.transitions[self.leaf(self.tying.durations, phones, at, state), move]
            if target == EXIT:
                yield from (
                    (step + s, [time + 1, *ends]) for s, ends in self.alignments(phones, at + 1, time + 1)
                )
            else:
                yield from ((step + s, ends) for s, ends in self.alignments(phones, at, time + 1, target))

    def every_path(self, sentences):
        """(words with silences, (score, word ends, phones, phone ends)) for (words, cost) pairs."""
        for words, cost in sentences:
            for variants in itertools.product(*(self.lexicon[word] for word in words)):
                for said, prior in ways_to_say(
                    variants, self.silence, self.lexicon.background.edges, self.frames
                ):
                    phones = [phone for _, own in said for phone in own]
                    lasts = np.cumsum([len(own) for _, own in said]) - 1
                    for score, ends in self.alignments(phones):
                        details = (math.log(prior) - cost + score, [ends[n] for n in lasts], phones, ends)
                        yield tuple((word or SILENCE_WORD).plain for word, _ in said), details

    def check(self, engine, graph, start, sentences):
        scores = sum(
            likelihoods[:, leaves]
            for likelihoods, leaves in zip(self.likelihoods, graph.columns.T, strict=True)
        )
        space = SearchSpace(graph, self.transitions, lm_weight=1.0)
        (trellis,) = open_engine(engine).search(space, None, [Query(scores, start)], WIDE)
        expected = list(self.every_path(sentences))
        if not expected:
            assert trellis is None
            return
        _, backward = paths.distances(trellis.src, trellis.dst, trellis.costs(), len(trellis.times), True)
        assert -backward[0] == pytest.approx(log_sum([details[0] for _, details in expected]), abs=1e-3)

        best = best_by_key(expected)
        found = lattice_strings(word_lattice(trellis, [SILENCE_WORD, *(e.word for e in self.lexicon)], "id"))
        assert found.keys() == best.keys()
        for words, (score, ends) in found.items():
            assert score == pytest.approx(best[words][0], abs=1e-3)
            assert ends in [details[1] for w, details in expected if w == words and details[0] > score - 2e-3]

        path = trellis.best_path()
        marks, starts = path.marks("phone")
        top = max(details[0] for details in best.values())
        phones = [self.lexicon.phones[mark] for mark in marks]
        assert (phones, [*starts[1:], self.frames]) in [
            details[2:] for _, details in expected if details[0] > top - 2e-3
        ]
        # Pushing moves costs along a path, but never changes their sum.
        assert path.arcs["cost"].sum() == pytest.approx(
            (path.arcs["lm"] + path.arcs["pronunciation"]).sum(), abs=1e-3
        )


@pytest.mark.parametrize("seed", sampled(range(48), 4))
def test_a_decoding_graph_has_exactly_the_paths_of_its_models(engine, seed, tmp_path):
    world, order = World(seed), 1 + seed % 3
    (tmp_path / "lm.arpa").write_text(arpa_text(random_ngrams(world.random, "xyz", order), order))
    lm = NgramModel.read(tmp_path / "lm.arpa")
    sentences = [(words, cost) for words, _, cost in fst_paths(lm.to_fst(), world.frames)]
    world.check(engine, world.compiler.for_language_model(lm), 0, sentences)


@pytest.mark.parametrize("seed", sampled(range(24), 2))
def test_a_training_graph_has_exactly_the_paths_of_each_transcript(engine, seed):
    world, transcripts = World(seed), [["x"], [], ["y", "x"], ["z"] * 6, ["x", "x"]]
    graph = world.compiler.for_transcripts(transcripts)
    for start, words in enumerate(transcripts):
        world.check(engine, graph, start, [(words, 0.0)])


@pytest.mark.parametrize("seed", sampled([3, 9, 11, 16, 14, 21], 3))
@pytest.mark.parametrize(
    ("kind", "scope"),
    [
        ("none", None),
        ("learned", None),
        ("multipath", None),
        ("optional", "word-internal"),
        ("learned", "word-internal:both=true"),
        ("multipath", "prosodic-word:function_words=x"),
    ],
)
def test_so_has_each_kind_of_silence_and_scope(engine, seed, kind, scope, tmp_path):
    world = World(seed, kind, scope)
    (tmp_path / "lm.arpa").write_text(arpa_text(random_ngrams(world.random, "xyz", 2), 2))
    lm = NgramModel.read(tmp_path / "lm.arpa")
    sentences = [(words, cost) for words, _, cost in fst_paths(lm.to_fst(), world.frames)]
    world.check(engine, world.compiler.for_language_model(lm), 0, sentences)


def test_tags_that_no_tree_asks_about_add_no_contexts():
    world = World(8)

    def graph_size(tag):
        entries = [
            e._replace(phones=tuple(p.tagged(serial=tag(n)) for p in e.phones))
            for n, e in enumerate(world.lexicon)
        ]
        return len(GraphCompiler(world.tying, Lexicon(entries), PAUSE).for_transcripts([["y", "z", "y"]]))

    assert graph_size(str) == graph_size(lambda _: "0")


def test_the_cached_graph_follows_the_content_of_the_language_model(tmp_path, monkeypatch):
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path / "cache"))
    world = World(9)
    for seed in (0, 1, 0):
        (tmp_path / "lm.arpa").write_text(arpa_text(random_ngrams(stdlib_random.Random(seed), "xyz", 2), 2))
        fresh = world.compiler.for_language_model(NgramModel.read(tmp_path / "lm.arpa"))
        assert np.array_equal(world.compiler.for_language_model(tmp_path / "lm.arpa").arcs, fresh.arcs)
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_mismatched_lexicons_are_refused_with_the_cause():
    world = World(0)
    with pytest.raises(InputError, match="no phone 'OY', which 'boy' needs"):
        GraphCompiler(world.tying, Lexicon([Entry(Word("boy"), (Phone("b"), Phone("OY")))]), PAUSE)
    with pytest.raises(InputError, match="only 0 of the language model's 2 words"):
        world.compiler.for_language_model(NgramModel.flat(["uno", "dos"]))
    upper, lower = (world.compiler.for_language_model(NgramModel.flat(words)) for words in ("XYZ", "xyz"))
    assert np.array_equal(upper.arcs, lower.arcs)
