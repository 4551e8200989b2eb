"""Growing a decision tree by greedy likelihood splits, with questions found in the data (H12)."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count
from typing import Protocol

import numpy as np

from bridge.acoustic.gmm import moments
from bridge.acoustic.tree import BASE, Question, Tree, answers, value_of
from bridge.runtime.jit import sum_groups
from lexicons import Phone
from lexicons.arrays import Bools, Floats, Ints, distinct_rows, offsets_of
from lexicons.schemes.voice import MODE

FEWEST_FRAMES = 30  # in a leaf
_FEWEST_SEPARATE = 5  # frames; a mode with fewer of some state borrows another's
_NO_SPLIT = (-np.inf, 0, 0)
_VARIANCE_FLOOR = 0.02  # of the variance of all the data
_MOST_CLUSTERED = 400  # base phones; rarer ones are asked about only singly
_MOST_SUBSET_VALUES = 5  # a tag with more values is asked about one value at a time


@dataclass(frozen=True)
class ContextStatistics:
    """Rows of (window of phones, state), each with the [count, sums, sums of squares] of its frames."""

    parts: list[tuple[Ints, Floats]]

    def __add__(self, other: "ContextStatistics") -> "ContextStatistics":
        both = ContextStatistics(self.parts + other.parts)
        # Merging only when the rows have doubled keeps the whole sum linear in time.
        rows = [len(contexts) for contexts, _ in both.parts]
        return ContextStatistics([both.merged()]) if sum(rows) > 2 * rows[0] else both

    def merged(self) -> tuple[Ints, Floats]:
        contexts, groups = distinct_rows(np.concatenate([contexts for contexts, _ in self.parts]))
        sums, first = np.zeros((len(contexts), self.parts[0][1].shape[1])), 0
        for _, statistics in self.parts:
            sums[groups[first : first + len(statistics)]] += statistics  # a part's rows are distinct
            first += len(statistics)
        return contexts, sums


class Criterion(Protocol):
    def __call__(self, statistics: Floats) -> Floats:
        """The log likelihood of each row's frames under their own parameters. Their count is first."""

    def least_gain(self, statistics: Floats, rows: Ints) -> float:
        """What a split of these rows must gain to be worth its parameters."""


class _Likelihood:
    """The log likelihood of frames under their own diagonal Gaussian, up to a constant per frame."""

    def __init__(self, statistics: Floats) -> None:
        self._floor = _VARIANCE_FLOOR * moments(statistics.sum(axis=0))[2] + 1e-10

    def __call__(self, statistics: Floats) -> Floats:
        counts, _, variances = moments(statistics)
        likelihood: Floats = -0.5 * counts * np.log(variances + self._floor).sum(axis=-1)
        return likelihood

    def least_gain(self, statistics: Floats, rows: Ints) -> float:
        """Akaike's criterion, doubled because neighbouring frames are far from independent."""
        return 2.0 * statistics.shape[1]


def find_questions(
    phones: Sequence[Phone],
    lengths: Ints,
    centres: Ints,
    states: Ints,
    statistics: Floats,
    asks_about: Callable[[str], bool],
) -> list[Question]:
    """About each base phone, each cluster of base phones that sound alike, and the tags that it may.

    `lengths` has the number of each phone's states.
    """
    bases, base_of = np.unique([phone.base for phone in phones], return_inverse=True)
    groups = {(str(base),) for base in bases}
    likelihood, last = _Likelihood(statistics), lengths[centres] - 1
    for state in (0 * last, last // 2, last):  # a neighbour is felt most through its nearest state
        rows = np.flatnonzero(states == state)
        clusters = _agglomerate(sum_groups(statistics, rows, base_of[centres[rows]], len(bases)), likelihood)
        groups |= {tuple(sorted(bases[members].tolist())) for members in clusters}
    questions = [Question(BASE, group) for group in sorted(groups)]
    for key in sorted({key for phone in phones for key, _ in phone.tags if asks_about(key)}):
        values = sorted({value_of(phone, key) for phone in phones})
        sizes = range(1, len(values) // 2 + 1) if len(values) <= _MOST_SUBSET_VALUES else [1]
        questions += [Question(key, subset) for size in sizes for subset in combinations(values, size)]
    return questions


def _agglomerate(statistics: Floats, likelihood: _Likelihood) -> list[list[int]]:
    """Every cluster formed by merging, again and again, the pair that loses least likelihood."""
    seen = np.argsort(-statistics[:, 0], kind="stable")[: min((statistics[:, 0] > 0).sum(), _MOST_CLUSTERED)]
    members, statistics = [[int(row)] for row in seen], statistics[seen]
    # Equal weights, so that clusters follow the sounds and not their frequencies.
    statistics = statistics / statistics[:, :1]
    own, alive = likelihood(statistics), np.ones(len(seen), bool)

    def losses_with(row: int) -> Floats:
        losses = own[row] + own - likelihood(statistics[row] + statistics)
        return np.where(alive & (np.arange(len(seen)) != row), losses, np.inf)

    losses, clusters = np.array([losses_with(row) for row in range(len(seen))]), []
    for _ in range(len(seen) - 2):
        kept, gone = divmod(int(losses.argmin()), len(seen))
        members[kept] = members[kept] + members[gone]
        statistics[kept] += statistics[gone]
        own[kept], alive[gone] = likelihood(statistics[kept]), False
        losses[gone] = losses[:, gone] = np.inf
        losses[kept] = losses[:, kept] = losses_with(kept)
        clusters.append(members[kept])
    return clusters


def grow_tree(
    phones: Sequence[Phone],
    questions: Sequence[Question],
    windows: Ints,
    roots: Ints,
    statistics: Floats,
    splittable: Bools,
    leaves: int,
    fewest: int = FEWEST_FRAMES,
    centre: int | None = None,
    separate: bool = False,
    criterion: Criterion | None = None,
) -> Tree:
    """Split the `splittable` roots into that many leaves, or until no split is worth its parameters.

    `windows`, `roots` and `statistics` have a row for each context that was seen. No leaf gets
    fewer than `fewest` examples. The mode is the same all through a window, so only its `centre` is asked
    about that. With `separate` it is asked first, whatever that gains and even beyond `leaves`.
    """
    answered, likelihood = answers(questions, phones), criterion or _Likelihood(statistics)
    tree_roots = np.zeros(len(splittable), np.int64)
    splits: list[Ints] = []
    ends: list[tuple[Ints, int]] = []  # the places that refer to a leaf
    candidates: list[tuple[float, int, int, int, Ints, tuple[Ints, int]]] = []
    serial = count()
    is_mode = np.array([question.key == MODE for question in questions], bool)
    askable = np.ones((windows.shape[1], len(questions)), bool)
    if centre is not None:
        askable[np.arange(len(askable)) != centre] = ~is_mode
    forced = askable & is_mode

    def consider(rows: Ints, place: tuple[Ints, int]) -> None:
        best = partial(_best_split, windows, statistics, rows, answered, likelihood)
        gain, position, question = best(forced, min(fewest, _FEWEST_SEPARATE)) if separate else _NO_SPLIT
        gain, position, question = (np.inf, position, question) if gain > -np.inf else best(askable, fewest)
        if gain > likelihood.least_gain(statistics, rows):
            heapq.heappush(candidates, (-gain, next(serial), position, question, rows, place))
        else:
            ends.append(place)

    by_root, bounds = (
        np.argsort(roots, kind="stable"),
        offsets_of(np.bincount(roots, minlength=len(splittable))),
    )
    for root, may_split in enumerate(splittable):
        consider(by_root[bounds[root] : bounds[root + int(may_split)]], (tree_roots, root))
    while candidates and (len(tree_roots) + len(splits) < leaves or candidates[0][0] == -np.inf):
        _, _, position, question, rows, (parent, slot) = heapq.heappop(candidates)
        parent[slot] = len(splits)
        splits.append(np.array([position, question, 0, 0]))
        yes = answered[question, windows[rows, position]]
        consider(rows[~yes], (splits[-1], 2))
        consider(rows[yes], (splits[-1], 3))
    for leaf, (parent, slot) in enumerate(ends + [candidate[-1] for candidate in candidates]):
        parent[slot] = ~leaf
    table = np.array(splits, np.int64).reshape(-1, 4)
    used, table[:, 1] = np.unique(table[:, 1], return_inverse=True)
    return Tree(tuple(questions[question] for question in used), tree_roots, table)


def _best_split(
    windows: Ints,
    statistics: Floats,
    rows: Ints,
    answered: Bools,
    likelihood: Criterion,
    askable: Bools,
    fewest: int,
) -> tuple[float, int, int]:
    """The greatest gain in likelihood, and the position and question that give it."""
    best = _NO_SPLIT
    for position in np.flatnonzero(askable.any(axis=1)).tolist() if len(rows) > 1 else ():
        present, groups = np.unique(windows[rows, position], return_inverse=True)
        by_phone = sum_groups(statistics, rows, groups, len(present))
        total, sets = by_phone.sum(axis=0), answered[:, present]
        counts = sets @ by_phone[:, 0]
        allowed = np.flatnonzero(askable[position] & (counts >= fewest) & (total[0] - counts >= fewest))
        if len(allowed):
            yes = sets[allowed] @ by_phone
            # Rounded, so that of questions that divide the data alike the first is taken on any machine.
            gains = np.round(likelihood(yes) + likelihood(total - yes) - likelihood(total), 3)
            if gains.max() > best[0]:
                best = (float(gains.max()), position, int(allowed[gains.argmax()]))
    return best
