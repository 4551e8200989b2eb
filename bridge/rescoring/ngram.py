"""Exact rescoring with an n-gram model of any order: it backs off only where an n-gram is missing."""

import logging
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lexicons
from bridge.lattice.lattice import Lattice
from bridge.runtime.cache import cached, digest, sources
from bridge.runtime.failures import UtteranceError
from bridge.runtime.jit import grown, hot_kernel, intern, kernel, mix, new_index, wide, with_room
from lexicons import InputError, NgramModel, Word
from lexicons.arrays import Floats, Ints, Records, offsets_of
from lexicons.lookup import UNKNOWN, WordIndex
from lexicons.text import AnyPath, listed

logger = logging.getLogger(__name__)

MOST_ARCS = 20_000_000  # in a lattice whose nodes have been split by history
SILENT, END, MISSING = 0, -1, -2  # labels beside the model's own
_IMPOSSIBLE = 99 * np.log(10)  # ARPA's figure for it
_FEWEST_TO_JUDGE = 10  # words, before a lattice that shares none with the model is refused

_COPY = np.dtype([("arc", "i8"), ("src", "i8"), ("dst", "i8"), ("cost", "f8")])
_SPLIT = np.dtype([("state", "i8"), ("next", "i8"), ("number", "i8")])


class Automaton(NamedTuple):
    """State 0 is the start. A state's arcs are sorted by label, so the one that backs off is first."""

    offsets: Ints
    labels: Ints
    dst: Ints
    costs: Floats
    final: Floats
    missing_cost: float


class NgramScorer:
    """A word that the model lacks is scored as `<unk>` or, if it has none, as its rarest word."""

    def __init__(self, lm: NgramModel | AnyPath) -> None:
        if isinstance(lm, NgramModel):
            arrays = _arrays(lm)
        elif Path(lm).is_file():
            code = sources(Path(__file__).parent, Path(lexicons.__file__).parent)
            key = digest([b"automaton", Path(lm).read_bytes(), Path(lm).suffix.encode(), *code])
            arrays = cached(key, lambda: _arrays(NgramModel.read(lm)))
        else:
            raise InputError.at(lm, None, "no such file")
        tables = (arrays[name] for name in Automaton._fields[:-1])
        self.automaton = Automaton._make([*tables, float(arrays["missing_cost"])])
        self._tokens = arrays["tokens"].tobytes().decode().split("\n")
        self._labels = {token: label for label, token in enumerate(self._tokens)}
        self._index = cache(lambda: WordIndex([Word(token) for token in self._tokens]))
        self._unknown = self._labels.get(UNKNOWN) or self._labels.get(UNKNOWN.upper(), MISSING)
        self._label = cache(self._look_up)
        self.missing: set[str] = set()  # the words met so far that the model lacks

    def rescore(self, lattice: Lattice, name: str) -> Lattice:
        copies = _split(self.automaton, lattice.offsets, lattice.dst, self.labels(lattice), MOST_ARCS)
        if len(copies) > MOST_ARCS:
            raise UtteranceError(f"with this language model it exceeds {MOST_ARCS} arcs; prune it first")
        return lattice.rewired(copies["arc"], copies["src"], copies["dst"]).with_scores(name, -copies["cost"])

    def labels(self, lattice: Lattice) -> Ints:
        """The model's label for each arc."""
        labels = [SILENT, *map(self._label, lattice.symbols[1:])]
        missing = [word.plain for word, label in zip(lattice.symbols, labels, strict=True) if label is None]
        if len(missing) == len(labels) - 1 >= _FEWEST_TO_JUDGE:
            raise UtteranceError(f"the language model has none of its words, such as {listed(missing, 3)}")
        if missing and not self.missing:
            taken = "its rarest word" if self._unknown == MISSING else UNKNOWN
            logger.warning("Words that the language model lacks are scored as %s: %s", taken, listed(missing))
        self.missing.update(missing)
        return np.array([self._unknown if label is None else label for label in labels])[lattice.labels]

    def _look_up(self, word: Word) -> int | None:
        if not word.plain:
            return SILENT
        spellings = str(word), word.plain, word.plain.lower(), word.plain.upper()
        exact = (self._labels[spelling] for spelling in spellings if spelling in self._labels)
        return next(exact, None) or next(iter(self._index().find(word.plain)), None)


def _arrays(lm: NgramModel) -> dict[str, Records]:
    fst, unigrams = lm.to_fst(_IMPOSSIBLE), lm.orders[0].cost
    arcs = fst.arcs.take(np.lexsort((fst.arcs["ilabel"], fst.arcs["src"])))
    return {
        "offsets": offsets_of(np.bincount(arcs["src"], minlength=len(fst.final))),
        "labels": arcs["ilabel"].copy(),
        "dst": arcs["dst"].copy(),
        "costs": arcs["cost"].copy(),
        "final": fst.final,
        "missing_cost": np.array(unigrams[np.isfinite(unigrams)].max(initial=0)),
        "tokens": np.frombuffer("\n".join(fst.input_symbols).encode(), np.uint8),
    }


@hot_kernel
def step(model: Automaton, state: int, label: int) -> tuple[int, float]:
    """The state after a label, and its cost."""
    cost = 0.0
    while label != SILENT:
        if label == END and model.final[state] < np.inf:
            return state, cost + model.final[state]
        first, stop = model.offsets[state], model.offsets[state + 1]
        low, high = first, stop
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if model.labels[middle] < label else (low, middle)
        if low < stop and model.labels[low] == label:
            return wide(model.dst[low]), cost + model.costs[low]
        if first == stop or model.labels[first] != SILENT:
            return state, cost + model.missing_cost
        state, cost = wide(model.dst[first]), cost + model.costs[first]
    return state, cost


@kernel
def steps(model: Automaton, states: Ints, labels: Ints) -> tuple[Ints, Floats]:
    following, costs = np.empty(len(states), np.int64), np.empty(len(states))
    for n in range(len(states)):
        following[n], costs[n] = step(model, states[n], labels[n])
    return following, costs


@kernel
def _split(model: Automaton, offsets: Ints, dst: Ints, labels: Ints, most: int) -> Records:
    """A copy of each arc for each state of the model that reaches it. It stops once there are too many."""
    last = len(offsets) - 2
    # The splits of each node form a list. Split 0 is the start.
    splits, made, head, index = np.zeros(1, _SPLIT), 1, np.full(last + 1, -1), new_index()
    splits[0]["next"], head[0] = -1, 0
    copies, count, numbered = np.empty(2 * len(dst), _COPY), 0, 0
    for node in range(last + 1):
        split, fan = head[node], offsets[node + 1] - offsets[node]
        while split >= 0:
            if count > most:
                return copies[:count]
            copies, splits, index = (
                grown(copies, count + fan),
                grown(splits, made + fan),
                with_room(index, fan),
            )
            for arc in range(offsets[node], offsets[node + 1]):
                state, cost = step(model, splits[split]["state"], labels[arc])
                if dst[arc] == last:
                    state, cost = 0, cost + step(model, state, END)[1]
                target = intern(index, mix(0, state * len(offsets) + dst[arc]), made)
                if target == made:
                    splits[made]["state"], splits[made]["next"] = state, head[dst[arc]]
                    head[dst[arc]], made = made, made + 1
                copy, count = copies[count], count + 1
                copy["arc"], copy["src"], copy["dst"], copy["cost"] = arc, numbered, target, cost
            splits[split]["number"], numbered, split = numbered, numbered + 1, splits[split]["next"]
    for copy in copies[:count]:
        copy["dst"] = splits[copy["dst"]]["number"]
    return copies[:count]
