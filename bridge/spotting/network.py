"""The keywords' minimal lexical network (M5), over a model's units in context.

Nothing is known of the speech beside a word. So at its edges, a state takes the best of all the leaves that
any neighbour would give it. The filler is a loop of units whose neighbours are all unknown.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bridge.acoustic.durations import Durations
from bridge.acoustic.topology import EXIT
from bridge.acoustic.tree import answers
from bridge.acoustic.tying import Tying
from bridge.spotting.keywords import Keyword
from lexicons import SILENCE, Entry, Lexicon, Phone, Word
from lexicons.arrays import Floats, Ints, Records, offsets_of
from lexicons.network import LexicalNetwork
from lexicons.schemes.scopes import ends_scope

ANY, NO_LEAF = -1, -1  # an unknown phone of a window; the leaf of a state whose length is not scored
SILENT_COLUMN = 0
WITHIN = -1  # the child of a step that stays in its unit
STATE = np.dtype([("column", "i4"), ("entry", "f4")])
MOVE = np.dtype([("target", "i4"), ("score", "f4")])
STEP = np.dtype([("slot", "u4"), ("column", "u4"), ("child", "i4"), ("counted", "f4"), ("score", "f4")])
_EXIT = np.dtype([("score", "f4"), ("duration", "i4"), ("loop", "f4"), ("ends", "i4")])
_PAUSE_LOOP = float(np.log(0.9))


class Parameters(NamedTuple):
    """What the network needs of a model."""

    tying: Tying
    transitions: Floats
    rows: list[Ints]  # for each stream: where each leaf is in a table of scores
    durations: Durations | None


class Units(NamedTuple):
    """HMMs end to end. Scores are log probabilities, and a move's target is a state of its own unit."""

    bounds: Ints
    states: Records
    move_bounds: Ints
    moves: Records


class Columns(NamedTuple):
    """Column c scores the sum, over its pools, of the best of each pool's rows."""

    bounds: Ints
    pool_bounds: Ints
    rows: Ints


class Network(NamedTuple):
    """A slot for each HMM state of each state of the lexical network, and the steps out of each slot.

    Merged states have the same continuations. So a state's k-th link leads to the k-th child of whichever
    node of the tree a path is at, and that is how a path keeps its word.
    """

    step_bounds: Ints
    steps: Records
    starts: Records  # steps from the root of the tree
    exits: Records  # of each slot
    first_child: Ints  # of each node
    depth: Ints  # of each node, in units
    word_bounds: Ints  # of the keywords that end at each node
    words: Ints
    lengths: Floats  # [duration leaves, frames]: the score of a unit's length (M4)


class _State(NamedTuple):
    column: int
    duration: int
    counted: bool  # toward a path's length, as a pause inside a phrase is not
    entry: float
    moves: tuple[tuple[int, float], ...]

    def move(self, target: int) -> float:
        return dict(self.moves).get(target, -np.inf)


_Unit = tuple[_State, ...]


def build_network(
    keywords: Sequence[Keyword], model: Parameters, duration_weight: float
) -> tuple[Network, Units, Columns]:
    """Also the filler's units, silence first, and the columns that both score."""
    phones = sorted({SILENCE, *(p for k in keywords for way in k.ways for word in way for p in word)})
    maker, units = _UnitMaker(model, phones), dict[_Unit, int]()
    filler = [maker.filler(base) for base in sorted(model.tying.topologies, key=SILENCE.base.__ne__)]
    entries = []
    for number, keyword in enumerate(keywords):
        for way in keyword.ways:
            spelled = (u for n, word in enumerate(way, 1) for u in maker.word(word, pause=n < len(way)))
            symbols = tuple(Phone(str(units.setdefault(unit, len(units)))) for unit in spelled)
            entries.append(Entry(Word(str(number)), symbols))
    lexicon, made = Lexicon(entries), list(units)
    lexical = lexicon.to_network()
    tree, table = lexical.tree, model.durations.table if model.durations else np.zeros((1, 1))
    depth = np.zeros(len(tree.parents), np.int64)
    for node, parent in enumerate(tree.parents[1:].tolist(), 1):
        depth[node] = depth[parent] + 1
    network = Network(
        *_slots(lexical, [made[int(lexical.unit(state).base)] for state in range(len(lexical))]),
        tree.child_offsets,
        depth,
        offsets_of(np.bincount(tree.entry_nodes, minlength=len(depth))),
        np.array([int(entry.word.plain) for entry in lexicon])[np.argsort(tree.entry_nodes, kind="stable")],
        (duration_weight * (table - table.max(axis=1, keepdims=True))).astype(np.float32),
    )
    return network, _packed(filler), maker.columns()


def _slots(lexical: LexicalNetwork, units: list[_Unit]) -> tuple[Ints, Records, Records, Records]:
    first = offsets_of([len(unit) for unit in units]).tolist()

    def step(state: int, hmm: int, child: int, score: float) -> tuple[object, ...]:
        return first[state] + hmm, units[state][hmm].column, child, units[state][hmm].counted, score

    def entering(states: list[int]) -> list[tuple[object, ...]]:
        ways = (
            (n, hmm, child, own.entry) for child, n in enumerate(states) for hmm, own in enumerate(units[n])
        )
        return [step(*way) for way in ways if way[-1] > -np.inf]

    steps, exits = [], []
    for state, unit in enumerate(units):
        onward = entering(lexical.successors(state))
        for hmm, own in enumerate(unit):
            leaves = own.move(EXIT) > -np.inf
            steps.append([step(state, to, WITHIN, x) for to, x in own.moves if to != EXIT] + onward * leaves)
            ends = leaves and own.counted and lexical.is_end[state]
            exits.append((own.move(EXIT), own.duration, own.move(hmm), ends))
    every, starts = [step for own in steps for step in own], entering(lexical.starts.tolist())
    return (
        offsets_of([len(own) for own in steps]),
        np.array(every, STEP),
        np.array(starts, STEP),
        np.array(exits, _EXIT),
    )


class _UnitMaker:
    def __init__(self, model: Parameters, phones: Sequence[Phone]) -> None:
        tying = self._tying = model.tying
        self._model, self._phones = model, phones
        self._numbers = {phone: number for number, phone in enumerate(phones)}
        firsts = offsets_of([topology.states for topology in tying.topologies.values()]).tolist()
        self._first_root = dict(zip(tying.topologies, firsts, strict=False))
        self._trees = [
            (t.roots, t.splits.tolist(), answers(t.questions, phones).tolist()) for t in tying.trees
        ]
        self._columns: dict[tuple[tuple[int, ...], ...], int] = {}
        self._unit = cache(self._make)
        pools = zip(model.rows, tying.streams, strict=True)
        self._column(  # which makes it SILENT_COLUMN
            [rows[tying.silent_roots[tree.leaf_roots]] for rows, tree in pools]
        )

    def filler(self, base: str) -> _Unit:
        return self._unit(base, (ANY,) * (self._tying.left + 1 + self._tying.right))

    def word(self, phones: Sequence[Phone], pause: bool) -> list[_Unit]:
        """With `pause`, silence may follow its last unit."""
        left, right = self._tying.left, self._tying.right
        beyond = self._numbers[SILENCE] if ends_scope(phones[-1]) else ANY
        padded = (*[beyond] * left, *map(self._numbers.__getitem__, phones), *[beyond] * right)
        units = [self._unit(phone.base, padded[n : n + left + 1 + right]) for n, phone in enumerate(phones)]
        return [*units[:-1], self._with_pause(units[-1])] if pause else units

    def columns(self) -> Columns:
        pools = [pool for column in self._columns for pool in column]
        rows = np.array([row for pool in pools for row in pool], np.int64)
        return Columns(offsets_of([*map(len, self._columns)]), offsets_of([*map(len, pools)]), rows)

    def _make(self, base: str, window: tuple[int, ...]) -> _Unit:
        topology, durations, states = self._tying.topologies[base], self._model.durations, []
        entries = {state: float(np.log(p)) for state, p in topology.entries}
        timed = durations and durations.unit == "phone" and base != SILENCE.base
        for state, moves in enumerate(topology.moves):
            *leaves, tied = (
                _reachable(*tree, self._first_root[base] + state, window) for tree in self._trees
            )
            column = self._column([rows[own] for rows, own in zip(self._model.rows, leaves, strict=True)])
            scores = np.logaddexp.reduce(self._model.transitions[tied]) - np.log(len(tied))
            allowed = tuple((to, float(x)) for (to, _), x in zip(moves, scores, strict=False) if x > -np.inf)
            states.append(
                _State(column, tied[0] if timed else NO_LEAF, True, entries.get(state, -np.inf), allowed)
            )
        return tuple(states)

    def _with_pause(self, unit: _Unit) -> _Unit:
        quiet = len(unit)
        states = (
            state._replace(moves=(*state.moves, *((quiet, x) for to, x in state.moves if to == EXIT)))
            for state in unit
        )
        return (*states, _State(SILENT_COLUMN, NO_LEAF, False, -np.inf, ((quiet, _PAUSE_LOOP), (EXIT, 0.0))))

    def _column(self, pools: list[Ints]) -> int:
        key = tuple(tuple(sorted(set(pool.tolist()))) for pool in pools)
        return self._columns.setdefault(key, len(self._columns))


def _reachable(
    roots: Ints, splits: list[list[int]], answered: list[list[bool]], root: int, window: tuple[int, ...]
) -> list[int]:
    """The leaves of a tree that some filling of the window's unknown phones may lead to."""
    nodes, leaves = [int(roots[root])], []
    while nodes:
        if (node := nodes.pop()) < 0:
            leaves.append(~node)
            continue
        position, question, *children = splits[node]
        nodes += children if window[position] == ANY else [children[answered[question][window[position]]]]
    return leaves


def _packed(units: list[_Unit]) -> Units:
    states = [(state.column, state.entry) for unit in units for state in unit]
    moves = [state.moves for unit in units for state in unit]
    return Units(
        offsets_of([len(unit) for unit in units]),
        np.array(states, STATE),
        offsets_of([len(own) for own in moves]),
        np.array([move for own in moves for move in own], MOVE),
    )
