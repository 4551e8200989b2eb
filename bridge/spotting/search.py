"""The one-pass spotter (M6) with multiple hypotheses (M7), and its exhaustive reference (M8).

A path may start in any frame, so paths compete on their mean score per frame. Each slot keeps its best few
paths that are at different nodes of the pronunciation tree.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bridge.runtime.jit import grown, hot_kernel, single, unsigned, wide
from bridge.spotting.network import NO_LEAF, WITHIN, Network
from lexicons import InputError
from lexicons.arrays import Floats, Ints, Records

# A word's frames run from `start` to before `end`. Its `score` is halfway between its mean per frame and
# the average of its units' means, in which a short unit that fits badly counts as much as a long one.
ENDING = np.dtype([("word", "i4"), ("start", "i8"), ("end", "i8"), ("total", "f4"), ("score", "f4")])
_PATH = np.dtype(
    [
        *(("slot", "u4"), ("node", "u4"), ("next", "i4")),  # the next path in its slot
        *(("total", "f4"), ("frames", "f4"), ("age", "i4")),  # its age counts pauses too
        *(("unit_total", "f4"), ("unit_age", "i4"), ("unit_means", "f4")),  # the first two, on entering it
    ]
)
_NO_PATH = -1
_SLACK = single(4.0)  # frames' worth of the floor that a path may fall below it


@dataclass(frozen=True)
class SearchSettings:
    hypotheses: int = 4  # paths in a slot
    theta: float = 0.0  # by which a frame's probability must exceed a path's average, to restart it
    duration_weight: float = 1.0  # of the score for a unit's length, if the model has explicit durations
    exhaustive: bool = False

    def __post_init__(self) -> None:
        if not (1 <= self.hypotheses <= 64 and 0 <= self.theta <= 1 and 0 <= self.duration_weight < math.inf):
            raise InputError(f"expected 1 to 64 hypotheses, a theta from 0 to 1 and a finite weight: {self}")


class _Rules(NamedTuple):
    hypotheses: int
    theta: float
    longest: int  # frames in a unit
    floor: float  # of a path's mean score


class Search:
    """Takes the frames of one utterance in any number of calls."""

    def __init__(self, network: Network, settings: SearchSettings, longest_unit: int) -> None:
        self._network, slots = network, len(network.exits)
        self._rules = _Rules(settings.hypotheses, float(settings.theta), longest_unit, -math.inf)
        self._paths = np.empty((2, slots * settings.hypotheses + 1), _PATH)  # most is never touched
        self._heads = np.full(slots, _NO_PATH, np.int32)
        # For one frame's endings: a path for each slot that ends words, and each of the words at its node.
        self._room = (
            int(network.exits["ends"].sum() * np.diff(network.word_bounds).max()) * settings.hypotheses
        )
        self._endings = np.empty(4 * self._room + 4096, ENDING)
        self.restart()

    def restart(self) -> None:
        self.time = self._count = 0

    def advance(self, ratios: Floats, floor: float = -math.inf) -> Records:
        """The words that end in these frames, in order of time. Paths that sink below `floor` are dropped."""
        rules, first, found = self._rules._replace(floor=float(floor)), self.time, 0
        while self.time < first + len(ratios):
            self._endings = grown(self._endings, found + 2 * self._room)
            state = self._paths, self._heads, self._endings, self._room, self.time, self._count, found
            self.time, self._count, found = _advance(
                self._network, rules, ratios[self.time - first :], *state
            )
        return self._endings[:found].copy()


class ExhaustiveSearch:
    """A pass from every frame. All paths of a pass have one length, so it is an exact Viterbi search."""

    def __init__(self, network: Network, settings: SearchSettings, longest_unit: int) -> None:
        self._pass = Search(network, replace(settings, theta=1.0), longest_unit)
        self._longest, self._words = longest_unit * int(network.depth.max()), int(network.words.max()) + 1
        self.restart()

    def restart(self) -> None:
        self.time, self._earlier = 0, list[Floats]()

    def advance(self, ratios: Floats, floor: float = -math.inf) -> Records:
        """For each word and each of these frames, its best ending there. Nothing is pruned."""
        frames = np.concatenate([*self._earlier, ratios])
        best = np.zeros((len(frames) + 1, self._words), ENDING)
        best["score"] = -np.inf
        for start in range(len(frames)):
            self._pass.restart()
            _keep_best(self._pass.advance(frames[start : start + self._longest]), start, best)
        self.time, self._earlier = self.time + len(ratios), [frames[-self._longest :]]
        endings = best[-len(ratios) :][best["score"][-len(ratios) :] > -np.inf]
        for field in ("start", "end"):
            endings[field] += self.time - len(frames)
        return endings


@hot_kernel
def _keep_best(endings: Records, start: int, best: Records) -> None:
    for ending in endings:
        ending["start"] += start
        ending["end"] += start
        if ending["score"] > best[ending["end"], ending["word"]]["score"]:
            best[ending["end"], ending["word"]] = ending


@hot_kernel
def _advance(
    network: Network,
    rules: _Rules,
    ratios: Floats,
    both: Records,
    heads: Ints,
    endings: Records,
    room: int,
    time: int,
    count: int,
    found: int,
) -> tuple[int, int, int]:
    """Until the frames or the room for endings run out. Returns the new time and counts."""
    for row in ratios:
        if found + room > len(endings):
            break
        old, new, made = both[time & 1], both[~time & 1], 0
        for path in old[:count]:
            for step in network.steps[
                network.step_bounds[path["slot"]] : network.step_bounds[path["slot"] + 1]
            ]:
                gain, frames = step["score"] + row[step["column"]], path["frames"] + step["counted"]
                if path["total"] + gain < rules.floor * (frames + _SLACK):
                    continue
                new[made] = path
                moved = new[made]
                if step["child"] != WITHIN:
                    _leave_unit(moved, network.exits[path["slot"]], network.lengths)
                    moved["node"] = network.first_child[path["node"]] + step["child"]
                elif path["age"] - path["unit_age"] >= rules.longest:
                    continue
                moved["slot"], moved["frames"], moved["age"] = step["slot"], frames, path["age"] + 1
                moved["total"] += gain
                made = _offer(new, heads, made, rules.hypotheses)
        count = _start(network.starts, network.exits, rules, row, time == 0, new, heads, made)
        time += 1
        for path in new[:count]:
            heads[path["slot"]] = _NO_PATH
            if network.exits[path["slot"]]["ends"]:
                new[count] = path
                done, node = new[count], path["node"]
                _leave_unit(done, network.exits[path["slot"]], network.lengths)
                score = (
                    done["total"] / done["frames"] + done["unit_means"] / single(network.depth[node])
                ) / 2
                for word in network.words[network.word_bounds[node] : network.word_bounds[node + 1]]:
                    ending, found = endings[found], found + 1
                    ending["word"], ending["start"], ending["end"] = word, time - path["age"], time
                    ending["total"], ending["score"] = done["total"], score
    return time, count, found


@hot_kernel
def _offer(paths: Records, heads: Ints, count: int, hypotheses: int) -> int:
    """Let `paths[count]` compete for its slot. Returns the new count."""
    path = paths[unsigned(count)]
    at, rival, size = wide(heads[path["slot"]]), _NO_PATH, 0
    while at != _NO_PATH and paths[unsigned(at)]["node"] != path["node"]:
        if rival == _NO_PATH or _is_better(paths[unsigned(rival)], paths[unsigned(at)]):
            rival = at
        at, size = wide(paths[unsigned(at)]["next"]), size + 1
    if at == _NO_PATH and size < hypotheses:
        path["next"], heads[path["slot"]] = heads[path["slot"]], count
        return count + 1
    place = unsigned(rival if at == _NO_PATH else at)
    if _is_better(path, paths[place]):
        path["next"] = paths[place]["next"]
        paths[place] = path
    return count


@hot_kernel
def _is_better(path: Records, other: Records) -> bool:
    return bool(path["total"] * other["frames"] > other["total"] * path["frames"])


@hot_kernel
def _leave_unit(path: Records, way: Records, lengths: Floats) -> None:
    length = path["age"] - path["unit_age"]
    path["total"] += way["score"]
    if way["duration"] != NO_LEAF:
        path["total"] += lengths[way["duration"], min(length, lengths.shape[1]) - 1]
    path["unit_means"] += (path["total"] - path["unit_total"]) / single(length)
    path["unit_total"], path["unit_age"] = path["total"], path["age"]


@hot_kernel
def _start(
    starts: Records,
    exits: Records,
    rules: _Rules,
    row: Floats,
    first: bool,
    paths: Records,
    heads: Ints,
    count: int,
) -> int:
    """In each first state, begin afresh if this frame is likelier than those of the path that is there."""
    for step in starts:
        at, node, score = wide(heads[step["slot"]]), step["child"] + 1, row[step["column"]]
        if score < rules.floor * (1 + _SLACK):
            continue
        while at != _NO_PATH and paths[at]["node"] != node:
            at = wide(paths[at]["next"])
        average = single(-np.inf)
        if at != _NO_PATH:
            earlier = paths[at]["total"] - score - step["score"]
            average = earlier / (paths[at]["frames"] - single(1)) - exits[step["slot"]]["loop"]
        if rules.theta:  # a frame that beats the filler counts as certain
            restarts = math.exp(min(score, 0)) - math.exp(min(average, 0)) > rules.theta
        else:
            restarts = score > average
        if restarts or first:
            if at != _NO_PATH:
                paths[at]["total"] = -np.inf  # so that the new one takes its place
            new = paths[count]
            new["slot"], new["node"], new["total"] = step["slot"], node, step["score"] + score
            new["frames"] = new["age"] = 1
            new["unit_total"] = new["unit_age"] = new["unit_means"] = 0
            count = _offer(paths, heads, count, rules.hypotheses)
    return count
