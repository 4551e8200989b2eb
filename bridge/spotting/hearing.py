"""From one speaker's samples, as they arrive, to a score for every leaf in every frame."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from bridge.acoustic.adaptation import SpeakerAdapter, transformed
from bridge.acoustic.densities import Densities, put_frame, score_known
from bridge.acoustic.model import AcousticModel, side_by_side
from bridge.acoustic.posteriors import Occupancy
from bridge.acoustic.transforms import TransformStatistics
from bridge.corpus.utterance import Utterance
from bridge.features.extraction import can_warp, extract
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.neural.model import NeuralModel
from bridge.runtime import lanes
from bridge.runtime.executors import Workers
from bridge.runtime.failures import UtteranceError
from bridge.runtime.jit import hot_kernel, single
from lexicons.arrays import Floats, Ints

MEMORY_SECONDS = 120.0  # in which what was learned of a speaker fades to 1/e
_WIDE_MARGIN = 1.0  # seconds, for front ends that hear more than a frame's own window
_MANY_GAUSSIANS = 4000  # beyond which every other frame is interpolated
_ADAPTING_STRIDE = 4  # among the frames
_STEADY = 0.03  # a liveliness below which a block is not adapted to
_NEW_SHARE = 0.25  # of the statistics, at which transforms are estimated again


class Table(NamedTuple):
    scores: Floats  # [chunks, rows, lanes.WIDTH]: log likelihoods, with a chunk's frames side by side
    frames: int
    is_last: bool  # of its utterance

    @classmethod
    def of(cls, scores: Floats, is_last: bool) -> "Table":
        """From [frames, rows]."""
        padded = np.pad(scores, ((0, -len(scores) % lanes.WIDTH), (0, 0)))
        chunks = padded.reshape(-1, lanes.WIDTH, scores.shape[1]).transpose(0, 2, 1).copy()
        return cls(chunks, len(scores), is_last)


class Window(NamedTuple):
    """Samples, of whose frames only `wanted` are to be scored. The others are their context."""

    samples: Floats
    wanted: slice

    @property
    def is_last(self) -> bool:
        return self.wanted.stop is None


class Hearing(Protocol):
    sampling_rate: int
    frames_per_second: float
    margin: int  # frames of context

    def __call__(self, window: Window) -> Table: ...


class Windows:
    """Cuts samples into blocks with margins, at the same places however they arrive."""

    def __init__(self, hearing: Hearing, seconds: float) -> None:
        self._hop, self._margin = round(hearing.sampling_rate / hearing.frames_per_second), hearing.margin
        self._block = lanes.WIDTH * math.ceil(seconds * hearing.frames_per_second / lanes.WIDTH)
        self._samples, self._behind = np.zeros(0, np.float32), 0  # frames of them that have been scored

    def feed(self, samples: Floats) -> Iterator[Window]:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        while len(self._samples) >= (size := (self._behind + self._block + self._margin) * self._hop):
            stop = self._behind + self._block
            window = Window(self._samples[:size], slice(self._behind, stop))
            self._behind = min(self._margin, stop)
            self._samples = self._samples[(stop - self._behind) * self._hop :]
            yield window

    def finish(self) -> list[Window]:
        rest = Window(self._samples, slice(self._behind, None))
        return [rest] if len(rest.samples) >= (rest.wanted.start + 1) * self._hop else []


class NetworkHearing:
    def __init__(self, model: NeuralModel, device: str) -> None:
        self._model, self._device = model, device
        self.sampling_rate, self.frames_per_second = 16000, model.frames_per_second
        self.margin = round(_WIDE_MARGIN * model.frames_per_second)

    def __call__(self, window: Window) -> Table:
        utterance = Utterance.from_samples(window.samples, self.sampling_rate)
        return Table.of(self._model.scores(utterance, self._device)[window.wanted], window.is_last)


class MixtureHearing:
    """Normalises by running moments, and adapts by fMLLR to the likeliest leaf of each frame."""

    def __init__(self, model: AcousticModel, adapter: SpeakerAdapter) -> None:
        self._model, self._adapter = model, adapter
        self.sampling_rate, self.frames_per_second = model.sampling_rate, float(FRAMES_PER_SECOND)
        is_cepstral = all(can_warp(stream.source.front_end) for stream in model.streams)
        self.margin = max(stream.projection.context for stream in model.streams)
        self.margin += 2 if is_cepstral else round(_WIDE_MARGIN * FRAMES_PER_SECOND)
        self._moments: list[Floats | float] = [0.0] * len(model.streams)
        self._liveliest, self._step = 0.0, 1 + (len(model.densities.terms) > _MANY_GAUSSIANS)
        self._statistics: dict[int, TransformStatistics] = {}
        self._transforms: dict[int, Floats] = {}
        self._unused = 0.0  # frames of the statistics that came after the transforms

    def __call__(self, window: Window) -> Table:
        raw = self._raw(window)
        is_lively = self._observe(raw, window.wanted) > _STEADY
        plain = self._plain(raw, window.wanted)
        return Table(self._scored(plain, _ADAPTING_STRIDE * is_lively), len(plain[0]), window.is_last)

    def prime(self, windows: Iterable[Window]) -> None:
        """Learn the voice from some speech beforehand."""
        parts = []
        for window in windows:
            with suppress(UtteranceError):  # its own turn will report it
                parts.append((self._raw(window), window.wanted))
        for part in parts:
            self._observe(*part)
        if parts and self._model.is_adaptive:
            streams = zip(*(self._plain(*part) for part in parts), strict=True)
            self._scored([np.concatenate(own)[::_ADAPTING_STRIDE] for own in streams], 1)

    def _raw(self, window: Window) -> list[Floats]:
        sources = [stream.source._replace(normalization="none") for stream in self._model.streams]
        utterance = Utterance.from_samples(window.samples, self.sampling_rate)
        speeches, failures = extract([[utterance]], sources, self.sampling_rate, Workers())
        if failures:
            raise UtteranceError(failures[0].reason)
        return speeches[0].streams

    def _observe(self, raw: list[Floats], wanted: slice) -> float:
        """Returns how lively the frames are, from 0 to 1. Steady noise counts for little, however long."""
        weight = float(raw[0][wanted].var(axis=0).sum()) ** 2 + 1e-12
        self._liveliest = max(weight, self._liveliest * _fading(len(raw[0][wanted]) / 10))
        for n, frames in enumerate(raw):
            own = frames[wanted].astype(float)
            sums = np.stack([np.full(own.shape[1], len(own)), own.sum(axis=0), np.square(own).sum(axis=0)])
            self._moments[n] = self._moments[n] * _fading(len(own) * weight / self._liveliest) + weight * sums
        return weight / self._liveliest

    def _plain(self, raw: list[Floats], wanted: slice) -> list[Floats]:
        streams = []
        for stream, frames, moments in zip(self._model.streams, raw, self._moments, strict=True):
            _, mean, square = np.asarray(moments) / np.asarray(moments)[0]
            if stream.source.normalization != "none":
                frames = frames - mean.astype(np.float32)
            if stream.source.normalization == "variance":
                frames /= np.sqrt(np.maximum(square - mean**2, 1e-6)).astype(np.float32)
            streams.append(stream.projection(frames, np.array([0, len(frames)]))[wanted])
        return streams

    def _scored(self, plain: list[Floats], stride: int) -> Floats:
        """Also adapts, on every `stride`th frame, unless that is 0."""
        model, frames = self._model, len(plain[0])
        densities = model.densities if self._transforms else model.unadapted_densities
        scored, step = transformed(plain, self._transforms), self._step
        table, best = _all_scores(densities, side_by_side(scored), step)
        if model.is_adaptive and stride:
            rows = np.arange(0, frames, stride)
            occupancy = Occupancy(rows, best[rows // step], np.ones(len(rows)))
            self._adapt(self._adapter.statistics(plain, scored, densities, occupancy), len(rows))
        return table

    def _adapt(self, new: dict[int, TransformStatistics], rows: int) -> None:
        fading = _fading(rows * _ADAPTING_STRIDE)
        self._statistics = {n: own + self._statistics.get(n, own * 0) * fading for n, own in new.items()}
        self._unused += max(own.count for own in new.values())
        if self._unused >= _NEW_SHARE * max(own.count for own in self._statistics.values()):
            self._transforms, self._unused = self._adapter.transforms(self._statistics) or self._transforms, 0


def _fading(frames: float) -> float:
    return math.exp(-frames / FRAMES_PER_SECOND / MEMORY_SECONDS)


def _all_scores(densities: Densities, frames: Floats, step: int) -> tuple[Floats, Ints]:
    """A table's scores; and for every `step`th frame, its best leaf in each stream."""
    rows, chunks = int(densities.first_leaf[-1]), -(-len(frames) // (step * lanes.WIDTH))
    table = lanes.aligned_rows(step * chunks * rows).reshape(-1, rows, lanes.WIDTH)
    best = np.zeros((chunks * lanes.WIDTH, len(densities.stream_weights)), np.int64)
    scored = frames.take(np.arange(0, step * len(best), step), axis=0, mode="clip")
    _score_all(densities, scored, *densities.scratch(), np.empty(rows, np.uint8), table[:chunks], best)
    if step == 2:
        _interpolate(table, np.empty((rows, lanes.WIDTH + 1), np.float32))
    return table[: -(-len(frames) // lanes.WIDTH)], best


@hot_kernel
def _interpolate(table: Floats, spare: Floats) -> None:
    """Spread the first half of the table over all of it."""
    half = lanes.WIDTH // 2
    for chunk in range(len(table) // 2 - 1, -1, -1):
        for row, own in enumerate(spare):
            scores, early, late = table[chunk, row], table[2 * chunk, row], table[2 * chunk + 1, row]
            own[lanes.WIDTH] = own[0] if 2 * chunk + 2 < len(table) else scores[lanes.WIDTH - 1]
            for n in range(lanes.WIDTH):
                own[n] = scores[n]
            for n in range(half):
                early[2 * n], early[2 * n + 1] = own[n], (own[n] + own[n + 1]) * single(0.5)
            for n in range(half):
                late[2 * n], late[2 * n + 1] = (
                    own[half + n],
                    (own[half + n] + own[half + n + 1]) * single(0.5),
                )


@hot_kernel
def _score_all(
    densities: Densities,
    frames: Floats,
    block: Floats,
    shares: Floats,
    is_known: Ints,
    table: Floats,
    best: Ints,
) -> None:
    """Fill the table, and find each frame's `best` leaf in each stream."""
    for chunk, rows in enumerate(table):
        first = chunk * lanes.WIDTH
        for lane, frame in enumerate(frames[first : first + lanes.WIDTH]):
            put_frame(block, lane, frame)
        for row in range(len(rows)):
            is_known[row] = 0
        for stream in range(best.shape[1]):
            top, own = (
                lanes.repeat(-np.inf),
                rows[densities.first_leaf[stream] : densities.first_leaf[stream + 1]],
            )
            for leaf in range(len(own)):
                top = lanes.maximum(top, score_known(densities, stream, leaf, block, shares, rows, is_known))
            lanes.store(shares, 0, top)
            winners, highest = best[first : first + lanes.WIDTH, stream], shares[0]
            for leaf in range(len(own)):
                ties = 0
                for lane in range(lanes.WIDTH):
                    ties += own[leaf, lane] == highest[lane]
                for lane in range(lanes.WIDTH if ties else 0):
                    if own[leaf, lane] == highest[lane]:
                        winners[lane] = leaf
