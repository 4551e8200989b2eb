"""Results that wait on disk until they can be written in order, so that memory need not hold them all."""

import io
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._places = file, dict[str, int]()

    @classmethod
    @contextmanager
    def within(cls, folder: Path) -> Iterator["Spool[T]"]:
        """Its file has no name, so nobody else can have written the pickles."""
        with tempfile.TemporaryFile(dir=folder) as file:
            yield cls(file)

    def __setitem__(self, key: str, value: T) -> None:
        self._places[key] = self._file.seek(0, io.SEEK_END)
        pickle.dump(value, self._file)

    def __getitem__(self, key: str) -> T:
        self._file.seek(self._places[key])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[str]:
        """Its keys, sorted."""
        return iter(sorted(self._places))
