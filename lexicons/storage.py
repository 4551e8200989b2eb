"""Stored formats: versioned JSON plus arrays, written atomically and never pickled."""

import logging
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lexicons.arrays import Floats, Ints, Records
from lexicons.errors import InputError
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)

PARTIAL = ".pbridge-partial-"
RESUMABLE = "resumable"
_UNFINISHED, _MOVING = ".pbridge-unfinished", "PBRIDGE-INCOMPLETE"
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write a file under, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_free(path: Path, overwrite: bool) -> None:
    """Before the work that will write a file there."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError.at(path, None, "a file cannot be written there")
    if path.exists() and not overwrite:
        raise InputError.at(path, None, "the file exists; choose another name, or pass --overwrite")


@contextmanager
def output_folder(path: AnyPath, overwrite: bool, outdates: str | None = None) -> Iterator[Path]:
    """A staging folder whose files move to the same places under `path` when the block succeeds.

    Only `overwrite` admits a folder that already has files. Then only namesakes are replaced, and files that
    match the pattern `outdates` removed. If the block fails, its `work_folder` stays if marked `RESUMABLE`.
    """
    from filelock import FileLock, Timeout

    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError.at(path, None, "this is a file, and a folder is needed")
    created, hidden, moving = not path.exists(), path / _UNFINISHED, path / _MOVING
    if hidden.is_symlink() or moving.is_symlink():
        raise InputError.at(path, None, f"{_UNFINISHED} and {_MOVING} must not be links")
    hidden.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(hidden / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError.at(path, None, "another command is writing to this folder") from None
    staging, done = hidden / "results", False
    try:
        if moving.is_dir():
            _move_into(path, moving)
            logger.warning("The last command was stopped while moving its results; %s now has them all", path)
        if not overwrite and any(not item.name.startswith(".") for item in path.iterdir()):
            raise InputError.at(path, None, "the folder is not empty; choose another, or pass --overwrite")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        yield staging
        # From here on the results are safe, and the name tells anyone who looks that they are not all there.
        staging.rename(moving)
        for old in list(path.glob(outdates)) if outdates else ():
            old.unlink()
        _move_into(path, moving)
        done = True
    finally:
        with lock:
            resumable = not done and (work_folder(staging) / RESUMABLE).exists()
            for folder in (staging,) if resumable else (staging, work_folder(staging)):
                shutil.rmtree(folder, ignore_errors=True)
        if resumable:
            logger.warning("The work so far is kept in %s; the same command resumes it", hidden)
        else:
            with suppress(OSError):  # the next command may have begun
                (hidden / "lock").unlink(missing_ok=True)
                hidden.rmdir()
        if created and not any(path.iterdir()):
            path.rmdir()


def work_folder(staging: Path) -> Path:
    """For the working files of the command that has that `output_folder`."""
    return staging.with_name("work")


def _move_into(target: Path, source: Path) -> None:
    """A new subfolder arrives all at once."""
    for item in sorted(source.iterdir()):
        if item.is_dir() and not item.is_symlink() and (target / item.name).is_dir():
            _move_into(target / item.name, item)
        else:
            item.replace(target / item.name)
    source.rmdir()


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
