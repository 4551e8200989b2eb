"""Product graphs against an enumeration of every way for the chains to walk every path of the plain graph."""

import math
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from bridge.acoustic.asynchrony import asynchronous
from bridge.acoustic.coupling import ARTICULATORS, Coupling
from bridge.acoustic.gestures import with_subtrees
from bridge.acoustic.topology import EXIT, Topology
from bridge.acoustic.tree import Question, Tree
from bridge.acoustic.tying import Tying
from bridge.graph import product as products
from bridge.graph.compiler import GraphCompiler
from bridge.graph.network import NONE
from bridge.lattice import paths
from bridge.lattice.lattice import SILENCE_WORD
from bridge.search.engine import Query, open_engine
from bridge.search.space import Beams, SearchSpace
from bridge.search.words import word_lattice
from lexicons import Entry, Grammar, InputError, Lexicon, Phone, Word
from tests.oracles import best_by_key, lattice_strings, log_sum

WIDE, FRAMES = Beams(1e4, 1e4, 10**6, 0), 5
TOPOLOGIES = {
    "SIL": Topology((((0, 0.3), (1, 0.3), (EXIT, 0.4)), ((0, 0.3), (1, 0.3), (EXIT, 0.4)))),
    "a": Topology.left_to_right(1),
    "b": Topology.left_to_right(2, skips=True),
    "c": Topology((((1, 1.0),), ((1, 0.5), (EXIT, 0.5)))),  # its first state has no loop
}
GESTURES = {
    "SIL": ("rest", "silent", "off"),
    "a": ("low", "wide", "on"),
    "b": ("rest", "closed", "on"),
    "c": ("high", "wide", "off"),
}
LEXICON = Lexicon(Entry(Word(word), tuple(map(Phone, word))) for word in ("a", "ab", "ac", "c"))
GRAMMAR = Grammar.from_sentences(["a c", "ab a", "ac", "a ab"])
PLAIN = Tying.monophone(TOPOLOGIES, 2)
ROOTS = len(PLAIN.root_bases)


def compiled(tying):
    return GraphCompiler(tying, LEXICON, "optional").for_language_model(GRAMMAR)


def coupled(random, slack, across, gestures):
    coupling = Coupling(slack, across, (0, 1), 0.7, gestures)
    tying = replace(PLAIN, coupling=coupling.fitted(np.zeros(ROOTS * coupling.possible.size)))
    counts = random.integers(50, size=tying.coupling.table.shape) * coupling.possible
    if gestures:  # every state asks about the lips, and failing that about the tongue or the glottis
        questions = (
            Question("lips", ("closed", "silent")),
            Question("glottis", ("off",)),
            Question("tongue", ("low",)),
        )
        splits = [
            row
            for r in range(ROOTS)
            for row in ([0, 0, 2 * r + 1, ~(3 * r)], [0, 1 + r % 2, ~(3 * r + 2), ~(3 * r + 1)])
        ]
        tree = with_subtrees(PLAIN.streams[0], Tree(questions, 2 * np.arange(ROOTS), np.array(splits)), 0)
        tying = replace(tying, streams=(tree, tree))
    return replace(tying, coupling=coupling.fitted(counts))


def enumerated(tying, transitions, likelihoods):
    """(words, score) for each string of states, and each timing of each chain along it."""
    graph, coupling = compiled(PLAIN), tying.coupling
    chains, spreads, steps = len(coupling.names), coupling.spreads.tolist(), coupling.steps.tolist()

    @cache
    def onward(node):
        """(arcs, the next emitting node or the end)"""
        found = []
        for row in graph.arcs[graph.offsets[node] : graph.offsets[node + 1]].tolist():
            arc = dict(zip(graph.arcs.dtype.names, row, strict=True))
            is_between = graph.node_columns[arc["dst"]] == NONE and arc["dst"] != graph.end
            found += (
                [((arc, *more), to) for more, to in onward(arc["dst"])]
                if is_between
                else [((arc,), arc["dst"])]
            )
        return found

    @cache
    def root(node):
        return graph.columns[graph.node_columns[node], 0]

    def is_free(node, arcs, to):
        if to == graph.end or (to == node and len(arcs) == 1):
            return False
        silences = sum(PLAIN.root_bases[root(x)] == "SIL" for x in (node, to))
        if silences:
            return silences == 1 and coupling.across != "none"
        return len(arcs) == 1 or coupling.across == "words"

    @cache
    def leaf(stream, nodes):
        own = root(nodes[stream])
        made = [GESTURES[PLAIN.root_bases[root(node)]][n] for n, node in enumerate(nodes)]
        asked = GESTURES[PLAIN.root_bases[own]]
        tags = {name: x for name, x, y in zip(ARTICULATORS, made, asked, strict=False) if x != y}
        tree = tying.streams[stream]
        at = tree.roots[own]
        while at >= 0:
            key, values = tree.questions[tree.splits[at, 1]]
            at = tree.splits[at, 2 + (tags.get(key) in values)]
        return ~at

    def timings(nodes, hops, places, time):
        if time == FRAMES or places[0] == len(nodes) or len(nodes) - min(places) > FRAMES - time:
            yield from [0.0] * (time == FRAMES and min(places) == len(nodes))
            return
        here, front = tuple(nodes[place] for place in places), max(places)
        heard = sum(own[time, leaf(stream, here)] for stream, own in enumerate(likelihoods))
        held = not any(is_free(nodes[front], *way) for way in onward(nodes[front]))
        loops = [arcs for arcs, to in onward(here[0]) if to == here[0] and len(arcs) == 1]
        for step in product((0, 1), repeat=chains):
            after = [place + moved for place, moved in zip(places, step, strict=True)]
            apart = range(min(after), max(after))
            crossed_alone = max(after) > front and not (min(places) == front and all(step))
            if len(apart) > coupling.slack or not (step[0] or loops):
                continue
            if crossed_alone and not is_free(nodes[front], hops[front], [*nodes, graph.end][front + 1]):
                continue
            spread = spreads.index([place - min(places) for place in places])
            score = heard + transitions.ravel()[(hops[places[0]] if step[0] else loops[0])[0]["label"]]
            score += 0.7 * coupling.table[root(here[0]), int(held), spread, steps.index(list(step))]
            yield from (score + rest for rest in timings(nodes, hops, after, time + 1))

    stack = [([to], [arcs]) for arcs, to in onward(graph.starts[0])]
    while stack:
        nodes, hops = stack.pop()
        if nodes[-1] == graph.end:
            arcs = [arc for own in hops for arc in own]
            words = tuple(WORDS[arc["word"]].plain for arc in arcs if arc["word"] != NONE)
            cost = sum(float(arc["lm"] + arc["pronunciation"]) for arc in arcs)
            yield from ((words, score - cost) for score in timings(nodes[:-1], hops[1:], [0] * chains, 0))
        elif len(nodes) <= FRAMES:
            ways = [(arcs, to) for arcs, to in onward(nodes[-1]) if to != nodes[-1] or len(arcs) > 1]
            stack += [([*nodes, to], [*hops, arcs]) for arcs, to in ways]


WORDS = [SILENCE_WORD, *(entry.word for entry in LEXICON)]


@pytest.mark.parametrize("across", ["none", "silence", "words"])
@pytest.mark.parametrize(("slack", "gestures"), [(1, {}), (3, {}), (2, GESTURES)])
def test_the_product_agrees_with_enumeration(engine, slack, gestures, across):
    random = np.random.default_rng(slack)
    tying = coupled(random, slack, across, gestures)
    transitions = -random.random(tying.initial_transitions().shape)
    likelihoods = [-3 * random.random((FRAMES, tree.leaves)) for tree in tying.streams]
    expected, graph = list(enumerated(tying, transitions, likelihoods)), compiled(tying)
    scores = sum(own[:, leaves] for own, leaves in zip(likelihoods, graph.columns.T, strict=True))
    (trellis,) = open_engine(engine).search(SearchSpace(graph, transitions, 1.0), None, [Query(scores)], WIDE)

    best, path = best_by_key(expected), trellis.best_path()
    assert -path.costs().sum() == pytest.approx(max(best.values()), abs=1e-3)
    pushed = path.arcs["cost"].sum()
    assert pushed == pytest.approx((path.arcs["lm"] + path.arcs["pronunciation"]).sum(), abs=1e-3)
    total = log_sum([score for _, score in expected])
    _, rest = paths.distances(trellis.src, trellis.dst, trellis.costs(), len(trellis.times), True)
    assert -rest[0] == pytest.approx(total, abs=1e-3)

    strings = {
        words: score for words, (score, _) in lattice_strings(word_lattice(trellis, WORDS, "u")).items()
    }
    assert max(strings, key=strings.get) == max(best, key=best.get)
    assert all(score <= best[words] + 1e-3 for words, score in strings.items())
    assert {word for words in strings for word in words} == {word for words in best for word in words}


@pytest.mark.parametrize("gestures", [{}, GESTURES])
def test_no_slack_is_the_single_chain(gestures):
    graph, plain = compiled(coupled(np.random.default_rng(0), 0, "words", gestures)), compiled(PLAIN)
    assert all(np.array_equal(array, plain.arrays()[name]) for name, array in graph.arrays().items())


def test_chains_in_step_score_as_the_single_chain():
    tying = coupled(np.random.default_rng(0), 2, "words", GESTURES)
    graph, plain = compiled(replace(tying, coupling=replace(tying.coupling, weight=1e-30))), compiled(PLAIN)
    emitting = np.flatnonzero(plain.node_columns != NONE)
    assert np.array_equal(*(own.columns[own.node_columns[emitting]] for own in (graph, plain)))
    kept = graph.arcs[: graph.offsets[len(plain)]]
    kept = kept[kept["dst"] < len(plain)]
    assert all(np.allclose(kept[name], plain.arcs[name]) for name in plain.arcs.dtype.names)


@pytest.mark.parametrize(
    ("gestures", "slack"), [({}, 1), ({}, 2), ({"a": GESTURES["a"], "SIL": GESTURES["SIL"]}, 2)]
)
def test_a_word_has_the_states_and_moves_of_the_product_topology(gestures, slack):
    tying = Tying.monophone({"SIL": Topology.left_to_right(1), "a": Topology.left_to_right(5)}, 2)
    tying = replace(tying, coupling=Coupling(slack, "none", (0, 1), 1.0, gestures).untrained(6))
    graph = GraphCompiler(tying, Lexicon([Entry(Word("a"), (Phone("a"),))]), "none").for_transcripts([["a"]])
    topology = asynchronous(5, len(tying.coupling.names), slack).topology
    assert np.count_nonzero(graph.node_columns != NONE) == topology.states
    assert np.count_nonzero(graph.events != NONE) == sum(map(len, topology.moves))
    # Whatever the first chain does, the others' choices sum to one.
    for node in np.flatnonzero(graph.node_columns != NONE):
        arcs = graph.arcs[graph.offsets[node] : graph.offsets[node + 1]]
        for label in set(arcs["label"]):
            assert sum(math.exp(-cost) for cost in arcs["cost"][arcs["label"] == label]) == pytest.approx(
                1, abs=1e-5
            )


def test_a_product_past_the_limit_is_refused(monkeypatch):
    tying = coupled(np.random.default_rng(0), 2, "words", {})
    monkeypatch.setattr(products, "MOST_ARCS", len(compiled(tying).arcs) // 2)
    with pytest.raises(InputError, match="less slack"):
        compiled(tying)
