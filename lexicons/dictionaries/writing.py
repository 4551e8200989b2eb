"""A lexicon as the lines of each format."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, get_args

from lexicons.entries import Entry
from lexicons.errors import InputError

Format = Literal["kaldi", "lexiconp", "mfa", "htk", "cmudict", "sphinx"]
FORMATS: tuple[Format, ...] = get_args(Format)


def dictionary_lines(
    entries: Sequence[Entry], spell: Callable[[Entry], str], format: Format
) -> Iterator[str]:
    if format not in FORMATS:
        raise InputError(f"{format!r} is not among the formats: {', '.join(FORMATS)}")
    if format == "htk":
        entries = sorted(entries, key=lambda entry: str(entry.word))
    weighted, seen = any(entry.probability < 1 for entry in entries), Counter[str]()
    for entry in entries:
        word, phones = str(entry.word), spell(entry)
        if format == "kaldi":
            yield f"{word} {phones}\n"
        elif format == "lexiconp":
            yield f"{word} {_decimal(entry.probability)} {phones}\n"
        elif format == "mfa":
            statistics = entry.pauses or ()
            numbers = [entry.probability, *statistics] if weighted or statistics else []
            yield "\t".join([word, *map(_decimal, numbers), phones]) + "\n"
        elif format == "htk":
            output = f" [{htk_escaped(entry.word.plain)}]" if entry.word.tags else ""
            probability = f" {_decimal(entry.probability)}" if weighted else ""
            yield f"{htk_escaped(word)}{output}{probability} {phones}\n"
        else:
            seen[word] += 1
            variant = f"({seen[word]})" if seen[word] > 1 else ""
            yield f"{word}{variant}{'  ' if format == 'cmudict' else ' '}{phones}\n"


def _decimal(number: float) -> str:
    """With a point or an exponent, so that no reader takes it for a phone."""
    return repr(float(f"{number:.6g}"))


def htk_escaped(word: str) -> str:
    return re.sub(r"^['\"]|\\", r"\\\g<0>", word)
