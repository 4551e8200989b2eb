"""Scoring a lattice's words and prosodic tags under the semi-factored bigram (H5).

As a graph that model would have 32 arcs for each of a plain bigram's. So the search uses its plain bigram,
and the model itself is applied, exactly, to the lattice.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bridge.lattice.histories import SILENT, Automaton, split_by_history
from bridge.lattice.lattice import Lattice
from lexicons import SemiFactoredBigram, Word
from lexicons.arrays import Floats, Ints, distinct_rows, offsets_of, ranges
from lexicons.entries import YES
from lexicons.lm.prosodic import TAGS
from lexicons.lm.semi_factored import ENDS_PHRASE

_LEAST_PROBABILITY = 1e-30
_BEGINS = TAGS.index({"initial": YES})  # what beginning a phrase adds to a tag's number


def with_semi_factored(lattice: Lattice, lm: SemiFactoredBigram, heard: Collection[str]) -> Lattice:
    """With the model's scores as its `lm`. Each word gets a form for each tag that is not among `heard`."""
    lattice = _with_forms(lattice, [tag for tag in ("final", "prominent") if tag not in heard])
    words = np.array([lm.number("<s>"), *(lm.number(word.plain) for word in lattice.symbols[1:])])
    tags = np.array([_tag(word) for word in lattice.symbols])
    size = len(words)
    copies = split_by_history(_last_word(ENDS_PHRASE[tags]), lattice.offsets, lattice.dst, lattice.labels)
    labels, lattice = (
        lattice.labels[copies["arc"]],
        lattice.rewired(copies["arc"], copies["src"], copies["dst"]),
    )

    def history(states: Ints) -> tuple[Ints, Ints, Ints]:
        """The word, its tag, and whether the next begins a phrase."""
        began, symbols = np.divmod(states, size)
        return words[symbols], tags[symbols] | began * _BEGINS, (symbols == 0) | ENDS_PHRASE[tags[symbols]]

    steps, of_arc = distinct_rows(np.column_stack([copies["state"], labels]))
    (v, q, begins), symbols = history(steps[:, 0]), steps[:, 1]
    p = tags[symbols] if "initial" in heard else tags[symbols] | begins * _BEGINS
    scores = np.where(symbols == SILENT, 0, _log(lm, v, q, words[symbols], p))[of_arc]
    last = np.flatnonzero(lattice.dst == len(lattice.times) - 1)
    v, q, _ = history(np.where(symbols == SILENT, steps[:, 0], begins * size + symbols)[of_arc[last]])
    scores[last] += _log(lm, v, q, np.full(len(v), lm.number("</s>")), np.zeros_like(q))
    return lattice.with_scores("lm", scores)


def _log(lm: SemiFactoredBigram, *events: Ints) -> Floats:
    return np.log(np.fmax(lm.probabilities(*events), _LEAST_PROBABILITY))


def _tag(word: Word) -> int:
    return TAGS.index({name: YES for name in TAGS[-1] if word.tag(name)})


def _with_forms(lattice: Lattice, names: list[str]) -> Lattice:
    for name in names:
        size, counts = len(lattice.symbols), 1 + (lattice.labels != SILENT)
        arcs = np.repeat(np.arange(len(lattice)), counts)
        lattice = lattice.rewired(arcs, lattice.src[arcs], lattice.dst[arcs])
        lattice = replace(
            lattice,
            symbols=(*lattice.symbols, *(word.tagged(**{name: YES}) for word in lattice.symbols[1:])),
            labels=(lattice.labels + (size - 1) * ranges(0 * counts, counts)).astype(np.int32),
        )
    return lattice


def _last_word(ends_phrase: Ints) -> Automaton:
    """State n follows symbol n, or `size + n` if that began a phrase. Each backs off to one of two more."""
    size = len(ends_phrase)
    roots = 2 * size + np.tile(ends_phrase | (np.arange(size) == 0), 2)
    symbols = np.arange(1, size)
    labels = np.concatenate([np.full(2 * size, SILENT), symbols, symbols]).astype(np.int32)
    dst = np.concatenate([roots, symbols, size + symbols]).astype(np.int32)
    offsets = offsets_of([1] * 2 * size + [size - 1] * 2)
    return Automaton(
        offsets, labels, dst, np.zeros(len(dst), np.float32), np.zeros(2 * size + 2, np.float32), 0.0
    )
