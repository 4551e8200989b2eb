"""ToBI labels in xlabel files, as the Boston University Radio News corpus has them (B3)."""

import math
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from bridge.corpus.tiers import (
    ACCENTS,
    BREAK_INDICES,
    MOST_DRIFT_SECONDS,
    PAUSE,
    Levels,
    Mark,
    accent_levels,
    break_level,
    is_spoken,
    labelled_words,
)
from bridge.runtime.failures import UtteranceError
from lexicons.prosody import NONE, LabelledWord, Span, WordProsody
from lexicons.text import numbered_lines, write_text

WORDS, BREAKS, TONES = ".wrd", ".brk", ".ton"
_COLOUR = 76  # xlabel's second column, which means nothing here


def has_tobi(files: Mapping[str, Path]) -> bool:
    """Among one recording's files, by suffix. `.wrd` alone does not count, for TIMIT's is another format."""
    return BREAKS in files or TONES in files


def read_tobi(files: Mapping[str, Path]) -> list[LabelledWord]:
    if WORDS not in files:
        raise UtteranceError(f"{files.get(BREAKS) or files[TONES]} has no {WORDS} file beside it")
    words, start = [], 0.0
    for row in _points(files[WORDS]):
        if row.end < start:
            raise UtteranceError(f"{row.place}: this word ends before the one above it")
        if is_spoken(row.label):
            words.append(row._replace(start=start))
        start = row.end
    if not words:
        return []
    boundaries = _boundaries(words, files[BREAKS]) if BREAKS in files else None
    return labelled_words(
        words, boundaries, accent_levels(words, _points(files[TONES])) if TONES in files else None
    )


def write_tobi(stem: Path, words: Sequence[tuple[str, WordProsody, Span]]) -> None:
    """A row has only its end time, so a pause is a row of its own."""
    tiers: dict[str, list[tuple[float, str]]] = {WORDS: [], BREAKS: [], TONES: []}
    time = 0.0
    for word, (boundary, prominence), (start, end) in words:
        tiers[WORDS] += [(start, PAUSE)] * (start > time) + [(end, word)]
        tiers[BREAKS].append((end, BREAK_INDICES[boundary]))
        if prominence != NONE:
            tiers[TONES].append(((start + end) / 2, ACCENTS[prominence]))
        time = end
    if all(prosody.prominence is None for _, prosody, _ in words):
        del tiers[TONES]
    stem.parent.mkdir(parents=True, exist_ok=True)
    for suffix, rows in tiers.items():
        lines = "".join(f"{time:12.6f} {_COLOUR} {label}\n" for time, label in rows)
        write_text(stem.with_name(stem.name + suffix), f"signal {stem.name}\nnfields 1\n#\n{lines}")


def below_header(path: Path) -> list[tuple[int, str]]:
    """The lines after the `#` that ends a header, if there is one."""
    lines = list(numbered_lines(path))
    return lines[next((at for at, (_, line) in enumerate(lines, 1) if line == "#"), 0) :]


def _points(path: Path) -> list[Mark]:
    points = []
    for number, line in below_header(path):
        try:
            first, colour, *label = line.split(maxsplit=2)
            time, _ = float(first), int(colour)
        except ValueError:
            raise UtteranceError.at(
                path, number, "expected TIME COLOUR LABEL, like 29.85 76 series"
            ) from None
        if math.isfinite(time):  # xlabel leaves rows at time NaN
            # Further fields follow a semicolon.
            points.append(Mark("".join(label).partition(";")[0].strip(), time, time, f"{path}:{number}"))
    return points


def _boundaries(words: list[Mark], path: Path) -> Levels:
    """A break index for each word, where it ends or in the pause after it."""
    breaks = sorted((point for point in _points(path) if point.label), key=lambda point: point.end)
    next_starts = [*(word.start for word in words[1:]), math.inf]
    for word, latest, point in zip_longest(words, next_starts, breaks):
        if point is None:
            raise UtteranceError(f"{word.place}: {word.label!r} has no break index, for {path} has ended")
        if word is None:
            raise UtteranceError(f"{point.place}: this break is after the last word ({words[-1].place})")
        if not word.end - MOST_DRIFT_SECONDS <= point.end <= latest + MOST_DRIFT_SECONDS:
            raise UtteranceError(
                f"{point.place} is at {point.end:g} s, "
                f"but {word.label!r} ends at {word.end:g} s ({word.place})"
            )
    return list(map(break_level, breaks))
