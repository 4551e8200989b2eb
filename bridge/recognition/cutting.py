"""Searching long utterances in pieces, and putting the results together as if they were whole."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from bridge.corpus.pieces import quiet_pieces
from bridge.corpus.utterance import Corpus, Utterance
from bridge.lattice.joining import joined
from bridge.lattice.lattice import Lattice
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError

R = TypeVar("R")
T = TypeVar("T")
Use = Callable[[Utterance, Lattice], R]


def numbered(piece: Utterance, number: int) -> Utterance:
    # No utterance that was read from a file has a space in its id.
    return replace(piece, id=f"{piece.id} {number:06d}")


@dataclass(frozen=True)
class Piece(Generic[T]):
    """One that has been searched, and waits for the others."""

    utterance: Utterance
    found: T


class Pieces:
    """A corpus in which each utterance that was cut has become several of the same speaker."""

    def __init__(self, corpus: Corpus, cuts: Iterable[list[Utterance] | Failure]) -> None:
        """`cuts` has each utterance's pieces. One that is its own only piece stays as it is."""
        utterances, failures = [], list(corpus.failures)
        self._places: dict[str, tuple[Utterance, float]] = {}  # each piece's whole, and its start within that
        self._counts: dict[str, int] = {}
        for whole, own in zip(corpus, cuts, strict=True):
            if isinstance(own, Failure):
                failures.append(own)
            elif len(own) == 1:
                utterances.append(whole)
            else:
                utterances += (own := [numbered(piece, n) for n, piece in enumerate(own)])
                self._places |= {piece.id: (whole, piece.start - whole.start) for piece in own}
                self._counts[whole.id] = len(own)
        self.corpus = Corpus(utterances, failures)

    def __contains__(self, id: str) -> bool:
        """Whether that is a piece, and not a whole utterance."""
        return id in self._places

    def whole_id(self, id: str) -> str:
        return self._places[id][0].id if id in self else id

    def blamed(self, results: Iterable[R | Failure]) -> Iterator[R | Failure]:
        """With the failures of an utterance's pieces as one failure of its own."""
        failed = set[str]()
        for result in results:
            if not (isinstance(result, Failure) and result.utterance in self):
                yield result
                continue
            whole, start = self._places[result.utterance]
            if whole.id not in failed:
                failed.add(whole.id)
                yield Failure(whole.id, f"from {start:.0f} s on: {result.reason}")

    def assembled(
        self, results: Iterable[R | Piece[T] | Failure], join: Callable[[Utterance, list[Piece[T]]], R]
    ) -> Iterator[R | Failure]:
        """One result for each whole. `join` is given its pieces in order, as soon as all have come."""
        done = defaultdict[str, list[Piece[T]]](list)
        for result in self.blamed(results):
            if not isinstance(result, Piece):
                yield result
                continue
            whole, _ = self._places[result.utterance.id]
            done[whole.id].append(result)
            if len(done[whole.id]) == self._counts[whole.id]:
                yield join(whole, sorted(done.pop(whole.id), key=lambda piece: piece.utterance.start))


def decode_in_pieces(
    corpus: Corpus,
    decode: Callable[[Corpus, Use[R | Piece[Lattice]]], Iterable[R | Piece[Lattice] | Failure]],
    use: Use[R],
    jobs: int | None,
) -> Iterator[R | Failure]:
    """`decode` sees the pieces, which are cut where it is quiet. `use` sees only whole utterances."""
    with workers(jobs) as pool:
        pieces = Pieces(corpus, pool.map(_cut, corpus))

    def keep(utterance: Utterance, lattice: Lattice) -> R | Piece[Lattice]:
        return Piece(utterance, lattice) if utterance.id in pieces else use(utterance, lattice)

    def join(whole: Utterance, done: list[Piece[Lattice]]) -> R:
        lattice = joined([x.found for x in done], [x.utterance.start - whole.start for x in done])
        done.clear()  # an hour's pieces are as large again as its lattice
        return use(whole, replace(lattice, id=whole.id, origin=whole.origin, utterance=whole))

    return pieces.assembled(decode(pieces.corpus, keep), join)


def _cut(utterance: Utterance) -> list[Utterance] | Failure:
    try:
        return quiet_pieces(utterance)
    except UtteranceError as error:
        return Failure(utterance.id, str(error))
