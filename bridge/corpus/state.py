"""All that decides what a corpus holds, by which an interrupted run tells that it has not changed."""

import os
import re
from pathlib import Path

from bridge.corpus.audio import Audio, AudioFile, Samples
from bridge.corpus.utterance import Corpus

_NAME = re.compile(r"""'([^']+)'|"([^"]+)"|([^\s'"|<>=;]+)""")


def corpus_state(corpus: Corpus) -> object:
    """For `Checkpoints`, which looks at the file behind each `Path`."""
    sources = {id(u.recording.audio): u.recording.audio for u in corpus}.values()
    return corpus.utterances, corpus.failures, corpus.transcripts, [_named_files(audio) for audio in sources]


def _named_files(audio: Audio) -> list[Path]:
    """Commands and Lhotse's manifests name their files in plain strings."""
    if isinstance(audio, Samples) or (isinstance(audio, AudioFile) and isinstance(audio.source, Path)):
        return []
    return [Path(name) for name in _names(repr(audio)) if os.path.isfile(name)]  # noqa: PTH113 (never raises)


def _names(text: str) -> list[str]:
    """Its words and quotations, and those within the quotations."""
    names = []
    for single, double, word in _NAME.findall(text):
        names += [word] if word else [single or double, *_names(single or double)]
    return names
