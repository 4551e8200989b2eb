"""Where samples come from."""

import io
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile

from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Floats

AUDIO_SUFFIXES = {
    ".wav",
    ".flac",
    ".ogg",
    ".opus",
    ".mp3",
    ".aif",
    ".aiff",
    ".au",
    ".sph",
    ".spn",
    ".caf",
    ".w64",
}
COMMANDS_REFUSED = "its audio comes from a command or a URL; pass --allow-commands if you trust this corpus"


class Audio(Protocol):
    @property
    def sampling_rate(self) -> int: ...

    @property
    def duration(self) -> float: ...

    def load(self, start: float, duration: float) -> Floats:
        """Samples in [-1, 1], of shape [channels, samples]."""


@dataclass(frozen=True)
class SoundFile:
    source: Path | str  # a string is a shell command that prints the file
    sampling_rate: int
    duration: float
    channels: int

    @classmethod
    def open(cls, source: Path | str) -> "SoundFile":
        with _opened(source) as file:
            return cls(source, file.samplerate, file.frames / file.samplerate, file.channels)

    def load(self, start: float, duration: float) -> Floats:
        wanted = round(duration * self.sampling_rate)
        with _opened(self.source) as file:
            try:
                if start:
                    file.seek(round(start * self.sampling_rate))
                samples: Floats = file.read(wanted, dtype="float32", always_2d=True)
            except soundfile.LibsndfileError as error:
                raise UtteranceError(f"{self.source} is damaged: {error.error_string}") from None
        # The length in an MP3's header is only an estimate.
        if len(samples) < wanted - self.sampling_rate // 10:
            raise UtteranceError(f"{self.source} is cut short: {len(samples)} of {wanted} samples")
        return samples.T


@dataclass(frozen=True, eq=False)
class Samples:
    """Audio in memory."""

    samples: Floats  # [channels, samples]
    sampling_rate: int

    @property
    def duration(self) -> float:
        return float(self.samples.shape[1] / self.sampling_rate)

    def load(self, start: float, duration: float) -> Floats:
        first = round(start * self.sampling_rate)
        return np.asarray(self.samples[:, first : first + round(duration * self.sampling_rate)], np.float32)


def _opened(source: Path | str) -> soundfile.SoundFile:
    file: Path | io.BytesIO
    if isinstance(source, str):
        done = subprocess.run(source, shell=True, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode:
            raise UtteranceError(f"`{source}` failed: {done.stderr.decode(errors='replace')}")
        file = io.BytesIO(done.stdout)
    elif not (file := source).is_file():
        raise UtteranceError(f"{source} does not exist")
    try:
        return soundfile.SoundFile(file)
    except soundfile.LibsndfileError as error:
        raise UtteranceError(f"cannot read {source} as audio: {error.error_string}") from None
