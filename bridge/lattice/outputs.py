"""The `text`, `words.ctm` and `prosody.tsv` that decoding and rescoring both write."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.labels import Interval, ctm_text
from bridge.corpus.prosody_tables import PROSODY_FILE, write_prosody_table
from bridge.corpus.utterance import Origin, identifier
from bridge.lattice.confusion import ConfusionNetwork
from bridge.lattice.hypothesis import Hypothesis
from bridge.lattice.lattice import Lattice
from bridge.runtime.failures import Failure, Outcome, write_failures
from lexicons import Word
from lexicons.marks import marked_words
from lexicons.prosody import UNLABELLED
from lexicons.text import listed, write_text

logger = logging.getLogger(__name__)


class Transcript(NamedTuple):
    id: str
    words: list[str]
    intervals: list[Interval] | None  # None if the lattice has no word times
    origin: Origin
    partial: bool
    tagged: list[Word]  # empty for a confusion network, which merges a word's forms

    @classmethod
    def of(cls, lattice: Lattice, best: Hypothesis | ConfusionNetwork) -> "Transcript":
        id, intervals = identifier(lattice.id), best.intervals if lattice.timed else None
        tagged = best.tagged_words if isinstance(best, Hypothesis) else []
        return cls(id, best.words, intervals, lattice.origin or Origin(id, 0, 0.0), lattice.partial, tagged)


def write_transcripts(folder: Path, results: Iterable[Transcript | Failure]) -> Outcome:
    results = list(results)
    failures = sorted(result for result in results if isinstance(result, Failure))
    done = sorted((result for result in results if isinstance(result, Transcript)), key=lambda x: x.id)
    write_text(folder / "text", "".join(" ".join([x.id, *x.words]) + "\n" for x in done))
    rows = ((x.origin, word.shifted(x.origin.start)) for x in done for word in x.intervals or ())
    write_text(folder / "words.ctm", ctm_text(rows))
    write_failures(folder, failures)
    _write_prosody(folder, done)
    if partial := [x.id for x in done if x.partial]:
        logger.warning(
            "These end before the language model allows, so their text is partial: %s", listed(partial)
        )
    if untimed := [x.id for x in done if x.intervals is None]:
        logger.warning("These have no word times, so words.ctm lacks them: %s", listed(untimed))
    return Outcome(len(done), failures)


def _write_prosody(folder: Path, transcripts: list[Transcript]) -> None:
    """If any word has a prosodic tag."""
    rows = [
        (x.id, index, word.word, word.prosody, ())
        for x, words in zip(transcripts, marked_words([x.tagged for x in transcripts]), strict=True)
        for index, word in enumerate(words)
    ]
    if any(row[3] != UNLABELLED for row in rows):
        write_prosody_table(folder / PROSODY_FILE, rows)
