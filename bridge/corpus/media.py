"""The sound of whatever PyAV reads. Importing this needs the `media` extra, so callers do it late.

Timestamps are often rounded to milliseconds, jittery or missing. So they serve only to find a packet again,
and its place in the sound comes from counting the samples before it.
"""

import threading
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard

from bridge.corpus.audio import IndexedFile
from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Floats

# Only containers that hold their own sound: a playlist would open other files and addresses.
_LOCAL = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,asf,avi,flv,mpeg,mpegts,ogg,aac,ac3,eac3,amr,mp3,flac,wv,wav,aiff,caf",
}
_FIXED_FRAMES = {"aac", "ac3", "eac3", "alac", "amrnb", "amrwb", "mp2", "mp2float", "mp3", "mp3float"}
_COUNTABLE = {*_FIXED_FRAMES, "opus"}  # the samples in a packet are known without decoding it
# The samples in a frame of each of Opus's configurations (RFC 6716, section 3.1).
_OPUS_FRAMES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4
_RUN_SECONDS = 0.5  # the packets between two marks, and enough to warm a decoder up

Packet: TypeAlias = "av.Packet[av.AudioStream]"


class _Codec(NamedTuple):
    name: str
    sampling_rate: int
    layout: str
    extradata: bytes | None

    def decode(self, packets: Iterable[Packet]) -> list[av.AudioFrame]:
        """With a new decoder, so that the result does not depend on what was read before."""
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(self.name, "r"))
        decoder.sample_rate, decoder.layout = self.sampling_rate, av.AudioLayout(self.layout)
        decoder.extradata = self.extradata
        return _decoded(decoder, packets, True)


@dataclass(frozen=True, eq=False)
class _Marks:
    """The first packet of each run."""

    samples: "array[int]" = field(default_factory=lambda: array("q", [0]))  # before it; lastly, in all
    times: "array[int]" = field(default_factory=lambda: array("q"))
    checksums: "array[int]" = field(default_factory=lambda: array("I"))

    def add(self, first: Packet, samples: int) -> None:
        self.samples.append(self.samples[-1] + samples)
        self.times.append(first.pts or 0)
        self.checksums.append(zlib.crc32(first))

    def begins(self, run: int, packet: Packet) -> bool:
        return (
            run < len(self.times)
            and packet.pts == self.times[run]
            and zlib.crc32(packet) == self.checksums[run]
        )


@dataclass(frozen=True)
class MediaFile(IndexedFile):
    codec: _Codec
    marks: _Marks = field(compare=False, repr=False)

    @classmethod
    def open(cls, path: Path) -> "MediaFile":
        with reported(path), open_container(path) as container:
            stream, marks = _sound(container, path), _Marks()
            context, size = stream.codec_context, 0
            previous: list[Packet] = []
            codec = _Codec(context.name, context.sample_rate, context.layout.name, context.extradata)
            for run, following in pairwise(chain(_runs(container, stream), [[]])):
                if codec.name not in _COUNTABLE:
                    count = _length(frames := _decoded(context, run, not following))
                elif previous and following:
                    count = sum(size or _opus_samples(packet) for packet in run if not packet.is_discard)
                else:  # only decoding drops the encoder's delay and padding
                    count = _length(frames := codec.decode(previous + run)) - _length(codec.decode(previous))
                if not previous:
                    if not frames:
                        raise UtteranceError(f"cannot read {path} as audio: its sound does not decode")
                    size = max(frame.samples for frame in frames) if codec.name in _FIXED_FRAMES else 0
                    rate, channels = frames[-1].sample_rate, frames[-1].layout.nb_channels
                marks.add(run[0], count)
                previous = run
        return cls(path, rate, marks.samples[-1] / rate, channels, codec, marks)

    def _read(self, first: int, count: int) -> Floats:
        places = self.marks.samples
        start, stop = max(bisect_right(places, first) - 2, 0), bisect_left(places, first + count)
        with reported(self.source):
            packets = _demuxer(self.source, self.marks).packets(start, stop)
            if self.codec.name in _COUNTABLE:
                frames = self.codec.decode(packets)
            else:  # its decoder needs settings that only a container can give it
                with open_container(self.source) as container:
                    decoder = _sound(container, self.source).codec_context
                    frames = _decoded(decoder, packets, stop == len(places) - 1)
        if {frame.sample_rate for frame in frames} != {self.sampling_rate}:
            raise UtteranceError(f"{self.source} is damaged, or changes its sampling rate")
        samples = _samples(frames, self.channels)
        # Counted from the end, because a decoder that starts afresh drops some samples.
        at = samples.shape[1] + first - places[stop]
        return np.pad(samples, ((0, 0), (-at, 0)))[:, :count] if at < 0 else samples[:, at : at + count]


class _Demuxer:
    """Kept open and shared by threads, because opening a file or first seeking in it may read all of it."""

    def __init__(self, path: Path, marks: _Marks) -> None:
        self._path, self._marks, self._lock = path, marks, threading.Lock()
        self._used = False
        self._rewind()

    def packets(self, start: int, stop: int) -> list[Packet]:
        """Of these runs."""
        with self._lock:
            # A seek may land late, so aim ever earlier.
            back = 1
            while start - back > 0:
                if found := self._from(start - back, start, stop):
                    return found
                back *= 8
            if found := self._from(0, start, stop):
                return found
        raise EOFError("it has changed since it was opened")

    def _from(self, aim: int, start: int, stop: int) -> list[Packet]:
        marks = self._marks
        found: list[Packet] = []
        if aim:
            try:
                self._container.seek(marks.times[aim], stream=self._stream)
            except av.FFmpegError:
                return []
        elif self._used:
            self._rewind()
        self._used = True
        for packet in _packets(self._container, self._stream):
            if marks.begins(stop, packet):
                return found
            if found or not start or marks.begins(start, packet):
                found.append(packet)
            elif aim and (packet.pts or 0) > marks.times[start]:
                break
        return found if stop == len(marks.times) else []

    def _rewind(self) -> None:
        # No seek brings back the first packet's note of the encoder's delay.
        self._container = open_container(self._path)
        self._stream = _sound(self._container, self._path)


_shared_demuxer, _sharing = lru_cache(8)(_Demuxer), threading.Lock()


def _demuxer(path: Path, marks: _Marks) -> _Demuxer:
    with _sharing:
        return _shared_demuxer(path, marks)


@contextmanager
def reported(path: Path, kind: str = "audio") -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise UtteranceError(f"cannot read {path} as {kind}: {error.strerror}") from None


def open_container(path: Path) -> InputContainer:
    return av.open(f"file:{path}", "r", container_options=_LOCAL)


def _sound(container: InputContainer, path: Path) -> av.AudioStream:
    """The first track that can be decoded. The others are then skipped unread."""
    stream = next((own for own in container.streams.audio if own.cctx and own.cctx.sample_rate), None)
    if stream is None:
        raise UtteranceError(f"{path} has no sound")
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    return stream


def _packets(container: InputContainer, stream: av.AudioStream) -> Iterator[Packet]:
    """As far as the file is whole."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return


def _runs(container: InputContainer, stream: av.AudioStream) -> Iterator[list[Packet]]:
    run: list[Packet] = []
    step, due = _RUN_SECONDS / float(stream.time_base), None
    for packet in _packets(container, stream):
        if (time := packet.pts) is not None and not packet.is_discard and (due is None or time >= due):
            if due is not None:
                yield run
                run = []
            due = time + step
        run.append(packet)
    yield run


def _opus_samples(packet: Packet) -> int:
    toc, *rest = memoryview(packet)[:2]
    return _OPUS_FRAMES[toc >> 3] * (1, 2, 2, sum(rest) & 0x3F)[toc & 3]


def _decoded(decoder: av.AudioCodecContext, packets: Iterable[Packet], flush: bool) -> list[av.AudioFrame]:
    """A damaged packet repeats the frame before it, so that the rest keep their times."""
    frames: list[av.AudioFrame] = []
    for packet in chain(packets, [None] * flush):
        try:
            frames += decoder.decode(packet)
        except av.FFmpegError:
            frames += frames[-1:] * (packet is not None)
    return frames


def _length(frames: Iterable[av.AudioFrame]) -> int:
    return sum(frame.samples for frame in frames)


def _samples(frames: Sequence[av.AudioFrame], channels: int) -> Floats:
    parts = []
    for (planar, width), alike in groupby(frames, lambda f: (f.format.is_planar, f.layout.nb_channels)):
        part: Floats = np.concatenate([frame.to_ndarray() for frame in alike], axis=1)
        part = part if planar else part.reshape(-1, width).T
        if part.dtype.kind != "f":
            part = part.astype(np.float32) / 2.0 ** (8 * part.itemsize - 1) - (part.dtype.kind == "u")
        # Broadcasts change their layout between programmes.
        parts.append(part if width == channels else part.mean(axis=0, keepdims=True).repeat(channels, axis=0))
    return np.asarray(parts[0] if len(parts) == 1 else np.hstack(parts), np.float32)
