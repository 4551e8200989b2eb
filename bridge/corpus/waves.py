"""WAV files whose header misstates their length: they were streamed, never closed, or outgrew 4 GB."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import soundfile

from bridge.corpus.audio import IndexedFile, SoundFile
from lexicons.arrays import Floats

_WIDTHS = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_CHUNK = struct.Struct("<4sI")
_NAME = re.compile(rb"[\w ]{4}")


@dataclass(frozen=True)
class BareSamples(IndexedFile):
    """Read without the header."""

    subtype: str
    offset: int  # bytes

    @classmethod
    def open(cls, path: Path, stated: SoundFile) -> "BareSamples | None":
        """None if the header can be believed."""
        if stated.subtype not in _WIDTHS:
            return None
        with path.open("rb") as file:
            if not (data := _unstated_data(file)):
                return None
        rate, length = stated.sampling_rate, len(data) // (_WIDTHS[stated.subtype] * stated.channels)
        return cls(path, rate, length / rate, stated.channels, stated.subtype, data.start)

    def _read(self, first: int, count: int) -> Floats:
        width = _WIDTHS[self.subtype] * self.channels
        with self.source.open("rb") as file:
            file.seek(self.offset + first * width)
            data = io.BytesIO(file.read(count * width))
        form = self.sampling_rate, self.channels, self.subtype, "LITTLE", "RAW"
        with soundfile.SoundFile(data, "r", *form) as raw:
            samples: Floats = raw.read(dtype="float32", always_2d=True)
        return samples.T


def _unstated_data(file: BinaryIO) -> range | None:
    """The places of the samples' bytes, if they go on past the end that the header gives."""
    length = file.seek(0, io.SEEK_END)
    file.seek(0)
    if not re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL):
        return None
    name, size, start = b"", 0, 12
    while name != b"data":
        file.seek(start + size + size % 2)
        if len(header := file.read(_CHUNK.size)) < _CHUNK.size:
            return None
        (name, size), start = _CHUNK.unpack(header), file.tell()
    # Not every writer pads its data to an even size.
    if any(_follows_data(file, start + size + padding, length) for padding in {0, size % 2}):
        return None
    return range(start, length)


def _follows_data(file: BinaryIO, place: int, length: int) -> bool:
    """Whether the file ends there, or has a chunk or a tag."""
    file.seek(place)
    if len(header := file.read(_CHUNK.size)) < _CHUNK.size:
        return True
    name, size = _CHUNK.unpack(header)
    is_tag = name.startswith((b"ID3", b"TAG", b"APET", b"LIST"))
    return bool(is_tag or (_NAME.fullmatch(name) and place + size <= length))
