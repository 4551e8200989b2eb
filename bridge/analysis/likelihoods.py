"""How well a model fits the speech of each utterance, with nothing that could explain a bad fit away."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bridge.corpus.utterance import Corpus, Utterance
from bridge.recognition.aligner import ALIGNMENT_BEAMS, why_unaligned
from bridge.recognition.model import SpeechModel
from bridge.recognition.scripts import Scripts
from bridge.runtime.failures import Failure
from bridge.search.engine import Query
from bridge.search.space import SearchSpace
from bridge.search.trellis import Trellis
from lexicons import SILENCE
from lexicons.lexicon import LexiconLike
from lexicons.lookup import tokenize
from lexicons.text import listed


class Fit(NamedTuple):
    utterance: str
    frames: int  # of speech
    log_likelihood: float  # for each of them


def speech_fits(
    model: SpeechModel,
    corpus: Corpus,
    *,
    lexicon: LexiconLike | None = None,
    guess: bool = True,
    engine: str = "native",
    device: str = "cpu",
    jobs: int | None = None,
) -> Iterator[Fit | Failure]:
    """From a strict alignment without adaptation. Pauses fit well, and so are left out."""
    scripts = Scripts(
        model, model.lexicon_for(lexicon), model.silence_for(None), corpus.token_counts(), guess
    )
    usable = []
    for utterance in corpus:
        if unknown := [token for token in tokenize(utterance.text or "") if token in scripts.unknown]:
            yield Failure(utterance.id, f"not in the lexicon: {listed(unknown)}")
        else:
            usable.append(utterance)

    def space_for(batch: list[Utterance]) -> SearchSpace:
        graph, _ = scripts.graph([tokenize(u.text or "") for u in batch], strict=True)
        return model.space(graph, word_penalty=0.0)

    def finish(
        utterance: Utterance, query: Query, space: SearchSpace, found: Trellis | None
    ) -> Fit | Failure:
        if found is None:
            return Failure(utterance.id, why_unaligned(space.graph, query))
        path = found.best_path()
        phones, starts = path.marks("phone")
        sounded = np.array([scripts.lexicon.phones[n].base != SILENCE.base for n in phones.tolist()], bool)
        speech = sounded.repeat(np.diff(starts, append=len(query.frames)))
        if not speech.any():
            return Failure(utterance.id, "its transcript has no speech")
        scores = np.bincount(path.times[path.src], path.acoustic, len(speech))[: len(speech)]
        return Fit(utterance.id, int(speech.sum()), float(scores[speech].mean()))

    passes = model.passes(engine, device, [], ALIGNMENT_BEAMS, partial=False)
    yield from passes.run(Corpus(usable), space_for, finish, "Aligning", jobs)
