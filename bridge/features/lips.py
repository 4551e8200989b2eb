"""The video front end (H10): the lowest DCT coefficients of the mouth, at the audio's frame rate."""

import math
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from statistics import mode

import numpy as np

from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.video import (
    ARRAY_SUFFIX,
    Rectangle,
    check_length,
    mouth_of,
    pictures,
    rate_of,
    why_no_video,
)
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.runtime.failures import UtteranceError
from bridge.runtime.mapped import map_array
from lexicons import InputError
from lexicons.arrays import Bools, Floats, Ints

COEFFICIENTS = 35
_SAMPLE = 200  # utterances
_SIDE, _MARGIN = 36, 9  # cells: across the rectangle whatever its pixels, and as far as it may move
_MOST_COEFFICIENTS = _SIDE * (_SIDE + 1) // 2
_LONGEST_STILL = 0.5  # seconds
_BLUR = 3.5  # cells
_LEAST_CONTRAST = 1 / 3  # of the utterance's usual


class Lips:
    """`lips`, or `lips:N` for that many coefficients. It reads an utterance's video, and not its samples.

    Heads drift, so the rectangle is centred on what moves most in each utterance, unless `follow` is off.
    """

    def __init__(self, coefficients: str = str(COEFFICIENTS), follow: bool = True) -> None:
        if not (coefficients.isdecimal() and int(coefficients) > 0):
            raise InputError(f"lips:{coefficients}: expected a number of coefficients")
        self.coefficients, self.follow = int(coefficients), follow

    def __call__(self, utterance: Utterance, frames: int, speed: float = 1.0) -> Floats:
        """For that many frames of its audio, played at that speed."""
        if reason := why_no_video(utterance):
            raise UtteranceError(reason)
        path = utterance.recording.video
        assert path
        wanted = utterance.start + (np.arange(frames) + 0.5) * speed / FRAMES_PER_SECOND
        if path.suffix.lower() == ARRAY_SUFFIX:
            return self._given(utterance, path, wanted)
        return self._filmed(utterance, path, wanted)

    def _given(self, utterance: Utterance, path: Path, wanted: Floats) -> Floats:
        values, rate = _own_features(path), rate_of(utterance)
        if values.shape[1] != self.coefficients:
            raise UtteranceError(f"{path} has {values.shape[1]} features a frame, not {self.coefficients}")
        check_length(utterance, len(values) / rate)
        if not np.isfinite(features := _between(values, wanted * rate - 0.5)).all():
            raise UtteranceError(f"{path} has values that are not finite")
        return features

    def _filmed(self, utterance: Utterance, path: Path, wanted: Floats) -> Floats:
        if self.coefficients > _MOST_COEFFICIENTS:
            raise UtteranceError(f"a video gives up to {_MOST_COEFFICIENTS} coefficients")
        measure = partial(_surroundings, mouth=mouth_of(utterance))
        times, cells, seconds = pictures().read_frames(path, wanted[0], wanted[-1], measure)
        check_length(utterance, seconds)
        if not len(times):
            raise UtteranceError(f"{path} has no picture at {utterance.start:g} s")
        if times[-1] - times[0] > _LONGEST_STILL and (cells == cells[0]).all():
            raise UtteranceError(f"the picture of {path} stands still from {utterance.start:g} s on")
        kept = _not_blank(cells)
        times, cells = times[kept], cells[kept]
        values = _lowest_dct(cells, _motion_centre(cells) if self.follow else np.zeros(2), self.coefficients)
        features = _between(values, np.interp(wanted, times, np.arange(len(times))))
        # Light, and where the head rests, differ from one utterance to the next.
        return features - features.mean(axis=0)


def width_of_own_features(corpus: Corpus) -> int | None:
    """The commonest among a sample, if its videos are arrays."""
    widths = []
    for utterance in corpus.utterances[:: len(corpus) // _SAMPLE + 1]:
        if (path := utterance.recording.video) and path.suffix.lower() == ARRAY_SUFFIX:
            with suppress(UtteranceError):
                widths.append(_own_features(path).shape[1])
    return mode(widths) if widths else None


def _surroundings(picture: Ints, mouth: Rectangle | None) -> Floats:
    """The rectangle and its margins, in cells."""
    rows, columns = picture.shape
    left, top, width, height = mouth or (0, 0, columns, rows)
    if not (0 <= left < left + width <= columns and 0 <= top < top + height <= rows):
        raise UtteranceError(
            f"its mouth, {left} {top} {width} {height}, is not within {columns}x{rows} pixels"
        )
    (down, vertical), (across, horizontal) = _cells(top, height, rows), _cells(left, width, columns)
    return vertical @ picture[down, across].astype(np.float32) @ horizontal.T


@lru_cache(64)
def _cells(first: int, length: int, pixels: int) -> tuple[slice, Floats]:
    """The pixels that are needed, and their share of each cell."""
    edges = first + length * np.arange(-_MARGIN, _SIDE + _MARGIN + 1) / _SIDE
    start, stop = max(math.floor(edges[0]), 0), min(math.ceil(edges[-1]), pixels)
    return slice(start, stop), _averaging(edges - start, stop - start)


def _averaging(edges: Floats, pixels: int) -> Floats:
    """The matrix that takes the mean between each two edges. The outermost pixels go on for ever."""
    covered = edges[:, None] - np.arange(pixels)
    covered[:, 1:] = np.maximum(covered[:, 1:], 0)
    covered[:, :-1] = np.minimum(covered[:, :-1], 1)
    return (np.diff(covered, axis=0) / np.diff(edges)[:, None]).astype(np.float32)


def _not_blank(cells: Floats) -> Bools:
    """A lost key frame or a fade leaves pictures of one shade, which would swamp all the others."""
    contrast = cells.std(axis=(1, 2))
    return contrast >= _LEAST_CONTRAST * np.median(contrast)


def _motion_centre(cells: Floats) -> Floats:
    """How far the liveliest part of the rectangle is from its middle, in cells down and across."""
    motion = np.square(np.diff(cells[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN], axis=0)).sum(axis=0)
    places = np.arange(_SIDE) - (_SIDE - 1) / 2
    blur = np.exp(-0.5 * ((places[:, None] - places) / _BLUR) ** 2)
    motion = blur @ motion @ blur
    peak = np.maximum(motion - motion.max() / 2, 0) ** 2 + 1e-9
    return (np.array([peak.sum(axis=1), peak.sum(axis=0)]) @ places / peak.sum()).clip(-_MARGIN, _MARGIN)


def _lowest_dct(cells: Floats, shift: Floats, count: int) -> Floats:
    """In zigzag order, of the rectangle moved by that many cells."""
    orders = [(down, total - down) for total in range(_SIDE) for down in range(total + 1)]
    down, across = np.array(orders[:count]).T
    cosines = np.cos(np.pi / _SIDE * np.outer(range(max(down + across) + 1), np.arange(_SIDE) + 0.5)) / _SIDE
    vertical, horizontal = (
        cosines.astype(np.float32) @ _averaging(_MARGIN + own + np.arange(_SIDE + 1), cells.shape[1])
        for own in shift
    )
    return (vertical @ cells @ horizontal.T)[:, down, across]


def _own_features(path: Path) -> Floats:
    values = map_array(path)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiu":
        raise UtteranceError(f"{path} must hold numbers of shape [frames, features], not {values.shape}")
    return values


def _between(rows: Floats, places: Floats) -> Floats:
    """Interpolated. Beyond either end, the nearest row is held."""
    places = places.clip(0, len(rows) - 1)
    before = places.astype(np.int64)
    first, second = (rows[at].astype(np.float32) for at in (before, np.minimum(before + 1, len(rows) - 1)))
    return first + (places - before).astype(np.float32)[:, None] * (second - first)
