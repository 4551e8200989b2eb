"""A network, or its stored emissions, as a model that decodes and aligns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bridge.acoustic.tying import Tying
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.graph.network import NONE, Graph
from bridge.neural.emissions import Emissions, EmissionsLike, StoredEmissions, as_emissions, log_posteriors
from bridge.neural.tokens import Tokens
from bridge.neural.topologies import Units, ctc_units, phone_units
from bridge.recognition.model import Model, SpeechModel
from bridge.recognition.modes import Placer, search_places
from bridge.recognition.passes import BATCH_SECONDS, Finish, Runner
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError
from bridge.runtime.progress import progress
from bridge.search.engine import Engine, Query, open_engine, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError, Lexicon, Silence
from lexicons.arrays import Floats
from lexicons.lexicon import LexiconLike, as_lexicon
from lexicons.modes import Modes
from lexicons.text import AnyPath

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class NeuralModel(SpeechModel):
    emissions: Emissions
    units: Units
    log_priors: Floats  # of the outputs; subtracting them turns posteriors into scaled likelihoods
    frames_per_second: float
    tokens: Tokens | None  # None where the outputs are the leaves of a GMM-HMM's tree
    lexicon: Lexicon
    silence: Silence
    spelled: bool
    lm_weight: float = 1.0
    word_penalty: float = 0.0

    @classmethod
    def ctc(
        cls,
        source: EmissionsLike,
        tokens: Sequence[str] | AnyPath,
        *,
        frames_per_second: float,
        blank: int = 0,
        delimiter: str | None = None,
        lexicon: LexiconLike | None = None,
        sampling_rate: int = 16000,
    ) -> "NeuralModel":
        """Without a lexicon, words are spelled in tokens of one letter. A `delimiter` ends each word."""
        own = Tokens.of(tokens, blank, delimiter)
        units = ctc_units(own.symbols, blank, own.symbols.index(delimiter) if delimiter else None)
        words, priors = (
            own.written(as_lexicon(lexicon) if lexicon else Lexicon([])),
            np.zeros(len(own.symbols)),
        )
        emissions = as_emissions(source, sampling_rate)
        return cls(emissions, units, priors, frames_per_second, own, words, Silence(), not lexicon)

    @classmethod
    def hybrid(
        cls,
        source: EmissionsLike,
        outputs: Model | Sequence[str] | AnyPath,
        *,
        log_priors: Floats | None = None,
        frames_per_second: float = FRAMES_PER_SECOND,
        lexicon: LexiconLike | None = None,
        silence: str = "SIL",
        states: int = 3,
        sampling_rate: int = 16000,
    ) -> "NeuralModel":
        """The outputs are a trained model's leaves, as its alignments number them, or else these phones."""
        if isinstance(outputs, Model):
            units = Units(
                outputs.tying, outputs.acoustic.transitions, np.arange(outputs.tying.streams[0].leaves)
            )
            tokens, words, pauses = None, outputs.lexicon_for(lexicon), outputs.silence
        elif lexicon is None:
            raise InputError("a network whose outputs are phones needs a lexicon")
        else:
            tokens = Tokens.of(outputs, silence, None)
            units = phone_units(tokens.symbols, tokens.quiet, states)
            words, pauses = tokens.written(as_lexicon(lexicon)), Silence()
        size = units.outputs.max() + 1
        priors = np.zeros(size) if log_priors is None else np.asarray(log_priors, float)
        if priors.shape != (size,) or not np.isfinite(priors).all():
            raise InputError(f"expected a finite log prior for each of the {size} outputs")
        emissions = as_emissions(source, sampling_rate)
        return cls(emissions, units, priors, frames_per_second, tokens, words, pauses, False, 6.0)

    def __post_init__(self) -> None:
        if not 0 < self.frames_per_second <= 1000:
            raise InputError(f"a network cannot give {self.frames_per_second} frames a second")

    @property
    def tying(self) -> Tying:
        return self.units.tying

    @property
    def reads_audio(self) -> bool:
        return not isinstance(self.emissions, StoredEmissions)

    def lexicon_for(self, replacement: LexiconLike | None) -> Lexicon:
        if self.tokens is None or replacement is None:
            return super().lexicon_for(replacement)
        return self.tokens.written(as_lexicon(replacement))

    def with_guesses(self, lexicon: Lexicon, tokens: Iterable[str]) -> Lexicon:
        if self.tokens is None:
            return super().with_guesses(lexicon, tokens)
        return self.tokens.with_spellings(lexicon, tokens) if self.spelled else lexicon

    def space(
        self, graph: Graph, lm_weight: float | None = None, word_penalty: float | None = None
    ) -> SearchSpace:
        # The graph's columns become the network's own, so that emissions are searched as they are.
        outputs = np.append(self.units.outputs[graph.columns[:, 0]], NONE).astype(np.int32)
        columns = np.arange(len(self.log_priors))[:, None]
        graph = replace(graph, node_columns=outputs[graph.node_columns], columns=columns)
        return SearchSpace(
            graph, self.units.transitions, *self.weights(lm_weight, word_penalty), self.frames_per_second
        )

    def passes(
        self, engine: str, device: str, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> Runner:
        if device != "cpu":
            from bridge.runtime.devices import torch_device

            torch_device(device)
        # The native engine can search on the CPU what the network has scored elsewhere.
        searcher = open_engine(engine, "cpu" if engine == "native" else device)
        return _OnePass(self, searcher, device, final, partial, Placer(Modes.of(self.lexicon)))

    def scores(self, utterance: Utterance, device: str = "cpu") -> Floats:
        """What the search is given: a log score for each frame and output."""
        scores = log_posteriors(self.emissions(utterance, device), len(self.log_priors))
        return scores - self.log_priors.astype(np.float32)


@dataclass(frozen=True)
class _OnePass:
    model: NeuralModel
    engine: Engine
    device: str
    beams: Beams
    partial: bool
    placer: Placer

    def run(
        self,
        corpus: Corpus,
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        label: str,
        jobs: int | None,
    ) -> Iterator[R | Failure]:
        yield from corpus.failures
        with progress(label, len(corpus)) as advance:
            for batch in corpus.batches(BATCH_SECONDS):
                heard = []
                for utterance in (utterance for group in batch for utterance in group):
                    try:
                        heard.append((utterance, self.model.scores(utterance, self.device)))
                    except UtteranceError as error:
                        yield Failure(utterance.id, str(error))
                    advance(1)
                yield from self._search(heard, space_for, finish, jobs) if heard else ()

    def _search(
        self,
        heard: list[tuple[Utterance, Floats]],
        space_for: Callable[[list[Utterance]], SearchSpace],
        finish: Finish[R],
        jobs: int | None,
    ) -> list[R | Failure]:
        places = self.placer([utterance for utterance, _ in heard], space_for)

        def result(number: int, query: Query, space: SearchSpace, trellis: Trellis | None) -> R | Failure:
            return finish(heard[number][0], query, space, trellis)

        with workers(jobs) as pool:
            search = partial(
                search_all, self.engine, densities=None, beams=self.beams, pool=pool, partial=self.partial
            )
            return search_places(places, [scores for _, scores in heard], search, result)


def stored(folder: str, frames_per_second: float, blank: int = 0, delimiter: str = "") -> Any:
    """`ctc:FOLDER`: an `ID.npy` of emissions for each utterance, beside `tokens.txt`."""
    tokens = Path(folder, "tokens.txt")
    return NeuralModel.ctc(
        folder, tokens, frames_per_second=frames_per_second, blank=blank, delimiter=delimiter or None
    )
