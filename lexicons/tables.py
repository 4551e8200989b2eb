"""Tables with a heading, however an editor or a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable
from itertools import islice

from lexicons.text import AnyPath, read_text

Lines = list[tuple[int, str]]

_FORMULA = re.compile(r"(?!-(\d+\.?\d*|inf)\Z)\s*[-=+@]")  # as a negative number is not
_MOST_TITLE_LINES, _MOST_WRAPPED_LINES = 4, 50
_QUOTED = re.compile(r'"([^"]|"")*"')


def from_heading(path: AnyPath, is_heading: Callable[[list[str]], bool]) -> Lines:
    """The lines that have any cell filled, from the heading on; none if there is no heading.

    `is_heading` is given a line's cells in lower case.
    """
    lines = [
        (n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip().strip('\t ,;"')
    ]
    for at, (_, line) in enumerate(islice(lines, _MOST_TITLE_LINES + 1)):
        if is_heading(cells(line.lower(), separator_of(line))):
            return lines[at:]
    return []


def separator_of(heading: str) -> str | None:
    """None is any white space."""
    found = re.search("\t", heading) or re.search("[;,]", heading)
    return found[0] if found else None


def cells(line: str, separator: str | None) -> list[str]:
    # The csv module refuses a cell past its limit, and no spreadsheet writes one.
    if separator in (",", ";") and len(line) < csv.field_size_limit():
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    # Tabs are mostly written without quoting, so a text's own opening quote must not swallow the row.
    parts = map(str.strip, line.split(separator))
    return [x[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(x) else x for x in parts]


def unwrapped(lines: Lines, separator: str) -> Lines:
    """With each line break inside a quoted cell made a space."""
    opening = re.compile(f'(^|{separator})"([^"\\t]|"")*$')
    closing = re.compile(f'([^"\\t]|"")*"({separator}|$)')
    rows, at = Lines(), 0
    while at < len(lines):
        (number, line), stop = lines[at], at + 1
        if opening.search(line):
            ahead = range(stop, min(stop + _MOST_WRAPPED_LINES, len(lines)))
            last = next((n for n in ahead if '"' in lines[n][1] or "\t" in lines[n][1]), at)
            stop = last + 1 if closing.match(lines[last][1]) else stop
        rows.append((number, " ".join(text for _, text in lines[at:stop])))
        at = stop
    return rows


def as_text(cell: str) -> str:
    """A spreadsheet would run a word such as `=A1`, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """What `as_text` was given."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
