"""Text for language models: sentences of plain or prosodically tagged words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike

from lexicons.entries import YES, Word
from lexicons.errors import InputError
from lexicons.label_tables import is_label_table, read_label_table
from lexicons.lookup import SENTENCE_MARKS, comparable
from lexicons.marks import without_suffix
from lexicons.memory import collector_paused
from lexicons.prosody import STRONG, LabelledWord
from lexicons.text import AnyPath, numbered_lines

Sentences = Sequence[Sequence[str]]
TextLike = AnyPath | Iterable[str] | Iterable[Sequence[str]]

JOINER = "+"  # between the words of a composite token
PROSODIC_TAGS = ("initial", "final", "prominent")


@collector_paused()
def read_sentences(text: TextLike, *, verbatim: bool = False) -> list[list[str]]:
    """From a file or strings, one sentence a line; lists of words are taken as they are.

    Unless `verbatim`, words lose their surrounding punctuation, and their case unless all are in capitals.
    """
    lines = [line for _, line in numbered_lines(text)] if isinstance(text, str | PathLike) else list(text)
    tokens = set(chain.from_iterable(line.split() for line in lines if isinstance(line, str)))
    capitals = all(token == token.upper() for token in tokens if not token.startswith("<"))

    def cleaned(token: str) -> str:
        if token.lower() in SENTENCE_MARKS or verbatim:
            return token * (token.lower() not in SENTENCE_MARKS)
        return comparable(token).upper() if capitals and not token.startswith("<") else comparable(token)

    word_of = {token: cleaned(token) for token in tokens}.__getitem__
    sentences = (list(filter(None, map(word_of, x.split())) if isinstance(x, str) else x) for x in lines)
    if found := [words for words in sentences if words]:
        return found
    problem = "the text has no words"
    raise InputError.at(text, None, problem) if isinstance(text, str | PathLike) else InputError(problem)


def read_labelled(text: TextLike) -> list[list[str]]:
    """Sentences whose words have H4's tags: `initial` and `final` in their phrase, and `prominent`.

    The source is a table of prominence and boundary levels, or text that marks a phrase's last word
    as `own4` or `own[final=yes]`, and an accented one as `own[prominent=yes]`.
    """
    if isinstance(text, str | PathLike) and is_label_table(text):
        return tagged_sentences(read_label_table(text).values())
    sentences = [
        [_marked(token) for token in words if token.upper() != "BRK"] for words in read_sentences(text)
    ]
    if not any(word.tags for words in sentences for word in words):
        raise InputError("the text marks no boundaries or accents: write `own4` and `own[prominent=yes]`")
    return [_phrased(words) for words in sentences if words]


def tagged_sentences(utterances: Iterable[Sequence[LabelledWord]]) -> list[list[str]]:
    """As `read_labelled`, from words with their levels."""
    return [_phrased(words) for words in _table_sentences(utterances)]


def merge_composites(sentences: Sentences, vocabulary: Iterable[str]) -> Sentences:
    """With each run of words that the vocabulary has as one token replaced, longest first."""
    runs: dict[str, list[list[str]]] = {}
    for token in sorted((t for t in vocabulary if JOINER in t), key=lambda token: -token.count(JOINER)):
        if all(parts := token.split(JOINER)):
            runs.setdefault(parts[0], []).append(parts)

    def merged(words: list[str]) -> Iterator[str]:
        at = 0
        while at < len(words):
            run = next(
                (r for r in runs.get(words[at], ()) if words[at : at + len(r)] == r), words[at : at + 1]
            )
            yield JOINER.join(run)
            at += len(run)

    return [list(merged(list(words))) for words in sentences] if runs else sentences


def _marked(token: str) -> Word:
    plain, tags = Word.parse(token.lower())
    marks = {name: YES for name, _ in tags if name in PROSODIC_TAGS}
    if without_suffix(plain) != plain:
        plain, marks["final"] = without_suffix(plain), YES
    return Word(plain).tagged(**marks)


def _phrased(words: list[Word]) -> list[str]:
    """A sentence's first word begins a phrase, as does each word after a boundary."""
    begins = [True, *(bool(word.tag("final")) for word in words)]
    return [
        str(word.tagged(initial=YES) if first else word) for word, first in zip(words, begins, strict=False)
    ]


def _table_sentences(utterances: Iterable[Sequence[LabelledWord]]) -> Iterator[list[Word]]:
    """Any prominence counts as an accent, and the strongest boundary as a phrase's end.

    A sentence with an unlabelled word is left out.
    """
    for rows in utterances:
        labelled = [(word, row.prosody) for row in rows if (word := comparable(row.word).strip("'"))]
        if labelled and all(None not in prosody for _, prosody in labelled):
            yield [
                Word(word).tagged(
                    **{k: YES for k, on in (("prominent", accent), ("final", end == STRONG)) if on}
                )
                for word, (end, accent) in labelled
            ]
