"""Searching recordings and live audio for words and phrases."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bridge.acoustic.adaptation import SpeakerAdapter
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Utterance
from bridge.evaluation.hits import Hit
from bridge.lattice.lattice import Lattice
from bridge.neural.model import NeuralModel
from bridge.recognition.model import Model, ModelLike, as_model
from bridge.recognition.passes import only_result
from bridge.runtime.builtin import companion
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError
from bridge.runtime.model_folders import LM_FILE
from bridge.runtime.progress import progress
from bridge.spotting.calibration import deepest
from bridge.spotting.hearing import Hearing, MixtureHearing, NetworkHearing, Table, Window
from bridge.spotting.keywords import KeywordsLike, decoys, pronounced
from bridge.spotting.lattices import LatticeBuilder
from bridge.spotting.network import Parameters, build_network
from bridge.spotting.search import SearchSettings
from bridge.spotting.stream import Stream, Task
from bridge.spotting.verification import Verifier
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.lexicon import LexiconLike
from lexicons.lm.grammar import LanguageModelLike

_FILE_BLOCK, _LIVE_BLOCK = 10.0, 0.64  # seconds
_PRIMING_SECONDS = 30.0
_PART_SECONDS, _PARTS_TO_A_JOB = 60.0, 8


class Spotting(NamedTuple):
    utterance: Utterance
    hits: list[Hit]  # in order, and timed from the start of the utterance
    lattice: Lattice | None


class Spotter:
    """A hit with score s is as good as about 10 ** -s false alarms are in an hour of speech.

    Hits are kept down to `false_alarms` for each keyword in that hour. With None, every peak is kept, and
    scores are mean log likelihood ratios. To `verify` hits takes an n-gram model: `lm`, or the model's own.
    """

    def __init__(
        self,
        model: ModelLike,
        words: KeywordsLike,
        *,
        false_alarms: float | None = 2.0,
        lexicon: LexiconLike | None = None,
        guess: bool = True,
        verify: bool = True,
        lm: LanguageModelLike | None = None,
        search: SearchSettings = SearchSettings(),
        lattices: bool = False,
        device: str = "cpu",
        jobs: int | None = None,
    ) -> None:
        if not (false_alarms is None or 0 < false_alarms < math.inf):
            raise InputError(f"false alarms per hour must be a positive number, not {false_alarms}")
        if not isinstance(loaded := as_model(model), Model | NeuralModel):
            raise InputError("spotting needs a trained model, or a neural one")
        self.model, self._lattices, self._device, self._jobs = loaded, lattices, device, jobs
        known = self.model.lexicon_for(lexicon)
        self.keywords, self.lexicon = pronounced(words, self.model, known, guess)
        parameters, hearing = _parts(self.model, device)
        others = decoys(self.model.lexicon, self.keywords) if false_alarms else []
        verifier = None
        if verify and false_alarms and (lm := lm or companion(model, LM_FILE)):
            first_rows = np.array([rows.min() for rows in parameters.rows])
            verifier = Verifier(self.model, lm, first_rows)
        phones = np.array([keyword.phones(known) for keyword in self.keywords])
        threshold = -math.log10(false_alarms) if false_alarms else -math.inf
        network = build_network([*self.keywords, *others], parameters, search.duration_weight)
        limits = search, threshold, deepest(threshold, phones, lattices)
        self._task = Task(self.keywords, phones, len(others), *network, *limits, verifier, hearing)

    def spot(self, utterance: CorpusLike) -> Spotting:
        """One Lhotse cut, Utterance or audio file, of any length."""
        corpus = read_corpus(utterance)
        return only_result(corpus, self.spot_all(corpus))

    def spot_all(
        self, corpus: CorpusLike, checkpoints: Checkpoints = NO_CHECKPOINTS
    ) -> Iterator[Spotting | Failure]:
        """A result or a failure for each utterance, adapting to each speaker."""
        corpus = read_corpus(corpus)
        yield from corpus.failures
        parts = corpus.batches(_PART_SECONDS)
        with progress("Spotting", math.ceil(corpus.duration)) as advance:

            def search(part: list[list[Utterance]]) -> list[Spotting | Failure]:
                return [result for utterances in part for result in self._speaker(utterances, advance)]

            for number in count():
                # Not held across a yield: the caller's own BLAS calls would be limited to one thread.
                with workers(self._jobs) as pool:
                    size = _PARTS_TO_A_JOB * pool.jobs
                    if not (some := list(islice(parts, size))):
                        return
                    results = list(checkpoints.map("part", pool, search, some, first=number * size))
                yield from chain.from_iterable(results)

    def listen(self, chunks: Iterable[Floats], sampling_rate: int) -> Iterator[Hit]:
        """Hits in live audio, about a second after each ends. How it is cut into chunks does not matter.

        A chunk is samples in [-1, 1], of shape [samples] or [channels, samples].
        """
        if not self.model.reads_audio:
            raise InputError("this model has stored scores, and cannot listen")
        if not 1000 <= sampling_rate <= 1_000_000:
            raise InputError(f"audio cannot be sampled at {sampling_rate} Hz")
        stream = Stream(self._task, _LIVE_BLOCK)
        return stream.hits(stream.tables(map(_checked, chunks), sampling_rate))

    def _speaker(
        self, utterances: list[Utterance], advance: Callable[[int], None]
    ) -> list[Spotting | Failure]:
        stream, results = Stream(self._task, _FILE_BLOCK), list[Spotting | Failure]()
        if isinstance(stream.hearing, MixtureHearing):
            stream.hearing.prime(_first_speech(utterances, stream.hearing.sampling_rate))

        def tables(utterance: Utterance) -> Iterator[Table]:
            if isinstance(self.model, NeuralModel) and not self.model.reads_audio:
                yield Table.of(self.model.scores(utterance, self._device), is_last=True)
                return
            rate = stream.hearing.sampling_rate
            for table in stream.tables(utterance.blocks(rate), rate):
                advance(round(table.frames / stream.hearing.frames_per_second))
                yield table

        for utterance in utterances:
            builder = LatticeBuilder() if self._lattices else None
            try:
                hits = sorted(stream.hits(tables(utterance), builder), key=attrgetter("start", "word"))
            except UtteranceError as error:
                results.append(Failure(utterance.id, str(error)))
                continue
            rate = stream.hearing.frames_per_second
            lattice = builder.build(utterance, self.keywords, rate) if builder else None
            results.append(Spotting(utterance, hits, lattice))
        return results


def _parts(model: Model | NeuralModel, device: str) -> tuple[Parameters, Callable[[], Hearing]]:
    if isinstance(model, NeuralModel):
        parameters = Parameters(model.tying, model.units.transitions, [model.units.outputs], None)
        return parameters, partial(NetworkHearing, model, device)
    if len(model.acoustic.video_streams) == len(model.acoustic.streams):
        raise InputError("spotting needs a model that listens, and this one only watches")
    if device != "cpu":
        raise InputError(f"only a neural model can spot on {device!r}")
    acoustic = model.acoustic.by_ear if model.is_audiovisual else model.acoustic
    rows = np.split(np.arange(acoustic.densities.first_leaf[-1]), acoustic.densities.first_leaf[1:-1])
    adapter = SpeakerAdapter(acoustic, [n for n, stream in enumerate(acoustic.streams) if stream.unadapted])
    parameters = Parameters(acoustic.tying, acoustic.transitions, rows, acoustic.durations)
    return parameters, partial(MixtureHearing, acoustic, adapter)


def _first_speech(utterances: list[Utterance], sampling_rate: int) -> Iterator[Window]:
    left = _PRIMING_SECONDS
    for utterance in utterances:
        with suppress(UtteranceError):  # its own turn will report it
            yield Window(
                replace(utterance, duration=min(utterance.duration, left)).load(sampling_rate), slice(None)
            )
        if (left := left - utterance.duration) <= 0:
            return


def _checked(chunk: Floats) -> Floats:
    samples = np.atleast_2d(chunk)
    if samples.dtype.kind != "f" or samples.ndim > 2 or (len(samples) > 2 and samples.shape[1] <= 2):
        raise InputError("a chunk must be floats of shape [samples] or [channels, samples]")
    return samples.astype(np.float32, copy=False)
