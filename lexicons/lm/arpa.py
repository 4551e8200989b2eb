"""The ARPA format of back-off n-gram models."""

import gzip
import math
import re
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from lexicons.arrays import Floats, Ints, offsets_of, ranges
from lexicons.errors import InputError
from lexicons.storage import replacing
from lexicons.text import AnyPath

_DATA = re.compile(r"^[ \t]*\\data\\[ \t]*$", re.MULTILINE | re.IGNORECASE)
_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d{1,18})", re.IGNORECASE)
_FILLED = re.compile(r"\S.*")  # a line, from its first character that is not a space
_LOG10_ZERO = -99
_NUMBER = len("-99.000000\t")
_BLOCK = 1 << 13  # lines written at once


class Ngrams(NamedTuple):
    """All the n-grams of one order. Costs are negated natural logs."""

    words: NDArray[np.int32]  # [count, order]
    cost: NDArray[np.float64]
    backoff: NDArray[np.float64]


def write_arpa(path: Path, vocabulary: Sequence[str], orders: Sequence[Ngrams]) -> None:
    """Gzipped if so named."""
    speller = _Speller(vocabulary)
    with replacing(path) as partial, partial.open("wb") as plain:
        zipped = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 1, plain, mtime=0) if zipped else nullcontext(plain) as file:
            counts = "".join(f"ngram {n}={len(ngrams.cost)}\n" for n, ngrams in enumerate(orders, 1))
            file.write(f"\\data\\\n{counts}".encode())
            for order, (words, cost, backoff) in enumerate(orders, 1):
                file.write(f"\n\\{order}-grams:\n".encode())
                for first in range(0, len(words), _BLOCK):
                    own = slice(first, first + _BLOCK)
                    file.write(
                        speller.lines(words[own], cost[own], backoff[own] if order < len(orders) else None)
                    )
            file.write(b"\n\\end\\\n")


class _Speller:
    """Gathers whole blocks of lines from one array of bytes, twice as fast as formatting each."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        spelled = [f"{word} ".encode() for word in vocabulary]
        self._sizes = np.array(list(map(len, spelled)))
        self._starts = offsets_of(self._sizes) + (room := 2 * _BLOCK * _NUMBER)
        self._bytes = np.concatenate([np.empty(room, np.uint8), np.frombuffer(b"".join(spelled), np.uint8)])

    def lines(self, words: Ints, cost: Floats, backoff: Floats | None) -> bytes:
        """Each field is gathered with the byte that follows it."""
        costs = cost[:, None] if backoff is None else np.column_stack([cost, backoff])
        millionths = np.rint(np.clip(costs / -math.log(10), _LOG10_ZERO, -_LOG10_ZERO) * 1e6).astype(np.int32)
        digits = self._bytes[: costs.size * _NUMBER].reshape(*costs.shape, _NUMBER)
        rest = abs(millionths)
        for place in (9, 8, 7, 6, 5, 4, 2, 1):
            rest, digits[..., place] = np.divmod(rest, 10)
        digits += ord("0")
        digits[..., 3], digits[:, 0, -1], digits[:, 1:, -1] = b".\t\n"
        skipped = 1 + (abs(millionths) < 10**7) - (millionths < 0)  # of the sign and the tens
        firsts = np.arange(costs.size).reshape(costs.shape) * _NUMBER + skipped
        self._bytes[firsts[millionths < 0]] = ord("-")
        starts = np.hstack([firsts[:, :1], self._starts[words], firsts[:, 1:]])
        sizes = np.hstack([_NUMBER - skipped[:, :1], self._sizes[words], _NUMBER - skipped[:, 1:]])
        text = self._bytes[ranges(starts.ravel(), sizes.ravel())]
        last_words = sizes.cumsum().reshape(sizes.shape)[:, words.shape[1]] - 1
        text[last_words] = ord("\n" if backoff is None else "\t")
        return text.tobytes()


def is_arpa(text: str) -> bool:
    return bool(_DATA.search(text))


def parse_arpa(path: AnyPath, text: str) -> tuple[list[str], list[Ngrams]]:
    """The vocabulary, and the n-grams from order 1 up."""
    from lexicons.lm.arpa_rows import RowError, Vocabulary  # which imports Numba

    def refuse(at: int, problem: str) -> NoReturn:
        raise InputError.at(path, text.count("\n", 0, at) + 1, problem) from None

    if (data := _DATA.search(text)) is None:
        raise InputError.at(path, None, "no \\data\\ line: this is not an ARPA language model")
    counts: list[int] = []
    at = data.end()
    while (line := _FILLED.search(text, at)) and (count := _COUNT.fullmatch(line[0].strip())):
        counts.append(int(count[2]))
        at = line.end()
    if not counts:
        refuse(line.start() if line else at, "expected 'ngram 1=COUNT'")
    orders = []
    for order, declared in enumerate(counts, 1):
        if not line or line[0].strip().lower() != f"\\{order}-grams:":
            refuse(line.start() if line else at, f"expected \\{order}-grams:")
        start, line = line.end(), _next_heading(text, line.end())
        stop = line.start() if line else len(text)
        if order == 1:
            vocabulary = Vocabulary(text.count("\n", start, stop))
        try:
            words, logs = vocabulary.rows(text, start, stop, order)
        except RowError as error:
            raise InputError.at(path, error.line, str(error)) from None
        if not line:
            raise InputError.at(path, None, f"the file ends among the {order}-grams: is it cut short?")
        orders.append(
            Ngrams(words, *(np.where(own <= _LOG10_ZERO, np.inf, own * -math.log(10)) for own in logs.T))
        )
        if (listed := len(orders[-1].cost)) != declared:
            refuse(line.start(), f"the header declares {declared} {order}-grams, but {listed} are listed")
    if line and line[0].strip().lower() != "\\end\\":
        refuse(line.start(), "expected \\end\\")
    return vocabulary.words, orders


def _next_heading(text: str, at: int) -> re.Match[str] | None:
    """The first line after there that begins with a backslash. A pattern would search far more slowly."""
    while (found := text.find("\\", at)) >= 0:
        line = _FILLED.search(text, text.rfind("\n", 0, found) + 1)
        if not line or line.start() == found:
            return line
        at = line.end()
    return None
