"""Training the labeller: two classifiers, and a semi-Markov CRF whose segments are reparanda."""

from collections.abc import Iterable

import numpy as np
from threadpoolctl import threadpool_limits

from bridge.disfluency import features
from bridge.disfluency.copies import FILLER, LONGEST, MARKER, WORD, Copies, Words
from bridge.disfluency.labeller import TrainedLabeller
from bridge.disfluency.loglinear import Weights, one_a_row
from bridge.disfluency.repairs import REP, Labelled
from bridge.disfluency.rules import Rules
from bridge.disfluency.spans import span_posteriors
from lexicons import InputError, Language
from lexicons.arrays import Ints, offsets_of
from lexicons.languages.language import LanguageLike


def train_disfluency(
    turns: Iterable[Labelled], language: LanguageLike = "en", *, penalty: float = 4.5, threshold: float = 0.2
) -> TrainedLabeller:
    """`penalty` is the strength of the L2 prior, and `threshold` is the labeller's."""
    if not (penalty > 0 and 0 < threshold < 1):
        raise InputError("the penalty must be positive, and the threshold between 0 and 1")
    turns, rules = list(turns), Rules(Language.load(language))
    text = Words.of([turn.words for turn in turns])
    kinds = np.array([_kind(turn, n) for turn in turns for n in range(len(turn.words))], np.int64)
    copies = Copies(text, kinds)
    ends, sizes, altered = _reparanda(turns, copies)
    if not len(ends):
        raise InputError("there are no repairs to learn from; mark them as [ reparandum + alteration ]")
    spans = np.zeros_like(copies.possible)
    spans[ends, sizes - 1] = True
    options = np.arange(LONGEST + 1)
    is_kind, fits = kinds[:, None] == np.arange(3), options <= copies.remaining[ends, None]
    steps = [
        (features.of_kinds(text, rules), is_kind, np.ones_like(is_kind), one_a_row),
        (features.of_reparanda(copies, rules), spans, copies.possible, span_posteriors),
        (features.of_alterations(copies, rules, ends, sizes), options == altered[:, None], fits, one_a_row),
    ]
    with threadpool_limits(1):  # so that the weights do not depend on the number of cores
        return TrainedLabeller(rules.language, [Weights.fit(*step, penalty) for step in steps], threshold)


def _kind(turn: Labelled, position: int) -> int:
    return FILLER if position in turn.fillers else MARKER if position in turn.markers else WORD


def _reparanda(turns: list[Labelled], copies: Copies) -> tuple[Ints, Ints, Ints]:
    """The last word and size of each, and the size of its alteration.

    Nested repairs are flattened: a run of REP words is cut at each interruption, and wherever it is too long.
    """
    altered: dict[int, int] = {}
    for turn, offset in zip(turns, offsets_of([len(turn.words) for turn in turns]), strict=False):
        for repair in turn.repairs:
            start, interruption, _, end = np.searchsorted(copies.positions, np.add(repair, offset))
            if start < interruption:
                altered[interruption - 1] = min(end - interruption, LONGEST)
    is_rep = np.array([label == REP for turn in turns for label in turn.labels], bool)[copies.positions]
    sizes: dict[int, int] = {}
    last = 0
    for n in np.flatnonzero(is_rep)[::-1].tolist():
        if n in altered or not 0 < last - n < LONGEST:
            last = n
        sizes[last] = last - n + 1
    table = np.array([(end, size, altered.get(end, 0)) for end, size in sizes.items()], np.int64).reshape(
        -1, 3
    )
    return table[:, 0], table[:, 1], table[:, 2]
