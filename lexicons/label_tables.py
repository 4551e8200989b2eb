"""Tables of prosodic labels with a row for each word: ours, and the Helsinki Prosody Corpus's."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from lexicons.errors import InputError
from lexicons.lookup import tokenize
from lexicons.prosody import LEVEL_OF, LabelledWord, Labels, WordProsody
from lexicons.text import AnyPath, read_text

_COLUMNS = ("utterance", "index", "word", "boundary", "prominence")
_HELSINKI_HEADING = "<file>"
_MOST_TITLE_LINES = 4

_Lines = list[tuple[int, str]]
_Row = tuple[int, list[str]]  # a line number, and a cell for each of `_COLUMNS`


def is_label_table(path: AnyPath) -> bool:
    return bool(_from_heading(path))


def read_label_table(path: AnyPath) -> Labels:
    """Each utterance's words in order of `index`, or else of the rows. Rows of punctuation are left out."""
    if not (lines := _from_heading(path)):
        raise InputError.at(path, None, "found no heading with utterance, word, boundary and prominence")
    rows = _helsinki_rows(path, lines) if lines[0][1].startswith(_HELSINKI_HEADING) else _rows(path, lines)
    utterances: dict[str, dict[int, LabelledWord]] = {}
    for number, (utterance, index, word, *levels) in rows:
        try:
            prosody = WordProsody(*(LEVEL_OF[level.lower()] for level in levels))
        except KeyError:
            raise InputError.at(path, number, "expected a word, then levels that are 0, 1, 2 or NA") from None
        if not utterance or not index.isdecimal() or len(word.split()) > 1:
            raise InputError.at(path, number, "expected an utterance, a whole number as index, and one word")
        words = utterances.setdefault(utterance, {})
        if earlier := words.get(int(index)):
            raise InputError.at(path, number, f"word {index} of {utterance} is already at {earlier.place}")
        words[int(index)] = LabelledWord(word, prosody, None, f"{path}:{number}")
    return {
        utterance: [word for _, word in sorted(words.items()) if tokenize(word.word)]
        for utterance, words in utterances.items()
    }


def _from_heading(path: AnyPath) -> _Lines:
    """The lines that have any cell filled, from the heading on; none if there is no heading."""
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip('\t ,;"')]
    for at, (_, line) in enumerate(islice(lines, _MOST_TITLE_LINES + 1)):
        names = {cell.lower() for cell in _cells(line, _separator(line))}
        if line.startswith(_HELSINKI_HEADING) or ("word" in names and len(names.intersection(_COLUMNS)) > 2):
            return lines[at:]
    return []


def _separator(heading: str) -> str | None:
    found = re.search("[\t;,]", heading)
    return found[0] if found else None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator in (",", ";"):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    # Tabs are mostly written without quoting, so a word's own opening quote must not swallow the row.
    return [cell.strip().strip('"').replace('""', '"') for cell in line.split(separator)]


def _rows(path: AnyPath, lines: _Lines) -> Iterator[_Row]:
    first, heading = lines[0]
    separator = _separator(heading)
    names = [cell.lower() for cell in _cells(heading, separator)]
    if "utterance" not in names or not {"boundary", "prominence"} & set(names):
        raise InputError.at(
            path, first, "the table needs a column `utterance`, and `boundary` or `prominence`"
        )
    needed = max(names.index(name) for name in (_COLUMNS if separator != "\t" else ["word"]) if name in names)
    for number, line in lines:
        if line == heading:  # again, in tables that were joined
            continue
        cells = _cells(line, separator)
        # Editors trim the tabs before empty cells at the end of a line, but no other separator.
        if len(cells) <= needed or (separator != "\t" and any(cells[len(names) :])):
            raise InputError.at(path, number, f"this row has {len(cells)} cells and the heading {len(names)}")
        row = {"index": str(number)} | dict(zip(names, cells, strict=False))
        yield number, [row.get(name, "") for name in _COLUMNS]


def _helsinki_rows(path: AnyPath, lines: _Lines) -> Iterator[_Row]:
    utterance = ""
    for number, line in lines:
        word, *cells = line.split() or [""]
        if word == _HELSINKI_HEADING:
            utterance = "_".join(cells).removesuffix(".txt") or str(number)
        elif len(cells) < 2:
            raise InputError.at(path, number, "expected a word, then levels that are 0, 1, 2 or NA")
        else:
            yield number, [utterance, str(number), word, cells[1], cells[0]]
