"""Several chains that go through the same states out of step, as one topology (H8, H9)."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from bridge.acoustic.topology import EXIT, Topology
from lexicons.arrays import Ints


class Product(NamedTuple):
    """The chains start together in state 0 and end together in the last. No move goes back."""

    topology: Topology
    places: Ints  # [states, chains]: where each chain is

    @property
    def asynchrony(self) -> Ints:
        return np.ptp(self.places, axis=1)


def spreads(chains: int, slack: int) -> list[tuple[int, ...]]:
    """Each way for the chains to be ahead of the hindmost, beginning with none."""
    return [offsets for offsets in product(range(slack + 1), repeat=chains) if not min(offsets)]


@cache
def asynchronous(length: int, chains: int, slack: int, stay: float = 0.5) -> Product:
    """Each chain stays or moves on by one, on its own, but none gets more than `slack` ahead of another."""
    shapes = spreads(chains, slack)
    every = (tuple(first + offset for offset in shape) for first in range(length) for shape in shapes)
    places = sorted((place for place in every if max(place) < length), key=lambda place: (sum(place), place))
    numbers = {place: number for number, place in enumerate(places)} | {(length,) * chains: EXIT}
    moves = []
    for place in places:
        steps = ((tuple(map(int.__add__, place, step)), sum(step)) for step in product((0, 1), repeat=chains))
        odds = {numbers[to]: ((1 - stay) / stay) ** (moved > 0) for to, moved in steps if to in numbers}
        moves.append(tuple((target, own / sum(odds.values())) for target, own in odds.items()))
    return Product(Topology(tuple(moves)), np.array(places))
