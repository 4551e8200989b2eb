"""Writing `prosody.tsv`, which `lexicons.label_tables` reads."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bridge.runtime.tables import write_table
from lexicons.prosody import WordProsody, level_text

PROSODY_FILE = "prosody.tsv"


def write_prosody_table(
    path: Path,
    rows: Iterable[tuple[str, int, str, WordProsody, Sequence[object]]],
    extra_columns: Sequence[str] = (),
) -> None:
    """A row is an utterance id, an index from 0, a word, its labels and its extra cells. None becomes NA."""
    cells = (
        [utterance, index, word, *map(level_text, prosody), *("NA" if x is None else x for x in extra)]
        for utterance, index, word, prosody, extra in rows
    )
    write_table(path, ["utterance", "index", "word", *WordProsody._fields, *extra_columns], cells)
