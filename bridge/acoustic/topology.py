"""The shape of a unit's HMM."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lexicons import InputError

EXIT = -1
Moves = tuple[tuple[int, float], ...]  # (next state or EXIT, initial probability)
_Weighted = Sequence[tuple[int, float]]


@dataclass(frozen=True)
class Topology:
    """Emitting states and the moves between them. Any graph will do: skips, branches and loops."""

    moves: tuple[Moves, ...]  # one for each state
    entries: Moves = ((0, 1.0),)

    def __post_init__(self) -> None:
        for moves, lowest in [(self.entries, 0), *((moves, EXIT) for moves in self.moves)]:
            if not all(lowest <= target < self.states and p > 0 for target, p in moves):
                raise InputError(f"a topology of {self.states} states cannot have the moves {moves}")
            if abs(sum(p for _, p in moves) - 1) > 1e-6:
                raise InputError(f"the probabilities of {moves} do not sum to one")

    @property
    def states(self) -> int:
        return len(self.moves)

    @property
    def has_cycles(self) -> bool:
        """Whether any move goes back to an earlier state."""
        return any(EXIT < target < state for state, moves in enumerate(self.moves) for target, _ in moves)

    @classmethod
    def normalized(cls, moves: Iterable[_Weighted], entries: _Weighted = entries) -> "Topology":
        """From probabilities that were rounded."""

        def scaled(own: _Weighted) -> Moves:
            total = sum(abs(p) for _, p in own) or 1
            return tuple((target, p / total) for target, p in own)

        return cls(tuple(map(scaled, moves)), scaled(entries))

    @classmethod
    def left_to_right(cls, states: int = 3, *, skips: bool = False) -> "Topology":
        def moves(state: int) -> Moves:
            onward = [n if n < states else EXIT for n in range(state + 1, min(state + 1 + skips, states) + 1)]
            return ((state, 0.75), *((target, 0.25 / len(onward)) for target in onward))

        return cls(tuple(map(moves, range(states))))

    @classmethod
    def silence(cls) -> "Topology":
        """An onset, three freely connected states for breath and noise, and an offset."""
        onset, middle = (tuple((first + n, 0.25) for n in range(4)) for first in (0, 1))
        return cls((onset, middle, middle, middle, ((4, 0.75), (EXIT, 0.25))))
