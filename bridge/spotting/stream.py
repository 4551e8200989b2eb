"""Spotting in one speaker's audio as it arrives, in constant memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bridge.corpus.mixing import mono, resampled
from bridge.evaluation.hits import Hit
from bridge.spotting.calibration import Level, rarity, verified_rarity, worth_verifying
from bridge.spotting.filler import Filler
from bridge.spotting.hearing import Hearing, Table, Windows
from bridge.spotting.keywords import Keyword
from bridge.spotting.lattices import LatticeBuilder
from bridge.spotting.network import SILENT_COLUMN, Columns, Network, Units
from bridge.spotting.peaks import Peaks
from bridge.spotting.search import ENDING, ExhaustiveSearch, Search, SearchSettings
from bridge.spotting.verification import AFTER, Recent, Verifier
from lexicons.arrays import Floats, Records

_LONGEST_UNIT, _LONGEST_VERIFIED = 1.0, 6.0  # seconds


@dataclass(frozen=True, eq=False)
class Task:
    """What all of a spotter's streams share."""

    keywords: list[Keyword]
    phones: Floats  # the length of each
    decoys: int  # they follow the keywords in the network
    network: Network
    filler: Units
    columns: Columns
    settings: SearchSettings
    threshold: float  # of a hit's score
    depth: float  # times the level, the lowest mean score of a path
    verifier: Verifier | None
    hearing: Callable[[], Hearing]


class Stream:
    """One speaker's utterances in turn. What it learns of the voice carries over from one to the next."""

    def __init__(self, task: Task, block: float) -> None:
        self._task, self._block, self.hearing = task, block, task.hearing()
        self._rate, self._level = self.hearing.frames_per_second, Level(task.decoys)
        search = ExhaustiveSearch if task.settings.exhaustive else Search
        self._search = search(task.network, task.settings, round(_LONGEST_UNIT * self._rate))
        self._filler = Filler(task.filler, task.columns)

    def tables(self, chunks: Iterable[Floats], sampling_rate: int) -> Iterator[Table]:
        """From samples in [-1, 1], of shape [samples] or [channels, samples]."""
        windows, samples = Windows(self.hearing, self._block), mono(map(np.atleast_2d, chunks))
        for chunk in resampled(samples, sampling_rate, self.hearing.sampling_rate):
            yield from map(self.hearing, windows.feed(chunk))
        yield from map(self.hearing, windows.finish())

    def hits(self, tables: Iterable[Table], lattice: LatticeBuilder | None = None) -> Iterator[Hit]:
        """Of one utterance, each as soon as it is sure."""
        task, search, level = self._task, self._search, self._level
        peaks = Peaks(len(task.keywords) + task.decoys, math.ceil(AFTER * self._rate))
        recent = Recent(round(_LONGEST_VERIFIED * self._rate))
        waiting = np.zeros(0, ENDING)
        search.restart()
        self._filler.restart()
        for table in tables:
            ratios = self._filler(table)
            endings = search.advance(ratios.scores, task.depth * level.value)
            if task.verifier:
                recent.add(table, ratios.filler)
            found = peaks(endings, math.inf if table.is_last else search.time)
            level.observe(found["score"][found["word"] >= len(task.keywords)], ratios.speech / self._rate)
            if lattice:
                own = endings[endings["word"] < len(task.keywords)]
                lattice.add(own, ratios.scores[:, SILENT_COLUMN], level.value)
            waiting = np.append(waiting, found[found["word"] < len(task.keywords)])
            if level.is_settled:
                yield from self._judged(waiting, recent)
                waiting = waiting[:0]
        found = peaks(waiting[:0], math.inf)
        yield from self._judged(np.append(waiting, found[found["word"] < len(task.keywords)]), recent)

    def _judged(self, peaks: Records, recent: Recent) -> Iterator[Hit]:
        task, scores = self._task, peaks["score"].astype(float)
        if task.decoys:
            if self._level.value == -math.inf:  # the audio is shorter than any decoy
                return iter(())
            depths = scores / self._level.value
            scores = rarity(depths, task.phones[peaks["word"]])
            if verify := task.verifier:
                for n in np.flatnonzero(worth_verifying(scores, depths, task.threshold)):
                    if evidence := verify(task.keywords[peaks[n]["word"]], peaks[n], recent):
                        scores[n] = verified_rarity(scores[n], evidence)
        kept = scores >= task.threshold
        words = [task.keywords[word].text for word in peaks["word"][kept].tolist()]
        starts, ends = ((peaks[edge][kept] / self._rate).tolist() for edge in ("start", "end"))
        return map(Hit, words, starts, ends, scores[kept].tolist())
