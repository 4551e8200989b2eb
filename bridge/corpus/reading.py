"""Whatever a user gives as a corpus."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bridge.corpus.audio import AUDIO_SUFFIXES
from bridge.corpus.folder import read_folder
from bridge.corpus.kaldi import read_kaldi
from bridge.corpus.labelling import with_labels
from bridge.corpus.prosody_tables import PROSODY_FILE
from bridge.corpus.sidecars import visible_files
from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.video import with_named_videos
from lexicons import InputError
from lexicons.text import AnyPath

# A path, a Corpus, one or many Utterances, a Lhotse cut, or a CutSet or other set of Lhotse's.
CorpusLike = Any

_MANIFEST = re.compile(r".*\.jsonl?(\.gz)?", re.IGNORECASE)
_MANIFEST_KIND = re.compile("cuts|recordings|supervisions")


def read_corpus(source: CorpusLike, *, labels: AnyPath | None = None, allow_commands: bool = False) -> Corpus:
    """Open Lhotse manifests, a Kaldi data directory, a folder of audio, or one audio file.

    `labels` is a table, an MLF, Lhotse supervisions or a folder of label files. Its prosodic labels and
    word times replace any that the corpus has for the same utterances.
    Files may name commands and URLs as audio. Those utterances fail unless `allow_commands` is set.
    """
    corpus = _opened(source, allow_commands)
    return corpus if labels is None else with_labels(corpus, labels)


def _opened(source: CorpusLike, allow_commands: bool) -> Corpus:
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        corpus = _read_path(Path(source), allow_commands)
        if not corpus.utterances and not corpus.failures:
            raise InputError.at(source, None, "found no audio, no wav.scp and no Lhotse manifests")
        return with_named_videos(corpus, Path(source) if Path(source).is_dir() else Path(source).parent)
    items = list(source) if isinstance(source, Iterable) else [source]
    if all(isinstance(item, Utterance) for item in items):
        return Corpus(items)
    if not all(map(is_from_lhotse, items)):
        raise InputError("a corpus is one path, Lhotse manifests, or Utterances (see Utterance.from_file)")
    from bridge.corpus.manifests import from_manifests

    return with_named_videos(from_manifests(items), Path())


def is_from_lhotse(thing: object) -> bool:
    """Without importing Lhotse, which imports torch."""
    return type(thing).__module__.startswith("lhotse")


def is_corpus(path: Path) -> bool:
    return path.is_dir() or bool(_MANIFEST.fullmatch(path.name))


def is_labels_alone(path: Path) -> bool:
    """Whether labels are to be read from there without a corpus."""
    if not path.is_dir():
        return not is_corpus(path) or "supervisions" in path.name
    if (path / PROSODY_FILE).is_file():
        return True
    sounds = (file for file in visible_files(path) if file.suffix.lower() in AUDIO_SUFFIXES)
    return not ((path / "wav.scp").exists() or _manifests(path) or any(sounds))


def has_audio(source: object) -> bool:
    """Whether what is given as transcripts is a corpus, not just its text."""
    if not isinstance(source, str | os.PathLike):
        return not isinstance(source, Mapping) or is_from_lhotse(source)
    path = Path(source)
    return is_corpus(path) and ((path / "wav.scp").exists() or not (path / "text").exists())


def _read_path(path: Path, allow_commands: bool) -> Corpus:
    if not path.exists():
        raise InputError.at(path, None, "no such file or folder")
    if (path / "wav.scp").exists():
        return read_kaldi(path, allow_commands)
    if manifests := _manifests(path):
        from bridge.corpus.manifests import read_manifests

        return read_manifests(manifests, allow_commands)
    if path.is_file() and path.suffix.lower() not in AUDIO_SUFFIXES:
        raise InputError.at(path, None, "expected a folder, an audio file or a Lhotse manifest (.jsonl.gz)")
    return read_folder(path)


def _manifests(path: Path) -> list[Path]:
    """The manifests in a folder; or a manifest, with the recordings or supervisions named like it."""
    if path.is_dir():
        found = sorted(
            p for p in path.iterdir() if _MANIFEST.fullmatch(p.name) and _MANIFEST_KIND.search(p.name)
        )
        # Supervisions alone are what `align` leaves in a folder, not a corpus.
        return [] if all("supervisions" in p.name for p in found) else found
    if not _MANIFEST.fullmatch(path.name):
        return []
    kinds = ("recordings", "supervisions")
    pair = {path.with_name(path.name.replace(old, new)) for old in kinds for new in kinds}
    return sorted(p for p in pair if p.exists())
