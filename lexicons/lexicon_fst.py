"""L: the transducer from phones to words."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lexicons.entries import SILENCE, Entry, Phone
from lexicons.errors import InputError
from lexicons.fst import ARC, BACKOFF, EPSILON, Fst

_START, _BETWEEN_WORDS, _BEFORE_SILENCE, _AFTER_SILENCE = range(4)


def silence_costs(probability: float) -> tuple[float, float]:
    """The costs of going on without a pause, and with one."""
    if not 0 <= probability < 1:
        raise InputError(f"the probability of silence must be in [0, 1), not {probability}")
    return -math.log1p(-probability), -math.log(probability) if probability else math.inf


def lexicon_fst(
    entries: Sequence[Entry], phones: Sequence[Phone], silence_probability: float, disambiguate: bool
) -> Fst:
    """With `disambiguate`, L passes G's `#0` through and L∘G can be determinised."""
    marks = _disambiguation_marks(entries) if disambiguate else [0] * len(entries)
    silence_mark = max(marks, default=0) + 1
    inputs = [EPSILON, *map(str, phones), *(f"#{n}" for n in range(silence_mark + 1) if disambiguate)]
    outputs = [EPSILON, *sorted({str(entry.word) for entry in entries}), BACKOFF]
    phone_ids = {phone: label for label, phone in enumerate(phones, 1)}
    word_ids = {word: label for label, word in enumerate(outputs)}
    backoff = len(phones) + 1
    costs = zip((_BETWEEN_WORDS, _BEFORE_SILENCE), silence_costs(silence_probability), strict=True)
    endings = [(state, cost) for state, cost in costs if cost < math.inf]

    arcs = [(_START, state, 0, 0, cost) for state, cost in endings]
    if disambiguate:
        # The mark after optional silence tells it from a word that is pronounced as silence.
        arcs.append((_BEFORE_SILENCE, _AFTER_SILENCE, phone_ids[SILENCE], 0, 0))
        arcs.append((_AFTER_SILENCE, _BETWEEN_WORDS, backoff + silence_mark, 0, 0))
        arcs.append((_BETWEEN_WORDS, _BETWEEN_WORDS, backoff, word_ids[BACKOFF], 0))
    else:
        arcs.append((_BEFORE_SILENCE, _BETWEEN_WORDS, phone_ids[SILENCE], 0, 0))
    states = _AFTER_SILENCE + disambiguate
    for entry, mark in zip(entries, marks, strict=True):
        *labels, last = [phone_ids[phone] for phone in entry.phones] + [backoff + mark] * (mark > 0)
        state, word, cost = _BETWEEN_WORDS, word_ids[str(entry.word)], -math.log(entry.probability)
        for label in labels:
            arcs.append((state, states, label, word, cost))
            state, word, cost, states = states, 0, 0.0, states + 1
        arcs += [(state, target, last, word, cost + pause) for target, pause in endings]
    final = np.full(states, np.inf, np.float32)
    final[_BETWEEN_WORDS] = 0
    return Fst(np.array(arcs, ARC), final, inputs, outputs)


def _disambiguation_marks(entries: Sequence[Entry]) -> list[int]:
    """A number from 1 for each pronunciation that is shared or begins another; otherwise 0."""
    uses = Counter([(SILENCE,), *(entry.phones for entry in entries)])
    prefixes = {phones[:length] for phones in uses for length in range(1, len(phones))}
    given: Counter[tuple[Phone, ...]] = Counter()
    marks = []
    for entry in entries:
        given[entry.phones] += uses[entry.phones] > 1 or entry.phones in prefixes
        marks.append(given[entry.phones])
    return marks
