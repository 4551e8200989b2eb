"""Simulated syllable-stressed speech: real recordings, cut into syllables and said again one by one."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bridge.corpus.audio import Samples
from bridge.corpus.utterance import Recording, Utterance
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.features.pitch import track_pitch
from bridge.recognition.alignment import Alignment
from lexicons.arrays import Floats

RATE = 16000
LENGTHENING = (1.2, 1.8)
SEMITONES, DECIBELS = 3.0, 4.0  # at most, up or down
PAUSE_SECONDS, PAUSE_SHARE = (0.05, 0.3), 0.7

_HOP = RATE // FRAMES_PER_SECOND
_UNVOICED_PERIOD, _FADE = RATE // 200, RATE // 200
_ROOM_WINDOW, _ROOM_FRAMES = 320, 4


def stressed(alignment: Alignment, seed: int = 0) -> Utterance:
    """A copy of the aligned utterance, by a speaker of another name. The same seed gives the same copy."""
    utterance = alignment.utterance
    random = np.random.default_rng([seed, zlib.crc32(utterance.id.encode())])
    samples = utterance.load(RATE)
    voice, room = Voice(samples), room_spectrum(samples)
    spans = [(round(x.start * RATE), round(x.end * RATE)) for x in alignment.syllables]
    parts, done = [], 0
    for number, (start, end) in enumerate(spans):
        parts.append(samples[done:start])
        if number and random.random() < PAUSE_SHARE:
            parts.append(room_noise(room, round(random.uniform(*PAUSE_SECONDS) * RATE), random))
        lengthening, semitones = random.uniform(*LENGTHENING), random.uniform(-SEMITONES, SEMITONES)
        gain = 10 ** (random.uniform(-DECIBELS, DECIBELS) / 20)
        parts.append(gain * voice.said(start, end, lengthening, semitones))
        done = end
    id, speaker = f"{utterance.id}-stressed{seed}", f"{utterance.speaker}-stressed{seed}"
    recording = Recording(id, Samples(_joined([*parts, samples[done:]])[None], RATE))
    duration = recording.audio.duration
    return replace(
        utterance, id=id, speaker=speaker, recording=recording, start=0.0, duration=duration, word_times=None
    )


class Voice:
    """Pitch-synchronous overlap-add, which changes length and pitch but leaves formants where they are."""

    def __init__(self, samples: Floats) -> None:
        self._samples = samples
        self._marks, self._periods, self._voiced = map(np.array, zip(*_pulses(samples), strict=True))

    def said(self, start: int, end: int, lengthening: float, semitones: float) -> Floats:
        """That stretch of samples again, at the level that it had."""
        margin, length = int(self._periods.max()), round((end - start) * lengthening)
        padded, said = np.pad(self._samples, margin), np.zeros(length + 2 * margin)
        at, last, backward = 0.0, -1, False
        while at < length:
            pulse = int(np.abs(self._marks - (start + at / lengthening)).argmin())
            middle, period, voiced = self._marks[pulse] + margin, self._periods[pulse], self._voiced[pulse]
            # Noise that is repeated as it was would buzz.
            backward = pulse == last and not voiced and not backward
            grain = padded[middle - period : middle + period + 1] * np.hanning(2 * period + 1)
            first = int(at) + margin - period
            said[first : first + len(grain)] += grain[::-1] if backward else grain
            at, last = at + period / (2 ** (semitones / 12) if voiced else 1), pulse
        said = said[margin:-margin]
        return said * _level(self._samples[start:end]) / _level(said)


def _pulses(samples: Floats) -> Iterator[tuple[int, int, bool]]:
    """The place and period of each glottal pulse, and of evenly spaced marks where there is no voicing."""
    f0, at = track_pitch(samples, RATE).f0, 0
    upright = samples if (samples.astype(float) ** 3).sum() > 0 else -samples
    while at < len(samples):
        hertz = f0[min(at // _HOP, len(f0) - 1)]
        voiced = not np.isnan(hertz)
        period = round(RATE / hertz) if voiced else _UNVOICED_PERIOD
        if voiced:
            first = max(at - period // 8, 0)
            at = first + int(upright[first : at + period // 8 + 1].argmax())
        yield at, period, voiced
        at += period


def _level(samples: Floats) -> float:
    return float(np.sqrt(np.square(samples).sum() / max(len(samples), 1))) + 1e-9


def room_spectrum(samples: Floats) -> Floats:
    """The amplitude spectrum of a recording's quietest moments, for noise of unit variance."""
    window = np.hanning(_ROOM_WINDOW)
    padded = np.pad(samples, (0, max(_ROOM_WINDOW - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, _ROOM_WINDOW)[::_HOP] * window
    quietest = frames[np.argsort(np.square(frames).sum(axis=1))[:_ROOM_FRAMES]]
    spectrum: Floats = np.sqrt((abs(np.fft.rfft(quietest)) ** 2).mean(axis=0) / np.square(window).sum())
    return spectrum


def room_noise(spectrum: Floats, length: int, random: np.random.Generator) -> Floats:
    white = np.fft.rfft(random.standard_normal(length))
    gains = np.interp(np.linspace(0, 1, len(white)), np.linspace(0, 1, len(spectrum)), spectrum)
    return np.fft.irfft(white * gains, length)


def _joined(parts: Sequence[Floats]) -> Floats:
    """Each fades into the next, or the joints would click."""
    parts = [part for part in parts if len(part)]
    joined = np.concatenate(parts).astype(np.float32)
    at = 0
    for before, after in pairwise(parts):
        at += len(before)
        # Each side is carried past the joint as its own mirror image.
        half = min(_FADE // 2, len(before), len(after))
        left, right, rise = before[len(before) - half :], after[:half], np.linspace(0, 1, 2 * half)
        fading, rising = np.concatenate([left, left[::-1]]), np.concatenate([right[::-1], right])
        joined[at - half : at + half] = fading * (1 - rise) + rising * rise
    return joined
