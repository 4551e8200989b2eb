"""MP3 files, of which libsndfile is given only the frames that are wanted.

Given a whole file, it reads every frame before the one that it seeks, starts without the bit reservoir which
that frame needs, and stops at a guessed length if no header states one.
"""

import io
import struct
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from bridge.corpus.audio import IndexedFile
from lexicons.arrays import Floats

_KILOBITS = {  # by whether it is MPEG-1
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_DECODER_DELAY = 529  # samples
_STRIDE = 32  # frames between those whose places are kept, and the fewest that warm the decoder up
_CHUNK, _LOOK_AHEAD = 1 << 18, 4096  # bytes


class _Kind(NamedTuple):
    """What all the frames of a file share."""

    sampling_rate: int
    channels: int

    @property
    def samples(self) -> int:
        return 1152 if self.sampling_rate >= 32000 else 576

    @property
    def tag_offset(self) -> int:
        """Past the header and the side information."""
        return ((21, 36) if self.samples == 1152 else (13, 21))[self.channels - 1]


@dataclass(frozen=True)
class Mp3File(IndexedFile):
    delay: int  # decoded samples that precede the sound
    places: Sequence[int] = field(compare=False, repr=False)

    @classmethod
    def open(cls, path: Path) -> "Mp3File | None":
        """None unless it is Layer III, with one rate and layout, and its bit rates are stated."""
        with path.open("rb") as file:
            frames = _frames(file, 0, in_step=False)
            if not (first := next(frames, None)):
                return None
            kind, trims = first[1], _trims(*first[1:])
            places, count = array("q"), 0
            for place, own, _ in frames if trims else chain([first], frames):
                if own != kind:
                    return None
                if not count % _STRIDE:
                    places.append(place)
                count += 1
        delay, padding = trims or (0, 0)
        length = max(count * kind.samples - delay - padding, 0)
        return cls(path, kind.sampling_rate, length / kind.sampling_rate, kind.channels, delay, places)

    def _read(self, first: int, count: int) -> Floats:
        kind, first = _Kind(self.sampling_rate, self.channels), first + self.delay
        stride = max(first // (kind.samples * _STRIDE) - 1, 0)
        start, stop = stride * _STRIDE, -(-(first + count) // kind.samples)
        with self.source.open("rb") as file:
            found = _frames(file, self.places[stride], in_step=True)
            frames = [frame for *_, frame in islice(found, stop - start)]
        if len(frames) < stop - start:
            raise EOFError("it has become shorter")
        stream = io.BytesIO(b"".join([_length_frame(kind, frames[0], len(frames)), *_silenced(kind, frames)]))
        samples, _ = soundfile.read(stream, dtype="float32", always_2d=True)
        # Counted from the end, because the decoder drops its own delay from the start.
        at = len(samples) + first - stop * kind.samples
        return np.pad(samples[: at + count], ((-at, 0), (0, 0))).T if at < 0 else samples[at : at + count].T


def _frames(file: BinaryIO, place: int, in_step: bool) -> Iterator[tuple[int, _Kind, bytes]]:
    """Each one's place, kind and bytes. After tags or damage, a frame counts only if another follows it."""
    while True:
        file.seek(place)
        data, at = file.read(_CHUNK), 0
        limit = len(data) - (_LOOK_AHEAD if len(data) == _CHUNK else 0)
        if limit < 4:
            return
        while at < limit:
            kind, size = _parsed(data[at : at + 4])
            end = at + size
            if kind and end <= len(data) and (in_step or _parsed(data[end : end + 4])[0] == kind):
                yield place + at, kind, data[at:end]
                at, in_step = end, True
            elif data.startswith(b"ID3", at):
                at += 10 + sum(byte << 21 - 7 * n for n, byte in enumerate(data[at + 6 : at + 10]))
                in_step = False
            else:
                found = data.find(b"\xff", at + 1, limit)
                at, in_step = found if found > 0 else limit, False
        place += at


@lru_cache(1024)
def _parsed(header: bytes) -> tuple[_Kind | None, int]:
    """With the frame's size in bytes."""
    if len(header) < 4 or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:
        return None, 0
    version, rate = header[1] >> 3 & 3, header[2] >> 2 & 3
    if version == 1 or rate == 3 or not (kilobits := _KILOBITS[version == 3][header[2] >> 4]):
        return None, 0
    kind = _Kind((44100, 48000, 32000)[rate] >> (2, 0, 1, 0)[version], 1 if header[3] >> 6 == 3 else 2)
    return kind, kind.samples * 125 * kilobits // kind.sampling_rate + (header[2] >> 1 & 1)


def _trims(kind: _Kind, frame: bytes) -> tuple[int, int] | None:
    """The samples to drop from each end, if this frame is a header and no sound."""
    tag = frame[kind.tag_offset :]
    if not tag.startswith((b"Xing", b"Info")):
        return (0, 0) if frame.startswith(b"VBRI", 36) else None
    flags = int.from_bytes(tag[4:8])
    lame = tag[8 + sum(size for bit, size in enumerate((4, 4, 100, 4)) if flags >> bit & 1) :]
    delay, padding = divmod(int.from_bytes(lame[21:24]), 1 << 12)
    return delay + _DECODER_DELAY, max(padding - _DECODER_DELAY, 0)


def _silenced(kind: _Kind, frames: list[bytes]) -> Iterator[bytes]:
    """The first frames may refer to bytes before them, of which the decoder would complain on stderr.

    They are made silent, but still pass their own bytes on.
    """
    bits, held = 9 if kind.samples == 1152 else 8, 0
    for frame in frames:
        start = 4 if frame[1] & 1 else 6  # past any checksum
        stop = start + kind.tag_offset - 4
        if held < 1 << bits and int.from_bytes(frame[start : start + 2]) >> 16 - bits > held:
            yield frame[:start] + (held << 16 - bits).to_bytes(2).ljust(stop - start, b"\0") + frame[stop:]
        else:
            yield frame
        held += len(frame) - stop


def _length_frame(kind: _Kind, like: bytes, frames: int) -> bytes:
    """A Xing header: a frame at a high bit rate, without a checksum, that says how many follow."""
    header = bytes([0xFF, like[1] | 1, 0xE0 | like[2] & 0x0C, like[3]])
    tagged = header.ljust(kind.tag_offset, b"\0") + b"Xing" + struct.pack(">II", 1, frames)
    return tagged.ljust(_parsed(header)[1], b"\0")
