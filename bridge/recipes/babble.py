"""Speech with other people talking behind it, at a given ratio of signal to noise."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, islice

import numpy as np

from bridge.corpus.audio import Samples
from bridge.corpus.utterance import Corpus, Utterance
from bridge.recipes.degradations import RATE
from lexicons import InputError
from lexicons.arrays import Floats

_VOICES, _LENGTH = 8, 60 * RATE


def babble(talkers: Corpus) -> tuple[Floats, Floats]:
    """For development and for test: a minute of eight speakers at once, equally loud. They share none."""
    voices = []
    for _, spoken in islice(groupby(talkers, lambda utterance: utterance.speaker), 2 * _VOICES):
        own = list(spoken)
        needed = np.searchsorted(np.cumsum([utterance.duration for utterance in own]), _LENGTH / RATE) + 1
        voice = np.resize(np.concatenate([utterance.load(RATE) for utterance in own[:needed]]), _LENGTH)
        voices.append(voice / voice.std())
    if len(voices) < 2 * _VOICES:
        raise InputError(f"babble needs {2 * _VOICES} speakers, not {len(voices)}")
    return np.sum(voices[:_VOICES], axis=0), np.sum(voices[_VOICES:], axis=0)


def in_noise(corpus: Corpus, noise: Floats, snr: float) -> Corpus:
    """Each recording with a stretch of the noise, `snr` dB below its own mean power, pauses included."""

    def noisy(utterance: Utterance) -> Utterance:
        audio = _Noisy(Utterance.whole(utterance.recording, None, None), noise, snr)
        return replace(utterance, recording=replace(utterance.recording, audio=audio))

    return Corpus(map(noisy, corpus), corpus.failures, corpus.transcripts)


@lru_cache(512)
def _loaded(clean: Utterance) -> Floats:
    """Each is wanted again for the next level of noise, and decoding it costs more than recognising it."""
    return clean.load(RATE)


@dataclass(frozen=True, eq=False)
class _Noisy:
    clean: Utterance
    noise: Floats
    snr: float
    sampling_rate: int = RATE

    @property
    def duration(self) -> float:
        return self.clean.duration

    def blocks(self, start: float, duration: float) -> Iterator[Floats]:
        speech = _loaded(self.clean)
        first = zlib.crc32(self.clean.id.encode()) % len(self.noise)
        added = self.noise.take(first + np.arange(len(speech)), mode="wrap")
        mixed = speech + added * speech.std() / added.std() * 10 ** (-self.snr / 20)
        return Samples(mixed[None], RATE).blocks(start, duration)
