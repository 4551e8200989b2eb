"""Another toolkit's options, as those of a front end."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

from bridge.features.extraction import open_front_end
from bridge.features.frames import FrontEnd
from lexicons import InputError

T = TypeVar("T")

RATES = range(4000, 192001)
_BOOLEANS = {"t": "true", "f": "false"}


class Options:
    """Those of one file, each with its line. One that nothing takes is an error, as it might matter."""

    def __init__(self, path: Path, values: Mapping[str, tuple[int, str]]) -> None:
        self.path, self._left, self._known = path, dict(values), list[str]()

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def take(self, name: str, default: T, kind: Any = None) -> T:
        self._known.append(name)
        if name not in self._left:
            return default
        line, text = self._left.pop(name)
        kind = kind or type(default)
        try:
            return msgspec.convert(_normalized(text, kind), kind, strict=False)
        except msgspec.ValidationError as error:
            raise InputError.at(self.path, line, f"{name} = {text}: {error}") from None

    def require(self, name: str, usual: Any) -> None:
        line = self._left.get(name, (None,))[0]
        if self.take(name, usual) != usual:
            raise InputError.at(self.path, line, f"only a model whose {name} is {usual} can be imported")

    def front_end(self, name: str, plugin: type[msgspec.Struct]) -> str:
        """The front end's name, followed by the options that it takes."""
        changed = [
            f"{field.name}={value}"
            for field in msgspec.structs.fields(plugin)[1:]
            if (value := self.take(field.name, field.default, field.type)) != field.default
        ]
        return ",".join([name, *changed])

    def finish(self, ignored: str = "") -> None:
        for name, (line, _) in self._left.items():
            if name not in ignored.split():
                hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, self._known, 1))
                raise InputError.at(self.path, line, f"the option {name} cannot be imported{hint}")

    def width(self, front_end: str, sampling_rate: int) -> int:
        """The coefficients that it gives, if its options make sense together."""
        try:
            if sampling_rate not in RATES:
                raise InputError(f"{sampling_rate} Hz is not a sampling rate of speech")
            compute = cast(FrontEnd, open_front_end(front_end))
            return int(compute(np.zeros(sampling_rate // 4), sampling_rate).shape[1])
        except InputError as error:
            raise InputError.at(self.path, None, str(error)) from None


def _normalized(text: str, kind: Any) -> object:
    """Both tools read numbers as C does, so `.97` and `100000.` occur."""
    if kind is bool:
        return _BOOLEANS.get(text.lower(), text)
    try:
        return float(text)
    except ValueError:
        return text
