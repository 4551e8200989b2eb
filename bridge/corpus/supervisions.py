"""Prosodic labels and word times in the alignments of Lhotse supervisions, without importing Lhotse."""

import gzip
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from bridge.corpus.labels import Interval, alignment_items, supervision
from bridge.corpus.tiers import Mark, is_spoken, level
from bridge.corpus.utterance import Utterance, identifier
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.lookup import tokenize
from lexicons.prosody import LabelledWord, Labels, WordProsody, level_text
from lexicons.text import numbered_lines

SUPERVISIONS_FILE = "supervisions.jsonl.gz"
_LEVEL_TIERS = ("break", "prominence")  # in the order of WordProsody
_ITEMS_AT_ONCE = 1000
_JSON = msgspec.json.Encoder(enc_hook=lambda number: number.item())  # NumPy's scalars

Seconds = Annotated[float, msgspec.Meta(ge=-1e7, le=1e7)]  # four months


class Item(NamedTuple):
    symbol: str | int
    start: Seconds
    duration: Seconds
    score: float | None = None


class _Supervision(msgspec.Struct):
    id: str
    recording_id: str
    text: str | None = None
    alignment: dict[str, list[Item]] | None = None


def alignment_tiers(utterance: Utterance) -> dict[str, list[Interval]]:
    """An item for each word, timed in the recording. Without word times, the labels have no length."""
    words = utterance.labelled_words()
    spans = [word.span or (utterance.start, utterance.start) for word in words]
    labels = {"word": [word.word for word in words]} if utterance.word_times else {}
    for at, name in enumerate(_LEVEL_TIERS if utterance.prosody else ()):
        labels[name] = [level_text(word.prosody[at]) for word in words]
    return {
        name: [Interval(label, *span) for label, span in zip(own, spans, strict=True)]
        for name, own in labels.items()
    }


def aligned_words(text: str | None, alignment: Mapping[str, Sequence[Any]], place: str) -> list[LabelledWord]:
    """From tiers of (symbol, start, duration, ...). A `word` tier gives times if it has every word."""
    tiers = {
        name: [Mark(str(item[0]), item[1], round(item[1] + item[2], 6), f"{place}, {name}") for item in items]
        for name, items in alignment.items()
    }
    timed = [mark for mark in tiers.get("word", ()) if is_spoken(mark.label)]
    tokens = [mark.label for mark in timed] if text is None else tokenize(text)
    for name in _LEVEL_TIERS:
        if name in tiers and len(tiers[name]) != len(tokens):
            raise UtteranceError(f"{place}: `{name}` has {len(tiers[name])} items for {len(tokens)} words")
    columns = (list(map(level, tiers[n])) if n in tiers else [None] * len(tokens) for n in _LEVEL_TIERS)
    spans = [(mark.start, mark.end) for mark in timed] if len(timed) == len(tokens) else [None] * len(tokens)
    return [
        LabelledWord(token, WordProsody(*levels), span, place)
        for token, span, *levels in zip(tokens, spans, *columns, strict=True)
    ]


def read_supervisions(path: Path) -> tuple[Labels, dict[str, UtteranceError]]:
    """Each one's labels, or else why they were refused."""
    labels, refusals = {}, {}
    for number, item in _supervisions(path):
        try:
            labels[item.id] = aligned_words(item.text, item.alignment or {}, f"{path}:{number}")
        except UtteranceError as error:
            refusals[item.id] = error
    return labels, refusals


def read_alignments(path: Path) -> dict[str, dict[str, list[Interval]]]:
    """Each one's tiers, timed in the recording."""
    return {
        item.id: {
            name: [Interval(str(symbol), start, start + length) for symbol, start, length, _ in items]
            for name, items in (item.alignment or {}).items()
        }
        for _, item in _supervisions(path)
    }


def _supervisions(path: Path) -> Iterator[tuple[int, _Supervision]]:
    for number, line in numbered_lines(path):
        try:
            item = msgspec.convert(json.loads(line), _Supervision)
        except (ValueError, RecursionError) as error:
            raise InputError.at(path, number, f"this is not a Lhotse supervision ({error})") from None
        item.id = identifier(item.id)
        yield number, item


def write_supervisions(
    folder: Path, aligned: Iterable[tuple[Utterance, Mapping[str, Sequence[Interval]]]]
) -> None:
    with (
        (folder / SUPERVISIONS_FILE).open("wb") as raw,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=raw, mtime=0) as file,
    ):
        for pair in aligned:
            file.writelines(_line(*pair))


def _line(utterance: Utterance, tiers: Mapping[str, Sequence[Interval]]) -> Iterator[bytes]:
    """In portions, because one supervision may hold hours of phones."""
    yield _JSON.encode(supervision(utterance))[:-1] + b',"alignment":{'
    for number, (name, intervals) in enumerate(tiers.items()):
        yield b"," * (number > 0) + _JSON.encode(name) + b":["
        for at in range(0, len(intervals), _ITEMS_AT_ONCE):
            yield b"," * (at > 0) + _JSON.encode(alignment_items(intervals[at : at + _ITEMS_AT_ONCE]))[1:-1]
        yield b"]"
    yield b"}}\n"
