"""Speech with other people talking behind it, at a given ratio of signal to noise."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bridge.corpus.audio import Samples
from bridge.corpus.utterance import Corpus, Utterance
from bridge.recipes.degradations import RATE
from lexicons.arrays import Floats

_LENGTH = 60 * RATE


def babble(talkers: Corpus, speakers: list[str]) -> Floats:
    """A minute of those speakers talking at once, equally loud."""
    total = np.zeros(_LENGTH, np.float32)
    for speaker in speakers:
        own = [utterance for utterance in talkers if utterance.speaker == speaker]
        needed = np.searchsorted(np.cumsum([utterance.duration for utterance in own]), _LENGTH / RATE) + 1
        voice = np.resize(np.concatenate([utterance.load(RATE) for utterance in own[:needed]]), _LENGTH)
        total += voice / voice.std()
    return total


def in_noise(corpus: Corpus, noise: Floats, snr: float) -> Corpus:
    """Each recording with a stretch of the noise, `snr` dB below its own mean power, pauses included."""

    def noisy(utterance: Utterance) -> Utterance:
        audio = _Noisy(Utterance.whole(utterance.recording, None, None), noise, snr)
        return replace(utterance, recording=replace(utterance.recording, audio=audio))

    return Corpus(map(noisy, corpus), corpus.failures, corpus.transcripts)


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
        speech = self.clean.load(RATE)
        added = self.noise.take(
            zlib.crc32(self.clean.id.encode()) % len(self.noise) + np.arange(len(speech)), mode="wrap"
        )
        mixed = speech + added * speech.std() / added.std() * 10 ** (-self.snr / 20)
        return Samples(mixed[None], RATE).blocks(start, duration)
