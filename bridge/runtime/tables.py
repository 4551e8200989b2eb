"""Tables that spreadsheets and data frames read."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: str) -> str:
    """A spreadsheet would run a word such as `=A1`, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def from_text(cell: str) -> str:
    """What `as_text` was given."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def write_table(path: Path, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Separated by tabs."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(heading)
        table.writerows(rows)
