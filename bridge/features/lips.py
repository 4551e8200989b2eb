"""The video front end (H10): the lowest DCT coefficients of the mouth, at the audio's frame rate."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from bridge.corpus.utterance import Utterance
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
from lexicons import InputError
from lexicons.arrays import Floats, Ints

COEFFICIENTS, MOST_COEFFICIENTS = 35, 400


class Lips:
    """`lips`, or `lips:N` for that many coefficients. It reads an utterance's video, and not its samples."""

    def __init__(self, coefficients: str = str(COEFFICIENTS)) -> None:
        if not (coefficients.isdecimal() and 0 < int(coefficients) <= MOST_COEFFICIENTS):
            raise InputError(f"lips:{coefficients}: expected 1 to {MOST_COEFFICIENTS} coefficients")
        self.coefficients = int(coefficients)

    def __call__(self, utterance: Utterance, frames: int, speed: float = 1.0) -> Floats:
        """For that many frames of its audio, played at that speed."""
        if reason := why_no_video(utterance):
            raise UtteranceError(reason)
        path = utterance.recording.video
        assert path
        wanted = utterance.start + (np.arange(frames) + 0.5) * speed / FRAMES_PER_SECOND
        if path.suffix.lower() == ARRAY_SUFFIX:
            values, rate = _own_features(path), rate_of(utterance)
            check_length(utterance, len(values) / rate)
            return _between(values, wanted * rate - 0.5)
        measure = partial(lowest_dct, count=self.coefficients, mouth=mouth_of(utterance))
        times, values, seconds = pictures().read_frames(path, wanted[0], wanted[-1], measure)
        check_length(utterance, utterance.recording.audio.duration if seconds is None else seconds)
        if not len(times):
            raise UtteranceError(f"{path} has no picture at {utterance.start:g} s")
        features = _between(values, np.interp(wanted, times, np.arange(len(times))))
        # Light, and where the head rests, differ from one utterance to the next.
        return features - features.mean(axis=0)


def lowest_dct(picture: Ints, count: int, mouth: Rectangle | None = None) -> Floats:
    """In zigzag order, and scaled so that the size of the rectangle in pixels does not matter."""
    if mouth:
        (left, top, width, height), (rows, columns) = mouth, picture.shape
        if not (0 <= left < left + width <= columns and 0 <= top < top + height <= rows):
            raise UtteranceError(f"its mouth, {mouth}, is not within its picture of {columns}x{rows}")
        picture = picture[top : top + height, left : left + width]
    down, across = _zigzag(count)
    vertical, horizontal = (_cosines(size, int(down.max() + across.max()) + 1) for size in picture.shape)
    return (vertical @ picture.astype(np.float32) @ horizontal.T)[down, across]


@lru_cache(16)
def _zigzag(count: int) -> tuple[Ints, Ints]:
    order = [(down, total - down) for total in range(count) for down in range(total + 1)]
    down, across = np.array(order[:count]).T
    return down, across


@lru_cache(64)
def _cosines(size: int, orders: int) -> Floats:
    return (np.cos(np.pi / size * np.outer(range(orders), np.arange(size) + 0.5)) / size).astype(np.float32)


def _own_features(path: Path) -> Floats:
    try:
        values = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise UtteranceError(f"cannot read {path} as an array: {error}") from None
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiu":
        raise UtteranceError(f"{path} must hold numbers of shape [frames, features], not {values.shape}")
    return values


def _between(rows: Floats, places: Floats) -> Floats:
    """Interpolated. Beyond either end, the nearest row is held."""
    places = places.clip(0, len(rows) - 1)
    before = places.astype(np.int64)
    first, second = (rows[at].astype(np.float32) for at in (before, np.minimum(before + 1, len(rows) - 1)))
    return first + (places - before).astype(np.float32)[:, None] * (second - first)
