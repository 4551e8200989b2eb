"""From words to phones: L∘G, built directly as a prefix tree for each state of the grammar.

Once a prefix identifies its word, the path jumps to a tail that all histories share. Nothing needs
determinising, so homophones need no disambiguation and no lexicon can make it blow up.
"""

from typing import NamedTuple

import numpy as np

from bridge.graph.grammar import Grammar
from bridge.graph.network import ARC, JUMP, NONE, PAUSE, Network, set_arc
from bridge.runtime.jit import add_costs, grown, intern, kernel, new_index
from lexicons import Lexicon
from lexicons.arrays import Floats, Ints, Records, offsets_of
from lexicons.lexicon_fst import silence_costs

SILENT_PHONE = 0


class Pronunciations(NamedTuple):
    """A lexicon as arrays, with phones numbered as in `Lexicon.phones`."""

    bounds: Ints
    phones: Ints
    rank: Ints  # of each entry, in order of its phones
    cost: Floats
    pause_costs: Floats  # [entries + 1, 2]: of no pause and of a pause, at the start and after each entry

    @classmethod
    def of(cls, lexicon: Lexicon, silence_probability: float) -> "Pronunciations":
        numbers = {phone: number for number, phone in enumerate(lexicon.phones)}
        spelled = [tuple(map(numbers.__getitem__, entry.phones)) for entry in lexicon]
        return cls(
            offsets_of([len(phones) for phones in spelled]),
            np.array([phone for phones in spelled for phone in phones], np.int64),
            np.argsort(sorted(range(len(spelled)), key=spelled.__getitem__)),
            -np.log([entry.probability for entry in lexicon]),
            np.tile(silence_costs(silence_probability), (len(lexicon) + 1, 1)),
        )


def spell_out(grammar: Grammar, words: Pronunciations) -> Network:
    """The graph of phones. State g is the grammar's state g; state `size + g` must pause to reach it."""
    size, starts = len(grammar.final), len(grammar.starts)
    end = 2 * size
    start_states = end + 1 + np.arange(starts)
    backoff, final = grammar.entry == NONE, np.flatnonzero(np.isfinite(grammar.final))

    def joints(src: Ints, dst: Ints | int, lm: Floats | float, pronunciation: float) -> tuple[Ints, Records]:
        arcs = np.full(len(src), np.array((0, NONE, NONE, NONE, 0, 0, 0), ARC))
        arcs["dst"], arcs["cost"], arcs["lm"], arcs["pronunciation"] = (
            dst,
            lm + pronunciation,
            lm,
            pronunciation,
        )
        return src, arcs

    pauses = joints(size + np.arange(size), np.arange(size), 0, 0)
    pauses[1]["label"], pauses[1]["word"] = SILENT_PHONE, PAUSE
    parts = [pauses, joints(grammar.src[backoff], grammar.dst[backoff], grammar.cost[backoff], 0)]
    parts.append(joints(final, end, grammar.final[final], 0))
    for pause, cost in enumerate(words.pause_costs[0]):
        if cost < np.inf:
            parts.append(joints(start_states, grammar.starts + pause * size, 0, cost))

    items = np.flatnonzero(~backoff)
    items = items[np.lexsort((words.rank[grammar.entry[items]], grammar.src[items]))]
    bounds = offsets_of(np.bincount(grammar.src[items], minlength=size))
    *trees, states = _prefix_trees(
        bounds, grammar.entry[items], grammar.dst[items], grammar.cost[items], words, end + 1 + starts
    )
    sources, arcs = (np.concatenate(column) for column in zip(*parts, trees, strict=True))
    return Network.from_arcs(sources, arcs, states, start_states, end)


@kernel
def _prefix_trees(
    bounds: Ints, entries: Ints, targets: Ints, lm: Floats, words: Pronunciations, states: int
) -> tuple[Ints, Records, int]:
    """Items (an entry, the grammar state that it leads to, a cost) are sorted by source, then by phones."""
    size = len(bounds) - 1
    sources, arcs, count = np.empty(0, np.int64), np.empty(0, ARC), 0
    tails = new_index()
    # A branch: its items, the phones read so far, its state, and the cost already charged.
    branches = [(bounds[state], bounds[state + 1], 0, state, 0.0) for state in range(size)]
    while branches:
        first, stop, depth, state, charged = branches.pop()
        while first < stop:
            entry = entries[first]
            phones = words.phones[words.bounds[entry] : words.bounds[entry + 1]]
            sources, arcs = grown(sources, count + len(phones) + 3), grown(arcs, count + len(phones) + 3)
            total, last = lm[first] + words.cost[entry], first + 1
            # A word that ends here sorts before its extensions, and takes an arc of its own.
            while depth + 1 < len(phones) and last < stop:
                if words.phones[words.bounds[entries[last]] + depth] != phones[depth]:
                    break
                total = add_costs(total, lm[last] + words.cost[entries[last]])
                last += 1
            if last - first > 1:
                sources[count] = state
                set_arc(arcs[count], states, phones[depth], NONE, NONE, total - charged, 0.0, 0.0)
                branches.append((first, last, depth + 1, states, total))
                count, states, first = count + 1, states + 1, last
                continue

            # State tail + n precedes the word's phone n.
            tail = intern(tails, entry * size + targets[first], states)
            sources[count] = state
            set_arc(
                arcs[count], tail + depth, JUMP, NONE, NONE, total - charged, lm[first], words.cost[entry]
            )
            count, first = count + 1, last
            if tail < states:
                continue
            states += len(phones)
            for n in range(len(phones) - 1):
                sources[count] = tail + n
                set_arc(arcs[count], tail + n + 1, phones[n], NONE, NONE, 0.0, 0.0, 0.0)
                count += 1
            for pause in range(2):
                cost, dst = words.pause_costs[entry + 1, pause], targets[last - 1] + pause * size
                if cost < np.inf:
                    sources[count] = states - 1
                    set_arc(arcs[count], dst, phones[-1], entry + 1, NONE, cost, 0.0, cost)
                    count += 1
    return sources[:count], arcs[:count], states
