"""Graphs of words: what may be said, from a language model or from transcripts."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bridge.graph.network import NONE
from lexicons import InputError, Lexicon, NgramModel
from lexicons.arrays import Floats, Ints, offsets_of, ranges
from lexicons.text import listed

logger = logging.getLogger(__name__)

_LEAST_OVERLAP = 0.05
_UNKNOWN = "<unk>"


class Grammar(NamedTuple):
    """An acceptor whose arcs read entries of a lexicon, or NONE."""

    src: Ints
    dst: Ints
    entry: Ints
    cost: Floats
    final: Floats
    starts: Ints


def transcript_grammar(transcripts: Sequence[Sequence[str]], lexicon: Lexicon) -> Grammar:
    """A separate chain, with a start of its own, for each transcript."""
    bounds = offsets_of([len(words) + 1 for words in transcripts])
    final = np.full(bounds[-1], np.inf)
    final[bounds[1:] - 1] = 0
    variants = [lexicon.find(word) for words in transcripts for word in words]
    src = np.repeat(np.flatnonzero(final), np.array([len(entries) for entries in variants], np.int64))
    entry = np.array([number for entries in variants for number in entries], np.int64)
    return Grammar(src, src + 1, entry, np.zeros(len(src)), final, bounds[:-1])


def ngram_grammar(lm: NgramModel, lexicon: Lexicon) -> Grammar:
    """G, with an arc for each pronunciation. Words that the lexicon lacks are left out."""
    fst = lm.to_fst()
    words = fst.input_symbols[1:-1]
    variants = [[NONE], *map(lexicon.find, words)]
    missing = [w for w, found in zip(words, variants[1:], strict=True) if not found and w.lower() != _UNKNOWN]
    shared, smaller = sum(map(bool, variants[1:])), min(len(words), len({entry.word for entry in lexicon}))
    if shared <= _LEAST_OVERLAP * smaller:
        raise InputError(
            f"the lexicon has only {shared} of the language model's {len(words)} words: are they in the "
            f"same language and script? It lacks {listed(missing)}"
        )
    if missing:
        message = "The lexicon lacks %d of the language model's %d words, which cannot be recognised: %s"
        logger.warning(message, len(missing), len(words), listed(missing))
    bounds = offsets_of([len(entries) for entries in variants])
    counts = np.diff(bounds)[fst.arcs["ilabel"]]
    entry = np.array([n for entries in variants for n in entries])[ranges(bounds[fst.arcs["ilabel"]], counts)]
    src, dst, cost = (np.repeat(fst.arcs[field], counts) for field in ("src", "dst", "cost"))
    return Grammar(
        src.astype(np.int64),
        dst.astype(np.int64),
        entry,
        cost.astype(float),
        fst.final,
        np.zeros(1, np.int64),
    )
