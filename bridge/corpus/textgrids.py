"""Praat TextGrids: transcripts and prosodic labels in, alignments and labels out."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from praatio import textgrid
from praatio.utilities import errors, textgrid_io

from bridge.corpus.labels import Interval, file_name
from bridge.corpus.praat_text import textgrid_lines
from bridge.corpus.tiers import (
    Mark,
    Passage,
    accent_levels,
    break_level,
    is_spoken,
    labelled_words,
    level,
    word_levels,
)
from bridge.corpus.utterance import Recording, Utterance
from lexicons import InputError
from lexicons.lookup import tokenize
from lexicons.prosody import LEVEL_OF, LabelledWord
from lexicons.text import read_text

# A kind of tier may be named in the singular or the plural.
_ALIGNER_TIERS = {"phone", "syllable", "flag"}
_LABEL_TIERS = {"break", "prominence", "tone"}

_Aligned = tuple[Utterance, Mapping[str, Sequence[Interval]]]  # tiers are named as Lhotse names them


def read_passages(path: Path) -> list[Passage]:
    """A tier of words is one transcript. Otherwise each tier is a speaker and each interval a passage."""
    tiers, passages = _read_tiers(path), []
    for name, is_points, marks in tiers:
        speaker, kind = _owner_and_kind(name)
        if is_points or not marks or kind in _ALIGNER_TIERS | _LABEL_TIERS:
            continue
        if kind != "word":
            passages += [Passage(" ".join(m.label.split()), name, m.start, m.end) for m in marks]
            continue
        own = {
            key[1]: tier for other, _, tier in tiers if (key := _owner_and_kind(other))[0] == speaker and tier
        }
        if own.keys() & _LABEL_TIERS:  # ToBI's tiers of words name their pauses
            marks = [mark for mark in marks if is_spoken(mark.label)] or marks
        words = Passage(" ".join(mark.label for mark in marks), speaker or None, words=_words(marks, own))
        if not speaker:
            return [words]
        passages.append(words._replace(start=marks[0].start, end=marks[-1].end))
    if len({passage.speaker for passage in passages}) == 1:
        passages = [passage._replace(speaker=None) for passage in passages]
    return sorted(passages, key=lambda passage: passage.start)


def read_segments(path: Path) -> list[Interval]:
    """In order of time: those of the tiers named `units` or `demisyllables`, or else `phones`."""
    tiers = [
        (_owner_and_kind(name)[1], marks) for name, is_points, marks in _read_tiers(path) if not is_points
    ]
    for kinds in (("unit", "demisyllable"), ("phone",)):
        if own := [Interval(*mark[:3]) for kind, marks in tiers if kind in kinds for mark in marks]:
            return sorted(own, key=lambda interval: interval.start)
    return []


def _owner_and_kind(name: str) -> tuple[str, str]:
    speaker, _, kind = name.rpartition(" - ")
    return speaker, kind.strip().lower().removesuffix("s")


def _read_tiers(path: Path) -> list[tuple[str, bool, list[Mark]]]:
    """Each one's name, whether it holds points, and its marks that are not blank."""

    def mark(tier: str, *entry: str) -> Mark:
        start, end = float(entry[0]), float(entry[-2])
        return Mark(entry[-1].strip(), start, end, f"{path}, tier {tier} at {start:g} s")

    text = read_text(path)
    try:
        return [
            (
                tier["name"],
                tier["class"] != textgrid.INTERVAL_TIER,
                [mark(tier["name"], *entry) for entry in tier["entries"] if entry[-1].strip()],
            )
            for tier in textgrid_io.parseTextgridStr(text, False)["tiers"]
        ]
    except (errors.PraatioException, ValueError, LookupError, TypeError) as error:
        raise InputError.at(path, None, f"cannot read this as a TextGrid ({error})") from None


def _words(marks: list[Mark], tiers: Mapping[str, list[Mark]]) -> list[LabelledWord]:
    if not (words := [mark for mark in marks if tokenize(mark.label)]):
        return []
    breaks = tiers.get("break", [])
    if "prominence" in tiers:
        prominences, is_tobi = word_levels(words, tiers["prominence"], level), False
    elif "tone" in tiers:
        prominences, is_tobi = accent_levels(words, tiers["tone"]), True
    else:  # 0, 1 and 2 are in both notations, but a passage in ToBI ends in a 3 or a 4
        prominences, is_tobi = [None] * len(words), any(mark.label.lower() not in LEVEL_OF for mark in breaks)
    # An interval of ToBI's runs from one break to the next, so only its end says whose it is.
    points = [mark._replace(start=mark.end) for mark in breaks] if is_tobi else breaks
    boundaries = word_levels(words, points, break_level if is_tobi else level, at_ends=True)
    return labelled_words(words, boundaries, prominences)


def recording_stem(folder: Path, recording: Recording) -> Path:
    """Where its label files go, less their suffix: in the subfolders that the corpus had."""
    return folder.joinpath(*recording.path or (file_name(recording.id),))


def textgrid_path(folder: Path, recording: Recording) -> Path:
    return Path(f"{recording_stem(folder, recording)}.TextGrid")


def write_textgrids(folder: Path, aligned: Iterable[_Aligned]) -> None:
    """One for each recording. Each speaker has their own tiers, and more where their utterances overlap."""
    by_recording = defaultdict(list)
    for pair in sorted(aligned, key=lambda pair: _extent(pair[1]["word"])[0]):
        by_recording[pair[0].recording.id].append(pair)
    for pairs in by_recording.values():
        recording, several = pairs[0][0].recording, len({utterance.speaker for utterance, _ in pairs}) > 1
        grid: dict[str, list[Interval]] = defaultdict(list)
        for utterance, tiers in pairs:
            prefix, layer = f"{utterance.speaker} - " * several, 1
            while _extent(grid[f"{prefix}words"])[1] > _extent(tiers["word"])[0]:
                layer += 1
                prefix = f"{utterance.speaker} ({layer}) - "
            for name, intervals in tiers.items():
                grid[prefix + name + "s" * (name != "prominence")] += intervals
        write_textgrid(textgrid_path(folder, recording), grid, recording.audio.duration)


def _extent(words: Sequence[Interval]) -> tuple[float, float]:
    """Where those that were spoken start and end. With none, it overlaps nothing."""
    start = next((word.start for word in words if word.end > word.start), math.inf)
    return start, next((word.end for word in reversed(words) if word.end > word.start), -math.inf)


def write_textgrid(
    path: Path, tiers: Mapping[str, Sequence[Interval]], duration: float, *, points: bool = False
) -> None:
    """Gaps become empty intervals, as Praat requires. With `points`, each interval is just its start.

    Praat has no interval without length, so those are left out. Of two that overlap, the later is shortened.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(textgrid_lines(tiers, duration, points))
