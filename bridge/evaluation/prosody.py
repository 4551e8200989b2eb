"""How well phrase boundaries and prominence were found: word by word, by H6's rates, and by B8's strings."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bridge.corpus.labelling import read_labels
from bridge.corpus.reading import is_from_lhotse, is_labels_alone, read_corpus
from bridge.evaluation.bootstrap import percent_interval, resampled
from bridge.evaluation.edits import Pair, aligned_pairs, count_edits
from bridge.evaluation.errors import Errors
from bridge.runtime.failures import Failure
from lexicons import InputError, Word
from lexicons.lookup import comparable, tokenize
from lexicons.marks import is_marked, marked_edge, marked_words
from lexicons.prosody import STRONG, WEAK, LabelledWord, Labels
from lexicons.schemes.boundaries import BREAK_WORD, Edge, break_indices, mark_boundaries

# A labelled corpus; label files as `read_corpus` takes them; or tagged words by utterance id.
LabelsLike = Any

_RATES = ("accuracy", "precision", "recall", "f1", "error_rate")


class Counts(NamedTuple):
    """Of the reference words whose label is known. A word is marked if it has the boundary or accent."""

    words: int
    marked: int
    hits: int
    correct_rejections: int  # unmarked on both sides
    false_alarms: int  # marked in the hypothesis alone, where it may be an inserted word

    def fractions(self) -> dict[str, tuple[int, int]]:
        """The numerator and denominator of each rate."""
        found = self.hits + self.false_alarms
        return {
            "accuracy": (self.hits + self.correct_rejections, self.words),
            "precision": (self.hits, found),
            "recall": (self.hits, self.marked),
            "f1": (2 * self.hits, found + self.marked),
            "error_rate": (self.marked - self.hits + self.false_alarms, self.words),
        }


@dataclass(frozen=True)
class Detection:
    """Rates are percentages, and 0 where their denominator is."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    error_rate: float  # H6's PER or BER
    baseline: float  # the accuracy of always giving the commoner label
    intervals: dict[str, tuple[float, float]]  # 95%, of each rate but the baseline, by resampling utterances
    counts: Counts

    def to_dict(self) -> dict[str, Any]:
        rates = {name: round(getattr(self, name), 2) for name in (*_RATES, "baseline")}
        intervals = {name: [round(bound, 2) for bound in pair] for name, pair in self.intervals.items()}
        return rates | {"intervals": intervals} | self.counts._asdict()


@dataclass(frozen=True)
class BreakStrings:
    """B8: strings of `B0` and `B4`, scored as if they were words."""

    errors: Errors
    baseline: float  # both %Corr and %Acc of `B0` for every reference symbol
    interval: tuple[float, float]  # 95%, of %Acc
    edge: Edge  # which word of a phrase is the `B4`
    utterances: int

    @property
    def correct(self) -> float:
        return self.errors.correct

    @property
    def accuracy(self) -> float:
        return self.errors.accuracy

    def to_dict(self) -> dict[str, Any]:
        return {name: round(getattr(self, name), 2) for name in ("correct", "accuracy", "baseline")} | {
            "interval": [round(bound, 2) for bound in self.interval],
            "edge": self.edge,
            "symbols": self.errors.words,
            "utterances": self.utterances,
        }


@dataclass(frozen=True)
class ProsodyScore:
    """A part is None if the reference has no labels for it."""

    boundary: Detection | None  # strong boundaries against the rest
    prominence: Detection | None  # any prominence against none
    breaks: BreakStrings | None
    utterances: int  # that have any reference label
    missing: list[str]  # those with no hypothesis, whose words count as deleted
    failures: list[Failure]  # of a reference corpus, which have no labels and are left out

    @property
    def ber(self) -> float | None:
        return self.boundary.error_rate if self.boundary else None

    @property
    def per(self) -> float | None:
        return self.prominence.error_rate if self.prominence else None

    def to_dict(self) -> dict[str, Any]:
        parts = {"boundary": self.boundary, "prominence": self.prominence, "breaks": self.breaks}
        rates = {"ber": self.ber, "per": self.per}
        return (
            {name: part and part.to_dict() for name, part in parts.items()}
            | {name: rate and round(rate, 2) for name, rate in rates.items()}
            | {"utterances": self.utterances, "missing": self.missing}
            | {"failures": {failure.utterance: failure.reason for failure in self.failures}}
        )


class _Side(NamedTuple):
    labels: Labels
    edge: Edge = "final"
    unopened: Collection[str] = ()  # utterances whose first word lacks an `initial` tag
    failures: Sequence[Failure] = ()


_Aligned = tuple[list[LabelledWord], list[LabelledWord], list[Pair]]


def score_prosody(reference: LabelsLike, hypothesis: LabelsLike) -> ProsodyScore:
    """Compare labels through the alignment of the words. Unknown reference labels are left out."""
    truth = _read(reference)
    references = {
        id: words
        for id, words in sorted(truth.labels.items())
        if any(level is not None for word in words for level in word.prosody)
    }
    if not references:
        raise (
            truth.failures[0].error()
            if truth.failures
            else InputError("the reference has no prosodic labels")
        )
    said = _read(hypothesis)
    if not references.keys() & said.labels.keys():
        raise InputError(f"no labelled utterance has a hypothesis; their ids are like {min(references)!r}")
    aligned = []
    for id, expected in references.items():
        found = said.labels.get(id, [])
        spellings = ([comparable(word.word) for word in words] for words in (expected, found))
        aligned.append((expected, found, aligned_pairs(*spellings)))
    return ProsodyScore(
        _detection([_counts(utterance, "boundary", STRONG) for utterance in aligned]),
        _detection([_counts(utterance, "prominence", WEAK) for utterance in aligned]),
        _break_strings(references, said),
        len(references),
        sorted(references.keys() - said.labels.keys()),
        list(truth.failures),
    )


def break_symbols(words: Sequence[LabelledWord], edge: Edge) -> list[str]:
    """B8's string: `their own4 BRK what` is `B0 B4 B0 B0`."""
    breaks = break_indices(word.prosody for word in words)
    return ["B4" if token == "B4" else "B0" for token in mark_boundaries(["B"] * len(words), breaks, edge)]


def _read(source: LabelsLike) -> _Side:
    if isinstance(source, str | os.PathLike) and is_labels_alone(Path(source)):
        return _Side(read_labels(source))
    if isinstance(source, Mapping) and not is_from_lhotse(source):
        return _tagged(source)
    corpus = read_corpus(source)
    return _Side({u.id: u.labelled_words() for u in corpus}, failures=corpus.failures)


def _tagged(utterances: Mapping[str, Sequence[Word]]) -> _Side:
    if not all(isinstance(word, Word) for words in utterances.values() for word in words):
        raise InputError("each utterance needs a list of tagged Words, as `best().tagged_words` gives")
    sentences = [[word for word in words if tokenize(word.plain)] for words in utterances.values()]
    labels = dict(zip(utterances, marked_words(sentences), strict=True))
    if marked_edge(sentences) != "initial":
        return _Side(labels)
    firsts = (next((word for word in words if word.plain != BREAK_WORD), None) for words in sentences)
    unopened = {id for id, w in zip(labels, firsts, strict=True) if w and not is_marked(w, "initial")}
    return _Side(labels, "initial", unopened)


def _counts(utterance: _Aligned, name: str, least: int) -> Counts:
    expected, found, pairs = utterance
    known = [getattr(word.prosody, name) for word in expected]
    said = [(getattr(word.prosody, name) or 0) >= least for word in found]
    words = marked = hits = rejections = false_alarms = 0
    for i, j in pairs:
        if i is not None and known[i] is None:
            continue
        wanted, given = i is not None and known[i] >= least, j is not None and said[j]
        words += i is not None
        marked += wanted
        hits += wanted and given
        false_alarms += given and not wanted
        rejections += None not in (i, j) and not (wanted or given)
    return Counts(words, marked, hits, rejections, false_alarms)


def _detection(utterances: list[Counts]) -> Detection | None:
    if not (rows := [counts for counts in utterances if counts.words]):
        return None
    total = Counts(*map(sum, zip(*rows, strict=True)))
    rates = {name: 100 * part / max(whole, 1) for name, (part, whole) in total.fractions().items()}
    drawn: Any = Counts(*resampled(rows)).fractions()  # the same sums, of arrays
    intervals = {name: percent_interval(*drawn[name]) for name in _RATES}
    baseline = 100 * max(total.marked, total.words - total.marked) / total.words
    return Detection(**rates, baseline=baseline, intervals=intervals, counts=total)


def _break_strings(references: Labels, said: _Side) -> BreakStrings | None:
    rows, medial = [], 0
    for id, words in references.items():
        if any(word.prosody.boundary is None for word in words):
            continue
        expected, found = break_symbols(words, said.edge), break_symbols(said.labels.get(id, []), said.edge)
        if id in said.unopened:
            found[0] = "B0"
        rows.append(Errors(len(expected), *count_edits(expected, found)))
        medial += expected.count("B0")
    if not rows:
        return None
    total = sum(rows, Errors())
    interval = percent_interval(*resampled([(row.words - row.errors, row.words) for row in rows]))
    return BreakStrings(total, 100 * medial / total.words, interval, said.edge, len(rows))
