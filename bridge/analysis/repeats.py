"""How much likelihood an utterance loses when its speaker says it again (O5)."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bridge.analysis.contrasts import Estimate, means_by
from bridge.analysis.labels import only_labelled, reference_style
from bridge.analysis.likelihoods import Fit, speech_fits
from bridge.analysis.tables import Analysis, Table, percent
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus, Utterance
from bridge.recognition.model import Model, ModelLike, as_model
from bridge.runtime.failures import Failure, Outcome
from lexicons import InputError
from lexicons.lookup import comparable, tokenize

THRESHOLD = 20.0
_Z = 1.959964  # of a 95% interval


class Repeat(NamedTuple):
    """Likelihoods are natural logs, for each frame of speech."""

    utterance: str
    first: str
    speaker: str
    style: str
    attempt: int  # the first is 1
    text: str
    first_frames: int
    frames: int
    first_likelihood: float
    likelihood: float
    loss: float  # percent of the first's magnitude; negative if the repeat fits better


class Losses(NamedTuple):
    """Of a group of repeats. Intervals are 95%."""

    kind: str  # all, style, attempt or speaker
    name: str
    repeats: int
    deteriorated: int  # by more than the threshold
    share: float  # percent
    share_low: float
    share_high: float
    loss: float  # percent: the mean of the speakers' means
    loss_low: float
    loss_high: float
    nats: float  # the same as a difference, which does not depend on the scale of the features


@dataclass(frozen=True)
class RepeatAnalysis(Analysis):
    threshold: float
    losses: list[Losses]  # the first is of all repeats
    repeats: list[Repeat]
    outcome: Outcome

    def tables(self) -> dict[str, Table]:
        return {"losses": Table.of(Losses, self.losses)}

    def details(self) -> dict[str, Table]:
        return {"repeats": Table.of(Repeat, self.repeats)}

    def to_dict(self) -> dict[str, Any]:
        return {"threshold": self.threshold} | super().to_dict()


def analyze_repeats(
    model: ModelLike,
    corpus: CorpusLike,
    by: str | None = None,
    *,
    reference: str | None = None,
    threshold: float = THRESHOLD,
    **options: Any,
) -> RepeatAnalysis:
    """Compare each utterance with its speaker's first attempt at the same text.

    Given a label, that is the first whose label is the `reference`. The options are `speech_fits`'s.
    """
    if not math.isfinite(threshold):
        raise InputError(f"the threshold must be a number of percent, not {threshold}")
    if by is None and reference is not None:
        raise InputError("a reference is a value of some label: name the label with --by")
    model, corpus = as_model(model), read_corpus(corpus)
    if not isinstance(model, Model):
        raise InputError("this analysis needs a GMM-HMM: a neural model's scores are not likelihoods")
    if by is not None:
        reference, corpus = reference_style(corpus, by, reference), only_labelled(corpus, by)
    if not (series := list(_series(corpus, by, reference))):
        first = f", once with {by} {reference!r}" * (by is not None)
        raise InputError(f"no speaker says the same text twice{first}; are the speakers named?")
    speakers, wanted = {own[0].speaker for own in series}, {u.id for own in series for u in own}
    repeated = {u.id for own in series for u in own[1:]}
    ordinary = {u.id for u in corpus if (u.id not in repeated if by is None else u.labels[by] == reference)}
    needed = Corpus(
        u for u in corpus if u.text and u.speaker in speakers and (u.id in wanted or u.id in ordinary)
    )
    failures = corpus.failures + [Failure(u.id, u.why_no_text) for u in corpus if u.text is None]
    fits = {}
    for result in speech_fits(model, needed, wanted, ordinary, **options):
        if isinstance(result, Failure):
            failures.append(result)
        else:
            fits[result.utterance] = result
    repeats = []
    for first_attempt, *later in series:
        for attempt, u in enumerate(later, 2):
            if u.id in fits and first_attempt.id in fits:
                repeats.append(_repeat(u, by, attempt, fits[first_attempt.id], fits[u.id]))
            elif u.id in fits:
                failures.append(Failure(u.id, f"its first attempt, {first_attempt.id}, failed"))
    if not repeats:
        raise InputError(f"no repeat could be compared; {min(failures).error()}")
    outcome = corpus.outcome(failures)
    return RepeatAnalysis(float(threshold), summarized(repeats, threshold), repeats, outcome)


def _series(
    utterances: Iterable[Utterance], by: str | None, reference: str | None
) -> Iterator[list[Utterance]]:
    """A speaker's attempts at one text, where there are several."""
    said = defaultdict(list)
    for u in sorted(utterances, key=lambda u: (_natural(u.recording.id), u.start, _natural(u.id))):
        if words := tuple(map(comparable, tokenize(u.text or ""))):
            said[u.speaker, words].append(u)
    for attempts in said.values():
        first = next((u for u in attempts if by is None or u.labels[by] == reference), None)
        if first and len(attempts) > 1:
            yield [first, *(u for u in attempts if u is not first)]


def _natural(name: str) -> list[str | int]:
    """So that `take2` comes before `take10`."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]


def _repeat(utterance: Utterance, by: str | None, attempt: int, first: Fit, own: Fit) -> Repeat:
    before, after = first.log_likelihood, own.log_likelihood
    style, text = "" if by is None else utterance.labels[by], " ".join(tokenize(utterance.text or ""))
    names = utterance.id, first.utterance, utterance.speaker, style, attempt, text
    return Repeat(*names, first.frames, own.frames, before, after, percent(before - after, abs(before)))


def summarized(repeats: Sequence[Repeat], threshold: float) -> list[Losses]:
    rows = [_losses("all", "all", repeats, threshold)]
    for kind in ("style" if repeats[0].style else "attempt", "speaker"):
        groups = defaultdict(list)
        for repeat in repeats:
            groups[str(getattr(repeat, kind))].append(repeat)
        rows += [_losses(kind, name, groups[name], threshold) for name in sorted(groups, key=_natural)]
    return rows


def _losses(kind: str, name: str, repeats: Sequence[Repeat], threshold: float) -> Losses:
    # Repeats that share a first attempt share its luck, so they count as one observation.
    firsts, speakers = [x.first for x in repeats], [x.speaker for x in repeats]
    units = np.unique(speakers if len(set(speakers)) > 1 else firsts, return_inverse=True)[1]
    losses = np.array([x.loss for x in repeats])
    loss, worse = Estimate.of(means_by(units, losses)[1]), int((losses > threshold).sum())
    nats = means_by(units, np.array([x.first_likelihood - x.likelihood for x in repeats]))[1].mean()
    share = percent(worse, len(repeats)), *_wilson(worse / len(repeats), len(set(firsts)))
    mean = loss.mean, loss.mean - loss.margin, loss.mean + loss.margin
    return Losses(kind, name, len(repeats), worse, *share, *mean, float(nats))


def _wilson(share: float, count: int) -> tuple[float, float]:
    """In percent. Unlike the bootstrap, it does not claim certainty when nothing deteriorated."""
    centre, margin = count * share + _Z**2 / 2, _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4)
    return round(percent(centre - margin, count + _Z**2), 9), percent(centre + margin, count + _Z**2)
