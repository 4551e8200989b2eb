"""Alignment of words, syllables and phones."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from bridge.corpus.pieces import is_long
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.tapping import tapped
from bridge.corpus.utterance import Corpus, Utterance
from bridge.graph.network import Graph
from bridge.recognition.alignment import Alignment, joined
from bridge.recognition.anchoring import ANCHOR_BEAMS, anchored_pieces
from bridge.recognition.cutting import Piece, Pieces
from bridge.recognition.model import Model, ModelLike, as_model
from bridge.recognition.multipath import MultipathLike, searched
from bridge.recognition.parts import Labour
from bridge.recognition.passes import only_result
from bridge.recognition.reconciling import reconciled
from bridge.recognition.refining import Spectrogram, phone_kinds, usual_lengths
from bridge.recognition.review import DOUBTFUL
from bridge.recognition.scripts import Marks, Scripts, SecondOpinion
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.executors import Executor
from bridge.runtime.failures import Failure
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons.arrays import Floats
from lexicons.lexicon import LexiconLike
from lexicons.lookup import tokenize
from lexicons.pauses import SilenceLike

R = TypeVar("R")

ALIGNMENT_BEAMS = Beams(beam=20.0, lattice_beam=0.0, min_active=20)
_ADAPTATION_BEAMS = Beams(beam=12.0, lattice_beam=0.0, min_active=20)
_LM_WEIGHT = 10.0  # at most: it weighs only pronunciations, pauses and detours


def why_unaligned(graph: Graph, query: Query) -> str:
    return (
        _too_short(graph, query)
        or "no alignment was found, even with a wide beam: does the transcript match the audio?"
    )


def _too_short(graph: Graph, query: Query) -> str | None:
    needed, frames = graph.fewest_frames(query.start)[graph.end], len(query.frames)
    reason = f"the audio is too short for its text, which needs {needed} frames and has {frames}"
    return reason if needed > frames else None


class Trace(NamedTuple):
    """How an utterance, or a piece of a long one, was aligned."""

    alignment: Alignment
    whole: str  # the id of the utterance in the corpus
    frames: Floats  # as the last search scored them: after any warp and fMLLR
    path: Trellis  # in the terms of `Aligner.scored`: the model, with any multi-path units


class Aligner:
    """If `strict`, every word is said and nothing else. Without `refine`, times stay on frames.

    With `multipath` a word may be said syllable by syllable. It stays one interval; its phones have gaps.
    With an `executor`, its workers align the parts of a corpus.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        lexicon: LexiconLike | None = None,
        silence: SilenceLike | None = None,
        multipath: MultipathLike = False,
        guess: bool = True,
        strict: bool = False,
        refine: bool = True,
        engine: str = "native",
        device: str = "cpu",
        jobs: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.model, self._labour = as_model(model), Labour(jobs, executor)
        self.scored, self._branching = searched(self.model, multipath)
        self._passes = self.scored.passes(engine, device, [_ADAPTATION_BEAMS], ALIGNMENT_BEAMS, partial=False)
        # Made for each recording, so that its threads give their buffers back.
        self._anchoring = partial(self.scored.passes, engine, device, [], ANCHOR_BEAMS, partial=True)
        self._lexicon, self._silence = self.model.lexicon_for(lexicon), self.model.silence_for(silence)
        self._guess, self._strict, self._refine = guess, strict, refine and isinstance(self.model, Model)

    def align(self, utterance: CorpusLike) -> Alignment:
        """One Lhotse cut, Utterance or audio file with its transcript, adapted to on its own."""
        corpus = read_corpus(utterance)
        return only_result(corpus, self.align_all(corpus))

    def align_all(
        self, corpus: CorpusLike, checkpoints: Checkpoints = NO_CHECKPOINTS
    ) -> Iterator[Alignment | Failure]:
        """An alignment or a failure for each utterance, adapting on all of each speaker's audio."""
        corpus = read_corpus(corpus)
        return self._labour.in_parts(
            corpus, partial(self._aligned, scripts=self._scripts(corpus)), checkpoints
        )

    def tracer(self, corpus: Corpus) -> Callable[[Corpus], Iterator[Trace | Failure]]:
        """For any part of the corpus: the same with the paths behind them, and long utterances in pieces."""
        return partial(self._traced, scripts=self._scripts(corpus))

    def _scripts(self, corpus: Corpus) -> Scripts:
        self.model.warn_about(corpus)
        tokens = corpus.token_counts()
        return Scripts(self.model, self._lexicon, self._silence, tokens, self._guess, self._branching)

    def _aligned(self, corpus: Corpus, scripts: Scripts) -> Iterator[Alignment | Failure]:
        pieces = Pieces(corpus, (self._pieces(utterance, scripts) for utterance in corpus))

        def keep(trace: Trace) -> Alignment | Piece[Alignment]:
            own = trace.alignment
            return Piece(own.utterance, own) if own.utterance.id in pieces else own

        def join(whole: Utterance, done: list[Piece[Alignment]]) -> Alignment:
            return joined(whole, [piece.found for piece in done])

        return pieces.assembled(self._searched(pieces, scripts, keep), join)

    def _traced(self, corpus: Corpus, scripts: Scripts) -> Iterator[Trace | Failure]:
        pieces = Pieces(corpus, (self._pieces(utterance, scripts) for utterance in corpus))
        return pieces.blamed(self._searched(pieces, scripts, lambda trace: trace))

    def _pieces(self, utterance: Utterance, scripts: Scripts) -> list[Utterance] | Failure:
        barred = scripts.unknown if self._strict or not self._guess else set()
        if failure := utterance.unpronounced(barred.__contains__):
            return failure
        if not (is_long(utterance) and self.model.reads_audio):
            return [utterance]
        return anchored_pieces(utterance, scripts, self.scored, self._anchoring(), self._labour.threads)

    def _searched(
        self, pieces: Pieces, scripts: Scripts, keep: Callable[[Trace], R]
    ) -> Iterator[R | Failure]:
        untapped = {utterance.id: utterance for utterance in pieces.corpus}
        spectrograms: dict[str, Spectrogram] = {}
        kinds = phone_kinds(scripts.lexicon)
        opinion = SecondOpinion()
        marks: Marks

        def tap(id: str, samples: Floats, sampling_rate: int) -> None:
            with np.errstate(all="ignore"):  # audio far beyond full scale fails with its features
                spectrograms[id] = Spectrogram(samples, sampling_rate)

        def space_for(batch: list[Utterance]) -> SearchSpace:
            nonlocal marks
            graph, marks = scripts.graph([tokenize(u.text or "") for u in batch], self._strict)
            space = self.scored.space(graph, min(self.model.lm_weight, _LM_WEIGHT), 0.0)
            return space if self._strict else replace(space, second_opinion=opinion)

        def finish(
            utterance: Utterance, query: Query, space: SearchSpace, found: Trellis | None
        ) -> R | Failure:
            spectrogram = spectrograms.pop(utterance.id, None)
            if found:
                path = found.best_path()
                phones, starts = path.marks("phone")
                times = np.append(starts, len(query.frames)) / space.frames_per_second
                times = np.minimum(times, utterance.duration)
                if spectrogram:
                    times = spectrogram.refined(times, kinds[phones], usual_lengths(path, self.scored.tying))
                alignment = reconciled(untapped[utterance.id], path, times, scripts, marks)
                if doubt := opinion.doubts.get(query.start):
                    alignment = replace(alignment, doubt=doubt)
                trace = Trace(alignment, pieces.whole_id(utterance.id), query.frames, path)
                if alignment.confidence >= DOUBTFUL or utterance.id in pieces:
                    return keep(trace)
            graph, _ = scripts.graph([tokenize(utterance.text or "")], strict=True)
            alone = Query(query.frames)
            reason = _too_short(graph, alone) if found else why_unaligned(graph, alone)
            return Failure(utterance.id, reason) if reason else keep(trace)

        corpus = Corpus(
            (tapped(u, tap) if self._refine else u for u in pieces.corpus), pieces.corpus.failures
        )
        return self._passes.run(corpus, space_for, finish, "Aligning", self._labour.threads)
