"""`utterances.tsv`: the labels of a folder's utterances, such as gender or speaking style."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from bridge.corpus.utterance import Corpus, Utterance, identifier
from lexicons import InputError
from lexicons.text import listed, read_text

logger = logging.getLogger(__name__)

UTTERANCES_FILE = "utterances.tsv"
_ID_COLUMNS = ("id", "utterance")
_QUOTED = re.compile(r'"([^"]|"")*"')


def with_utterance_table(corpus: Corpus, path: Path, *, is_whole: bool = True) -> Corpus:
    """A row names an utterance, or a recording for all of its own. Unless the corpus `is_whole`, the
    table is expected to have rows for others. The columns `speaker` and `text` are not labels, but those."""
    rows = _read_rows(path)
    known = {name for u in corpus for name in (u.id, u.recording.id)} | {f.utterance for f in corpus.failures}
    if is_whole and (strangers := sorted(rows.keys() - known)):
        logger.warning("%s has rows for no utterance: %s", path, listed(strangers))

    def labelled(utterance: Utterance) -> Utterance:
        labels = rows.get(utterance.recording.id, {}) | rows.get(utterance.id, {})
        speaker, text = identifier(labels.pop("speaker", utterance.speaker)), labels.pop("text", None)
        text = text if utterance.text is None else utterance.text
        return replace(utterance, speaker=speaker, text=text, labels=labels)

    return Corpus(map(labelled, corpus), corpus.failures, corpus.transcripts)


def _read_rows(path: Path) -> dict[str, dict[str, str]]:
    """By id. An empty cell is no label."""
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    (first, heading), *body = [(n, _cells(line)) for n, line in lines] or [(1, [])]
    key = next((name for wanted in _ID_COLUMNS for name in heading if name.lower() == wanted), None)
    if key is None or len(set(names := list(filter(None, heading)))) < len(names):
        raise InputError.at(path, first, "expected distinct headings parted by tabs, one of them `id`")
    rows: dict[str, dict[str, str]] = {}
    for number, cells in body:
        row = {name: cell for name, cell in zip(heading, cells, strict=False) if name and cell}
        if key not in row or any(cells[len(heading) :]):
            raise InputError.at(path, number, f"expected an id, in a row of {len(heading)} cells")
        id = identifier(row.pop(key))
        if rows.setdefault(id, row) != row:
            raise InputError.at(path, number, f"an earlier row gives {id!r} other labels")
    return rows


def _cells(line: str) -> list[str]:
    """Tables are mostly written without quoting, so a text's own opening quote must not swallow the row."""
    cells = (cell.strip() for cell in line.split("\t"))
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
