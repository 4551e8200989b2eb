"""From the best path through a script to a time or a flag for every token."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.corpus.utterance import Utterance
from bridge.graph.network import NONE, PAUSE
from bridge.recognition.alignment import Alignment, Flag, FlagKind
from bridge.recognition.scripts import NO_TOKEN, Marks, Scripts
from bridge.search.trellis import Trellis
from lexicons import SILENCE, Entry, Lexicon, Word
from lexicons.arrays import Floats
from lexicons.lookup import tokenize

# Words that were not heard share the speech in their place, if they are few and it is about their length.
_MOST_MISMATCHED, _SECONDS_A_LETTER = 5, (0.02, 0.25)


class _Said(NamedTuple):
    """One reading of a token, and the range of its phones among those of the path."""

    token: int
    entries: list[Entry]
    first: int
    stop: int


def reconciled(
    utterance: Utterance, path: Trellis, times: Floats, scripts: Scripts, marks: Marks
) -> Alignment:
    """`times` has the start of each phone on the path, and the end of the last."""
    lexicon, tokens = scripts.lexicon, tokenize(utterance.text or "")
    at = np.minimum(times.round(3), round(utterance.duration, 6)).tolist()  # as exact as a CTM file
    spellings = [phone.spelling if phone != SILENCE else "" for phone in lexicon.phones]
    labels = [spellings[mark] for mark in path.marks("phone")[0].tolist()]
    words, syllables, phones = list[Interval](), list[Interval](), list[Interval]()
    entries, flags, done = list[Entry](), list[Flag](), 0
    ending = _Said(len(tokens), [], len(labels), len(labels))
    for token, parts, first, stop in (*_in_order(_readings(path, lexicon, marks), at), ending):
        speech = [n for n in range(done, first) if labels[n]]
        if speech or len(words) < token:
            span = (at[speech[0]], at[speech[-1] + 1]) if speech else (at[done], at[first])
            unheard = {n: tokens[n] for n in range(len(words), token)}
            for flag in _explained(unheard, *span, bool(speech), scripts):
                flags.append(flag)
                if flag.word is not None:
                    words.append(Interval(tokens[flag.word], flag.start, flag.end))
                    entries.append(Entry(Word(tokens[flag.word]), (SILENCE,)))
        if parts:
            own = [Interval(labels[n], at[n], at[n + 1]) for n in range(first, stop) if labels[n]]
            entry = parts[0] if len(parts) == 1 else _merged(tokens[token], parts, lexicon)
            words.append(Interval(tokens[token], at[first], at[stop]))
            entries.append(entry)
            phones += own
            syllables += _syllables(entry, scripts.syllable_starts(entry), own)
            flags += [Flag("guessed", token, at[first], at[stop])] * entry.guessed
        done = stop
    leaves = path.occupancy().leaves[:, 0]
    if scripts.branching:
        leaves = scripts.branching.origins[leaves]
    likelihood = float(path.acoustic.sum(dtype=float)) / len(leaves)
    alignment = Alignment(utterance, words, syllables, phones, likelihood, entries, leaves, flags)
    if (coupling := scripts.compiler.phones.tying.coupling) and len(events := path.space.graph.events):
        return replace(
            alignment, places=coupling.places(events[path.arc_numbers[path.arcs["label"] != NONE]])
        )
    return alignment


def _readings(path: Trellis, lexicon: Lexicon, marks: Marks) -> list[_Said]:
    (passed, ends), starts = path.marks("word"), path.marks("phone")[1]
    bounds, words = np.searchsorted(starts, np.append(0, ends)), np.flatnonzero(passed != PAUSE)
    rows = np.column_stack(
        [*(column[passed[words] - 1] for column in marks), bounds[words], bounds[words + 1]]
    )
    said: list[_Said] = []
    for entry, token, begins, first, stop in rows.tolist():
        if begins:
            said.append(_Said(token, [lexicon.entries[entry]], first, stop))
        elif token != NO_TOKEN:
            said[-1] = said[-1]._replace(entries=[*said[-1].entries, lexicon.entries[entry]], stop=stop)
    return said


def _in_order(said: list[_Said], at: list[float]) -> list[_Said]:
    """Those that follow the transcript's order and last longest. The others were repeats, or chance."""
    tokens = np.array([reading.token for reading in said])
    if (np.diff(tokens) > 0).all():
        return said
    best, before = np.zeros(len(said) + 1), [0] * (len(said) + 1)  # place 0 is the start
    for n, reading in enumerate(said, 1):
        before[n] = int(np.argmax(best[:n] * np.append(True, tokens[: n - 1] < reading.token)))
        best[n] = best[before[n]] + at[reading.stop] - at[reading.first]
    kept = [int(best.argmax())]
    while before[kept[-1]]:
        kept.append(before[kept[-1]])
    return [said[n - 1] for n in reversed(kept)]


def _explained(
    tokens: dict[int, str], start: float, end: float, is_speech: bool, scripts: Scripts
) -> list[Flag]:
    """For the tokens between two words that were heard, and the speech or else the pause between those."""
    kinds: dict[int, FlagKind] = {n: "missing" if scripts.readings[x] else "noise" for n, x in tokens.items()}
    letters = {n: len("".join(next(iter(scripts.readings[x]), "noise"))) for n, x in tokens.items()}
    noisy, (least, most) = "noise" in kinds.values(), _SECONDS_A_LETTER
    rate = (end - start) / max(sum(letters.values()), 1)
    if is_speech and len(tokens) <= _MOST_MISMATCHED and least <= rate <= (np.inf if noisy else most):
        kinds = {n: "mismatch" if kind == "missing" else kind for n, kind in kinds.items()}
    shares = [0, *accumulate(letters[n] * (kind != "missing") for n, kind in kinds.items())]
    edges = [min(round(start + (end - start) * share / max(shares[-1], 1), 3), end) for share in shares]
    flags = [Flag(kind, n, *span) for (n, kind), span in zip(kinds.items(), pairwise(edges), strict=True)]
    return flags + [Flag("extra", None, start, end)] * (is_speech and not shares[-1])


def _merged(token: str, parts: list[Entry], lexicon: Lexicon) -> Entry:
    firsts = accumulate((len(part.phones) for part in parts), initial=0)
    starts = (
        n + first for part, first in zip(parts, firsts, strict=False) for n in lexicon.syllable_starts(part)
    )
    phones = tuple(phone for part in parts for phone in part.phones)
    return Entry(Word(token), phones, syllables=tuple(starts), guessed=any(part.guessed for part in parts))


def _syllables(entry: Entry, starts: Sequence[int], phones: list[Interval]) -> Iterator[Interval]:
    sounded = list(accumulate((phone != SILENCE for phone in entry.phones), initial=0))
    for start, stop in pairwise([*starts, len(entry.phones)]):
        if own := phones[sounded[start] : sounded[stop]]:
            yield Interval(" ".join([phone.label for phone in own]), own[0].start, own[-1].end)
