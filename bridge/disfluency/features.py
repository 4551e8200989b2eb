"""What the trained labeller weighs. Stored weights depend on all of this, so a change is a new format."""

import zlib
from collections.abc import Iterator

import numpy as np

from bridge.disfluency.copies import LONGEST, SIZES, Copies, Words
from bridge.disfluency.loglinear import Template
from bridge.disfluency.rules import Rules
from lexicons.arrays import Ints


def _identity(word: str) -> int:
    return zlib.crc32(word.encode()) + 1


def _shape(word: str) -> int:
    """A stand-in for the part of speech: short words are mostly grammar, and so are endings."""
    return _identity("-" if word.endswith("-") else word if len(word) <= 4 else f"*{word[-2:]}")


def _columns(table: Ints) -> Ints:
    return table.T[:, :, None]


def of_kinds(text: Words, rules: Rules) -> Iterator[Template]:
    """For each word and each kind."""
    earlier, before, word, after, later = _columns(text.around(text.each(_identity), [-2, -1, 0, 1, 2]))
    pairs = [(earlier, before), (before, after), (after, later)]
    contexts = [(), (before,), (after,), *pairs]
    for values in [(rules.kinds(text)[:, None],), (before,), (after,), *((word, *c) for c in contexts)]:
        yield np.arange(3), *values


def of_reparanda(copies: Copies, rules: Rules) -> Iterator[Template]:
    """For each last word and each size."""
    words, shapes = copies.each(_identity), copies.each(_shape)
    grammar = set(rules.language.function_words.split())
    classes = copies.each(
        lambda word: 4 if word.endswith("-") else 3 if "'" in word else 1 + (word in grammar)
    )
    lead, found, returns, in_place = copies.lead, copies.found, copies.returns, copies.in_place
    skipped, broken = copies.skipped[:, None], copies.is_fragment[:, None]
    alike, last_returns = copies.likeness[:, :, 0], returns[:, :1]
    size, repeat, missed = np.minimum(SIZES, 3), lead == SIZES, SIZES - found
    ruled = rules.reparanda(copies) > 0
    # A span is the wrong part of a repair if the word before it is copied too, or it holds a repair itself.
    preceded = np.pad(returns[:, 1:], [(0, 0), (0, 1)]).clip(0, 3)
    interrupted = ruled.any(axis=1).astype(np.int64)
    follows_repair = copies.around(interrupted, -SIZES)
    inner = copies.around(interrupted, 1 - SIZES).cumsum(axis=1) > interrupted[:, None]

    yield from [
        (SIZES,),
        (ruled, size),
        (ruled, alike, broken),
        (ruled, alike, skipped),
        (ruled, alike, follows_repair, last_returns > 0),
        (alike, size),
        (alike, broken, size),
        (alike, skipped, size),
        (lead, SIZES),
        (lead, broken, skipped),
        (found, SIZES),
        (missed, alike),
        (in_place, SIZES),
        (returns, size),
        (returns, broken),
        (last_returns - SIZES, last_returns > 0, alike),
        (copies.likeness[:, :1, 0], size),
        (preceded, repeat, size),
        (inner, repeat, alike),
        (follows_repair, alike),
        (copies.around(copies.skipped, -SIZES), alike),
        (copies.remaining[:, None].clip(0, 3), repeat),
    ]
    for values in (words, shapes, classes):
        first, before = copies.around(values, 1 - SIZES), copies.around(values, -SIZES)
        penultimate, last, after, later = _columns(copies.around(values, [-1, 0, 1, 2]))
        yield from [
            (last,),
            (last, alike),
            (last, skipped),
            (last, repeat, size),
            (first, alike),
            (first, repeat, size),
            (after, alike),
            (before, alike),
            (last, after),
            (last, after, alike),
            (penultimate, last, alike),
            (first, after, size),
            (before, after),
            (before, first, alike),
            (after, later, alike),
        ]


def of_alterations(copies: Copies, rules: Rules, ends: Ints, sizes: Ints) -> Iterator[Template]:
    """For each reparandum, given by its last word and size, and each size of alteration from 0."""
    options, size = np.arange(LONGEST + 1), sizes[:, None]
    shapes = copies.around(copies.each(_shape), np.arange(LONGEST + 2))[ends]
    last, closing, following = shapes[:, :1], shapes[:, :-1], shapes[:, 1:]
    ruled, first = rules.alterations(copies, ends, sizes)[:, None], copies.returns[ends, sizes - 1][:, None]
    alike = np.pad(copies.likeness[ends, 0], [(0, 0), (1, 0)])  # of the two last words
    empty, growth, repeat = options == 0, options - size, copies.lead[ends, sizes - 1][:, None] == size
    yield from [
        (options,),
        (growth, empty),
        (growth, first.clip(0, 2)),
        (growth, repeat),
        (options == ruled, repeat, ruled == 0),
        (options - first - size, first > 0),
        (alike, growth.clip(-1, 3)),
        (empty, first.clip(0, 3), copies.is_fragment[ends, None]),
        (empty, last),
        (empty, shapes[:, 1:2]),
        (empty, closing),
        (empty, following),
        (empty, last, closing),
    ]
