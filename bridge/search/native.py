"""The native engine: beam search in Numba, one utterance to a thread."""

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from bridge.acoustic.densities import Densities
from bridge.runtime import lanes
from bridge.search import beam_search as kernels
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError
from lexicons.arrays import Floats, Ints, Records

LINKS_BETWEEN_PRUNINGS = 1 << 22
_NO_DENSITIES = Densities.pack([], [])


class NativeEngine:
    batch_frames = 1
    threaded = True

    def __init__(self, device: str = "cpu") -> None:
        if device != "cpu":
            raise InputError(f"the native engine runs on the CPU; for {device!r}, use the k2 engine")
        self._layouts: WeakKeyDictionary[SearchSpace, _Layout] = WeakKeyDictionary()
        self._lock, self._idle = threading.Lock(), list[_Buffers]()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Another process needs none of its buffers."""
        return NativeEngine, ()

    def search(
        self, space: SearchSpace, densities: Densities | None, queries: Sequence[Query], beams: Beams
    ) -> list[Trellis | None]:
        with self._lock:
            if space not in self._layouts:
                self._layouts[space] = _Layout(space)
            layout, buffers = self._layouts[space], self._idle.pop() if self._idle else _Buffers()
        results = [_search(space, layout, buffers, densities, query, beams) for query in queries]
        self._idle.append(buffers)
        return results


class _Layout:
    def __init__(self, space: SearchSpace) -> None:
        graph = space.graph
        bounds, steps = np.empty(2 * len(graph) + 1, np.uint32), np.empty(len(graph.arcs), kernels.STEP)
        self.arc_numbers = np.empty(len(steps), np.int32)
        costs = space.costs(graph.arcs)
        adjoin = kernels.lay_out(
            graph.offsets, graph.arcs, costs, graph.node_columns, bounds, steps, self.arc_numbers
        )
        self.steps = kernels.Steps(bounds, steps, graph.end)
        # The most links or tokens that one frame can make. Memory that is never touched costs nothing.
        self.frame_room = len(steps) * (graph.longest_null_run() if adjoin else 1) + kernels.SPREAD_SLACK + 1


class _Buffers:
    """Arrays that outlive an utterance, because fresh pages are slow to touch."""

    def __init__(self) -> None:
        self._arrays: dict[str, Records] = {}

    def get(self, name: str, size: int, dtype: object, *, keep: int = 0, fill: int | None = None) -> Records:
        old = self._arrays.get(name)
        if old is None or len(old) < size:
            self._arrays[name] = new = np.empty(size + size // 4, dtype)  # type: ignore[call-overload]
            if fill is not None:
                new[:] = fill
            if old is not None:
                new[:keep] = old[:keep]
        return self._arrays[name][:size]


def _search(
    space: SearchSpace,
    layout: _Layout,
    buffers: _Buffers,
    densities: Densities | None,
    query: Query,
    beams: Beams,
) -> Trellis | None:
    graph, frames = space.graph, len(query.frames)
    scores = _scores(space, buffers, densities, query.frames)
    token_of = buffers.get("token_of", len(graph), np.uint32, fill=kernels.NO_TOKEN)
    pending = buffers.get("pending", layout.frame_room, kernels.LINK)
    first_token, best = np.zeros(frames + 2, np.int64), np.zeros(frames + 1, np.float32)
    histogram = np.empty(kernels.BINS + 1, np.int32)
    # With no lattice to keep, pruning is quick, and doing it often keeps each thread's memory small.
    between = LINKS_BETWEEN_PRUNINGS if beams.lattice_beam else -(-LINKS_BETWEEN_PRUNINGS // 16)
    time, tokens, links = 0, 1, 0
    while time <= frames:
        limit = max(2 * links, links + between)
        room = limit + layout.frame_room
        work = kernels.Workspace(
            buffers.get("tokens", room, kernels.TOKEN, keep=tokens),
            buffers.get("links", room, kernels.LINK, keep=links),
            *(first_token, best, token_of, pending, histogram),
        )
        if time == 0:
            work.tokens[0] = (graph.starts[query.start], 0)
        limits = kernels.Limits(float(beams.beam), int(beams.min_active), int(beams.max_active), limit)
        time, tokens, links = kernels.advance(layout.steps, scores, work, limits, time, tokens, links)

        newest = min(time, frames)
        last, excess = work.tokens[first_token[newest] : tokens], buffers.get("excess", tokens, np.float32)
        handicaps = np.zeros(len(last))
        if time > frames:
            handicaps = np.where(last["node"] == graph.end, last["cost"], np.inf)
        if handicaps.min(initial=np.inf) == np.inf:
            return None
        excess[: first_token[newest]], excess[first_token[newest] :] = np.inf, handicaps - handicaps.min()
        tokens, links = kernels.prune(work, excess, min(beams.lattice_beam, 1e30), newest, links)
    first_token[-1] = tokens
    return _trellis(space, layout, work.tokens[:tokens], work.links[:links], first_token, best)


def _scores(
    space: SearchSpace, buffers: _Buffers, densities: Densities | None, frames: Floats
) -> kernels.Scores:
    columns, packed = space.graph.columns, densities or _NO_DENSITIES
    width = len(columns) if densities is None else densities.first_dimension[-1]
    if frames.ndim != 2 or frames.shape[1] != width:
        raise InputError(f"the search needs frames of {width} values, not an array of shape {frames.shape}")
    # An odd number of cache lines to a row, or a column's values would all compete for one cache set.
    row = (-(-len(columns) // 16) | 1) * 16
    table = buffers.get("table", lanes.WIDTH * row, np.float32).reshape(lanes.WIDTH, row)
    frames, ready = np.require(frames, np.float32, ["C", "W"]), np.ones(len(columns), np.uint8)
    leaves = int(packed.first_leaf[-1])
    known = buffers.get("known", leaves * lanes.WIDTH, np.float32).reshape(leaves, lanes.WIDTH)
    room = *packed.scratch(), table, ready, known, np.zeros(leaves, np.uint8)
    return kernels.Scores(frames, densities is None, 1 / space.lm_weight, packed, columns, *room)


def _trellis(
    space: SearchSpace, layout: _Layout, tokens: Records, links: Records, first_token: Ints, best: Floats
) -> Trellis:
    times = np.repeat(np.arange(len(best), dtype=np.int32), np.diff(first_token))
    src, dst, steps = links["src"].astype(np.int32), links["dst"].astype(np.int32), links["step"]
    step = layout.steps.steps.take(steps)
    # What a link cost beyond its source and its step was its emission.
    emissions = (tokens["cost"][src] - best[times[src]] + step["cost"] - links["cost"]) * np.float32(
        space.lm_weight
    )
    emissions[step["column"] < 0] = 0
    dst[step["dst"] == space.graph.end] = len(tokens) - 1  # different rounds may each have reached the end
    return Trellis(space, times, src, dst, layout.arc_numbers[steps], emissions)
