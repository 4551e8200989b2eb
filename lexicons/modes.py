"""Speaking modes that follow a label of whole utterances (S6), such as `emotion` or `gender` (O1).

A lexicon records the label among the options of its scheme, so it goes wherever the lexicon goes.
"""

import re
from collections import Counter
from typing import NamedTuple

from lexicons.errors import InputError
from lexicons.lexicon import Lexicon
from lexicons.text import listed

SCHEME = "speaking-mode"
MOST_MODES = 16  # each is a copy of the lexicon and of every graph
_USUAL = ("normal", "neutral")


def mode_name(value: str) -> str:
    """A label's value, as a tag can hold it."""
    return re.sub(r"\W", "_", value)


class Modes(NamedTuple):
    label: str
    names: tuple[str, ...]  # the normal one, whose words have no tag, and then the others in order

    @classmethod
    def of(cls, lexicon: Lexicon) -> "Modes | None":
        for name, _, written in (spec.partition(":") for spec in lexicon.background.schemes):
            if name == SCHEME:
                options = dict(option.split("=", 1) for option in written.split(",") if option)
                if label := options.get("label"):
                    marked = sorted(set(options.get("modes", "hyper").split("+")))
                    return cls(label, (options.get("normal", "normal"), *marked))
        return None

    @classmethod
    def from_values(cls, label: str, values: Counter[str], normal: str | None = None) -> "Modes":
        """Unless it is given, the normal mode is the one called normal or neutral, or else the commonest."""
        names = [mode_name(value) for value in sorted(values, key=lambda value: (-values[value], value))]
        if not 2 <= len(names) <= MOST_MODES:
            raise InputError(f"modes need 2 to {MOST_MODES} values of `{label}`, and it has: {listed(names)}")
        if len(set(names)) < len(names):
            raise InputError(f"values of `{label}` differ only in punctuation: {listed(sorted(values))}")
        if "," in label:
            raise InputError(f"the label of modes cannot have a comma in its name, as `{label}` does")
        first = mode_name(normal) if normal else next((n for n in names if n.lower() in _USUAL), names[0])
        if first not in names:
            raise InputError(f"no utterance's `{label}` is {normal!r}; its values are {listed(names)}")
        return cls(label, (first, *sorted(set(names) - {first})))

    @property
    def scheme(self) -> str:
        return f"{SCHEME}:modes={'+'.join(self.names[1:])},label={self.label},normal={self.names[0]}"

    def number(self, value: str | None) -> int | None:
        """Its place among the names, if it has one."""
        return self.names.index(name) if value and (name := mode_name(value)) in self.names else None
