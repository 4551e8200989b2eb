"""Working arrays, kept one to a file so that they can be mapped."""

import threading
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np

from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Records

# NumPy reads headers with Python's parser, which in 3.11 fails at random if two threads are in it.
_PARSER = threading.Lock()


def save_arrays(folder: Path, arrays: Mapping[str, Records]) -> None:
    """Into a new folder, since someone may have an old one's files mapped."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        try:
            np.save(folder / f"{name}.npy", array, allow_pickle=False)
        except OSError as error:  # of a short write, NumPy gives only the sizes
            raise OSError(f"cannot write in {folder}: {error.strerror or 'is the disk full?'}") from None


def map_array(path: Path) -> Records:
    """A user's own `.npy` file."""
    try:
        with _PARSER:
            return np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise UtteranceError(f"cannot read {path} as an array: {error}") from None


def map_arrays(folder: Path) -> dict[str, Records]:
    # Copy-on-write, because Numba would compile every kernel again for read-only arrays.
    with _PARSER:
        return {file.stem: np.asarray(np.load(file, mmap_mode="c")) for file in folder.glob("*.npy")}
