"""Praat TextGrids: transcripts in, alignments out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from praatio import textgrid
from praatio.utilities import errors, textgrid_io

from bridge.corpus.labels import Interval, file_name
from bridge.corpus.utterance import Recording
from lexicons import InputError
from lexicons.text import read_text

_WORD_TIERS = {"word", "words"}
_FINER_TIERS = {"phone", "phones", "syllable", "syllables"}


class Passage(NamedTuple):
    text: str | None
    speaker: str | None = None
    start: float = 0.0
    end: float | None = None


def read_passages(path: Path) -> list[Passage]:
    """A tier of words is one transcript. Otherwise each tier is a speaker and each interval a passage."""
    text = read_text(path)
    try:
        tiers = {
            (number, tier["name"]): [
                (float(a), float(b), label) for a, b, label in tier["entries"] if label.strip()
            ]
            for number, tier in enumerate(textgrid_io.parseTextgridStr(text, False)["tiers"])
            if tier["class"] == textgrid.INTERVAL_TIER
        }
    except (errors.PraatioException, ValueError, LookupError, TypeError) as error:
        raise InputError.at(path, None, f"cannot read this as a TextGrid ({error})") from None
    passages = []
    for (_, name), intervals in tiers.items():
        speaker, _, kind = name.rpartition(" - ")
        if kind.lower() in _WORD_TIERS and intervals:
            words = Passage(" ".join(label for _, _, label in intervals), speaker or None)
            if not speaker:
                return [words]
            passages.append(words._replace(start=intervals[0][0], end=intervals[-1][1]))
        elif kind.lower() not in _FINER_TIERS:
            passages += [Passage(" ".join(label.split()), name, a, b) for a, b, label in intervals]
    if len({passage.speaker for passage in passages}) == 1:
        passages = [passage._replace(speaker=None) for passage in passages]
    return sorted(passages, key=lambda passage: passage.start)


def textgrid_path(folder: Path, recording: Recording) -> Path:
    """In the subfolders that the corpus had."""
    *folders, name = recording.path or (file_name(recording.id),)
    return folder.joinpath(*folders, f"{name}.TextGrid")


def write_textgrid(
    path: Path, tiers: Mapping[str, Sequence[Interval]], duration: float, *, points: bool = False
) -> None:
    """Gaps become empty intervals, as Praat requires. With `points`, each interval is just its start."""
    grid = textgrid.Textgrid(0, duration)
    for name, intervals in tiers.items():
        spans = [(start, min(end, duration), label) for label, start, end, _ in intervals]
        entries = [span[1:] for span in spans] if points else spans
        grid.addTier((textgrid.PointTier if points else textgrid.IntervalTier)(name, entries, 0, duration))
    path.parent.mkdir(parents=True, exist_ok=True)
    grid.save(str(path), format="long_textgrid", includeBlankSpaces=True)
