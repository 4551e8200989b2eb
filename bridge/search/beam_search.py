"""The kernels of the native engine: time-synchronous beam search that records every link.

A frame is a few flat passes over the arcs of the surviving tokens. Those passes write their result
and then decide by arithmetic whether to keep it: a branch on a beam is mispredicted half the time,
and would also stop the processor from fetching the next arcs early.
"""

from typing import NamedTuple

import numpy as np

from bridge.acoustic.densities import Densities, put_frame, score_column
from bridge.graph.network import NONE
from bridge.runtime import lanes
from bridge.runtime.jit import hot_kernel, single, unsigned, wide
from lexicons.arrays import Floats, Ints, Records

STEP = np.dtype([("dst", "u4"), ("column", "i4"), ("cost", "f4")])
TOKEN = np.dtype([("node", "u4"), ("cost", "f4")])
LINK = np.dtype([("src", "u4"), ("dst", "u4"), ("step", "u4"), ("cost", "f4")])
NO_TOKEN = 0xFFFFFFFF
BINS = 256
SPREAD_SLACK = 4

_BEAM_SLACK = single(0.5)  # as in Kaldi, the next frame's beam exceeds the one that max_active forced
_INFINITY = single(np.inf)


class Steps(NamedTuple):
    """A graph's arcs laid out for the search. Node n has those into emitting nodes from `bounds[2n]`,
    and those into null nodes from `bounds[2n + 1]`."""

    bounds: Ints
    steps: Records
    end: int


class Scores(NamedTuple):
    """Log likelihoods: given, or computed for a block of frames when a column is first needed."""

    frames: Floats
    given: bool
    scale: float
    densities: Densities
    columns: Ints
    block: Floats
    shares: Floats
    table: Floats  # [frames in a block, columns]
    ready: Ints  # whether each column of the table is filled
    known: Floats  # [leaves, frames in a block]
    is_known: Ints


class Workspace(NamedTuple):
    """Costs are relative to the best token of the frame before, which keeps float32 exact enough."""

    tokens: Records
    links: Records
    first_token: Ints  # at each time
    best: Floats  # the cost of the best token at each time
    token_of: Ints  # by node, while one batch of tokens is being made; otherwise NO_TOKEN
    pending: Records  # the links being considered; `dst` is still a node
    histogram: Ints


class Limits(NamedTuple):
    beam: float
    min_active: int
    max_active: int
    links: int  # the search returns, to be pruned, when it has made this many


@hot_kernel
def lay_out(
    offsets: Ints,
    arcs: Records,
    costs: Floats,
    node_columns: Ints,
    bounds: Ints,
    steps: Records,
    numbers: Ints,
) -> bool:
    """Fill `bounds`, `steps` and each step's number among the arcs. Returns whether null nodes adjoin."""
    count, adjoin = 0, False
    for node in range(len(node_columns)):
        for null in range(2):
            bounds[2 * node + null] = count
            for number in range(offsets[node], offsets[node + 1]):
                column = node_columns[arcs[number]["dst"]]
                if (column == NONE) == null:
                    step, numbers[count] = steps[count], number
                    step["dst"], step["column"], step["cost"] = arcs[number]["dst"], column, costs[number]
                    count, adjoin = count + 1, adjoin or (column == NONE and node_columns[node] == NONE)
    bounds[2 * len(node_columns)] = count
    return adjoin


@hot_kernel
def advance(
    graph: Steps, scores: Scores, work: Workspace, limits: Limits, time: int, tokens: int, links: int
) -> tuple[int, int, int]:
    """Search from `time` until the links reach their limit, or past the last frame.

    Takes and returns the time, and the numbers of tokens and links.
    """
    frames = len(scores.frames)
    while time <= frames and links < limits.links:
        first = work.first_token[time]
        best, cutoff, beam = _cutoff(work.tokens[first:tokens], limits, work.histogram)
        work.best[time] = best
        if time == frames:
            cutoff = _INFINITY
        newest = first
        while newest < tokens:  # each round reaches null nodes from the tokens of the round before
            count = _spread(graph, work, newest, tokens, 1, cutoff, single(0))
            for n in range(count):
                link = work.pending[n]
                link["dst"] = graph.steps[link["step"]]["dst"]
                link["cost"] += graph.steps[link["step"]]["cost"]
            newest = tokens
            tokens, links = _recombine(work, count, cutoff, tokens, links)
        work.first_token[time + 1] = tokens
        if time < frames:
            count = _spread(graph, work, first, tokens, 0, cutoff, best)
            lowest = _emit(graph, scores, work.pending[:count], time)
            tokens, links = _recombine(work, count, lowest + beam, tokens, links)
        time += 1
    return time, tokens, links


@hot_kernel
def _cutoff(tokens: Records, limits: Limits, histogram: Ints) -> tuple[float, float, float]:
    """The best cost, the cost beyond which tokens are dropped, and the beam for the next frame."""
    best, worst = _INFINITY, -_INFINITY
    for token in tokens:
        best, worst = min(best, token["cost"]), max(worst, token["cost"])
    if len(tokens) <= limits.min_active:
        return best, _INFINITY, _INFINITY
    beam, within = single(limits.beam), 0
    for token in tokens:
        within += token["cost"] <= best + beam
    if limits.min_active <= within <= limits.max_active:
        return best, best + beam, beam
    wanted, span = (
        (limits.max_active, beam) if within > limits.max_active else (limits.min_active, worst - best)
    )
    span = max(min(span, worst - best), single(1e-3))
    for slot in range(BINS + 1):
        histogram[slot] = 0
    for token in tokens:
        histogram[unsigned(min((token["cost"] - best) * (single(BINS) / span), single(BINS)))] += 1
    slots = 0
    while wanted > 0:
        wanted, slots = wanted - histogram[slots], slots + 1
    beam = single(span * slots / BINS)
    return best, best + beam, beam + _BEAM_SLACK


@hot_kernel
def _spread(
    graph: Steps, work: Workspace, first: int, stop: int, null: int, cutoff: float, best: float
) -> int:
    """List as pending the emitting or null steps of the tokens within the cutoff."""
    pending, count = work.pending, unsigned(0)
    for number in range(first, stop):
        token = work.tokens[unsigned(number)]
        at, cost = unsigned(2 * token["node"] + null), token["cost"] - best
        step = unsigned(graph.bounds[at])
        steps = (unsigned(graph.bounds[at + unsigned(1)]) - step) * unsigned(token["cost"] <= cutoff)
        # Most nodes have few steps. Writing that many regardless spares the loop's unpredictable exit.
        ahead = unsigned(0 if null else SPREAD_SLACK)
        for n in range(SPREAD_SLACK):
            if unsigned(n) < ahead:
                link = pending[count + unsigned(n)]
                link["src"], link["step"], link["cost"] = number, step + unsigned(n), cost
        while ahead < steps:
            link = pending[count + ahead]
            link["src"], link["step"], link["cost"] = number, step + ahead, cost
            ahead += unsigned(1)
        count += steps
    return wide(count)


@hot_kernel
def _emit(graph: Steps, scores: Scores, pending: Records, time: int) -> float:
    """Add to each pending link the cost of its step and of this frame. Returns the lowest cost."""
    row = scores.frames[time] if scores.given else scores.table[time % lanes.WIDTH]
    if not scores.given and time % lanes.WIDTH == 0:
        for lane in range(min(lanes.WIDTH, len(scores.frames) - time)):
            put_frame(scores.block, lane, scores.frames[time + lane])
        for column in range(len(scores.ready)):
            scores.ready[column] = 0
        for leaf in range(len(scores.is_known)):
            scores.is_known[leaf] = 0
    lowest, scale, done = _INFINITY, single(scores.scale), 0
    while done < len(pending):
        while done < len(pending):  # kept free of calls, so that its values stay in registers
            link = pending[unsigned(done)]
            step = graph.steps[link["step"]]
            if not scores.ready[unsigned(step["column"])]:
                _fill_column(scores, step["column"])
                break
            link["dst"] = step["dst"]
            link["cost"] += step["cost"] - scale * row[unsigned(step["column"])]
            lowest, done = min(lowest, link["cost"]), done + 1
    return lowest


@hot_kernel
def _fill_column(scores: Scores, column: int) -> None:
    leaves, known = scores.columns[column], scores.known
    total = score_column(scores.densities, leaves, scores.block, scores.shares, known, scores.is_known)
    lanes.store(scores.shares, 0, total)
    for lane in range(lanes.WIDTH):
        scores.table[lane, unsigned(column)] = scores.shares[0, lane]
    scores.ready[column] = 1


@hot_kernel
def _recombine(work: Workspace, count: int, cutoff: float, tokens: int, links: int) -> tuple[int, int]:
    """Record the pending links within the cutoff, making one token for each node that they reach."""
    first_token, first_link = tokens, links
    cutoff = min(cutoff, single(3e38))  # an impossible link is never kept
    for n in range(count):
        work.links[unsigned(links)] = work.pending[n]
        links += work.pending[n]["cost"] <= cutoff
    for link in work.links[first_link:links]:
        node = link["dst"]
        work.tokens[unsigned(tokens)]["cost"] = _INFINITY  # ready in case this link makes it
        number = min(wide(work.token_of[node]), tokens)
        tokens += number == tokens
        token = work.tokens[unsigned(number)]
        token["node"], token["cost"] = node, min(token["cost"], link["cost"])
        work.token_of[node] = link["dst"] = number
    for token in work.tokens[first_token:tokens]:
        work.token_of[token["node"]] = NO_TOKEN
    return tokens, links


@hot_kernel
def prune(work: Workspace, excess: Floats, beam: float, time: int, links: int) -> tuple[int, int]:
    """Keep only the links on paths within `beam` of the best path to some token at `time`.

    `excess` has an entry for each token: a finite handicap for those that paths may end at.
    Returns the numbers of tokens and links that remain.
    """
    kept = links  # survivors gather at the top
    for n in range(links - 1, -1, -1):
        link = work.links[unsigned(n)]
        if excess[link["dst"]] <= beam:
            total = excess[link["dst"]] + (link["cost"] - work.tokens[link["dst"]]["cost"])
            if total <= beam:
                excess[link["src"]] = min(excess[link["src"]], total)
                kept -= 1
                work.links[unsigned(kept)] = link
    renumbered, tokens, first = excess.view(np.uint32), 0, 0
    for moment in range(time + 1):
        stop = work.first_token[moment + 1] if moment < time else len(excess)
        work.first_token[moment] = tokens
        for number in range(first, stop):
            if excess[unsigned(number)] <= beam:
                work.tokens[unsigned(tokens)], renumbered[unsigned(number)] = (
                    work.tokens[unsigned(number)],
                    tokens,
                )
                tokens += 1
        first = stop
    for n in range(links - kept):
        work.links[n] = work.links[kept + n]
        link = work.links[n]
        link["src"], link["dst"] = renumbered[link["src"]], renumbered[link["dst"]]
    return tokens, links - kept
