"""The pictures that go with a recording: where they are, and the part of them that shows the mouth."""

import logging
import math
import os
import re
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bridge.corpus.audio import AudioFile
from bridge.corpus.files import MEDIA_HINT, has_media
from bridge.corpus.utterance import MOUTH, VIDEO, VIDEO_RATE, Corpus, Utterance
from bridge.runtime.failures import UtteranceError
from bridge.runtime.tables import write_table
from lexicons import InputError
from lexicons.text import listed

logger = logging.getLogger(__name__)

WITHOUT_VIDEO_FILE = "without_video.tsv"
ARRAY_SUFFIX = ".npy"  # a "video" that is the user's own features

# Tracks that were cut apart differ by a few frames, and their clocks by a little more.
_MOST_SECONDS_APART, _MOST_SHARE_APART = 0.25, 0.01


class Rectangle(NamedTuple):
    """In pixels, from the top left of the picture as it is shown."""

    left: int
    top: int
    width: int
    height: int


def with_named_videos(corpus: Corpus, folder: Path) -> Corpus:
    """Each label `video` as its recording's video. A path is from the folder, or else the working one."""

    def named(utterance: Utterance) -> Utterance:
        if VIDEO not in utterance.labels:
            return utterance
        path = utterance.labels[VIDEO]  # which may be any label, so looking for it must not raise
        found = path if os.path.lexists(path) and not os.path.lexists(folder / path) else folder / path
        return utterance.with_video(Path(found).absolute())

    if not any(VIDEO in utterance.labels for utterance in corpus):
        return corpus
    return Corpus(map(named, corpus), corpus.failures, corpus.transcripts)


def why_no_video(utterance: Utterance) -> str | None:
    video, audio = utterance.recording.video, utterance.recording.audio
    if video is None:
        return "it has no video"
    if not video.is_file():
        return f"{video} does not exist"
    with suppress(UtteranceError):  # a file that cannot be read fails when its features are wanted
        if isinstance(audio, AudioFile) and audio.source == video and not pictures().has_pictures(video):
            return f"{video} has only sound"
    return None


def without_video(corpus: Corpus) -> dict[str, str]:
    """The utterances that have none, and why."""
    return {utterance.id: reason for utterance in corpus if (reason := why_no_video(utterance))}


def parted_by_video(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Those that have it, and those that must do with their audio."""
    if unseen := without_video(corpus):
        logger.warning("These have no video, so only their audio is used: %s", listed(list(unseen)))
    return Corpus(u for u in corpus if u.id not in unseen), Corpus(u for u in corpus if u.id in unseen)


def write_without_video(folder: Path, corpus: Corpus) -> None:
    write_table(folder / WITHOUT_VIDEO_FILE, ["utterance", "reason"], sorted(without_video(corpus).items()))


def pictures() -> ModuleType:
    if not has_media():
        raise InputError(MEDIA_HINT)
    from bridge.corpus import pictures

    return pictures


def mouth_of(utterance: Utterance) -> Rectangle | None:
    if (written := utterance.labels.get(MOUTH)) is None:
        return None
    try:
        mouth = Rectangle(*(round(float(x)) for x in re.split(r"[\s,;]+", written.strip("()[] "))))
    except (TypeError, ValueError, OverflowError):
        raise UtteranceError(f"its `{MOUTH}` is {written!r}, not LEFT TOP WIDTH HEIGHT in pixels") from None
    return mouth


def rate_of(utterance: Utterance) -> float:
    """Of the user's own features, which cannot state it themselves."""
    try:
        rate = float(utterance.labels[VIDEO_RATE].replace(",", "."))
    except (KeyError, ValueError):
        rate = math.nan
    if not 0 < rate < math.inf:
        raise UtteranceError(f"{utterance.recording.video} needs the label `{VIDEO_RATE}`: its rows a second")
    return rate


def check_length(utterance: Utterance, seconds: float) -> None:
    """Of the whole video. If it is far from the sound's, nothing says which frames go with which words."""
    heard = utterance.recording.audio.duration
    differs = abs(seconds - heard) > max(_MOST_SECONDS_APART, _MOST_SHARE_APART * heard)
    if differs or utterance.start + utterance.duration > seconds + _MOST_SECONDS_APART:
        raise UtteranceError(
            f"{utterance.recording.video} lasts {seconds:.2f} s, but its sound {heard:.2f} s"
        )
