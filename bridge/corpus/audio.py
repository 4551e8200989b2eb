"""Where samples come from."""

import io
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol

import msgspec
import numpy as np
import soundfile

from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Floats

# Those that libsndfile reads, then those that need PyAV.
SOUND_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"),
    *(".aif", ".aiff", ".aifc", ".au", ".sph", ".spn", ".caf"),
}
MEDIA_SUFFIXES = {
    ".m4a",
    ".m4b",
    ".aac",
    ".wma",
    ".amr",
    ".awb",
    ".3ga",
    ".mka",
    ".weba",
    ".ac3",
    ".mp2",
    ".wv",
}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".webm", ".mkv", ".avi", ".wmv", ".asf", ".flv", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
}
AUDIO_SUFFIXES = SOUND_SUFFIXES | MEDIA_SUFFIXES | VIDEO_SUFFIXES
COMMANDS_REFUSED = "its audio comes from a command or a URL; pass --allow-commands if you trust this corpus"

SamplingRate = Annotated[int, msgspec.Meta(ge=1000, le=1_000_000)]  # that a stored model may ask for

BLOCK = 1 << 21  # samples of all channels together that are read at once
_LAST_PAGE = 1 << 19  # samples that an Ogg page may hold; libsndfile seeks wrongly in the last of Vorbis


class UnknownFormatError(UtteranceError):
    """libsndfile refuses the file."""


class Audio(Protocol):
    @property
    def sampling_rate(self) -> int: ...

    @property
    def duration(self) -> float: ...

    def blocks(self, start: float, duration: float) -> Iterator[Floats]:
        """Successive samples in [-1, 1], of shape [channels, samples]."""


@dataclass(frozen=True)
class AudioFile:
    source: Path | str  # a string is a shell command that prints the file
    sampling_rate: int
    duration: float
    channels: int

    def blocks(self, start: float, duration: float) -> Iterator[Floats]:
        first, length = (round(seconds * self.sampling_rate) for seconds in (start, self.duration))
        stop = min(first + round(duration * self.sampling_rate), length)
        wanted, got, size = stop - first, 0, BLOCK // min(self.channels, 8)
        with reading(self.source):
            for block in self._blocks([(at, min(size, stop - at)) for at in range(first, stop, size)]):
                got += block.shape[1]
                yield block
        if got < wanted - self.sampling_rate // 10:
            raise UtteranceError(f"{self.source} is cut short: {got} of {wanted} samples")

    def _blocks(self, spans: list[tuple[int, int]]) -> Iterator[Floats]:
        """For each first sample and count. The spans adjoin."""
        raise NotImplementedError


@dataclass(frozen=True)
class SoundFile(AudioFile):
    """One that is left to libsndfile. `open_audio` knows when not to."""

    subtype: str

    @classmethod
    def open(cls, source: Path | str) -> "SoundFile":
        with reading(source), _Sequential.of(source) as file:
            return cls(source, file.samplerate, file.frames / file.samplerate, file.channels, file.subtype)

    def _blocks(self, spans: list[tuple[int, int]]) -> Iterator[Floats]:
        with _Sequential.of(self.source) as file:
            if first := spans and spans[0][0]:
                landing = min(first, max(file.frames - _LAST_PAGE, 0)) if self.subtype == "VORBIS" else first
                file.seek(landing)
                file.read(first - landing, dtype="float32")
            for _, count in spans:
                yield file.read(count, dtype="float32", always_2d=True).T


@dataclass(frozen=True)
class IndexedFile(AudioFile):
    """One that was looked through when it was opened, so that any part of it costs the same to read."""

    source: Path

    def _blocks(self, spans: list[tuple[int, int]]) -> Iterator[Floats]:
        return (self._read(*span) for span in spans)

    def _read(self, first: int, count: int) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Samples:
    """Audio in memory."""

    samples: Floats  # [channels, samples]
    sampling_rate: int

    @property
    def duration(self) -> float:
        return float(self.samples.shape[1] / self.sampling_rate)

    def blocks(self, start: float, duration: float) -> Iterator[Floats]:
        first = round(start * self.sampling_rate)
        wanted = self.samples[:, first : first + round(duration * self.sampling_rate)]
        for at in range(0, wanted.shape[1], BLOCK):
            yield np.asarray(wanted[:, at : at + BLOCK], np.float32)


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    @classmethod
    def of(cls, source: Path | str) -> "_Sequential":
        file: Path | io.BytesIO
        if isinstance(source, str):
            done = subprocess.run(
                source, shell=True, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
            if done.returncode:
                raise UtteranceError(f"`{source}` failed: {done.stderr.decode(errors='replace')}")
            file = io.BytesIO(done.stdout)
        elif not (file := source).is_file():
            raise UtteranceError(f"{source} does not exist")
        try:
            return cls(file)
        except soundfile.LibsndfileError as error:
            raise UnknownFormatError(f"cannot read {source} as audio: {error.error_string}") from None

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which upsets some decoders."""
        return False


@contextmanager
def reading(source: Path | str) -> Iterator[None]:
    """A fault in the file fails only its own utterances."""
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise UtteranceError(f"{source} is damaged: {error.error_string}") from None
    except (OSError, EOFError) as error:
        raise UtteranceError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}") from None
