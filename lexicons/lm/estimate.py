"""From a text to a file, for every kind of model."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from lexicons.dictionaries.reading import read_words
from lexicons.errors import InputError
from lexicons.lm.classes import ClassBigram
from lexicons.lm.kneser_ney import Vocabulary, kneser_ney
from lexicons.lm.ngram import NgramModel, Perplexity
from lexicons.lm.prosodic import prosodic_bigram
from lexicons.lm.semi_factored import SUFFIX, SemiFactoredBigram
from lexicons.lm.texts import TextLike, read_labelled, read_sentences
from lexicons.storage import check_free
from lexicons.text import AnyPath

Kind = Literal["ngram", "prosodic", "semi-factored", "class"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Estimate(NamedTuple):
    model: NgramModel | SemiFactoredBigram
    test: Perplexity | None

    @property
    def ngrams(self) -> list[int]:
        """How many of each order."""
        listed = self.model if isinstance(self.model, NgramModel) else self.model.base
        return [len(ngrams.cost) for ngrams in listed.orders]


def make_lm(
    text: TextLike,
    out: AnyPath,
    *,
    kind: Kind = "ngram",
    order: int | None = None,
    vocabulary: Vocabulary | Path = None,
    classes: int | None = None,
    composites: int | None = None,
    base: AnyPath | None = None,
    test: TextLike | None = None,
    verbatim: bool = False,
    overwrite: bool = False,
) -> Estimate:
    """Estimate a model and write it. The perplexity on `test` is that of the model as written.

    `vocabulary` is words, a file that lists or pronounces them, or a number of the commonest.
    """
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not among the kinds: {', '.join(KINDS)}")
    options = {"order": order, "classes": classes, "composites": composites, "base": base}
    homes = {"order": "ngram", "classes": "class", "composites": "class", "base": "semi-factored"}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if misplaced := [name for name in given if homes[name] != kind]:
        raise InputError(f"`{misplaced[0]}` belongs to the kind `{homes[misplaced[0]]}`")
    if base is not None and vocabulary is not None:
        raise InputError("a base model brings its own vocabulary")
    if (whole := Path(out).suffix.lower() == SUFFIX) and kind != "semi-factored":
        raise InputError.at(out, None, f"only a semi-factored model is stored as {SUFFIX}; name it .arpa")
    check_free(Path(out), overwrite)

    def read(source: TextLike) -> list[list[str]]:
        return (
            read_sentences(source, verbatim=verbatim) if kind in ("ngram", "class") else read_labelled(source)
        )

    sentences, held_out = read(text), None if test is None else read(test)
    if isinstance(vocabulary, str | Path):
        vocabulary = read_words(vocabulary)
    if not (vocabulary is None or isinstance(vocabulary, int) or verbatim):
        capitals = all(word == word.upper() for words in sentences for word in words if word[0] != "<")
        vocabulary = [word.upper() if capitals else word.lower() for word in vocabulary]
    if kind == "ngram":
        model = kneser_ney(sentences, vocabulary=vocabulary, **given)
    elif kind == "class":
        model = ClassBigram(sentences, vocabulary=vocabulary, **given).to_ngram()
    elif kind == "prosodic":
        model = prosodic_bigram(sentences, vocabulary)
    else:
        factored = SemiFactoredBigram(sentences, vocabulary, None if base is None else NgramModel.read(base))
        if whole:
            factored.save(out)
            return Estimate(factored, None if held_out is None else factored.perplexity(held_out))
        model = factored.to_ngram()
    model.write(out)
    return Estimate(model, None if held_out is None else model.perplexity(held_out))
