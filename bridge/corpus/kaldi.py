"""Kaldi data directories. Lhotse's importer is not used: it runs every piped command that it finds."""

import math
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from bridge.corpus.audio import COMMANDS_REFUSED
from bridge.corpus.files import open_audio
from bridge.corpus.utterance import Corpus, CorpusBuilder, Recording, Utterance
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.text import numbered_lines

Table = dict[str, tuple[int, str]]  # key -> line number, value
# Kaldi's own bookkeeping, and the copies that people and editors leave.
_NOT_LABELS = re.compile(r"utt2(spk|dur|num_frames|num_samples|uniq)|spk2utt|.*[.~].*")


def keyed(path: Path, rows: Iterable[tuple[int, str, str]]) -> Table:
    table: Table = {}
    for number, key, value in rows:
        if table.setdefault(key, (number, value))[1] != value:
            raise InputError.at(path, number, f"{key!r} is already on line {table[key][0]}")
    return table


def read_table(path: Path) -> Table:
    """Lines of `KEY VALUE...`."""
    split = ((number, [*line.split(maxsplit=1), ""]) for number, line in numbered_lines(path))
    return keyed(path, ((number, fields[0], fields[1]) for number, fields in split))


def read_values(path: Path) -> dict[str, str]:
    """A table that may be absent."""
    return {key: value for key, (_, value) in read_table(path).items()} if path.exists() else {}


def read_kaldi(folder: Path, allow_commands: bool) -> Corpus:
    sources = read_values(folder / "wav.scp")
    texts, speakers = read_values(folder / "text"), read_values(folder / "utt2spk")
    segments = {name: (name, 0.0, -1.0) for name in sources}
    if (folder / "segments").exists():
        segments = _read_segments(folder / "segments")

    @cache
    def recording(name: str) -> Recording:
        if name not in sources:
            raise UtteranceError(f"recording {name!r} is not in {folder / 'wav.scp'}")
        if sources[name].endswith("|"):
            if not allow_commands:
                raise UtteranceError(COMMANDS_REFUSED)
            return Recording(name, open_audio(sources[name][:-1]))
        # Kaldi reads relative paths from the working directory; people also mean the data directory.
        path = Path(sources[name])
        return Recording(name, open_audio(path.absolute() if path.exists() else folder / path))

    of_speakers, of_utterances = _read_labels(folder, "spk2"), _read_labels(folder, "utt2")
    corpus, no_text = CorpusBuilder(), f"it has no line in {folder / 'text'}"
    for id, (name, start, end) in segments.items():
        try:
            opened = recording(name)
        except UtteranceError as error:
            corpus.fail(id, error, texts.get(id))
            continue
        duration = (opened.audio.duration if end == -1 else end) - start
        speaker = speakers.get(id) or id
        labels = of_speakers.get(speaker, {}) | of_utterances.get(id, {})
        corpus.add(Utterance(id, speaker, opened, start, duration, texts.get(id), no_text, labels=labels))
    for id in texts.keys() - segments.keys():
        corpus.fail(id, f"it has a transcript in {folder} but no audio", texts[id])
    return corpus.build()


def _read_labels(folder: Path, prefix: str) -> dict[str, dict[str, str]]:
    """By speaker or utterance, from files such as `spk2gender`."""
    labels: dict[str, dict[str, str]] = {}
    for path in sorted(folder.glob(f"{prefix}?*")):
        if path.is_file() and not _NOT_LABELS.fullmatch(path.name):
            for key, value in read_values(path).items():
                if value:
                    labels.setdefault(key, {})[path.name.removeprefix(prefix)] = value
    return labels


def _read_segments(path: Path) -> dict[str, tuple[str, float, float]]:
    segments = {}
    for id, (number, value) in read_table(path).items():
        try:
            name, first, last = value.split()
            start, end = float(first), float(last)
        except ValueError:
            start = end = math.nan
        if not math.isfinite(start + end):
            raise InputError.at(path, number, "expected UTTERANCE RECORDING START END, with times like 1.25")
        segments[id] = (name, start, end)
    return segments
