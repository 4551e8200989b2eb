"""Words with their repairs, in Heeman and Allen's terms."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lexicons.lookup import tokenize

REP, EDT, ALT, FLUENT = "REP", "EDT", "ALT", "O"
_NOISE = re.compile(r"(<[^<>]*>|\[[^\][]*\])\W*")


def is_word(token: str) -> bool:
    """Not punctuation, nor an event such as `<unk>` or `[noise]`."""
    return bool(tokenize(token)) and not _NOISE.fullmatch(token)


class Repair(NamedTuple):
    """Positions among the words, as for slices. The edit and the alteration may be empty."""

    start: int
    interruption: int
    resumption: int
    end: int

    @property
    def reparandum(self) -> range:
        return range(self.start, self.interruption)

    @property
    def edit(self) -> range:
        return range(self.interruption, self.resumption)

    @property
    def alteration(self) -> range:
        return range(self.resumption, self.end)


@dataclass(frozen=True)
class Labelled:
    """One utterance."""

    words: tuple[str, ...]  # as written
    repairs: tuple[Repair, ...] = ()  # in the order of their interruptions
    fillers: frozenset[int] = frozenset()  # the positions of words that are edits wherever they stand
    markers: frozenset[int] = frozenset()  # and of those, like "you know", that are only after a reparandum

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Where repairs overlap, EDT prevails over REP, and REP over ALT."""
        labels = {n: ALT for repair in self.repairs for n in repair.alteration}
        labels |= {n: REP for repair in self.repairs for n in repair.reparandum}
        labels |= {n: EDT for edit in (self.fillers, *(r.edit for r in self.repairs)) for n in edit}
        return tuple(labels.get(n, FLUENT) for n in range(len(self.words)))
