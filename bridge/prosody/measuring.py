"""Measuring many utterances on several threads, and gathering them by speaker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import soxr

from bridge.corpus.utterance import Corpus, Utterance
from bridge.prosody.measures import SAMPLING_RATE, Measures, measure, with_lengthening
from bridge.recognition.aligner import Aligner, Alignment
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError
from lexicons.arrays import Floats

Measured = Iterator[list[Measures] | Failure]  # each failure, then each speaker's utterances in order of id


@dataclass(frozen=True)
class _Tapped(Utterance):
    """Loading it leaves a copy to be measured: decoding compressed audio takes longer than aligning it."""

    copies: dict[str, Floats] = field(default_factory=dict, compare=False, repr=False)

    def load(self, sampling_rate: int) -> Floats:
        own = self.recording.audio.sampling_rate
        samples = super().load(own)
        self.copies[self.id], wanted = (
            samples if rate == own else soxr.resample(samples, own, rate)
            for rate in (SAMPLING_RATE, sampling_rate)
        )
        return wanted


def measure_corpus(aligner: Aligner, corpus: Corpus, jobs: int | None) -> Measured:
    """The aligner works a batch at a time, and the copies of one batch are used up before the next."""
    copies: dict[str, Floats] = {}
    originals = {utterance.id: utterance for utterance in corpus}
    tapped = Corpus((_Tapped(**vars(utterance), copies=copies) for utterance in corpus), corpus.failures)
    aligned = (
        result if isinstance(result, Failure) else replace(result, utterance=originals[result.utterance.id])
        for result in aligner.align_all(tapped)
    )
    return _measured(aligned, copies, jobs)


def measure_alignments(aligned: Iterable[Alignment | Failure], jobs: int | None) -> Measured:
    return _measured(aligned, {}, jobs)


def _measured(
    aligned: Iterable[Alignment | Failure], copies: dict[str, Floats], jobs: int | None
) -> Measured:
    def attempt(result: Alignment | Failure) -> Measures | Failure:
        if isinstance(result, Failure):
            copies.pop(result.utterance, None)
            return result
        try:
            samples = copies.pop(result.utterance.id, None)
            return measure(result, result.utterance.load(SAMPLING_RATE) if samples is None else samples)
        except UtteranceError as error:
            return Failure(result.utterance.id, str(error))

    with workers(jobs) as pool:
        results = list(pool.map(attempt, aligned, ahead=16))
    yield from (result for result in results if isinstance(result, Failure))
    measured = [result for result in results if isinstance(result, Measures)]
    measured.sort(key=lambda x: (x.alignment.utterance.speaker, x.alignment.utterance.id))
    for _, speaker in groupby(measured, key=lambda x: x.alignment.utterance.speaker):
        yield with_lengthening(list(speaker))
