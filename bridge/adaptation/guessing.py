"""Transcripts for unsupervised adaptation: what is recognised, and where that is in doubt."""

from dataclasses import replace
from typing import Any

from bridge.adaptation.gathering import Doubts
from bridge.corpus.utterance import Corpus, Utterance
from bridge.lattice.lattice import Lattice
from bridge.recognition.model import Model
from bridge.recognition.recognizer import Recognizer
from bridge.runtime.failures import Failure
from lexicons.lm.grammar import LanguageModelLike

_ALIGNING_ONLY = ("guess", "strict")


def transcribed(
    model: Model, corpus: Corpus, lm: LanguageModelLike | None, confidence: float, **options: Any
) -> tuple[Corpus, Doubts]:
    """With a text or a failure for each utterance that had no text. The options are `Aligner`'s."""
    doubts: Doubts = {}

    def with_text(utterance: Utterance, lattice: Lattice) -> Utterance:
        best, start = lattice.best(), utterance.start
        unsure = (word for word in best.intervals if (word.confidence or 0) < confidence)
        doubts[utterance.id] = [(start + word.start, start + word.end) for word in unsure]
        return replace(utterance, text=best.text, prosody=None, word_times=None)

    unknown = Corpus(utterance for utterance in corpus if utterance.text is None)
    results: list[Utterance | Failure] = [utterance for utterance in corpus if utterance.text is not None]
    if lm is None:
        results += [Failure(u.id, f"{u.why_no_text}; give --lm to recognise it") for u in unknown]
    elif unknown:
        options = {name: value for name, value in options.items() if name not in _ALIGNING_ONLY}
        results += Recognizer(model, lm, **options).map(unknown, with_text)
    failures = corpus.failures + [result for result in results if isinstance(result, Failure)]
    return Corpus((result for result in results if isinstance(result, Utterance)), failures), doubts
