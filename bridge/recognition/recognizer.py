"""Decoding speech to lattices."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bridge.corpus.pieces import is_long
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus, Utterance
from bridge.graph.compiler import GraphCompiler
from bridge.lattice.lattice import SILENCE_WORD, Lattice
from bridge.lattice.semi_factored import with_semi_factored
from bridge.recognition.cutting import decode_in_pieces
from bridge.recognition.large_models import WholeModel, needs_pruning
from bridge.recognition.model import ModelLike, as_model
from bridge.recognition.multipath import MultipathLike, searched
from bridge.recognition.parts import Labour
from bridge.recognition.passes import only_result
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.executors import Executor
from bridge.runtime.failures import Failure, UtteranceError
from bridge.runtime.language_files import LazyModel
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from bridge.search.words import word_lattice
from lexicons.forms import with_forms
from lexicons.lexicon import LexiconLike
from lexicons.lm.binding import words_of
from lexicons.lm.grammar import (
    LanguageModelLike,
    semi_factored,
    stated_tags,
)
from lexicons.pauses import SilenceLike

R = TypeVar("R")

# Two rough searches, each followed by an estimate of every speaker's transform.
ADAPTATION = [Beams(beam=9.0, lattice_beam=0.0, max_active=1000, min_active=50)] * 2

# What an even chance of a pause costs each word. The default penalty counts on it; phrasal pauses lack it.
_EVEN_PAUSE = math.log(2)


class Recognizer:
    """A model, a lexicon and a language model, compiled once and ready to decode.

    The weights default to the model's own. `multipath` also follows speech that is said syllable by syllable.
    With an `executor`, its workers decode the parts of a corpus.
    """

    def __init__(
        self,
        model: ModelLike,
        lm: LanguageModelLike,
        *,
        lexicon: LexiconLike | None = None,
        silence: SilenceLike | None = None,
        multipath: MultipathLike = False,
        engine: str = "native",
        device: str = "cpu",
        lm_weight: float | None = None,
        word_penalty: float | None = None,
        stream_weights: Sequence[float] | None = None,
        beams: Beams = Beams(),
        jobs: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.model, self._labour = as_model(model), Labour(jobs, executor)
        if stream_weights is not None:
            self.model = self.model.weighted(stream_weights)
        rough = [replace(b, beam=min(b.beam, beams.beam)) for b in ADAPTATION]
        scored, branching = searched(self.model, multipath)
        self._passes = scored.passes(engine, device, rough, beams, partial=True)
        source = LazyModel(lm)
        vocabulary, self.ngrams = source.summary.vocabulary, source.summary.ngrams
        self.lexicon = self.model.lexicon_within(lexicon, vocabulary)
        if self.model.spelled and lexicon is None:
            self.lexicon = self.model.with_guesses(self.lexicon, words_of(vocabulary))
        self._factored, self._beam = semi_factored(lm), beams.lattice_beam
        self.lexicon = with_forms(self.lexicon, stated_tags(vocabulary))
        pauses = self.model.silence_for(silence)
        compiler = GraphCompiler(self.model.tying, self.lexicon, pauses, branching)
        self._whole = (
            WholeModel(source, self.lexicon) if needs_pruning(source.summary, self.lexicon) else None
        )
        graph = compiler.for_language_model(source, self._whole.searched if self._whole else None)
        # An n-gram model can begin and end anywhere, as a grammar cannot.
        self._can_cut = self.model.reads_audio and bool(self._factored or self.ngrams)
        if word_penalty is None and pauses.kind == "phrasal":
            word_penalty = self.model.word_penalty + _EVEN_PAUSE
        self.space = scored.space(graph, lm_weight, word_penalty)
        self._words = [SILENCE_WORD, *(entry.word for entry in self.lexicon)]

    def decode(self, utterance: CorpusLike) -> Lattice:
        """One Lhotse cut, Utterance or audio file, adapted to on its own. `decode_all` is more accurate."""
        corpus = read_corpus(utterance)
        return only_result(corpus, self.decode_all(corpus))

    def decode_all(self, corpus: CorpusLike) -> Iterator[Lattice | Failure]:
        """A lattice or a failure for each utterance, adapting on all of each speaker's audio."""
        return self.map(corpus, lambda _, lattice: lattice)

    def map(
        self,
        corpus: CorpusLike,
        use: Callable[[Utterance, Lattice], R],
        checkpoints: Checkpoints = NO_CHECKPOINTS,
    ) -> Iterator[R | Failure]:
        """As `decode_all`, but handing each lattice to `use`, on whichever thread or worker made it."""
        corpus = read_corpus(corpus)
        self.model.warn_about(corpus)
        return self._labour.in_parts(corpus, partial(self._map_part, use=use), checkpoints)

    def _map_part(self, corpus: Corpus, use: Callable[[Utterance, Lattice], R]) -> Iterator[R | Failure]:
        if self._can_cut and any(map(is_long, corpus)):
            return decode_in_pieces(corpus, self._map, use, self._labour.threads)
        return self._map(corpus, use)

    def _map(self, corpus: Corpus, use: Callable[[Utterance, Lattice], R]) -> Iterator[R | Failure]:
        def finish(
            utterance: Utterance, _: Query, space: SearchSpace, trellis: Trellis | None
        ) -> R | Failure:
            if trellis is None:
                return Failure(utterance.id, "no path through the language model fits its audio")
            partial = trellis.space is not space
            # Counting frames multiplies the tokens, and then the paths past the beam cost too much to keep.
            beam = self._beam if space.timing else math.inf
            lattice = word_lattice(trellis, self._words, utterance.id, partial, beam)
            try:
                if self._factored:
                    tags = self.lexicon.index.tags
                    lattice = with_semi_factored(lattice, self._factored, tags).prune(self._beam)
                elif self._whole:
                    lattice = self._whole.rescored(lattice).prune(self._beam)
            except UtteranceError as error:
                return Failure(utterance.id, str(error))
            return use(utterance, replace(lattice, origin=utterance.origin, utterance=utterance))

        return self._passes.run(corpus, lambda _: self.space, finish, "Decoding", self._labour.threads)


def with_recognized_text(
    corpus: Corpus, recognizer: Callable[[], Recognizer] | None, checkpoints: Checkpoints = NO_CHECKPOINTS
) -> Corpus:
    """With a text or a failure for each utterance that had no text. A recogniser is made only if needed."""
    unknown = Corpus(utterance for utterance in corpus if utterance.text is None)
    results: list[Utterance | Failure] = [utterance for utterance in corpus if utterance.text is not None]
    if recognizer is None:
        results += [Failure(u.id, f"{u.why_no_text}; give --lm to recognise it") for u in unknown]
    elif unknown:
        results += recognizer().map(unknown, lambda u, found: replace(u, text=found.best().text), checkpoints)
    failures = corpus.failures + [result for result in results if isinstance(result, Failure)]
    return Corpus((result for result in results if isinstance(result, Utterance)), failures)
