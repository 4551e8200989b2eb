"""From files to files: what `pbridge disfluency` runs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from bridge.corpus.kaldi import read_table
from bridge.disfluency.labeller import DisfluencyLabeller, TrainedLabeller, without_disfluencies
from bridge.disfluency.markup import read_markup
from bridge.disfluency.repairs import Labelled
from bridge.disfluency.scoring import score_labels
from bridge.disfluency.training import train_disfluency
from bridge.runtime.tables import write_table
from lexicons import InputError
from lexicons.languages.language import LanguageLike
from lexicons.storage import check_free, replacing
from lexicons.text import AnyPath, read_text, write_text

LabellerLike = DisfluencyLabeller | AnyPath | None  # None stands for the rules
Markup = AnyPath | Iterable[Labelled]


def train_disfluency_into(
    markup: Markup, model: AnyPath, *, overwrite: bool = False, **options: Any
) -> TrainedLabeller:
    """The options are those of `train_disfluency`."""
    check_free(Path(model), overwrite)
    labeller = train_disfluency(_turns(markup), **options)
    labeller.save(model)
    return labeller


def label_disfluency(
    text: AnyPath,
    out: AnyPath,
    model: LabellerLike = None,
    *,
    language: LanguageLike | None = None,
    ids: bool = False,
    fluent: bool = False,
    overwrite: bool = False,
) -> Counter[str]:
    """Write a table of words and labels, or the `fluent` text, and count the labels.

    Each line is an utterance. With `ids` it begins with the utterance's id, as in Kaldi's `text`.
    """
    check_free(Path(out), overwrite)
    labeller = _labeller(model, language)
    if ids:
        texts = {id: words for id, (_, words) in read_table(Path(text)).items()}
    else:
        texts = {str(n): line for n, line in enumerate(read_text(text).removesuffix("\n").split("\n"), 1)}
    labelled = dict(zip(texts, labeller.label_all(texts.values()), strict=True))
    with replacing(Path(out)) as partial:
        if fluent:
            cleaned = {id: without_disfluencies(texts[id], own) for id, own in labelled.items()}
            lines = (f"{id} {words}".rstrip() if ids else words for id, words in cleaned.items())
            write_text(partial, "".join(f"{line}\n" for line in lines))
        else:
            write_table(partial, ["utterance", "index", "word", "label", "interruption"], _rows(labelled))
    return Counter(chain.from_iterable(own.labels for own in labelled.values()))


def score_disfluency(
    markup: Markup, model: LabellerLike = None, *, language: LanguageLike | None = None
) -> dict[str, Any]:
    """Label the bare words of marked-up text, and compare as `score_labels` does."""
    turns = _turns(markup)
    found = _labeller(model, language).label_all(turn.words for turn in turns)
    return score_labels((turn.labels for turn in turns), (turn.labels for turn in found))


def _rows(labelled: dict[str, Labelled]) -> Iterator[list[object]]:
    for id, own in labelled.items():
        interruptions = {repair.interruption for repair in own.repairs}
        for n, (word, label) in enumerate(zip(own.words, own.labels, strict=True)):
            yield [id, n, word, label, int(n + 1 in interruptions)]


def _turns(markup: Markup) -> list[Labelled]:
    return list(
        markup
        if isinstance(markup, Iterable) and not isinstance(markup, str)
        else chain(*read_markup(markup))
    )


def _labeller(model: LabellerLike, language: LanguageLike | None) -> DisfluencyLabeller:
    if model is None:
        return DisfluencyLabeller(language or "en")
    if language is not None:
        raise InputError("a model knows its own language: give a model or a language, not both")
    return model if isinstance(model, DisfluencyLabeller) else DisfluencyLabeller.load(model)
