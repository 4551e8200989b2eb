"""How formants and durations differ between speaking styles (S5)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from bridge.analysis.classes import language_for, phone_classes
from bridge.analysis.contrasts import Design, Sides, difference, holm
from bridge.analysis.labels import only_labelled, reference_style, unlabelled
from bridge.analysis.resonances import CEILING_HZ, FORMANTS, vowel_frequencies
from bridge.analysis.tables import Analysis, Table, percent
from bridge.corpus.labels import Interval
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Utterance
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import ModelLike
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, Outcome, UtteranceError
from bridge.runtime.progress import progress
from lexicons import InputError, Language
from lexicons.arrays import Bools, Floats
from lexicons.languages.language import LanguageLike
from lexicons.text import listed

ALPHA = 0.05
_CEILINGS_HZ = 3000, 8000

Timed = tuple[Utterance, Sequence[Interval]]  # with its phones


class Token(NamedTuple):
    """One phone as it was said."""

    utterance: str
    speaker: str
    style: str
    phone: str
    start: float  # seconds into the utterance
    duration: float  # milliseconds
    f0: float  # hertz, of a vowel that could be measured
    f1: float
    f2: float


class Contrast(NamedTuple):
    """One measure of a class of phones, in a style and in the reference style. Intervals are 95%."""

    style: str
    kind: str  # all, manner, place or phone
    name: str
    measure: str  # F1 or F2 in hertz, or duration in milliseconds
    reference_mean: float
    mean: float
    increase: float  # percent
    low: float
    high: float
    reference_tokens: int
    tokens: int
    test: Design
    t: float
    df: float
    p: float
    p_tokens: float  # as if every token were independent
    p_holm: float = math.nan
    differs: bool = False


@dataclass(frozen=True)
class StyleAnalysis(Analysis):
    reference: str
    formants: list[Contrast]
    durations: list[Contrast]
    tokens: list[Token]
    outcome: Outcome

    def tables(self) -> dict[str, Table]:
        return {
            "formants": Table.of(Contrast, self.formants),
            "durations": Table.of(Contrast, self.durations),
        }

    def details(self) -> dict[str, Table]:
        return {"tokens": Table.of(Token, self.tokens)}

    def to_dict(self) -> dict[str, Any]:
        return {"reference": self.reference} | super().to_dict()


def analyze_styles(
    model: ModelLike,
    corpus: CorpusLike,
    by: str,
    *,
    reference: str | None = None,
    language: LanguageLike | None = None,
    ceiling: float = CEILING_HZ,
    jobs: int | None = None,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    **options: Any,
) -> StyleAnalysis:
    """Align the corpus, and compare each value of the label `by` with the `reference`.

    The options are `Aligner`'s.
    """
    corpus, aligner = read_corpus(corpus), Aligner(model, jobs=jobs, **options)
    reference, language = (
        reference_style(corpus, by, reference),
        language_for(aligner.model.lexicon, language),
    )
    aligned = aligner.align_all(only_labelled(corpus, by), checkpoints)
    return compare_styles(
        aligned, by, language, reference=reference, ceiling=ceiling, jobs=jobs, checkpoints=checkpoints
    )


def compare_styles(
    alignments: Iterable[Alignment | Timed | Failure],
    by: str,
    language: LanguageLike,
    *,
    reference: str | None = None,
    ceiling: float = CEILING_HZ,
    jobs: int | None = None,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> StyleAnalysis:
    """The same from phones that already have times: alignments, or pairs of an utterance and its phones."""
    if not _CEILINGS_HZ[0] <= ceiling <= _CEILINGS_HZ[1]:
        raise InputError("the ceiling must be from {} to {} Hz".format(*_CEILINGS_HZ))
    language, failures, timed = Language.load(language), list[Failure](), list[Timed]()
    for item in alignments:
        if isinstance(item, Failure):
            failures.append(item)
        else:
            timed.append((item.utterance, item.phones) if isinstance(item, Alignment) else item)
    if failures and len({u.labels.get(by) for u, _ in timed}) < 2:
        raise InputError(f"too few utterances were aligned to compare styles; {failures[0].error()}")
    reference = reference_style((u for u, _ in timed), by, reference)
    # One band for all, or a style that was recorded at another rate would seem to differ.
    rate = min(200 * round(ceiling / 100), *(u.recording.audio.sampling_rate for u, _ in timed))
    tokens, succeeded = list[Token](), 0
    with workers(jobs) as pool, progress("Measuring", len(timed)) as advance:
        timed.sort(key=lambda pair: pair[0].id)
        for own in checkpoints.map_small("tokens", pool, lambda x: _measured(*x, by, language, rate), timed):
            advance(1)
            if isinstance(own, Failure):
                failures.append(own)
            else:
                tokens += own
                succeeded += 1
    if not any(language.sound(phone) for phone in {token.phone for token in tokens}):
        found = listed(sorted({token.phone for token in tokens}))
        raise InputError(f"no phones of the language {language.name} were found" + f": {found}" * bool(found))
    formants, durations = contrasts(tokens, reference, language)
    return StyleAnalysis(reference, formants, durations, tokens, Outcome(succeeded, sorted(failures)))


def _measured(
    utterance: Utterance, phones: Sequence[Interval], by: str, language: Language, rate: int
) -> list[Token] | Failure:
    if by not in utterance.labels:
        return unlabelled(utterance, by)
    names = [language.name_of(x.label) or language.name_of(x.label.rstrip("012")) or x.label for x in phones]
    spans = np.array([(x.start, x.end) for x in phones]).reshape(-1, 2)
    vowels = np.array([_is_vowel(name, language) for name in names], bool)
    hertz = np.full((len(phones), 1 + FORMANTS), np.nan)
    try:
        if vowels.any():
            hertz[vowels] = vowel_frequencies(utterance.load(rate), rate, spans[vowels])
    except UtteranceError as error:
        return Failure(utterance.id, str(error))
    own = utterance.id, utterance.speaker, utterance.labels[by]
    rows = zip(names, spans.tolist(), hertz.tolist(), strict=True)
    return [Token(*own, name, start, 1000 * (end - start), *found) for name, (start, end), found in rows]


def _is_vowel(phone: str, language: Language) -> bool:
    sound = language.sound(phone)
    return sound is not None and sound.manner == "vowel"


def contrasts(
    tokens: Sequence[Token], reference: str, language: Language
) -> tuple[list[Contrast], list[Contrast]]:
    """Of formants and of durations. Holm's correction is over one style's rows of one kind."""
    utterances, speakers, styles, phones, _, lengths, _, *hertz = map(np.array, zip(*tokens, strict=True))
    utterances, speakers = (np.unique(names, return_inverse=True)[1] for names in (utterances, speakers))
    classes = phone_classes(phones.tolist(), language)
    members = {group: np.isin(phones, own) for group, own in classes.items()}
    formants, durations = [], []
    for style in sorted(set(styles.tolist()) - {reference}):
        sides = Sides.of(speakers, utterances, styles == reference, styles == style)
        durations += _corrected(
            row
            for group, chosen in members.items()
            for row in _contrast((style, *group, "duration"), sides, lengths, chosen)
        )
        formants += _corrected(
            row
            for group, chosen in members.items()
            if group.kind == "phone"
            for n, values in enumerate(hertz, 1)
            for row in _contrast((style, *group, f"F{n}"), sides, values, chosen & np.isfinite(values))
        )
    return formants, durations


def _contrast(
    names: tuple[str, str, str, str], sides: Sides, values: Floats, chosen: Bools
) -> Iterator[Contrast]:
    """Nothing, unless both sides have such tokens."""
    first, second = sides.observations(values, chosen)
    if not (len(first) and len(second)):
        return
    before, after, paired = float(first.mean()), float(second.mean()), sides.design == "paired"
    test, increase = difference(first, second, paired), percent(after - before, before)
    # The delta method: a ratio r varies as the difference of the second side from r times the first.
    margin = percent(difference(first * (1 + increase / 100), second, paired).margin, before)
    a, b = values[chosen & sides.reference], values[chosen & sides.other]
    sizes = before, after, increase, increase - margin, increase + margin
    naive = difference(a, b, paired=False).p
    yield Contrast(*names, *sizes, len(a), len(b), sides.design, test.t, test.df, test.p, naive)


def _corrected(rows: Iterable[Contrast]) -> list[Contrast]:
    corrected: list[Contrast] = []
    for _, members in groupby(rows, key=lambda row: row.kind):
        family = list(members)
        adjusted = holm(np.array([row.p for row in family])).tolist()
        corrected += (x._replace(p_holm=p, differs=p < ALPHA) for x, p in zip(family, adjusted, strict=True))
    return corrected
