"""The frames of a video. Importing this needs the `media` extra, so callers do it late."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from bridge.corpus.media import open_container, reported
from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Floats, Ints

_SEEK_MARGINS = (0.5, 20.0)  # seconds; in some containers a seek lands late


class Track(NamedTuple):
    """As Lhotse describes it."""

    fps: float
    num_frames: int
    height: int
    width: int


class Frames(NamedTuple):
    times: Floats  # of the middle of each, in seconds
    values: Floats
    seconds: float  # that the whole video lasts


def has_pictures(path: Path) -> bool:
    with reported(path, "video"), open_container(path) as container:
        return any(_tracks(container))


def describe(path: Path) -> Track:
    with reported(path, "video"), open_container(path) as container:
        stream = _track(container, path)
        count = stream.frames or sum(bool(packet.size) for packet in container.demux(stream))
        return Track(_rate(stream), count, stream.codec_context.height, stream.codec_context.width)


def read_frames(path: Path, start: float, end: float, measure: Callable[[Ints], Floats]) -> Frames:
    """`measure` of each grey, upright picture that is shown between those times, and of the next."""
    with reported(path, "video"):
        for aim in (start - margin for margin in _SEEK_MARGINS if start > margin):
            if len((found := _read(path, aim, start, end, measure)).times) and found.times[0] < start + 0.1:
                return found
        return _read(path, 0.0, start, end, measure)


def _read(path: Path, aim: float, start: float, end: float, measure: Callable[[Ints], Floats]) -> Frames:
    with open_container(path) as container:
        stream, converter = _track(container, path), VideoReformatter()
        stream.codec_context.thread_count = 1  # utterances are read side by side already
        # The sound's first sample is time zero, wherever the picture begins.
        first = next(chain(container.streams.audio, [stream]))
        zero, period = _seconds(first, first.start_time), 1 / _rate(stream)
        if aim:
            container.seek(round((zero + aim) / _seconds(stream, 1)), stream=stream)
        times, values, shown = [], [], -period
        for frame in container.decode(stream):
            shown = shown + period if frame.time is None else frame.time - zero
            if shown + 2 * period > start:
                grey = converter.reformat(frame, format="gray").to_ndarray()
                times.append(shown + period / 2)
                values.append(measure(np.rot90(grey, round(frame.rotation / 90))))
            if shown > end:
                return Frames(np.array(times), np.array(values), _end(path, path.stat().st_mtime_ns) - zero)
    return Frames(np.array(times), np.array(values), shown + period)


@lru_cache(64)
def _end(path: Path, modified: int) -> float:
    """From the packets, because what a container states may be a guess."""
    with open_container(path) as container:
        stream, end = _track(container, path), 0.0
        period = 1 / _rate(stream)
        for packet in (packet for packet in container.demux(stream) if packet.size):
            end = end + period if packet.pts is None else max(end, _seconds(stream, packet.pts) + period)
        return end


def _tracks(container: InputContainer) -> Iterator[av.VideoStream]:
    """An album's cover is not one."""
    return (own for own in container.streams.video if not own.disposition & Disposition.attached_pic)


def _track(container: InputContainer, path: Path) -> av.VideoStream:
    if (stream := next(_tracks(container), None)) is None:
        raise UtteranceError(f"{path} has no picture")
    if not stream.codec_context:
        raise UtteranceError(f"{path} has pictures in an unknown coding")
    return stream


def _rate(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or 25)


def _seconds(stream: av.stream.Stream, ticks: int | None) -> float:
    return float((ticks or 0) * (stream.time_base or 0))
