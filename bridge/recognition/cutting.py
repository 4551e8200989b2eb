"""Decoding long utterances in pieces, as if they were whole."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from bridge.corpus.pieces import quiet_pieces
from bridge.corpus.utterance import Corpus, Utterance
from bridge.lattice.joining import joined
from bridge.lattice.lattice import Lattice
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, UtteranceError

R = TypeVar("R")
Use = Callable[[Utterance, Lattice], R]


@dataclass(frozen=True)
class Piece:
    """One that is decoded, and waits for the others."""

    utterance: Utterance
    lattice: Lattice


def decode_in_pieces(
    corpus: Corpus,
    decode: Callable[[Corpus, Use[R | Piece]], Iterable[R | Piece | Failure]],
    use: Use[R],
    jobs: int | None,
) -> Iterator[R | Failure]:
    """`decode` sees the pieces as utterances of the same speaker. `use` sees only whole utterances."""
    utterances, failures = [], list(corpus.failures)
    places: dict[str, tuple[Utterance, float]] = {}  # of each piece: its whole, and its start within that
    waiting: dict[str, tuple[int, list[Piece]]] = {}  # of each whole: how many it has, and those decoded
    with workers(jobs) as pool:
        for whole, pieces in zip(corpus, pool.map(_cut, corpus), strict=True):
            if isinstance(pieces, Failure):
                failures.append(pieces)
                continue
            if len(pieces) > 1:
                pieces = [replace(piece, id=f"{whole.id} {n:06d}") for n, piece in enumerate(pieces)]
                places |= {piece.id: (whole, piece.start - whole.start) for piece in pieces}
                waiting[whole.id] = len(pieces), []
            utterances += pieces

    def keep(utterance: Utterance, lattice: Lattice) -> R | Piece:
        return Piece(utterance, lattice) if utterance.id in places else use(utterance, lattice)

    for result in decode(Corpus(utterances, failures), keep):
        if isinstance(result, Failure) and result.utterance in places:
            whole, start = places[result.utterance]
            if waiting.pop(whole.id, None):
                yield Failure(whole.id, f"from {start:.0f} s on: {result.reason}")
        elif not isinstance(result, Piece):
            yield result
        elif (whole := places[result.utterance.id][0]).id in waiting:
            count, done = waiting[whole.id]
            done.append(result)
            if len(done) == count:
                del waiting[whole.id]
                done.sort(key=lambda piece: piece.utterance.start)
                lattice = joined([x.lattice for x in done], [places[x.utterance.id][1] for x in done])
                done.clear()
                yield use(whole, replace(lattice, id=whole.id, origin=whole.origin, utterance=whole))


def _cut(utterance: Utterance) -> list[Utterance] | Failure:
    try:
        return quiet_pieces(utterance)
    except UtteranceError as error:
        return Failure(utterance.id, str(error))
