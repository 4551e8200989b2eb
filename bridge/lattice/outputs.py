"""The `text` and `words.ctm` that decoding and rescoring both write."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.labels import Interval, ctm_text
from bridge.corpus.utterance import Origin, identifier
from bridge.lattice.confusion import ConfusionNetwork
from bridge.lattice.hypothesis import Hypothesis
from bridge.lattice.lattice import Lattice
from bridge.runtime.failures import Failure, Outcome, write_failures
from lexicons.text import listed, write_text

logger = logging.getLogger(__name__)


class Transcript(NamedTuple):
    id: str
    words: list[str]
    intervals: list[Interval] | None  # None if the lattice has no word times
    origin: Origin
    partial: bool

    @classmethod
    def of(cls, lattice: Lattice, best: Hypothesis | ConfusionNetwork) -> "Transcript":
        id, intervals = identifier(lattice.id), best.intervals if lattice.timed else None
        return cls(id, best.words, intervals, lattice.origin or Origin(id, 0, 0.0), lattice.partial)


def write_transcripts(folder: Path, results: Iterable[Transcript | Failure]) -> Outcome:
    results = list(results)
    failures = sorted(result for result in results if isinstance(result, Failure))
    done = sorted((result for result in results if isinstance(result, Transcript)), key=lambda x: x.id)
    write_text(folder / "text", "".join(" ".join([x.id, *x.words]) + "\n" for x in done))
    rows = ((x.origin, word.shifted(x.origin.start)) for x in done for word in x.intervals or ())
    write_text(folder / "words.ctm", ctm_text(rows))
    write_failures(folder, failures)
    if partial := [x.id for x in done if x.partial]:
        logger.warning(
            "These end before the language model allows, so their text is partial: %s", listed(partial)
        )
    if untimed := [x.id for x in done if x.intervals is None]:
        logger.warning("These have no word times, so words.ctm lacks them: %s", listed(untimed))
    return Outcome(len(done), failures)
