"""Writing `prosody.tsv`, which `lexicons.label_tables` reads."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from lexicons.prosody import WordProsody, level_text

PROSODY_FILE = "prosody.tsv"


def write_prosody_table(
    path: Path,
    rows: Iterable[tuple[str, int, str, WordProsody, Sequence[object]]],
    extra_columns: Sequence[str] = (),
) -> None:
    """A row is an utterance id, an index from 0, a word, its labels and its extra cells. None becomes NA."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["utterance", "index", "word", *WordProsody._fields, *extra_columns])
        for utterance, index, word, prosody, extra in rows:
            cells = ("NA" if cell is None else cell for cell in extra)
            table.writerow([utterance, index, word, *map(level_text, prosody), *cells])
