"""What decoding and alignment need of a model, and the GMM-HMM that users train, store and load."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bridge.acoustic.model import AcousticModel
from bridge.acoustic.tying import Tying
from bridge.corpus.utterance import Corpus
from bridge.graph.network import Graph
from bridge.recognition.modes import warn_of_strangers
from bridge.recognition.passes import Passes, Runner, VideoOrAudio
from bridge.runtime.builtin import model_file
from bridge.runtime.model_folders import MODEL_FILE, lexicon_of
from bridge.search.engine import open_engine
from bridge.search.space import Beams, SearchSpace
from lexicons import InputError, Lexicon, Silence
from lexicons.forms import with_statistics_of
from lexicons.lexicon import LexiconLike
from lexicons.lm.binding import narrowed, words_of
from lexicons.modes import Modes
from lexicons.pauses import LEARNED, SilenceLike
from lexicons.plugins import open_plugin, plugin_names
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)


class SpeechModel(ABC):
    lexicon: Lexicon  # with its schemes applied
    silence: Silence
    spelled: bool  # it was given no dictionary, so it pronounces a language model's words too
    lm_weight: float = 14.0  # the defaults for decoding
    word_penalty: float = 0.5

    @property
    def reads_audio(self) -> bool:
        """Whether it can score any part of a recording, and not only the utterances that it has stored."""
        return True

    @property
    def is_audiovisual(self) -> bool:
        """Whether it watches as well as listens, and so can do without the video."""
        return False

    @property
    @abstractmethod
    def tying(self) -> Tying: ...

    @abstractmethod
    def space(
        self, graph: Graph, lm_weight: float | None = None, word_penalty: float | None = None
    ) -> SearchSpace:
        """A graph that was compiled for `tying`, ready to be searched."""

    @abstractmethod
    def passes(
        self, engine: str, device: str, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> Runner:
        """What scores audio and searches it."""

    def warn_about(self, corpus: Corpus) -> None:
        """Of whatever in it this model was not made for."""
        warn_of_strangers(corpus, Modes.of(self.lexicon))

    def weighted(self, weights: Sequence[float]) -> "SpeechModel":
        """With these factors on its streams' log likelihoods."""
        raise InputError("only a GMM-HMM has streams to weigh")

    def weights(self, lm_weight: float | None, word_penalty: float | None) -> tuple[float, float]:
        return (
            self.lm_weight if lm_weight is None else lm_weight,
            self.word_penalty if word_penalty is None else word_penalty,
        )

    def lexicon_for(self, replacement: LexiconLike | None) -> Lexicon:
        """The lexicon to search with: the model's own, or another put through the same schemes."""
        if replacement is None:
            return self.lexicon
        return self._informed(self.lexicon.matching(lexicon_of(replacement)))

    def lexicon_within(self, replacement: LexiconLike | None, tokens: Collection[str]) -> Lexicon:
        """The same for a language model of these tokens. Other words go before schemes multiply them."""
        if replacement is not None:
            untagged = {*tokens, *map(self.lexicon.index.untagged, words_of(tokens))}
            return self.lexicon_for(narrowed(lexicon_of(replacement), untagged))
        return narrowed(self.lexicon, tokens)

    def with_guesses(self, lexicon: Lexicon, tokens: Iterable[str]) -> Lexicon:
        """That lexicon, with the unknown tokens that can be pronounced in this model's phones."""
        extended = lexicon.with_guesses(tokens, self.tying.topologies)
        return lexicon if extended is lexicon else self._informed(extended)

    def _informed(self, lexicon: Lexicon) -> Lexicon:
        needed = self.silence.kind in LEARNED or self.lexicon.index.tags
        return with_statistics_of(self.lexicon, lexicon) if needed else lexicon

    def silence_for(self, wanted: SilenceLike | None) -> Silence:
        """A kind alone keeps the model's probabilities."""
        if isinstance(wanted, str):
            return Silence.of(msgspec.structs.replace(self.silence, kind=wanted))
        return Silence.of(wanted or self.silence)


@dataclass(frozen=True, eq=False)
class Model(SpeechModel):
    acoustic: AcousticModel
    lexicon: Lexicon
    silence: Silence
    spelled: bool = False

    @property
    def tying(self) -> Tying:
        return self.acoustic.tying

    @property
    def is_audiovisual(self) -> bool:
        return self.acoustic.is_audiovisual

    @property
    def stream_weights(self) -> tuple[float, ...]:
        return tuple(stream.weight for stream in self.acoustic.streams)

    def weighted(self, weights: Sequence[float]) -> "Model":
        return replace(self, acoustic=self.acoustic.weighted(weights))

    def space(
        self, graph: Graph, lm_weight: float | None = None, word_penalty: float | None = None
    ) -> SearchSpace:
        weights = self.weights(lm_weight, word_penalty)
        return SearchSpace(graph, self.acoustic.transitions, *weights, timing=self.acoustic.timing)

    def passes(
        self, engine: str, device: str, adaptation: Sequence[Beams], final: Beams, partial: bool
    ) -> Runner:
        options = open_engine(engine, device), adaptation, final, partial, Modes.of(self.lexicon)
        passes = Passes(self.acoustic, *options)
        return VideoOrAudio(passes, Passes(self.acoustic.by_ear, *options)) if self.is_audiovisual else passes

    def warn_about(self, corpus: Corpus) -> None:
        super().warn_about(corpus)
        rate = self.acoustic.sampling_rate
        if narrow := sum(u.recording.audio.sampling_rate < rate for u in corpus):
            logger.warning(
                "%d utterances are sampled below the model's %d Hz, which costs accuracy", narrow, rate
            )

    def save(self, folder: AnyPath, *, compact: bool = False) -> None:
        """A `compact` file has its Gaussians in half precision, and is compressed."""
        from bridge.recognition.model_file import write_model

        Path(folder).mkdir(parents=True, exist_ok=True)
        write_model(self, Path(folder, MODEL_FILE), compact)

    @staticmethod
    def load(folder: AnyPath) -> "Model":
        from bridge.recognition.model_file import read_model

        return read_model(model_file(folder, MODEL_FILE))


ModelLike = SpeechModel | AnyPath


def as_model(source: ModelLike) -> SpeechModel:
    """A folder, `en`, or a plug-in as in `hf:NAME`."""
    if isinstance(source, SpeechModel):
        return source
    kind, colon, _ = str(source).partition(":")
    if colon and kind in plugin_names("acoustic_models"):
        return open_plugin("acoustic_models", str(source))
    return Model.load(source)
