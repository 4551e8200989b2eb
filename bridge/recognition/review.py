"""What a user should look at after alignment: flagged words and stretches, and doubtful files."""

import logging
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from bridge.corpus.labels import Interval
from bridge.recognition.alignment import ERRORS, Alignment
from bridge.runtime.tables import as_text, write_table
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


def write_review(folder: Path, aligned: Sequence[Alignment]) -> None:
    """`flags.tsv`, timed in the recordings, and `confidence.tsv`, with the most doubtful last."""
    rows = (
        [
            as_text(x.utterance.id),
            kind,
            *(("NA", "NA") if word is None else (word, as_text(x.words[word].label))),
        ]
        + [f"{x.utterance.start + time:.3f}" for time in span]
        for x in aligned
        for kind, word, *span in x.flags
    )
    write_table(folder / "flags.tsv", ["utterance", "flag", "index", "word", "start", "end"], rows)
    ranked = sorted(aligned, key=lambda x: (-x.confidence, -x.log_likelihood))
    rows = ([as_text(x.utterance.id), f"{x.confidence:.3f}", f"{x.log_likelihood:.2f}"] for x in ranked)
    write_table(folder / "confidence.tsv", ["utterance", "confidence", "log_likelihood"], rows)
    if flagged := sum(any(flag.kind in ERRORS for flag in x.flags) for x in aligned):
        logger.info("The text and the audio differ somewhere in %d of the utterances; see flags.tsv", flagged)
    if doubtful := [x.utterance.id for x in reversed(ranked) if x.confidence < DOUBTFUL]:
        logger.warning("These hardly match their transcripts: %s", listed(doubtful))
