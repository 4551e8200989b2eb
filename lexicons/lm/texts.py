"""Text for language models: sentences of plain or prosodically tagged words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from os import PathLike

from lexicons.entries import BREAK, YES, Word
from lexicons.errors import InputError
from lexicons.lookup import SENTENCE_MARKS, comparable
from lexicons.memory import collector_paused
from lexicons.text import AnyPath, numbered_lines

Sentences = Sequence[Sequence[str]]
TextLike = AnyPath | Iterable[str] | Iterable[Sequence[str]]

JOINER = "+"  # between the words of a composite token
PROSODIC_TAGS = ("initial", "final", "prominent")
_HELSINKI_HEADING = "<file>"
_LEVELS = ("0", "1", "2")


@collector_paused()
def read_sentences(text: TextLike, *, verbatim: bool = False) -> list[list[str]]:
    """From a file or strings, one sentence a line; lists of words are taken as they are.

    Unless `verbatim`, words lose their surrounding punctuation, and their case unless all are in capitals.
    """
    lines = [line for _, line in numbered_lines(text)] if isinstance(text, str | PathLike) else list(text)
    tokens = {token for line in lines if isinstance(line, str) for token in line.split()}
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
    if isinstance(text, str | PathLike):
        rows = [(number, line.split()) for number, line in numbered_lines(text)]
        heading = [field.lower() for field in rows[0][1]] if rows else [""]
        if heading[0] == _HELSINKI_HEADING or {"word", "prominence", "boundary"} <= set(heading):
            return [_phrased(words) for words in _table_sentences(text, rows)]
    sentences = [
        [_marked(token) for token in words if token.upper() != "BRK"] for words in read_sentences(text)
    ]
    if not any(word.tags for words in sentences for word in words):
        raise InputError("the text marks no boundaries or accents: write `own4` and `own[prominent=yes]`")
    return [_phrased(words) for words in sentences if words]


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
    if plain.endswith(BREAK) and not plain.isdigit():
        plain, marks["final"] = plain.removesuffix(BREAK), YES
    return Word(plain).tagged(**marks)


def _phrased(words: list[Word]) -> list[str]:
    """A sentence's first word begins a phrase, as does each word after a boundary."""
    begins = [True, *(bool(word.tag("final")) for word in words)]
    return [
        str(word.tagged(initial=YES) if first else word) for word, first in zip(words, begins, strict=False)
    ]


def _table_sentences(path: AnyPath, rows: list[tuple[int, list[str]]]) -> Iterator[list[Word]]:
    """Any prominence counts as an accent, and the strongest boundary as a phrase's end.

    A sentence with an unlabelled word is left out.
    """
    heading = [field.lower() for field in rows[0][1]]
    helsinki = heading[0] == _HELSINKI_HEADING
    if not helsinki and "utterance" not in heading:
        raise InputError.at(path, rows[0][0], "the table has no column `utterance`")
    names = ("utterance", "word", "prominence", "boundary")
    columns = list(range(4)) if helsinki else [heading.index(name) for name in names]
    records, sentence = [], ""
    for number, fields in rows[not helsinki :]:
        if fields[0] == _HELSINKI_HEADING:
            sentence = str(number)
            continue
        fields = [sentence, *fields] if helsinki else fields
        if len(fields) <= max(columns) or any(fields[n] not in (*_LEVELS, "NA") for n in columns[2:]):
            raise InputError.at(path, number, "expected a word, then levels that are 0, 1, 2 or NA")
        records.append([fields[n] for n in columns])
    for _, group in groupby(records, key=lambda record: record[0]):
        labelled = [(word, *levels) for _, token, *levels in group if (word := comparable(token).strip("'"))]
        if labelled and all("NA" not in record[1:] for record in labelled):
            yield [
                Word(word).tagged(
                    **{k: YES for k, on in (("prominent", accent != "0"), ("final", end == "2")) if on}
                )
                for word, accent, end in labelled
            ]
