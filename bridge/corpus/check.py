"""A corpus's size, and what would go wrong in using it."""

from collections import Counter, deque
from dataclasses import dataclass

from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Utterance
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError
from bridge.runtime.model_folders import lexicon_of
from bridge.runtime.progress import progress
from lexicons import Lexicon
from lexicons.lexicon import LexiconLike


@dataclass(frozen=True)
class CorpusReport:
    utterances: int
    speakers: int
    hours: float
    sampling_rates: dict[int, int]  # utterances at each rate
    words: int
    unknown_words: dict[str, int]  # most frequent first
    failures: list[Failure]


def check(corpus: CorpusLike, lexicon: LexiconLike | None = None, *, jobs: int | None = None) -> CorpusReport:
    """Read every utterance's audio and transcript."""
    corpus = read_corpus(corpus)
    tokens = corpus.token_counts()
    known = Lexicon.from_words(tokens) if lexicon is None else lexicon_of(lexicon)

    def problem(utterance: Utterance) -> list[Failure]:
        try:
            deque(utterance.blocks(utterance.recording.audio.sampling_rate), maxlen=0)
            utterance.words(known)
        except UtteranceError as error:
            return [Failure(utterance.id, str(error))]
        return []

    failures = list(corpus.failures)
    with workers(jobs) as pool, progress("Checking", len(corpus)) as advance:
        for found in pool.map(problem, corpus):
            failures += found
            advance(1)
    return CorpusReport(
        utterances=len(corpus) + len(corpus.failures),
        speakers=len({utterance.speaker for utterance in corpus}),
        hours=corpus.duration / 3600,
        sampling_rates=dict(Counter(utterance.recording.audio.sampling_rate for utterance in corpus)),
        words=tokens.total(),
        unknown_words={token: count for token, count in tokens.most_common() if token not in known},
        failures=sorted(failures),
    )
