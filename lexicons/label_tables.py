"""Tables of prosodic labels with a row for each word: ours, and the Helsinki Prosody Corpus's."""

from collections.abc import Iterator

from lexicons import tables
from lexicons.errors import InputError
from lexicons.lookup import tokenize
from lexicons.prosody import LEVEL_OF, LabelledWord, Labels, WordProsody
from lexicons.tables import Lines, from_heading, separator_of
from lexicons.text import AnyPath, is_count

_COLUMNS = ("utterance", "index", "word", "boundary", "prominence")
_HELSINKI_HEADING = "<file>"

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
        if not utterance or not is_count(index) or len(word.split()) > 1:
            raise InputError.at(path, number, "expected an utterance, a whole number as index, and one word")
        words = utterances.setdefault(utterance, {})
        if earlier := words.get(int(index)):
            raise InputError.at(path, number, f"word {index} of {utterance} is already at {earlier.place}")
        words[int(index)] = LabelledWord(word, prosody, None, f"{path}:{number}")
    return {
        utterance: [word for _, word in sorted(words.items()) if tokenize(word.word)]
        for utterance, words in utterances.items()
    }


def _from_heading(path: AnyPath) -> Lines:
    def is_heading(names: list[str]) -> bool:
        is_ours = "word" in names and len(set(names).intersection(_COLUMNS)) > 2
        return is_ours or names[0].startswith(_HELSINKI_HEADING)

    return from_heading(path, is_heading)


def _rows(path: AnyPath, lines: Lines) -> Iterator[_Row]:
    first, heading = lines[0]
    separator = separator_of(heading)
    names = [cell.lower() for cell in tables.cells(heading, separator)]
    if "utterance" not in names or not {"boundary", "prominence"} & set(names):
        raise InputError.at(
            path, first, "the table needs a column `utterance`, and `boundary` or `prominence`"
        )
    needed = max(names.index(name) for name in (_COLUMNS if separator != "\t" else ["word"]) if name in names)
    for number, line in lines:
        if line == heading:  # again, in tables that were joined
            continue
        cells = [tables.from_text(cell.strip('"')) for cell in tables.cells(line, separator)]
        # Editors trim the tabs before empty cells at the end of a line, but no other separator.
        if len(cells) <= needed or (separator != "\t" and any(cells[len(names) :])):
            raise InputError.at(path, number, f"this row has {len(cells)} cells and the heading {len(names)}")
        row = {"index": str(number)} | dict(zip(names, cells, strict=False))
        yield number, [row.get(name, "") for name in _COLUMNS]


def _helsinki_rows(path: AnyPath, lines: Lines) -> Iterator[_Row]:
    utterance = ""
    for number, line in lines:
        word, *cells = line.split() or [""]
        if word == _HELSINKI_HEADING:
            utterance = "_".join(cells).removesuffix(".txt") or str(number)
        elif len(cells) < 2:
            raise InputError.at(path, number, "expected a word, then levels that are 0, 1, 2 or NA")
        else:
            yield number, [utterance, str(number), word, cells[1], cells[0]]
