"""Copies of clean speech under the conditions that other people's recordings have."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
import scipy.ndimage
import soxr

from bridge.corpus.utterance import Recording, Utterance
from lexicons.arrays import Floats

RATE = 16000

# From mono samples at RATE, with one source of chance for the speaker and one for the utterance.
Condition = Callable[[Floats, np.random.Generator, np.random.Generator], Floats]


def noise(samples: Floats, room: np.random.Generator, moment: np.random.Generator) -> Floats:
    """Between white and brown, 5 to 25 dB below the speech."""
    slope, snr = room.uniform(0, 1), room.uniform(5, 25)
    added = _filtered(moment.standard_normal(len(samples)), lambda hz: (hz + 50) ** -slope)
    return samples + added * samples.std() / added.std() * 10 ** (-snr / 20)


def telephone(samples: Floats, line: np.random.Generator, _: np.random.Generator) -> Floats:
    """Sampled at 8 kHz, without the bass, and in eight bits of mu-law."""
    lowest = line.uniform(50, 350)
    narrow = soxr.resample(_filtered(samples, lambda hz: hz**3 / np.hypot(hz**3, lowest**3)), RATE, 8000)
    levels = np.rint(127 * np.log1p(255 * abs(narrow)) / np.log(256))
    narrow = np.sign(narrow) * np.expm1(levels / 127 * np.log(256)) / 255
    return np.resize(soxr.resample(narrow, 8000, RATE), len(samples))


def gate(samples: Floats, _: np.random.Generator, __: np.random.Generator) -> Floats:
    """With digital silence in the pauses, as editors and call software leave them."""
    power = scipy.ndimage.uniform_filter1d(np.square(samples, dtype=float), RATE // 50)
    held = scipy.ndimage.maximum_filter1d(power, RATE // 10)
    return samples * (held > 1e-3 * power.mean() + 2 * np.percentile(held, 5))


CONDITIONS: dict[str, Condition] = {"noise": noise, "telephone": telephone, "gate": gate}


def degraded(utterance: Utterance, condition: str) -> Utterance:
    """As if by another speaker, and the same every time."""
    id, speaker = f"{utterance.id}-{condition}", f"{utterance.speaker}-{condition}"
    recording = Recording(id, _Degraded(utterance, condition))
    return replace(utterance, id=id, speaker=speaker, recording=recording, start=0.0, word_times=None)


@dataclass(frozen=True)
class _Degraded:
    original: Utterance
    condition: str
    sampling_rate: int = RATE

    @property
    def duration(self) -> float:
        return self.original.duration

    def blocks(self, start: float, duration: float) -> Iterator[Floats]:
        names = self.original.speaker, self.original.id
        chances = (np.random.default_rng(zlib.crc32(name.encode())) for name in names)
        samples = CONDITIONS[self.condition](self.original.load(RATE), *chances).astype(np.float32)
        yield samples[None, round(start * RATE) :][:, : round(duration * RATE)]


def _filtered(samples: Floats, gain: Callable[[Floats], Floats]) -> Floats:
    size = scipy.fft.next_fast_len(len(samples), real=True)
    spectrum = scipy.fft.rfft(samples, size) * gain(scipy.fft.rfftfreq(size, 1 / RATE))
    return scipy.fft.irfft(spectrum, size)[: len(samples)]
