"""`utterances.tsv`: the labels of a folder's utterances, such as gender or speaking style."""

import logging
from dataclasses import replace
from pathlib import Path

from bridge.corpus.utterance import Corpus, Utterance, identifier
from lexicons import InputError
from lexicons.tables import cells, from_heading, separator_of, unwrapped
from lexicons.text import listed

logger = logging.getLogger(__name__)

UTTERANCES_FILE = "utterances.tsv"
_ID_COLUMNS = ("id", "utterance")
_KNOWN_COLUMNS = (*_ID_COLUMNS, "speaker", "text", "gender", "language", "video")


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
    if not (lines := from_heading(path, lambda names: not set(names).isdisjoint(_ID_COLUMNS))):
        raise InputError.at(path, 1, "expected distinct headings parted by tabs, one of them `id`")
    separator = separator_of(lines[0][1]) or "\t"
    (first, heading), *body = [(n, cells(line, separator)) for n, line in unwrapped(lines, separator)]
    heading = [name.lower() if name.lower() in _KNOWN_COLUMNS else name for name in heading]
    key = next((name for name in _ID_COLUMNS if name in heading), None)
    if key is None or len(set(names := list(filter(None, heading)))) < len(names):
        raise InputError.at(path, first, "expected distinct headings parted by tabs, one of them `id`")
    rows: dict[str, dict[str, str]] = {}
    for number, own in body:
        row = {name: cell for name, cell in zip(heading, own, strict=False) if name and cell}
        if key not in row or any(own[len(heading) :]):
            raise InputError.at(path, number, f"expected an id, in a row of {len(heading)} cells")
        id = identifier(row.pop(key))
        if rows.setdefault(id, row) != row:
            raise InputError.at(path, number, f"an earlier row gives {id!r} other labels")
    return rows
