"""Word error rates, counted as sclite counts them, with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from bridge.evaluation.bootstrap import percent_interval, resampled
from bridge.evaluation.edits import count_edits
from bridge.evaluation.transcripts import TranscriptsLike, read_both
from lexicons import InputError
from lexicons.lookup import comparable, tokenize
from lexicons.marks import without_suffix


@dataclass(frozen=True)
class Errors:
    """Rates are percentages of the reference words, and NaN if there are none."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        return self._percent(self.errors)

    @property
    def correct(self) -> float:
        """HTK's %Corr, which forgives insertions."""
        return self._percent(self.words - self.substitutions - self.deletions)

    @property
    def accuracy(self) -> float:
        """HTK's %Acc, which may be negative."""
        return 100 - self.wer

    def to_dict(self) -> dict[str, Any]:
        rates = {"wer": self.wer, "correct": self.correct, "accuracy": self.accuracy}
        return {name: round(rate, 2) if self.words else None for name, rate in rates.items()} | vars(self)

    def _percent(self, count: int) -> float:
        return 100 * count / self.words if self.words else float("nan")


@dataclass(frozen=True)
class Score:
    total: Errors
    interval: tuple[float, float]  # 95%, of the word error rate, by resampling utterances
    speakers: dict[str, Errors]
    utterances: dict[str, Errors]
    missing: list[str]  # reference utterances with no hypothesis, whose words count as deleted

    @classmethod
    def pooled(cls, scores: Iterable["Score"]) -> "Score":
        """Of one reference under several conditions. An utterance's errors in all are resampled together."""
        utterances, speakers = defaultdict[str, Errors](Errors), defaultdict[str, Errors](Errors)
        missing = set[str]()
        for own in scores:
            missing.update(own.missing)
            for sums, parts in ((utterances, own.utterances), (speakers, own.speakers)):
                for name, errors in parts.items():
                    sums[name] += errors
        total = sum(utterances.values(), Errors())
        return cls(total, _interval(utterances), dict(speakers), dict(utterances), sorted(missing))

    @property
    def wer(self) -> float:
        return self.total.wer

    def to_dict(self) -> dict[str, Any]:
        return self.total.to_dict() | {
            "interval": [round(bound, 2) for bound in self.interval],
            "utterances": len(self.utterances),
            "missing": self.missing,
            "speakers": {name: errors.to_dict() for name, errors in self.speakers.items()},
        }


def score(
    reference: TranscriptsLike, hypothesis: TranscriptsLike, *, same: Mapping[str, str] | None = None
) -> Score:
    """Compare transcripts, ignoring case, punctuation and prosodic marks.

    `same` maps words to others that they count as.
    """
    references, hypotheses = read_both(reference, hypothesis)
    merged = {comparable(word): comparable(other) for word, other in (same or {}).items()}
    for marked, plain in _suffixed(references.texts, hypotheses).items():
        merged.setdefault(marked, merged.get(plain, plain))

    def words(text: str) -> list[str]:
        return [merged.get(word, word) for word in map(comparable, tokenize(text))]

    utterances, speakers = {}, dict.fromkeys(sorted(set(references.speakers.values())), Errors())
    for id, text in sorted(references.texts.items()):
        expected = words(text)
        utterances[id] = Errors(len(expected), *count_edits(expected, words(hypotheses.get(id, ""))))
        if id in references.speakers:
            speakers[references.speakers[id]] += utterances[id]
    total = sum(utterances.values(), Errors())
    if not total.words:
        raise InputError("the reference has no words")
    missing = sorted(references.texts.keys() - hypotheses.keys())
    return Score(total, _interval(utterances), speakers, utterances, missing)


def _interval(utterances: Mapping[str, Errors]) -> tuple[float, float]:
    return percent_interval(*resampled([(u.errors, u.words) for u in utterances.values()]))


def _suffixed(*sides: Mapping[str, str]) -> dict[str, str]:
    """Where no `BRK` has settled it, `own4` is `own` if the other side has `own` and never `own4`."""
    first, second = ({*map(comparable, set(" ".join(texts.values()).split()))} for texts in sides)
    return {
        word: without_suffix(word)
        for own, other in ((first, second), (second, first))
        for word in own - other
        if without_suffix(word) in other
    }


class Comparison(NamedTuple):
    """Of a system with a baseline. Intervals are 95%, from resampling the same utterances for both."""

    reduction: float  # percent of the baseline's errors
    interval: tuple[float, float]
    change: tuple[float, float]  # the interval of the difference in word error rate, in points

    def to_dict(self) -> dict[str, Any]:
        return {"reduction": round(self.reduction, 1), "interval": [round(x, 1) for x in self.interval]}


def compare(baseline: Score, system: Score) -> Comparison:
    if baseline.utterances.keys() != system.utterances.keys():
        raise InputError("two scores can be compared only on the same reference")
    rows = [(own.errors, system.utterances[id].errors, own.words) for id, own in baseline.utterances.items()]
    before, after, words = resampled(rows)
    reduction = 100 * (baseline.total.errors - system.total.errors) / max(baseline.total.errors, 1)
    return Comparison(
        reduction, percent_interval(before - after, before), percent_interval(after - before, words)
    )
