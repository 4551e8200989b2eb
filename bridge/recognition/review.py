"""What a user should look at after alignment: flagged words and stretches, and doubtful files."""

import logging
from itertools import groupby
from pathlib import Path

from bridge.corpus.labels import Interval
from bridge.recognition.alignment import ERRORS, Alignment
from bridge.runtime.tables import write_table
from lexicons.text import listed

logger = logging.getLogger(__name__)

DOUBTFUL = 0.5  # confidence
_MISSING_SECONDS = 0.02  # Praat has no interval without length


def flag_tier(alignment: Alignment) -> list[Interval]:
    """One interval for each stretch between words that were heard. Guessed words are not among them."""
    flags = [flag for flag in alignment.flags if flag.kind != "guessed"]
    stretches: list[list[int]] = []
    for n, flag in enumerate(flags):
        if n and flag.start < flags[n - 1].end + _MISSING_SECONDS:
            stretches[-1].append(n)
        else:
            stretches.append([n])
    tier = []
    for stretch in stretches:
        own, notes = [flags[n] for n in stretch], []
        for kind, alike in groupby(own, key=lambda flag: flag.kind):
            words = [alignment.words[flag.word].label for flag in alike if flag.word is not None]
            notes.append(f"{kind}: {' '.join(words)}" if words else kind)
        end = min(max(own[-1].end, own[0].start + _MISSING_SECONDS), alignment.utterance.duration)
        tier.append(Interval("; ".join(notes), max(min(own[0].start, end - _MISSING_SECONDS), 0), end))
    return tier


class Review:
    """`flags.tsv`, timed in the recordings, and `confidence.tsv`, with the most doubtful last."""

    def __init__(self) -> None:
        self._flags: dict[str, list[list[object]]] = {}
        self._figures: list[tuple[float, float, str]] = []  # confidence, log likelihood and id

    def add(self, x: Alignment) -> None:
        self._figures.append((x.confidence, x.log_likelihood, x.utterance.id))
        for kind, word, *span in x.flags:
            which = ("NA", "NA") if word is None else (word, x.words[word].label)
            times = (f"{x.utterance.start + time:.3f}" for time in span)
            self._flags.setdefault(x.utterance.id, []).append([kind, *which, *times])

    def write(self, folder: Path) -> None:
        rows = ([id, *row] for id in sorted(self._flags) for row in self._flags[id])
        write_table(folder / "flags.tsv", ["utterance", "flag", "index", "word", "start", "end"], rows)
        ranked = sorted(self._figures, key=lambda x: (-x[0], -x[1], x[2]))
        rows = ([id, f"{sure:.3f}", f"{likelihood:.2f}"] for sure, likelihood, id in ranked)
        write_table(folder / "confidence.tsv", ["utterance", "confidence", "log_likelihood"], rows)
        if flagged := sum(any(row[0] in ERRORS for row in own) for own in self._flags.values()):
            message = "The text and the audio differ somewhere in %d of the utterances; see flags.tsv"
            logger.info(message, flagged)
        if doubtful := [id for sure, _, id in reversed(ranked) if sure < DOUBTFUL]:
            logger.warning("These hardly match their transcripts: %s", listed(doubtful))
