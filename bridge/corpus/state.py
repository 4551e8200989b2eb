"""All that decides what a corpus holds, by which an interrupted run tells that it has not changed."""

import os
import re
from pathlib import Path

from bridge.corpus.audio import Audio, AudioFile
from bridge.corpus.utterance import Corpus

_NAME = re.compile(r"""'([^']+)'|"([^"]+)"|([^\s'"|<>=;]+)""")


def corpus_state(corpus: Corpus) -> object:
    """For `fingerprint`, which looks at the file behind each `Path`."""
    return corpus.utterances, corpus.failures, corpus.transcripts, audio_state(corpus)


def audio_state(corpus: Corpus) -> object:
    """The part of that which says what is heard and seen."""
    sources = {id(u.recording.audio): u.recording.audio for u in corpus}.values()
    places = [(u.start, u.duration, u.channel, u.recording.video) for u in corpus]
    return places, [(audio, _named_files(audio)) for audio in sources]


def _named_files(audio: Audio) -> list[Path]:
    """Commands and Lhotse's manifests name their files in plain strings."""
    source = audio.source if isinstance(audio, AudioFile) else getattr(audio, "manifest", None)
    names = [] if source is None or isinstance(source, Path) else _names(str(source))
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113 (never raises)


def _names(text: str) -> list[str]:
    """Its words and quotations, and those within the quotations."""
    names = []
    for single, double, word in _NAME.findall(text):
        names += [word] if word else [single or double, *_names(single or double)]
    return names
