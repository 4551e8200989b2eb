"""Sharing audio as it is loaded, because decoding a compressed file takes longer than aligning it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any

from bridge.corpus.utterance import Utterance
from lexicons.arrays import Floats

Tap = Callable[[str, Floats, int], None]  # given an utterance's id, its samples and their rate


@dataclass(frozen=True, kw_only=True)
class _Tapped(Utterance):
    original: Utterance = field(compare=False, repr=False)
    tap: Tap = field(compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A tap cannot listen in another process."""
        return copy, (self.original,)

    def load(self, sampling_rate: int) -> Floats:
        samples = self.original.load(sampling_rate)
        self.tap(self.id, samples, sampling_rate)
        return samples


def tapped(utterance: Utterance, tap: Tap) -> Utterance:
    own = {item.name: getattr(utterance, item.name) for item in fields(Utterance)}
    return _Tapped(**own, original=utterance, tap=tap)
