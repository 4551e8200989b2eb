"""Larger units cut from a segmentation (M4), which gives them their sizes (M3) and training its start."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.corpus.textgrids import read_segments, textgrid_path
from bridge.corpus.tiers import is_spoken
from bridge.corpus.utterance import Corpus, Utterance
from bridge.evaluation.boundaries import read_ctm
from bridge.features.frames import FRAMES_PER_SECOND
from lexicons import SILENCE, Entry, InputError, Lexicon
from lexicons.arrays import Floats, Ints
from lexicons.schemes.units import phones_of_unit
from lexicons.text import AnyPath, listed

logger = logging.getLogger(__name__)

Segments = Mapping[str, Sequence[Interval]]  # phones or units by utterance, timed from its start


class Cut(NamedTuple):
    """One utterance's units, silences included."""

    units: Ints  # numbers in `Lexicon.phones`
    starts: Floats  # in frames


class Cuts(NamedTuple):
    utterances: dict[str, Cut]
    lengths: dict[str, float]  # the mean frames in each unit

    def states(self, base: str, thresholds: Sequence[float]) -> int:
        """One, and another for each threshold that the unit's mean length reaches."""
        return 1 + bisect_right(thresholds, self.lengths[base])


def read_segmentation(path: AnyPath, corpus: Corpus) -> Segments:
    """From a CTM file, or a folder of TextGrids named as `align` names them."""
    recordings = {utterance.recording.id: utterance.recording for utterance in corpus}
    if Path(path).is_dir():
        grids = {id: textgrid_path(Path(path), recording) for id, recording in recordings.items()}
        timed = {id: read_segments(grid) for id, grid in grids.items() if grid.exists()}
    else:
        timed = read_ctm(path)
    middles = {id: [(x.start + x.end) / 2 for x in own] for id, own in timed.items()}

    def within(utterance: Utterance) -> list[Interval]:
        id, start = utterance.recording.id, utterance.start
        first, stop = (bisect_right(middles[id], time) for time in (start, start + utterance.duration))
        return [x.shifted(-start) for x in timed[id][first:stop] if is_spoken(x.label)]

    return {utterance.id: within(utterance) for utterance in corpus if utterance.recording.id in timed}


def cut_units(corpus: Corpus, lexicon: Lexicon, segments: Segments) -> Cuts:
    """A unit that spans part of a phone takes that share of it, so demisyllables meet in mid-vowel."""
    numbers, cuts = {phone: number for number, phone in enumerate(lexicon.phones)}, {}
    frames, sizes = defaultdict(list), lexicon.background.units or {}
    for utterance in corpus:
        units, starts, rest = [numbers[SILENCE]], [0.0], list(segments.get(utterance.id, ()))
        for word in utterance.words(lexicon):
            if not (found := _matched(lexicon[word], rest, sizes)):
                break
            entry, places = found
            own, rest = rest[: round(places[-1])], rest[round(places[-1]) :]
            edges = FRAMES_PER_SECOND * np.interp(
                places, range(len(own) + 1), [*(x.start for x in own), own[-1].end]
            )
            units += [*map(numbers.__getitem__, entry.phones), numbers[SILENCE]]
            starts += edges.tolist()
        else:
            cuts[utterance.id] = Cut(np.array(units), np.array(starts))
            for unit, length in zip(units, np.diff(starts).tolist(), strict=False):
                frames[lexicon.phones[unit].base].append(length)
    if not frames.keys() - {SILENCE.base}:
        raise InputError(
            "the segmentation fits no utterance: its labels must be the lexicon's phones or units"
        )
    if uncut := [utterance.id for utterance in corpus if utterance.id not in cuts]:
        logger.warning("The segmentation does not fit these, which start flat: %s", listed(uncut))
    means = {base: float(np.mean(own)) for base, own in frames.items()}
    phone = float(np.median([mean / sizes.get(base, 1.0) for base, mean in means.items()]))
    return Cuts(cuts, {p.base: phone * sizes.get(p.base, 1.0) for p in lexicon.phones} | means)


def _matched(
    entries: list[Entry], segments: list[Interval], sizes: Mapping[str, float]
) -> tuple[Entry, Floats] | None:
    """The longest pronunciation that the segments begin with, and its units' edges, counted in segments."""
    ways = []
    for entry in entries:
        bases = [phone.base for phone in entry.phones]
        phones = [name for base in bases for name in (phones_of_unit(base) if base in sizes else [base])]
        ways.append((bases, entry, np.arange(len(bases) + 1.0)))
        ways.append((phones, entry, np.cumsum([0, *(sizes.get(base, 1.0) for base in bases)])))
    for names, entry, places in sorted(ways, key=lambda way: -len(way[0])):
        if [*map(_bare, names)] == [_bare(x.label) for x in segments[: len(names)]] and len(names) == round(
            places[-1]
        ):
            return entry, places
    return None


def _bare(label: str) -> str:
    return label.partition("[")[0].rstrip("012").casefold()
