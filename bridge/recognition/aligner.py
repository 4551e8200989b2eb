"""Forced alignment of words, syllables and phones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bridge.corpus.labels import Interval
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Utterance
from bridge.graph.compiler import GraphCompiler
from bridge.graph.network import PAUSE, Graph
from bridge.recognition.model import ModelLike, as_model
from bridge.recognition.passes import only_result
from bridge.runtime.failures import Failure
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import SILENCE, Entry, Lexicon
from lexicons.arrays import Ints
from lexicons.lexicon import LexiconLike
from lexicons.pauses import SilenceLike

ALIGNMENT_BEAMS = Beams(beam=20.0, lattice_beam=0.0, min_active=20)
_LM_WEIGHT = 10.0  # at most: it weighs only pronunciations and pauses


@dataclass(frozen=True)
class Alignment:
    """Times are seconds from the start of the utterance, and silences are gaps."""

    utterance: Utterance
    words: list[Interval]  # spelled as in the transcript
    syllables: list[Interval]  # labelled with their phones; none where the lexicon has no language or marks
    phones: list[Interval]
    log_likelihood: float  # per frame
    entries: list[Entry]  # the pronunciation that each word was given
    leaves: Ints = field(compare=False)  # of each frame, in the first tree: the targets of a hybrid network


def why_unaligned(graph: Graph, query: Query) -> str:
    needed = graph.fewest_frames(query.start)[graph.end]
    if needed > len(query.frames):
        return f"the audio is too short for its text, which needs {needed} frames and has {len(query.frames)}"
    return "no alignment was found, even with a wide beam: does the transcript match the audio?"


class Aligner:
    def __init__(
        self,
        model: ModelLike,
        *,
        lexicon: LexiconLike | None = None,
        silence: SilenceLike | None = None,
        guess: bool = True,
        engine: str = "native",
        device: str = "cpu",
        jobs: int | None = None,
    ) -> None:
        self.model, self._jobs = as_model(model), jobs
        self._passes = self.model.passes(engine, device, [ALIGNMENT_BEAMS], ALIGNMENT_BEAMS, partial=False)
        self._guess, self._silence = guess, self.model.silence_for(silence)
        self._compiler = self._compiler_for(self.model.lexicon_for(lexicon))

    def align(self, utterance: CorpusLike) -> Alignment:
        """One Lhotse cut, Utterance or audio file with its transcript, adapted to on its own."""
        corpus = read_corpus(utterance)
        return only_result(corpus, self.align_all(corpus))

    def align_all(self, corpus: CorpusLike) -> Iterator[Alignment | Failure]:
        """An alignment or a failure for each utterance, adapting on all of each speaker's audio."""
        corpus, compiler = read_corpus(corpus), self._compiler
        if self._guess:
            extended = self.model.with_guesses(compiler.lexicon, corpus.token_counts())
            compiler = compiler if extended is compiler.lexicon else self._compiler_for(extended)

        def space_for(utterances: list[Utterance]) -> SearchSpace:
            graph = compiler.for_transcripts([utterance.words(compiler.lexicon) for utterance in utterances])
            return self.model.space(graph, min(self.model.lm_weight, _LM_WEIGHT), 0.0)

        def finish(
            utterance: Utterance, query: Query, space: SearchSpace, found: Trellis | None
        ) -> Alignment | Failure:
            if found is None:
                return Failure(utterance.id, why_unaligned(space.graph, query))
            return _alignment(utterance, found.best_path(), compiler.lexicon)

        return self._passes.run(
            corpus.transcribed(compiler.lexicon), space_for, finish, "Aligning", self._jobs
        )

    def _compiler_for(self, lexicon: Lexicon) -> GraphCompiler:
        return GraphCompiler(self.model.tying, lexicon, self._silence)


def _alignment(utterance: Utterance, path: Trellis, lexicon: Lexicon) -> Alignment:
    frames, rate = int(path.times[-1]), path.space.frames_per_second

    def interval(label: str, first: int, stop: int) -> Interval:
        return Interval(label, first / rate, min(stop / rate, round(utterance.duration, 6)))

    marks, ends = (array.tolist() for array in path.marks("word"))
    spans = [
        (first, stop) for mark, first, stop in zip(marks, [0, *ends], ends, strict=False) if mark != PAUSE
    ]
    words = [interval(word, *span) for word, span in zip(utterance.words(lexicon), spans, strict=True)]
    entries = [lexicon.entries[mark - 1] for mark in marks if mark != PAUSE]
    marks, starts = (array.tolist() for array in path.marks("phone"))
    phones = [
        interval(lexicon.phones[mark].spelling, first, stop)
        for mark, first, stop in zip(marks, starts, [*starts[1:], frames], strict=True)
        if lexicon.phones[mark] != SILENCE
    ]
    syllables, score = _syllables(entries, phones, lexicon), float(path.acoustic.sum(dtype=float))
    leaves = path.occupancy(path.posteriors()).leaves[:, 0]
    return Alignment(utterance, words, list(syllables), phones, score / frames, entries, leaves)


def _syllables(entries: list[Entry], phones: list[Interval], lexicon: Lexicon) -> Iterator[Interval]:
    remaining = iter(phones)
    for entry in entries:
        timed = [None if phone == SILENCE else next(remaining) for phone in entry.phones]
        for start, stop in pairwise([*lexicon.syllable_starts(entry), len(timed)]):
            if own := [phone for phone in timed[start:stop] if phone]:
                yield Interval(" ".join(phone.label for phone in own), own[0].start, own[-1].end)
