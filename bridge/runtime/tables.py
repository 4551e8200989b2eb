"""Tables that spreadsheets and data frames read."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path


def write_table(path: Path, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Separated by tabs."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(heading)
        table.writerows(rows)
