"""The ARPA format of back-off n-gram models."""

import gzip
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexicons.errors import InputError
from lexicons.storage import replacing
from lexicons.text import AnyPath

_DATA = re.compile(r"^[ \t]*\\data\\[ \t]*$", re.MULTILINE | re.IGNORECASE)
_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d{1,18})", re.IGNORECASE)
_LOG10_ZERO = -99
_BLOCK = 1 << 16  # lines written at once, or characters read


class Ngrams(NamedTuple):
    """All the n-grams of one order. Costs are negated natural logs."""

    words: NDArray[np.int32]  # [count, order]
    cost: NDArray[np.float64]
    backoff: NDArray[np.float64]


def write_arpa(path: Path, vocabulary: Sequence[str], orders: Sequence[Ngrams]) -> None:
    """Gzipped if so named."""
    names = np.array(vocabulary, object)
    with replacing(path) as partial, partial.open("wb") as plain:
        zipped = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 1, plain, mtime=0) if zipped else nullcontext(plain) as file:
            counts = "".join(f"ngram {n}={len(ngrams.cost)}\n" for n, ngrams in enumerate(orders, 1))
            file.write(f"\\data\\\n{counts}".encode())
            for order, (words, cost, backoff) in enumerate(orders, 1):
                file.write(f"\n\\{order}-grams:\n".encode())
                logs = np.maximum(0 - np.column_stack([cost, backoff]) / math.log(10), _LOG10_ZERO)
                columns = [logs[:, :1], names[words], logs[:, 1 : 1 + (order < len(orders))]]
                line = "%.6f\t" + " ".join(["%s"] * order) + "\t%.6f" * (order < len(orders)) + "\n"
                for first in range(0, len(words), _BLOCK):
                    block = np.hstack([column[first : first + _BLOCK] for column in columns])
                    file.write((line * len(block) % tuple(block.ravel())).encode())
            file.write(b"\n\\end\\\n")


def is_arpa(text: str) -> bool:
    return bool(_DATA.search(text))


def parse_arpa(path: AnyPath, text: str) -> tuple[list[str], list[Ngrams]]:
    """The vocabulary, and the n-grams from order 1 up."""
    data = _DATA.search(text)
    if data is None:
        raise InputError.at(path, None, "no \\data\\ line: this is not an ARPA language model")
    first = text.count("\n", 0, data.end()) + 1
    lines = enumerate(chain.from_iterable(_blocks(text, data.end())), first)
    counts: list[int] = []
    number, heading = first, ""
    for number, line in lines:  # noqa: B007 (the number is for the message below)
        if count := _COUNT.fullmatch(heading := line.strip()):
            counts.append(int(count[2]))
        elif heading:
            break
    if not counts:
        raise InputError.at(path, number, "expected 'ngram 1=COUNT'")
    vocabulary: dict[str, int] = {}
    orders = []
    for order, declared in enumerate(counts, 1):
        if heading.lower() != f"\\{order}-grams:":
            raise InputError.at(path, number, f"expected \\{order}-grams:")
        ngrams, number, heading = _read_section(path, lines, order, vocabulary)
        if len(ngrams.cost) != declared:
            problem = f"the header declares {declared} {order}-grams, but {len(ngrams.cost)} are listed"
            raise InputError.at(path, number, problem)
        orders.append(ngrams)
    if heading.lower() != "\\end\\":
        raise InputError.at(path, number, "expected \\end\\")
    return list(vocabulary), orders


def _blocks(text: str, start: int) -> Iterator[list[str]]:
    """Its lines from there on, some at a time, since all of them would take thrice the text's memory."""
    while (stop := text.find("\n", start + _BLOCK)) >= 0:
        yield text[start:stop].split("\n")
        start = stop + 1
    yield text[start:].split("\n")


def _read_section(
    path: AnyPath, lines: Iterator[tuple[int, str]], order: int, vocabulary: dict[str, int]
) -> tuple[Ngrams, int, str]:
    """One order's n-grams, then the number and text of the heading that ends them."""
    words, logs = array("i"), array("d")
    for number, line in lines:
        fields = line.split()
        if not fields:
            continue
        if fields[0][0] == "\\":
            costs = np.array(logs).reshape(-1, 2).T
            costs = np.where(costs <= _LOG10_ZERO, np.inf, costs * -math.log(10))
            return Ngrams(np.array(words, np.int32).reshape(-1, order), *costs), number, line.strip()
        try:
            probability = float(fields[0])
            backoff = float(fields[-1]) if len(fields) == order + 2 else 0.0
        except ValueError:
            probability = backoff = math.nan
        if not (order < len(fields) <= order + 2 and probability <= 1e-3 and backoff < math.inf):
            odd = "".join(f"; U+{ord(c):04X} separates words" for c in set(line) - set(" \t") if c.isspace())
            expected = f"a log probability, {order} word(s) and an optional back-off weight"
            raise InputError.at(path, number, f"expected {expected}{odd}")
        if order == 1:
            if fields[1] in vocabulary:
                raise InputError.at(path, number, f"{fields[1]!r} is listed twice")
            vocabulary[fields[1]] = len(vocabulary)
        try:
            words.extend(map(vocabulary.__getitem__, fields[1 : order + 1]))
        except KeyError as error:
            raise InputError.at(path, number, f"{error} is not among the 1-grams") from None
        logs.append(probability)
        logs.append(backoff)
    raise InputError.at(path, None, f"the file ends among the {order}-grams: is it cut short?")
