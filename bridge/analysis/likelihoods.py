"""How well a model fits the speech of each utterance, with nothing that could explain a bad fit away."""

from collections.abc import Container, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bridge.acoustic.model import side_by_side
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.extraction import extract, normalized
from bridge.recognition.aligner import why_unaligned
from bridge.recognition.model import Model
from bridge.recognition.parts import Labour
from bridge.recognition.scripts import Scripts
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.executors import Workers, workers
from bridge.runtime.failures import Failure
from bridge.search.engine import Engine, Query, open_engine, search_all
from bridge.search.space import Beams
from bridge.search.trellis import Trellis
from lexicons import SILENCE
from lexicons.arrays import Floats
from lexicons.lexicon import LexiconLike
from lexicons.lookup import tokenize

# An ordinary beam would lose the worst repeats, which are the ones to be counted.
_BEAMS = Beams(beam=200.0, lattice_beam=0.0, max_active=1000)


class Fit(NamedTuple):
    utterance: str
    frames: int  # of speech
    log_likelihood: float  # for each of them


def speech_fits(
    model: Model,
    corpus: Corpus,
    wanted: Container[str],
    ordinary: Container[str],
    *,
    lexicon: LexiconLike | None = None,
    guess: bool = True,
    engine: str = "native",
    device: str = "cpu",
    jobs: int | None = None,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> list[Fit | Failure]:
    """Of the `wanted` utterances, from a strict alignment without adaptation.

    A speaker's features are normalised by the `ordinary` ones alone. A mean that took in the others
    would move toward them, and could make ordinary speech the worse fit.
    """
    tokens = corpus.subset(wanted).token_counts()
    scripts = Scripts(model, model.lexicon_for(lexicon), model.silence_for(None), tokens, guess)
    searcher = open_engine(engine, device)

    def fitted(part: Corpus) -> Iterator[Fit | Failure]:
        for _, spoken in groupby(part, key=lambda utterance: utterance.speaker):
            frames = dict[Utterance, Floats]()
            for item in _features(model, list(spoken), ordinary, pool):
                if isinstance(item, Failure):
                    yield item
                elif (utterance := item[0]).id in wanted:
                    if failure := utterance.unpronounced(scripts.unknown.__contains__):
                        yield failure
                    else:
                        frames[utterance] = item[1]
            yield from _fits(model, scripts, frames, searcher, pool) if frames else []

    with workers(jobs) as pool:
        return list(Labour().in_parts(corpus, fitted, checkpoints, whole_speakers=True))


def _features(
    model: Model, utterances: list[Utterance], ordinary: Container[str], pool: Workers
) -> Iterator[tuple[Utterance, Floats] | Failure]:
    streams = model.acoustic.streams
    plain = [stream.source._replace(normalization="none") for stream in streams]
    speeches, failures = extract([utterances], plain, model.acoustic.sampling_rate, pool)
    yield from failures
    for speech in speeches:
        if (counted := np.array([u.id in ordinary for u in speech.utterances])).any():
            pairs = zip(streams, speech.streams, strict=True)
            speech = speech._replace(
                streams=[normalized(speech.split(x), s.source.normalization, counted) for s, x in pairs]
            )
        projected = speech.projected([stream.projection for stream in streams])
        yield from zip(speech.utterances, speech.split(side_by_side(projected.streams)), strict=True)


def _fits(
    model: Model, scripts: Scripts, frames: dict[Utterance, Floats], engine: Engine, pool: Workers
) -> list[Fit | Failure]:
    utterances, queries = list(frames), [Query(own, n) for n, own in enumerate(frames.values())]
    graph, _ = scripts.graph([tokenize(u.text or "") for u in utterances], strict=True)
    sounded = np.array([phone.base != SILENCE.base for phone in scripts.lexicon.phones])

    def fit(number: int, found: Trellis | None) -> Fit | Failure:
        id, query = utterances[number].id, queries[number]
        if found is None:
            return Failure(id, why_unaligned(graph, query))
        path = found.best_path()
        phones, starts = path.marks("phone")
        # Pauses fit well, so a repeat with more of them would seem to gain.
        speech = np.flatnonzero(sounded[phones].repeat(np.diff(starts, append=len(query.frames))))
        if not len(speech):
            return Failure(id, "its transcript has no speech")
        return Fit(id, len(speech), float(np.bincount(path.times[path.src], path.acoustic)[speech].mean()))

    space, densities = model.space(graph, word_penalty=0.0), model.acoustic.unadapted_densities
    return search_all(engine, space, densities, queries, _BEAMS, fit, pool)
