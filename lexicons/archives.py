"""Stored formats: versioned JSON plus arrays, never pickled."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lexicons.arrays import Floats, Ints, Records
from lexicons.errors import InputError
from lexicons.storage import replacing

_HEADER = "header.json"
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError),  # the last is for a newer kind of zip
    *(LookupError, TypeError, ValueError, RecursionError),
)
_HUGE = 1e30
_NPY = re.compile(
    rb"\x93NUMPY.{4}\{'descr': '(.[biuf]\d)', 'fortran_order': (\w+), 'shape': \((.*?)\), \} *\n", re.DOTALL
)


def save_archive(
    path: Path, kind: str, version: int, content: Any, arrays: Mapping[str, Records], compressed: bool = False
) -> None:
    """One `.npz` file that holds a JSON header beside its arrays."""
    header = msgspec.json.encode({"format": kind, "version": version, "content": content})

    def described(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)  # which has a fixed date, so equal contents give equal files
        info.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
        return info

    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(described(_HEADER), header)
        for name, array in arrays.items():
            with archive.open(described(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def halved(array: Records) -> Records:
    """In half precision, unless that lacks the range."""
    fits = abs(array).max() < 1e4 and (array.min() <= 0 or array.min() > 1e-4)
    return array.astype(np.float16) if fits else array


def _array(data: bytes) -> Records:
    """`np.load` runs Python's parser on each header, which would double the time to read a lattice."""
    if not (header := _NPY.match(data)):
        raise ValueError("an array is not of plain numbers")
    shape = [int(size) for size in header[3].split(b",") if size]
    array = np.frombuffer(data, header[1].decode(), offset=header.end())
    return array.reshape(shape, order="F" if header[2] == b"True" else "C").copy()


class Arrays(dict[str, Records]):
    """Those of an archive, which anyone may have written. In a shape, None is any size."""

    def real(self, name: str, *shape: int | None, least: float = -_HUGE, most: float = _HUGE) -> Floats:
        array = self._shaped(name, shape)
        array = array if array.dtype.kind == "f" else array.astype(float)
        if array.size and not least <= float(array.min()) <= float(array.max()) <= most:
            raise ValueError(f"{name} is out of range")
        return array

    def whole(self, name: str, *shape: int | None, least: int = 0, below: int = 1 << 62) -> Ints:
        if (array := self._shaped(name, shape)).dtype.kind not in "iu":
            raise ValueError(f"{name} is not of whole numbers")
        if array.size and not least <= int(array.min()) <= int(array.max()) < below:
            raise ValueError(f"{name} is out of range")
        return array if array.dtype == np.int32 else array.astype(np.int64, copy=False)

    def bounds(self, name: str, parts: int, total: int) -> Ints:
        """That cut so many items into so many runs."""
        bounds = self.whole(name, parts + 1)
        if (bounds[0], bounds[-1]) != (0, total) or (np.diff(bounds) < 0).any():
            raise ValueError(f"{name} is out of order")
        return bounds

    def _shaped(self, name: str, shape: tuple[int | None, ...]) -> Records:
        found = self[name].shape
        if len(found) != len(shape) or any(
            size not in (own, None) for own, size in zip(found, shape, strict=True)
        ):
            raise ValueError(f"{name} has the shape {found}")
        return self[name]


@contextmanager
def open_archive(path: Path, kind: str, version: int) -> Iterator[tuple[Any, Arrays]]:
    """The content and arrays of an archive. Whatever the block finds amiss is reported as damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Other methods can inflate a small file beyond any memory, and flag 1 asks for a password.
            if any(x.compress_type not in _METHODS or x.flag_bits & 1 for x in archive.infolist()):
                raise ValueError("it is encrypted, or strangely compressed")
            header = msgspec.json.decode(archive.read(_HEADER))
            if header["format"] != kind:
                raise InputError.at(path, None, f"this is a {header['format']}, not a {kind}")
            if header["version"] > version:
                problem = f"{kind} format {header['version']} needs a newer prosody-bridge"
                raise InputError.at(path, None, f"{problem}; this one reads up to {version}")
            names = (name for name in archive.namelist() if name != _HEADER)
            yield header["content"], Arrays({x.removesuffix(".npy"): _array(archive.read(x)) for x in names})
    except InputError:
        raise
    except OSError as error:
        raise InputError.at(path, None, f"cannot read a {kind}: {error.strerror}") from None
    except _DAMAGE as error:
        raise InputError.at(path, None, f"this is not a {kind}, or it is damaged ({error})") from None
