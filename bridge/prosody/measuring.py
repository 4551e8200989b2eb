"""Measuring many utterances on several threads, and gathering them by speaker."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import soxr

from bridge.corpus.pieces import is_long, quiet_pieces
from bridge.corpus.tapping import tapped
from bridge.corpus.utterance import Corpus
from bridge.prosody.measures import SAMPLING_RATE, Measures, measure, with_lengthening
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError
from lexicons.arrays import Floats

Measured = Iterator[list[Measures] | Failure]  # each failure, then each speaker's utterances in order of id


def measure_corpus(aligner: Aligner, corpus: Corpus, jobs: int | None) -> Measured:
    """The aligner works a batch at a time, and the copies of one batch are used up before the next."""
    copies: dict[str, Floats] = {}

    def copy(id: str, samples: Floats, rate: int) -> None:
        copies[id] = samples if rate == SAMPLING_RATE else soxr.resample(samples, rate, SAMPLING_RATE)

    originals = {utterance.id: utterance for utterance in corpus}
    heard = Corpus((u if is_long(u) else tapped(u, copy) for u in corpus), corpus.failures)
    aligned = (
        result if isinstance(result, Failure) else replace(result, utterance=originals[result.utterance.id])
        for result in aligner.align_all(heard)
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
            if samples is not None:
                return measure(result, [samples])
            return measure(result, (piece.load(SAMPLING_RATE) for piece in quiet_pieces(result.utterance)))
        except UtteranceError as error:
            return Failure(result.utterance.id, str(error))

    with workers(jobs) as pool:
        results = list(pool.map(attempt, aligned, ahead=16))
    yield from (result for result in results if isinstance(result, Failure))
    measured = [result for result in results if isinstance(result, Measures)]
    measured.sort(key=lambda x: (x.alignment.utterance.speaker, x.alignment.utterance.id))
    for _, speaker in groupby(measured, key=lambda x: x.alignment.utterance.speaker):
        yield with_lengthening(list(speaker))
