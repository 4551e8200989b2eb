"""The transcripts to be scored, from a file, a folder of results or a corpus."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bridge.corpus.kaldi import keyed, read_table, read_values
from bridge.corpus.reading import is_corpus, read_corpus
from lexicons import InputError
from lexicons.lookup import comparable, tokenize
from lexicons.marks import plain_words
from lexicons.schemes.boundaries import BREAK_WORD
from lexicons.text import listed, numbered_lines

# Texts by utterance id; a Kaldi `text` or sclite `trn` file; a folder with a `text` file; or any corpus.
TranscriptsLike = Any

_TRN = re.compile(r"(.*?)\s*\((\S+)(?: -?\d+)?\)")  # Sphinx adds a score after the id


class Transcripts(NamedTuple):
    texts: dict[str, str]
    speakers: dict[str, str]  # of those utterances whose speaker is known


def read_transcripts(source: TranscriptsLike) -> Transcripts:
    """Without prosodic marks, which are not scored as words (B7)."""
    texts, speakers = _read(source)
    if any("]" in text or BREAK_WORD in text for text in texts.values()):
        tokens = ([t if t == BREAK_WORD else comparable(t) for t in tokenize(x)] for x in texts.values())
        texts = dict(zip(texts, map(" ".join, plain_words(tokens)), strict=True))
    return Transcripts(texts, speakers)


def read_both(reference: TranscriptsLike, hypothesis: TranscriptsLike) -> tuple[Transcripts, dict[str, str]]:
    """The references, and the hypotheses' texts, each of which must have one."""
    references, hypotheses = read_transcripts(reference), read_transcripts(hypothesis).texts
    if strangers := sorted(hypotheses.keys() - references.texts.keys()):
        raise InputError(f"these utterances have a hypothesis but no reference: {listed(strangers)}")
    return references, hypotheses


def _read(source: TranscriptsLike) -> Transcripts:
    if isinstance(source, Mapping) and all(isinstance(text, str) for text in source.values()):
        return Transcripts(dict(source), {})
    if isinstance(source, str | os.PathLike):
        path = Path(source, "text") if Path(source, "text").is_file() else Path(source)
        if not is_corpus(path):
            texts = _read_file(path)
            speakers = read_values(path.with_name("utt2spk"))
            return Transcripts(texts, {id: speaker for id, speaker in speakers.items() if id in texts})
    corpus = read_corpus(source)
    return Transcripts(
        corpus.transcripts, {u.id: u.speaker for u in corpus if u.text is not None and u.speaker != u.id}
    )


def _read_file(path: Path) -> dict[str, str]:
    if path.suffix.lower() in (".ctm", ".stm"):
        raise InputError.at(path, None, "time-marked files cannot be scored; give lines of UTTERANCE WORD...")
    lines = [(number, _TRN.fullmatch(line)) for number, line in numbered_lines(path)]
    rows = [(number, match[2], match[1]) for number, match in lines if match]
    # A Kaldi table may also end every line in a bracketed word, but not a different one each time.
    is_trn = len(rows) == len(lines) and (
        path.suffix.lower() == ".trn" or len({id for _, id, _ in rows}) == len(rows)
    )
    return {id: text for id, (_, text) in (keyed(path, rows) if is_trn else read_table(path)).items()}
