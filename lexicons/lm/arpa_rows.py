"""The lines of an ARPA file's n-grams, read by a kernel: Python takes several times as long over them."""

import math
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lexicons.arrays import Floats, Ints, Records
from lexicons.compiling import kernel

_BLOCK = 1 << 20  # characters read at once
_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]")
_SLOT = np.dtype([("key", "u8"), ("id", "i8")])
_SOUND, _MALFORMED = -1, 0  # any other verdict is the field of a word that is unknown, or listed twice
_NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _E, _I, _N, _F = b"\n+-.0einf"
_LOWER = 0x20


class RowError(Exception):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line  # counted from the start of the text


class Vocabulary:
    """Words are found by 64-bit fingerprints. Among a million, the odds that two collide are 3 in 10^8."""

    def __init__(self, most: int) -> None:
        self.words: list[str] = []
        self._slots = np.zeros(1 << (2 * most).bit_length(), _SLOT)
        self._slots["id"] = -1

    def rows(self, text: str, start: int, stop: int, order: int) -> tuple[NDArray[np.int32], Floats]:
        """The words of that stretch's n-grams, and their two logs. 1-grams join the vocabulary."""
        most = text.count("\n", start, stop) + 1
        words, logs, done = np.empty((most, order), np.int32), np.zeros((most, 2)), 0
        for at, block in _blocks(text, start, stop):
            data = np.frombuffer(
                f"{block if block.isascii() else _WIDE_SPACE.sub(' ', block)}\n".encode(), np.uint8
            )
            done, number, verdict = _scan(data, self._slots, words, logs, done)
            if verdict != _SOUND:
                problem = _problem(block.split("\n")[number], order, verdict)
                raise RowError(problem, text.count("\n", 0, at) + number + 1)
            if order == 1:
                self.words += [fields[1] for fields in map(str.split, block.split("\n")) if fields]
        return words[:done], logs[:done]


def _blocks(text: str, start: int, stop: int) -> Iterator[tuple[int, str]]:
    """Whole lines, and where they begin."""
    while (end := text.find("\n", start + _BLOCK, stop)) >= 0:
        yield start, text[start:end]
        start = end + 1
    yield start, text[start:stop]


def _problem(line: str, order: int, verdict: int) -> str:
    if verdict != _MALFORMED:
        return f"{line.split()[verdict]!r} is {'listed twice' if order == 1 else 'not among the 1-grams'}"
    odd = "".join(f"; U+{ord(c):04X} separates words" for c in set(line) - set(" \t") if c.isspace())
    return f"expected a log probability, {order} word(s) and an optional back-off weight{odd}"


@kernel
def _scan(data: Ints, slots: Records, words: Ints, logs: Floats, row: int) -> tuple[int, int, int]:
    """Fills rows from that one on. Returns the next row, and the last line that was read with its verdict."""
    order, mask = words.shape[1], np.uint64(len(slots) - 1)
    at = line = field = stranger = 0
    while at < len(data):
        if data[at] == _NEWLINE:
            if field:
                if not (order < field <= order + 2 and logs[row, 0] <= 1e-3 and logs[row, 1] < math.inf):
                    return row, line, _MALFORMED
                if stranger:
                    return row, line, stranger
                row += 1
            line, field = line + 1, 0
        elif not _is_space(data[at]):
            first, key = at, np.uint64(0xCBF29CE484222325)
            while not _is_space(data[at]):
                key = (key ^ np.uint64(data[at])) * np.uint64(0x9E3779B97F4A7C15)
                key ^= key >> np.uint64(32)
                at += 1
            if 0 < field <= order:
                place = key & mask
                while slots[place]["id"] >= 0 and slots[place]["key"] != key:
                    place = (place + np.uint64(1)) & mask
                if (slots[place]["id"] < 0) != (order == 1):
                    stranger = stranger or field
                elif order == 1:
                    slots[place]["key"], slots[place]["id"] = key, row
                words[row, field - 1] = slots[place]["id"]
            else:
                logs[row, min(field, 1)] = _number(data, first, at)
            field += 1
            continue
        at += 1
    return row, line, _SOUND


@kernel
def _is_space(byte: int) -> bool:
    """As `str.split` has it."""
    return byte <= 32 and (byte >= 28 or 9 <= byte <= 13)


@kernel
def _number(data: Ints, at: int, stop: int) -> float:
    """NaN unless those bytes are a decimal, with or without an exponent, or an infinity."""
    sign = -1.0 if data[at] == _MINUS else 1.0
    at += data[at] == _MINUS or data[at] == _PLUS
    if stop - at >= 3 and (data[at] | _LOWER, data[at + 1] | _LOWER, data[at + 2] | _LOWER) == (_I, _N, _F):
        return sign * math.inf
    whole, digits, point = 0.0, 0, -1
    while 0 <= data[at] - _ZERO <= 9 or (data[at] == _POINT and point < 0):
        if data[at] == _POINT:
            point = digits
        else:
            whole, digits = whole * 10 + (data[at] - _ZERO), digits + 1
        at += 1
    decimals = 0.0 if point < 0 else float(digits - point)
    if data[at] | _LOWER == _E:
        direction, power = -1.0 if data[at + 1] == _MINUS else 1.0, 0.0
        at = first = at + 1 + (data[at + 1] == _MINUS or data[at + 1] == _PLUS)
        while 0 <= data[at] - _ZERO <= 9:
            power, at = power * 10 + (data[at] - _ZERO), at + 1
        decimals, digits = decimals - direction * power, digits * (at > first)
    if at != stop or not digits:
        return math.nan
    return sign * (whole / 10.0**decimals if decimals > 0 else whole * 10.0**-decimals)
