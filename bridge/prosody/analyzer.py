"""From audio to prosody: recognition where there is no transcript, then alignment, then labelling."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus
from bridge.prosody.labeller import LABELLER_FILE, Labeller
from bridge.prosody.measuring import measure_corpus
from bridge.prosody.words import Prosody
from bridge.recognition.aligner import Aligner
from bridge.recognition.model import ModelLike
from bridge.recognition.parts import Labour
from bridge.recognition.passes import only_result
from bridge.recognition.recognizer import Recognizer, with_recognized_text
from bridge.runtime.builtin import companion
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.failures import Failure
from bridge.runtime.model_folders import LM_FILE
from lexicons.lm.grammar import LanguageModelLike
from lexicons.text import AnyPath


class ProsodyAnalyzer:
    """The labeller and the language model default to those in the model's folder, if it has them.

    The options are `Aligner`'s.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        lm: LanguageModelLike | None = None,
        labeller: Labeller | AnyPath | None = None,
        guess: bool = True,
        strict: bool = False,
        refine: bool = True,
        **options: Any,
    ) -> None:
        self._aligner = Aligner(model, guess=guess, strict=strict, refine=refine, **options)
        self._options = options
        self.model = self._aligner.model
        self._lm = companion(model, LM_FILE) if lm is None else lm
        labeller = labeller or companion(model, LABELLER_FILE) or Labeller()
        self.labeller = labeller if isinstance(labeller, Labeller) else Labeller.load(labeller)

    def analyze(self, utterance: CorpusLike) -> Prosody:
        """One Lhotse cut, Utterance or audio file, normalised on its own."""
        corpus = read_corpus(utterance)
        return only_result(corpus, self.analyze_all(corpus))

    def analyze_all(
        self, corpus: CorpusLike, checkpoints: Checkpoints = NO_CHECKPOINTS
    ) -> Iterator[Prosody | Failure]:
        """A result or a failure for each utterance, normalised by all of its speaker's audio."""
        corpus = read_corpus(corpus)
        if not checkpoints.active:
            return self._analyzed(corpus)
        return Labour().in_parts(corpus, self._analyzed, checkpoints, whole_speakers=True)

    def _analyzed(self, corpus: Corpus) -> Iterator[Prosody | Failure]:
        corpus = with_recognized_text(corpus, None if self._lm is None else lambda: self._recognizer)
        return self.labeller.label_measured(measure_corpus(self._aligner, corpus, self._options.get("jobs")))

    @cached_property
    def _recognizer(self) -> Recognizer:
        assert self._lm is not None
        return Recognizer(self.model, self._lm, **self._options)
