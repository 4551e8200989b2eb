"""HTK's label files and master label files, with the boundary marks of B4."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from bridge.corpus.tiers import is_spoken
from bridge.corpus.utterance import Utterance, identifier
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.dictionaries.reading import htk_unescaped
from lexicons.dictionaries.writing import htk_escaped
from lexicons.marks import marked_prosody, parse_marks
from lexicons.prosody import LabelledWord, Labels, Span
from lexicons.schemes.boundaries import BREAK_WORD, Edge, break_indices, mark_boundaries
from lexicons.text import numbered_lines

MLF_FILE, MLF_HEADING = "words.mlf", "#!MLF!#"
_UNITS = 10_000_000  # in a second
_LEAST_END = _UNITS // 100  # a line like `1 2 three` is a transcript
_ROW = re.compile(r"(?:(\d{1,18})\s+(\d{1,18})\s+)?(\S+)(\s.*)?")
_QUOTED = re.compile(r"(['\"])(.+)\1")

_Lines = Sequence[tuple[int, str]]


def is_mlf(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".mlf")


def is_timed(lines: Sequence[str]) -> bool:
    """Whether a `.lab` file is HTK's, and not plain text."""
    timed = [row for row in map(_ROW.fullmatch, lines) if row and row[2] and int(row[2]) >= _LEAST_END]
    # Alone, `555 1234567 please` is a transcript too.
    return len(lines) <= 2 * len(timed) and (len(timed) > 1 or any(int(row[1]) == 0 for row in timed))


def read_lab(path: Path) -> list[LabelledWord]:
    return _labelled(path, [list(numbered_lines(path))])[0]


def read_mlf(path: Path) -> Labels:
    """By the names in its patterns. Times are from the start of each utterance."""
    lines = numbered_lines(path)
    if next(lines, (0, ""))[1] != MLF_HEADING:
        raise InputError.at(path, 1, f"a master label file begins with {MLF_HEADING}")
    blocks: dict[str, list[tuple[int, str]]] = {}
    for number, line in lines:
        if line == MLF_HEADING:  # again, in files that were joined
            continue
        if not (pattern := _QUOTED.fullmatch(line)) or re.search("[-=]>", line):
            raise InputError.at(path, number, 'expected a name in quotes, like "*/name.lab"')
        name = re.sub(r"\.\w+$", "", pattern[2].replace("\\", "/"))
        name = identifier(name[2:] if name.startswith("*/") else PurePosixPath(name).name.lstrip("*"))
        if name in blocks:
            raise InputError.at(path, number, f"{name!r} has labels above already")
        blocks[name] = []
        for row in lines:
            if row[1] == ".":
                break
            if re.fullmatch(r'".*\.(lab|rec)"', row[1]):
                raise InputError.at(
                    path, row[0], f"the labels of {name!r} should have ended with a full stop"
                )
            blocks[name].append(row)
    return dict(zip(blocks, _labelled(path, list(blocks.values())), strict=True))


def mlf_entry(utterance: Utterance, edge: Edge | None) -> str:
    """`BRK` lasts until the next word starts, so it may have no length."""
    words = utterance.labelled_words()
    if any(word.prosody.boundary is None for word in words):
        raise UtteranceError("some of its boundaries are unknown, which HTK's labels cannot say")
    tokens = mark_boundaries([w.word for w in words], break_indices(w.prosody for w in words), edge)
    spans, rows, spoken = utterance.word_times or (), list[tuple[str, Span | None]](), 0
    for token in tokens:
        span = None
        if spans and token == BREAK_WORD:
            end = spans[spoken - 1][1]
            span = (end, spans[spoken][0] if spoken < len(spans) else end)
        elif spans:
            span, spoken = spans[spoken], spoken + 1
        rows.append((token, span))
    return mlf_block(utterance, rows)


def mlf_block(utterance: Utterance, rows: Iterable[tuple[str, Span | None]]) -> str:
    """From labels and any times in the recording."""
    lines = []
    for label, span in rows:
        times = "".join(f"{max(round((time - utterance.start) * _UNITS), 0)} " for time in span or ())
        name = htk_escaped(identifier(label))
        # HTK takes whatever begins with a digit for a time.
        lines.append(f'{times}"{name}"\n' if name[:1].isdigit() and '"' not in name else f"{times}{name}\n")
    return f'"*/{utterance.id}.lab"\n{"".join(lines)}.\n'


def _labelled(path: Path, blocks: Sequence[_Lines]) -> list[list[LabelledWord]]:
    """The whole file decides which of the three transcriptions it is."""
    rows = [list(_words(path, lines)) for lines in blocks]
    sentences = parse_marks([row.word for row in own] for own in rows)
    labelled = []
    for own, words, levels in zip(rows, sentences, marked_prosody(sentences), strict=True):
        spoken = [(row, word) for row, word in zip(own, words, strict=True) if word.plain != BREAK_WORD]
        pairs = zip(spoken, levels, strict=True)
        labelled.append([row._replace(word=word.plain, prosody=prosody) for (row, word), prosody in pairs])
    return labelled


def _words(path: Path, lines: _Lines) -> Iterable[LabelledWord]:
    for number, line in lines:
        if line == "///":  # alternatives follow
            return
        row = _ROW.fullmatch(line)
        if not row or (row[1] and int(row[1]) > int(row[2])) or (not row[1] and not _is_score(row[4])):
            raise UtteranceError.at(path, number, "expected START END WORD in units of 100 ns, or WORD alone")
        quoted = _QUOTED.fullmatch(row[3])
        if is_spoken(word := htk_unescaped(quoted[2] if quoted else row[3])):
            span = (int(row[1]) / _UNITS, int(row[2]) / _UNITS) if row[1] else None
            yield LabelledWord(word, span=span, place=f"{path}:{number}")


def _is_score(rest: str | None) -> bool:
    return not rest or bool(re.fullmatch(r"\s+-?\d+\.\d+", rest))
