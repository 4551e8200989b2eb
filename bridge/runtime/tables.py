"""Tables that spreadsheets and data frames read."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from lexicons.tables import as_text


def write_table(path: Path, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Separated by tabs. No cell is a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerows(
            [as_text(x) if isinstance(x, str) else x for x in row] for row in chain([heading], rows)
        )
