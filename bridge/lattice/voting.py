"""ROVER (H11): align several recognisers' words, and let them vote."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from bridge.corpus.labels import Interval
from bridge.evaluation.edits import GAP_COST, SUBSTITUTION_COST
from bridge.lattice.confusion import ConfusionNetwork
from bridge.lattice.hypothesis import Hypothesis
from lexicons import InputError
from lexicons.lookup import comparable

Ballot = Hypothesis | ConfusionNetwork | Sequence[Interval] | str
_Votes = list[Interval | None]  # at one place, from each recogniser so far


def rover(ballots: Iterable[Ballot], *, trust: float = 0.0, gap_confidence: float = 0.7) -> list[Interval]:
    """The winning words of one utterance, with their mean times and their scores as confidences.

    A word's score is its share of the votes, mixed with `trust` parts of its highest confidence, as in
    NIST's `maxconf`. Saying nothing has `gap_confidence`. The earlier recogniser wins a tie, so list the best
    one first.
    """
    if not 0 <= trust <= 1:
        raise InputError(f"trust must be from 0 to 1, not {trust}")
    places: list[_Votes] = []
    for voters, ballot in enumerate(ballots):
        places = _merged(places, _intervals(ballot), voters)
    winners = []
    for votes in places:
        parties: dict[str | None, _Votes] = {}
        for vote in votes:
            parties.setdefault(vote and comparable(vote.label), []).append(vote)
        scores = [
            (1 - trust) * len(party) / len(votes)
            + trust * max(_confidence(vote, gap_confidence) for vote in party)
            for party in parties.values()
        ]
        if words := list(filter(None, list(parties.values())[scores.index(max(scores))])):
            start, end = fmean(word.start for word in words), fmean(word.end for word in words)
            winners.append(Interval(words[0].label, start, end, max(scores)))
    return winners


def _confidence(vote: Interval | None, of_gap: float) -> float:
    return of_gap if vote is None else 1.0 if vote.confidence is None else vote.confidence


def _intervals(ballot: Ballot) -> Sequence[Interval]:
    if isinstance(ballot, Hypothesis) and not ballot.lattice.timed:
        ballot = ballot.text
    if isinstance(ballot, str):
        return [Interval(word, math.nan, math.nan) for word in ballot.split()]
    return ballot.intervals if isinstance(ballot, Hypothesis | ConfusionNetwork) else ballot


def _merged(places: list[_Votes], words: Sequence[Interval], voters: int) -> list[_Votes]:
    """With one more recogniser's words, aligned at sclite's costs to the nearest vote of each place."""
    said = [comparable(word.label) for word in words]
    # Each cell has its cost, and the places and words that its last move takes.
    table = [[(GAP_COST * j, 0, 1) for j in range(len(said) + 1)]]
    for votes in places:
        offered, above = {comparable(vote.label) for vote in votes if vote}, table[-1]
        skip, miss = (0, GAP_COST) if None in votes else (GAP_COST, SUBSTITUTION_COST)
        row = [(above[0][0] + skip, 1, 0)]
        for j, word in enumerate(said):
            paired = above[j][0] + miss * (word not in offered), 1, 1
            moves = paired, (above[j + 1][0] + skip, 1, 0), (row[j][0] + GAP_COST, 0, 1)
            row.append(min(moves, key=lambda move: move[0]))
        table.append(row)
    merged, i, j = [], len(places), len(said)
    while i or j:
        _, up, back = table[i][j]
        i, j = i - up, j - back
        merged.append([*(places[i] if up else [None] * voters), words[j] if back else None])
    return merged[::-1]
