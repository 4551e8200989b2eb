"""The files that `spot` writes, and scoring them. Nothing here needs the spotter, which is slow to import."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from bridge.evaluation.boundaries import Timed
from bridge.evaluation.hits import Hit, HitScore, compare_hits
from lexicons import InputError
from lexicons.tables import as_text
from lexicons.text import AnyPath, read_text

HITS_FILE, SEARCH_FILE = "hits.tsv", "search.json"
COLUMNS = ("recording", "word", "start", "end", "score")


class Searched(msgspec.Struct):
    """What scoring needs besides the hits."""

    keywords: Annotated[list[str], msgspec.Meta(min_length=1)]
    recordings: list[str]
    seconds: Annotated[float, msgspec.Meta(ge=0.001)]


def score_hits(reference: Timed | AnyPath, spotted: AnyPath) -> HitScore:
    """A folder from `spot`, against timed words by recording, a CTM file, or a folder from `align`."""
    path = Path(spotted, SEARCH_FILE)
    try:
        searched = msgspec.json.decode(read_text(path), type=Searched)
    except msgspec.DecodeError as error:
        raise InputError.at(path, None, str(error)) from None
    hits: dict[str, list[Hit]] = {name: [] for name in searched.recordings}
    for name, hit in _read_hits(Path(spotted, HITS_FILE), searched):
        hits[name].append(hit)
    if isinstance(reference, str | Path) and Path(reference).is_dir():
        reference = Path(reference, "words.ctm")
    return compare_hits(reference, hits, searched.keywords, searched.seconds)


def _read_hits(path: Path, searched: Searched) -> Iterator[tuple[str, Hit]]:
    names, words = ({as_text(x): x for x in own} for own in (searched.recordings, searched.keywords))
    table = csv.reader(read_text(path).split("\n"), delimiter="\t")
    try:
        for row in table:
            if any(cell.strip() for cell in row) and tuple(row[:5]) != COLUMNS:
                hit = Hit(words[row[1]], float(row[2]), float(row[3]), float(row[4]))
                if not (0 <= hit.start <= hit.end < math.inf and math.isfinite(hit.score)):
                    raise ValueError
                yield names[row[0]], hit
    except (LookupError, ValueError, csv.Error):
        expected = f"{', '.join(COLUMNS)}, parted by tabs, and a recording and word of {SEARCH_FILE}"
        raise InputError.at(path, table.line_num, f"expected {expected}") from None
