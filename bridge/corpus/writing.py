"""A corpus's prosodic labels, written in any of the formats that are read."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar, get_args

from bridge.corpus.htk import MLF_FILE, MLF_HEADING, mlf_entry
from bridge.corpus.prosody_tables import PROSODY_FILE, write_prosody_table
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.supervisions import alignment_tiers, write_supervisions
from bridge.corpus.textgrids import recording_stem, write_textgrids
from bridge.corpus.tobi import write_tobi
from bridge.corpus.utterance import Corpus, Utterance
from bridge.runtime.failures import Failure, Outcome, UtteranceError, write_failures
from lexicons import InputError
from lexicons.prosody import Span, WordProsody
from lexicons.schemes.boundaries import Edge
from lexicons.storage import output_folder
from lexicons.text import AnyPath, write_text

T = TypeVar("T")

Format = Literal["table", "textgrid", "tobi", "mlf", "lhotse"]
Transcription = Literal["plain", "pre-boundary", "post-boundary"]

_EDGES: dict[Transcription, Edge | None] = {
    "plain": None,
    "pre-boundary": "final",
    "post-boundary": "initial",
}


def write_labels(
    corpus: CorpusLike,
    out: AnyPath,
    format: Format = "table",
    *,
    transcription: Transcription | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Write the labels and `failures.tsv` into a folder. An MLF is pre-boundary unless told otherwise."""
    if format not in get_args(Format):
        raise InputError(f"{format!r} is not among the formats: {', '.join(get_args(Format))}")
    if transcription and (format != "mlf" or transcription not in _EDGES):
        raise InputError(f"only the format mlf has a transcription, which is one of: {', '.join(_EDGES)}")
    with output_folder(out, overwrite) as folder:
        corpus = read_corpus(corpus)
        if corpus.utterances and not any(utterance.prosody for utterance in corpus):
            raise InputError("the corpus has no prosodic labels; give some with --labels")
        failures = list(corpus.failures)
        if format == "table":
            _write_table(folder, _each(corpus, lambda utterance: utterance, failures))
        elif format == "mlf":
            edge = _EDGES[transcription or "pre-boundary"]
            entries = _each(corpus, lambda utterance: mlf_entry(utterance, edge), failures)
            write_text(folder / MLF_FILE, "".join([f"{MLF_HEADING}\n", *entries]))
        elif format == "lhotse":
            write_supervisions(folder, _each(corpus, lambda u: (u, alignment_tiers(u)), failures))
        elif format == "textgrid":
            write_textgrids(folder, [(u, alignment_tiers(u)) for u in _each(corpus, _timed, failures)])
        else:
            _write_tobi(folder, _each(corpus, _timed, failures), failures)
        write_failures(folder, failures)
    return corpus.outcome(failures)


def _each(corpus: Corpus, work: Callable[[Utterance], T], failures: list[Failure]) -> list[T]:
    done = []
    for utterance in sorted(corpus, key=lambda utterance: utterance.id):
        try:
            if not utterance.labelled_words():
                raise UtteranceError(utterance.why_no_text if utterance.text is None else "it has no words")
            done.append(work(utterance))
        except UtteranceError as error:
            failures.append(Failure(utterance.id, str(error)))
    return done


def _timed(utterance: Utterance) -> Utterance:
    if not (spans := utterance.word_times):
        raise UtteranceError("its words have no times; align it, and give the result as labels too")
    times = list(chain.from_iterable(spans))
    within = times[0] >= 0 and times[-2] < utterance.recording.audio.duration
    if not within or times != sorted(times) or any(start == end for start, end in spans):
        raise UtteranceError("its words overlap, have no length, or lie outside its recording")
    return utterance


def _write_table(folder: Path, utterances: list[Utterance]) -> None:
    columns = ("start", "end") if any(utterance.word_times for utterance in utterances) else ()
    rows = (
        (utterance.id, index, word.word, word.prosody, word.span or [None] * len(columns))
        for utterance in utterances
        for index, word in enumerate(utterance.labelled_words())
    )
    write_prosody_table(folder / PROSODY_FILE, rows, columns)


def _write_tobi(folder: Path, utterances: list[Utterance], failures: list[Failure]) -> None:
    recordings: dict[Path, list[tuple[str, WordProsody, Span]]] = defaultdict(list)
    for utterance in sorted(utterances, key=lambda utterance: utterance.word_times or ()):
        words = [(word.word, word.prosody, word.span) for word in utterance.labelled_words() if word.span]
        earlier = recordings[recording_stem(folder, utterance.recording)]
        if earlier and words[0][2][0] < earlier[-1][2][1]:
            failures.append(
                Failure(utterance.id, "it overlaps another, and xlabel files have one tier of words")
            )
        else:
            earlier += words
    for stem, words in recordings.items():
        write_tobi(stem, words)
