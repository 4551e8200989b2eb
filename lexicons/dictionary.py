"""Pronouncing dictionaries as text: `WORD [probability] PHONE...`, one pronunciation a line."""

import csv
import re

from lexicons.entries import Entry, Phone, Word
from lexicons.errors import InputError
from lexicons.text import AnyPath, numbered_lines

_COMMENT = re.compile(r"^(;;;|#+\s|##).*|\s#\s.*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# SAMPA has digits for phones, so a bare integer is not enough to make a probability.
_DECIMAL = re.compile(r"[-+]?(\d*[.,]\d+|\d+\.|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_FIRST_CELL = re.compile(r'("[^"]*"|[^\s,;]+)([,;])')
_HEADING = re.compile(r"words?( prob\w*)? (pron\w*|phone\w*|transcriptions?)", re.IGNORECASE)


def read_entries(path: AnyPath) -> list[Entry]:
    rows = _rows(path)
    if rows and _HEADING.fullmatch(" ".join(rows[0][1])):
        del rows[0]
    if not rows:
        raise InputError.at(path, None, "the dictionary has no entries")
    all_weighted = all(len(row) > 2 and (row[1] == "1" or _DECIMAL.fullmatch(row[1])) for _, row in rows)
    entries = []
    for number, (spelling, *symbols) in rows:
        probability = 1.0
        if symbols and (all_weighted or _DECIMAL.fullmatch(symbols[0])):
            probability = float(symbols.pop(0).replace(",", "."))
            if not 0 < probability <= 1:
                raise InputError.at(path, number, f"the probability of {spelling!r} is not in (0, 1]")
            while symbols and _DECIMAL.fullmatch(symbols[0]):  # MFA's silence statistics
                del symbols[0]
        if not symbols:
            raise InputError.at(path, number, f"{spelling!r} has no phones")
        word = Word(_VARIANT.sub("", spelling))
        entries.append(Entry(word, tuple(map(Phone.parse, symbols)), probability))
    return entries


def _rows(path: AnyPath) -> list[tuple[int, list[str]]]:
    """The fields of each line, whether white space or a spreadsheet's separator sets the word off."""
    lines = [(number, _COMMENT.sub("", line)) for number, line in numbered_lines(path)]
    lines = [(number, line) for number, line in lines if line.strip(",; \t")]
    marks = [cell[2] for _, line in lines if (cell := _FIRST_CELL.match(line))]
    if 2 * len(marks) > len(lines):
        lines = [(n, " ".join(next(csv.reader([line], delimiter=marks[-1])))) for n, line in lines]
    return [(number, fields) for number, line in lines if (fields := line.split())]
