"""A place in a model file, for readers that go through one token by token."""

import re
from pathlib import Path

import numpy as np

from lexicons import InputError
from lexicons.arrays import Floats

_SHOWN = re.compile(rb"\s*(\S{0,30})")


class Scanner:
    def __init__(self, path: Path, data: bytes, binary: bool = False) -> None:
        self.path, self.data, self.binary, self.at = path, data, binary, 0

    def error(self, problem: str) -> InputError:
        line = None if self.binary else self.data.count(b"\n", 0, self._next().start(1)) + 1
        return InputError.at(self.path, line, problem)

    def unexpected(self, wanted: str) -> InputError:
        found = self._next()[1].decode(errors="replace")
        return self.error(f"expected {wanted}, but " + (f"found {found!r}" if found else "the file ends"))

    def take(self, pattern: re.Pattern[bytes], wanted: str) -> re.Match[bytes]:
        if not (found := pattern.match(self.data, self.at)):
            raise self.unexpected(wanted)
        self.at = found.end()
        return found

    def numbers(self, text: bytes) -> Floats:
        try:
            numbers = np.array(text.split(), float)
        except ValueError as error:
            raise self.error(str(error)) from None
        return self.finite(numbers)

    def finite(self, numbers: Floats) -> Floats:
        if not (abs(numbers) < 1e30).all():
            raise self.error("a number here is infinite or undefined")
        return numbers

    def _next(self) -> re.Match[bytes]:
        found = _SHOWN.match(self.data, self.at)
        assert found
        return found
