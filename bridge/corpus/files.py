"""Opening an audio file with the reader that suits it."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from bridge.corpus.audio import SOUND_SUFFIXES, AudioFile, SoundFile, UnknownFormatError, reading
from bridge.corpus.mp3 import Mp3File
from bridge.corpus.waves import BareSamples
from bridge.runtime.failures import UtteranceError
from lexicons.extras import extra_hint

MEDIA_HINT = extra_hint("reading M4A, video and the like", "media")

_UNKNOWN_LENGTH = 1e12  # seconds; libsndfile gives the greatest integer
_LONG_OPUS = 10.0  # seconds past which PyAV's speed at 48 kHz repays indexing the file


def has_media() -> bool:
    return find_spec("av") is not None


def open_audio(source: Path | str) -> AudioFile:
    """By its content, whatever its name. A string is a shell command that prints the file."""
    if isinstance(source, str):
        return _of_known_length(SoundFile.open(source))
    with reading(source):
        try:
            file = _of_known_length(SoundFile.open(source))
        except UnknownFormatError as error:
            refusal = str(error) if source.suffix.lower() in SOUND_SUFFIXES else f"cannot read {source}:"
            return _media(source, refusal)
        if file.subtype == "MPEG_LAYER_III" and (mp3 := Mp3File.open(source)):
            return mp3
        is_slow = file.subtype == "OPUS" and file.sampling_rate == 48000 and file.duration > _LONG_OPUS
        if is_slow or file.subtype.startswith("MPEG"):
            with suppress(UtteranceError):
                return _media(source)
        return BareSamples.open(source, file) or file


def _of_known_length(file: SoundFile) -> SoundFile:
    if file.duration > _UNKNOWN_LENGTH:
        raise UnknownFormatError(f"{file.source} does not state its length.")
    return file


def _media(path: Path, refusal: str = "") -> AudioFile:
    if not has_media():
        raise UtteranceError(f"{refusal} {MEDIA_HINT}")
    from bridge.corpus.media import MediaFile

    return MediaFile.open(path)
