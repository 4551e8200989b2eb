"""Aligning a shard to its transcripts, by Viterbi or Baum-Welch (B1, B2).

An alignment is saved twice: as an occupancy of the model's leaves, and as phones and states, which
outlive the tree.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bridge.acoustic.durations import LONGEST, Unit, add_lengths
from bridge.acoustic.model import AcousticModel, side_by_side
from bridge.acoustic.posteriors import Occupancy
from bridge.acoustic.tying import PhoneTying
from bridge.graph.compiler import GraphCompiler
from bridge.graph.lexical import SILENT_PHONE
from bridge.graph.network import NONE, PAUSE, Graph
from bridge.recognition.aligner import why_unaligned
from bridge.runtime.executors import Workers
from bridge.runtime.failures import Failure
from bridge.search.engine import Engine, Query, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from bridge.training.cuts import Cut
from bridge.training.shards import Shard
from lexicons.arrays import Bools, Floats, Ints, distinct_rows, offsets_of, ranges
from lexicons.pauses import Junction, count_junctions

VITERBI = Beams(beam=10.0, lattice_beam=0.0, min_active=0)
BAUM_WELCH = replace(VITERBI, lattice_beam=1.5)  # 15 nats, at the weight with which alignments are pruned

_USUAL_FRAMES = 6000  # a flat start loses its way in longer utterances
_CUT_IT = " Training needs utterances of under a minute: mark them as the intervals of a TextGrid"


@dataclass(frozen=True)
class AlignmentCounts:
    transitions: Floats  # flat, like the labels of arcs
    durations: Floats  # [duration leaves, LONGEST], if they are explicit
    events: Floats  # flat, like the table of any coupling
    log_likelihood: float
    frames: int
    failures: list[Failure]

    def __add__(self, other: "AlignmentCounts") -> "AlignmentCounts":
        return AlignmentCounts(
            *(getattr(self, name) + getattr(other, name) for name in self.__dataclass_fields__)
        )


class Segmentation(NamedTuple):
    """The phones of a shard's aligned utterances, and the state of each of their frames."""

    phones: Ints
    utterances: Ints  # of each phone
    frames: Ints
    segments: Ints  # of each frame: the number of its phone
    states: Ints

    def contexts(self, left: int, right: int, ends_scope: Bools) -> tuple[Ints, Ints]:
        """The distinct rows of (window of phones, state), and each frame's row."""
        at = np.arange(len(self.phones))[:, None] + np.arange(-left, right + 1)
        begins = (np.diff(self.utterances, prepend=-1) != 0) | np.roll(ends_scope[self.phones], 1)
        scopes = np.cumsum(begins)
        inside = (at >= 0) & (at < len(self.phones)) & (scopes.take(at, mode="clip") == scopes[:, None])
        windows = np.where(inside, self.phones.take(at, mode="clip"), SILENT_PHONE)
        changes = (np.diff(self.segments, prepend=-1) != 0) | (np.diff(self.states, prepend=-1) != 0)
        rows, of_run = distinct_rows(np.column_stack([windows[self.segments[changes]], self.states[changes]]))
        return rows, of_run[np.cumsum(changes) - 1]

    def leaves(self, phones: PhoneTying) -> Ints:
        """Of each frame, in every tree."""
        rows, of_frame = self.contexts(phones.tying.left, phones.tying.right, phones.ends_scope)
        return phones.leaves(rows[:, :-1], rows[:, -1])[of_frame]

    def ends(self, unit: Unit) -> tuple[Ints, Ints]:
        """The last frame of each phone or state, and its length."""
        ends = np.diff(self.segments, append=-1) != 0
        last = np.flatnonzero(ends | (np.diff(self.states, append=-1) != 0) if unit == "state" else ends)
        return last, np.diff(last, prepend=-1)


def compile_graph(shard: Shard, compiler: GraphCompiler, labelled: frozenset[str]) -> None:
    shard.save("graph", compiler.for_transcripts(shard.transcripts(), labelled).arrays())


def align_evenly(shard: Shard, compiler: GraphCompiler, cuts: Mapping[str, Cut]) -> None:
    """The start: the states of a unit share its cut equally.

    Without cuts it is flat: first pronunciations, silence at the edges, and equal time for all states.
    """
    lexicon, tying = compiler.lexicon, compiler.phones
    numbers = {phone: number for number, phone in enumerate(lexicon.phones)}
    parts = []
    for utterance, (id, words) in enumerate(zip(shard.ids, shard.transcripts(), strict=True)):
        spoken = (numbers[phone] for word in words for phone in lexicon[word][0].phones)
        phones = cuts[id].units if id in cuts else np.array([SILENT_PHONE, *spoken, SILENT_PHONE])
        counts, frames = tying.states[phones], shard.bounds[utterance + 1] - shard.bounds[utterance]
        at = np.arange(frames) * counts.sum() // frames
        if id in cuts:
            edges = np.append(cuts[id].starts, max(frames, cuts[id].starts[-1]) + 1)
            at = np.interp(np.arange(frames) + 0.5, edges, offsets_of(counts)).astype(np.int64)
        segments, states = np.repeat(np.arange(len(phones)), counts), ranges(np.zeros_like(counts), counts)
        parts.append(_segmentation(shard, utterance, phones, segments[at], states[at]))
    _save_segmentation(shard, parts)


def retie(shard: Shard, phones: PhoneTying) -> None:
    """Express the shard's alignment in the leaves of new trees."""
    segmentation = Segmentation(**shard.load("segmentation"))
    leaves = segmentation.leaves(phones)[:, :-1]
    shard.save("occupancy", Occupancy(segmentation.frames, leaves, np.ones(len(leaves)))._asdict())


def align(
    shard: Shard, model: AcousticModel, compiler: GraphCompiler, engine: Engine, beams: Beams
) -> AlignmentCounts:
    space = SearchSpace(Graph.from_arrays(shard.load("graph")), model.transitions, timing=model.timing)
    durations = np.zeros((len(model.transitions), LONGEST if model.timing else 0))
    features = np.split(side_by_side(shard.features()), shard.bounds[1:-1])
    queries = [Query(frames, start) for start, frames in enumerate(features)]
    transitions, said = np.zeros(model.transitions.size - NONE), dict[int, Ints]()
    tying, parts, failures, scores = compiler.phones, {}, [], [0.0] * len(queries)
    events = np.zeros((model.tying.coupling.table.size if model.tying.coupling else 0) - NONE)

    def finish(utterance: int, trellis: Trellis | None) -> Occupancy | None:
        if trellis is None:
            reason = why_unaligned(space.graph, queries[utterance])
            too_long = len(queries[utterance].frames) > _USUAL_FRAMES
            failures.append(Failure(shard.ids[utterance], reason + _CUT_IT * too_long))
            return None
        path = trellis.best_path()
        counted = trellis if beams.lattice_beam else path
        posteriors = counted.posteriors(lm_weight=1.0)
        np.add.at(transitions, counted.arcs["label"], posteriors)
        if len(space.graph.events) and not shard.blank:
            np.add.at(events, space.graph.events[counted.arc_numbers], posteriors)
        if model.timing and counted.lengths is not None:
            leaves = model.timing.leaves[counted.arcs["label"]]
            add_lengths(durations, leaves, counted.lengths, posteriors)
        said[utterance] = np.column_stack(path.marks("word"))
        scores[utterance] = float(path.acoustic.sum(dtype=float))
        # Each frame is followed by exactly one transition, out of its state.
        labels, (phones, starts) = path.arcs["label"], path.marks("phone")
        roots = model.tying.durations.leaf_roots[labels[labels != NONE] // model.transitions.shape[1]]
        segments = np.repeat(np.arange(len(phones)), np.diff(starts, append=len(roots)))
        parts[utterance] = _segmentation(
            shard, utterance, phones, segments, roots - tying.first_root[phones][segments]
        )
        return counted.occupancy(posteriors)

    found = search_all(engine, space, shard.view(model).densities, queries, beams, finish, Workers())
    shard.save("occupancy", Occupancy.joined(found, shard.bounds, len(model.streams))._asdict())
    _save_segmentation(shard, [parts[utterance] for utterance in sorted(parts)])
    frames = sum(len(part.frames) for part in parts.values())
    own = [said.get(utterance, np.zeros((0, 2), np.int64)) for utterance in range(len(queries))]
    shard.save("words", {"marks": np.concatenate(own), "bounds": offsets_of(list(map(len, own)))})
    return AlignmentCounts(
        transitions[:NONE],
        durations,
        events[:NONE],
        sum(scores),
        frames,
        failures if shard.speed == 1 else [],
    )


def junctions(shard: Shard) -> Counter[Junction]:
    """Of its last alignment. They are not among the counts, since a corpus has ever more kinds."""
    return count_junctions(
        [None if mark == PAUSE else mark - 1 for mark in marks.tolist()] for _, marks, _ in _words(shard)
    )


def word_spans(shard: Shard) -> dict[str, Ints]:
    """For each utterance that was aligned, the first frame and the end of each word."""
    return {
        id: np.column_stack([np.append(0, ends[:-1]), ends])[marks != PAUSE]
        for id, marks, ends in _words(shard)
    }


def _words(shard: Shard) -> Iterator[tuple[str, Ints, Ints]]:
    stored = shard.load("words")
    for id, own in zip(shard.ids, np.split(stored["marks"], stored["bounds"][1:-1]), strict=True):
        if len(own):
            yield id, own[:, 0], own[:, 1]


def _segmentation(shard: Shard, utterance: int, phones: Ints, segments: Ints, states: Ints) -> Segmentation:
    frames = np.arange(shard.bounds[utterance], shard.bounds[utterance + 1])
    return Segmentation(phones, np.full(len(phones), utterance), frames, segments, states)


def _save_segmentation(shard: Shard, parts: list[Segmentation]) -> None:
    firsts = offsets_of([len(part.phones) for part in parts])
    rows = [Segmentation(*np.zeros((len(Segmentation._fields), 0), np.int64))]
    rows += [
        part._replace(segments=part.segments + first) for part, first in zip(parts, firsts, strict=False)
    ]
    shard.save("segmentation", Segmentation(*map(np.concatenate, zip(*rows, strict=True)))._asdict())
