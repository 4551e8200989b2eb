"""L: the transducer from phones to words."""

from collections import Counter

import numpy as np

from lexicons.arrays import Ints, offsets_of
from lexicons.fst import BACKOFF, EPSILON, Fst, make_arcs
from lexicons.lexicon import Lexicon
from lexicons.lookup import SENTENCE_MARKS
from lexicons.network import prefix_tree
from lexicons.pauses import PauseCosts, SilenceLike

_START, _BETWEEN_WORDS, _BEFORE_SILENCE = range(3)
_SILENCE = 1  # its label


def word_symbols(lexicon: Lexicon) -> tuple[list[str], Ints]:
    """The table that Kaldi and icefall expect, and each entry's label in it."""
    names = [str(entry.word) for entry in lexicon]
    symbols = [EPSILON, *sorted(set(names) - set(SENTENCE_MARKS)), BACKOFF, *SENTENCE_MARKS]
    labels = {symbol: label for label, symbol in enumerate(symbols)}
    return symbols, np.array([labels[name] for name in names], np.int64)


def disambiguation_marks(lexicon: Lexicon) -> Ints:
    """A number from 1 for each pronunciation that is shared or begins another; otherwise 0.

    Silences are not counted, since a pause may stand where another word has one written.
    """
    bounds, phones = lexicon.spellings
    parents, _, ends = prefix_tree(offsets_of((phones > 0).astype(np.int64))[bounds], phones[phones > 0])
    ambiguous = np.bincount(ends, minlength=len(parents)) > 1
    ambiguous[parents] = True
    marks, given = np.zeros(len(lexicon), np.int64), Counter[int]()
    for entry in np.flatnonzero(ambiguous[ends]).tolist():
        given[ends[entry]] += 1
        marks[entry] = given[ends[entry]]
    return marks


def lexicon_fst(lexicon: Lexicon, silence: SilenceLike, disambiguate: bool) -> Fst:
    costs, (bounds, phones) = PauseCosts.of(lexicon, silence), lexicon.spellings
    outputs, words = word_symbols(lexicon)
    marks = disambiguation_marks(lexicon) if disambiguate else np.zeros(len(lexicon), np.int64)
    backoff, silence_mark = len(lexicon.phones) + 1, int(marks.max(initial=0)) + 1
    inputs = [EPSILON, *map(lexicon.symbol, lexicon.phones)]
    inputs += [f"#{n}" for n in range(silence_mark + 1) if disambiguate]

    # What a word costs may depend on whether a pause came before it; then words start from two states.
    states = _BEFORE_SILENCE + 1 + disambiguate
    homes = [_BETWEEN_WORDS, states] if costs.before.any() else [_BETWEEN_WORDS]
    states += len(homes) - 1
    endings = [_BETWEEN_WORDS, _BEFORE_SILENCE]
    parts = [make_arcs(_START, endings, 0, 0, costs.after[0])]
    if np.isfinite(costs.after[:, 1]).any():
        parts.append(
            make_arcs(_BEFORE_SILENCE, _BEFORE_SILENCE + 1 if disambiguate else homes[-1], _SILENCE, 0, 0)
        )
        if disambiguate:  # this mark tells optional silence from a word that is pronounced as silence
            parts.append(make_arcs(_BEFORE_SILENCE + 1, homes[-1], backoff + silence_mark, 0, 0))
    if disambiguate:
        parts.append(make_arcs(homes, homes, backoff, outputs.index(BACKOFF), 0))

    # A step is one label of one entry.
    at = bounds[1:][marks > 0]
    labels, inside = np.insert(phones + 1, at, backoff + marks[marks > 0]), np.insert(costs.inside, at, False)
    entry = np.repeat(np.arange(len(lexicon)), np.diff(bounds) + (marks > 0))
    spoken = words[entry] < outputs.index(BACKOFF)  # a Sphinx dictionary may list the sentence marks
    labels, inside, entry = labels[spoken], inside[spoken], entry[spoken]
    first, last = np.diff(entry, prepend=-1) != 0, np.diff(entry, append=-1) != 0
    dst = states + np.cumsum(~last) - 1
    src = np.roll(dst, 1)
    states += int((~last).sum())
    detour = states + np.cumsum(inside) - 1
    states += int(inside.sum())
    parts.append(make_arcs(detour[inside], dst[inside], _SILENCE, 0, 0))

    variant = -np.log([e.probability for e in lexicon])
    for paused, home in enumerate(homes):
        steps = np.flatnonzero(first | (not paused))
        own, starts = entry[steps], first[steps]
        cost = np.where(starts, variant[own] + costs.before[own + 1, paused], 0)
        for pause, (target, plain) in enumerate([(dst, 0.0), (detour, np.inf)]):
            onward = np.where(inside[steps], costs.within[pause], plain)
            parts.append(
                make_arcs(
                    np.where(starts, home, src[steps]),
                    np.where(last[steps], endings[pause], target[steps]),
                    labels[steps],
                    words[own] * starts,
                    cost + np.where(last[steps], costs.after[own + 1, pause], onward),
                )
            )
    final = np.full(states, np.inf, np.float32)
    final[homes] = costs.before[0, : len(homes)]
    return Fst(np.concatenate(parts), final, inputs, outputs)
