"""From words to phones: L∘G, built directly as a prefix tree for each state of the grammar.

Once a prefix identifies its word, the path jumps to a tail that all histories share. Nothing needs
determinising, so homophones need no disambiguation and no lexicon can make it blow up.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bridge.graph.network import ARC, JUMP, NONE, PAUSE, Network, set_arc
from bridge.runtime.jit import add_costs, grown, hot_kernel, intern, kernel, mix, new_index, with_room
from lexicons import Lexicon
from lexicons.arrays import Floats, Ints, Records, offsets_of, ranges
from lexicons.forms import form_costs
from lexicons.lm.word_graph import NO_ENTRY, WordGraph
from lexicons.pauses import PauseCosts, SilenceLike

SILENT_PHONE = 0
_TAG_COST = 0.01  # where the acoustics cannot tell two forms of a word apart, the plainer one wins


class Pronunciations(NamedTuple):
    """A lexicon as arrays. The costs of pausing are those of `PauseCosts`."""

    bounds: Ints
    symbols: Ints  # twice the number of a phone in `Lexicon.phones`, plus one if a pause may follow it
    rank: Ints  # of each entry, in order of its symbols
    cost: Floats
    form_cost: Floats  # counts as the language model's, so that one which knows tags replaces it
    after: Floats
    before: Floats
    within: Floats

    @classmethod
    def of(cls, lexicon: Lexicon, silence: SilenceLike) -> "Pronunciations":
        (bounds, phones), pauses = lexicon.spellings, PauseCosts.of(lexicon, silence)
        symbols = 2 * phones + pauses.inside
        cost = np.array([_TAG_COST * len(e.word.tags) - math.log(e.probability) for e in lexicon])
        forms, rank = form_costs(lexicon), _ranks(bounds, symbols)
        return cls(bounds, symbols, rank, cost - forms, forms, pauses.after, pauses.before, pauses.within)

    def respelled(self, symbols: Ints) -> "Pronunciations":
        return self._replace(symbols=symbols, rank=_ranks(self.bounds, symbols))

    def take(self, entries: Ints) -> "Pronunciations":
        """These entries, which may repeat, numbered afresh."""
        lengths, rows = np.diff(self.bounds)[entries], np.append(0, entries + 1)
        symbols = self.symbols[ranges(self.bounds[entries], lengths)]
        own = (
            self.rank[entries],
            self.cost[entries],
            self.form_cost[entries],
            self.after[rows],
            self.before[rows],
        )
        return Pronunciations(offsets_of(lengths), symbols, *own, self.within)


def _ranks(bounds: Ints, symbols: Ints) -> Ints:
    listed = symbols.tolist()
    spelled = [listed[first:stop] for first, stop in pairwise(bounds.tolist())]
    return np.argsort(sorted(range(len(spelled)), key=spelled.__getitem__))


def spell_out(grammar: WordGraph, words: Pronunciations) -> Network:
    """The graph of phones. State g is the grammar's state g; state `size + g` must pause to reach it.

    Where a word's cost depends on the pause before it, pauses lead to a second copy of the grammar.
    """
    own, copies = len(grammar.final), 1 + bool(words.before.any())
    size, starts = copies * own, len(grammar.starts)
    end = size + own
    start_states = end + 1 + np.arange(starts)
    backoff, final = grammar.entry == NO_ENTRY, np.flatnonzero(np.isfinite(grammar.final))

    def joints(src: Ints, dst: Ints | int, lm: Floats | float, pronunciation: float) -> tuple[Ints, Records]:
        arcs = np.full(len(src), np.array((0, NONE, NONE, NONE, 0, 0, 0), ARC))
        arcs["dst"], arcs["cost"], arcs["lm"], arcs["pronunciation"] = (
            dst,
            lm + pronunciation,
            lm,
            pronunciation,
        )
        return src, arcs

    pauses = joints(size + np.arange(own), size - own + np.arange(own), 0, 0)
    pauses[1]["label"], pauses[1]["word"] = SILENT_PHONE, PAUSE
    parts = [pauses]
    for paused in range(copies):
        src, dst = grammar.src[backoff] + paused * own, grammar.dst[backoff] + paused * own
        parts.append(joints(src, dst, grammar.cost[backoff], 0))
        parts.append(joints(final + paused * own, end, grammar.final[final], words.before[0, paused]))
    for pause, cost in enumerate(words.after[0]):
        if cost < np.inf:
            parts.append(joints(start_states, grammar.starts + pause * size, 0, cost))

    items = np.flatnonzero(~backoff)
    items = items[np.lexsort((words.rank[grammar.entry[items]], grammar.src[items]))]
    bounds = offsets_of(np.tile(np.bincount(grammar.src[items], minlength=own), copies))
    copy, items = np.repeat(np.arange(copies), len(items)), np.tile(items, copies)
    entries, targets = grammar.entry[items], grammar.dst[items]
    lm = grammar.cost[items] + words.form_cost[entries]
    variants = words.cost[entries] + words.before[entries + 1, copy]
    sources, arcs, states = _prefix_trees(bounds, entries, targets, lm, variants, words, end + 1 + starts)
    return Network.from_parts([*parts, (sources, arcs)], states, start_states, end)


@kernel
def _prefix_trees(
    bounds: Ints,
    entries: Ints,
    targets: Ints,
    lm: Floats,
    variants: Floats,
    words: Pronunciations,
    states: int,
) -> tuple[Ints, Records, int]:
    """Items (an entry, the grammar state that it leads to, two costs) are sorted by source, then by rank."""
    size = len(bounds) - 1
    sources, arcs, count = np.empty(4 * len(entries), np.int32), np.empty(4 * len(entries), ARC), 0
    tails = new_index()
    # A branch: its items, the phones read so far, its state, and the cost already charged.
    branches = [(bounds[state], bounds[state + 1], 0, state, 0.0) for state in range(size)]
    while branches:
        first, stop, depth, state, charged = branches.pop()
        while first < stop:
            entry = entries[first]
            symbols = words.symbols[words.bounds[entry] : words.bounds[entry + 1]]
            room = count + 3 * len(symbols) + 3
            sources, arcs = grown(sources, room), grown(arcs, room)
            total, last = lm[first] + variants[first], first + 1
            # A word that ends here sorts before its extensions, and takes an arc of its own.
            while depth + 1 < len(symbols) and last < stop:
                if words.symbols[words.bounds[entries[last]] + depth] != symbols[depth]:
                    break
                total = add_costs(total, lm[last] + variants[last])
                last += 1
            if last - first > 1:
                branches.append((first, last, depth + 1, states, total))
                count, states = _read(
                    sources,
                    arcs,
                    count,
                    state,
                    states,
                    symbols[depth],
                    total - charged,
                    words.within,
                    states + 1,
                )
                first = last
                continue

            # State tail + n precedes the word's phone n.
            tails = with_room(tails, 1)
            tail = intern(tails, mix(0, entry * size + targets[first]), states)
            sources[count] = state
            set_arc(arcs[count], tail + depth, JUMP, NONE, NONE, total - charged, lm[first], variants[first])
            count, first = count + 1, last
            if tail < states:
                continue
            states += len(symbols)
            for n in range(len(symbols) - 1):
                count, states = _read(
                    sources, arcs, count, tail + n, tail + n + 1, symbols[n], 0.0, words.within, states
                )
            for pause in range(2):
                cost, dst = words.after[entry + 1, pause], targets[last - 1] + pause * size
                if cost < np.inf:
                    sources[count] = tail + len(symbols) - 1
                    set_arc(arcs[count], dst, symbols[-1] >> 1, entry + 1, NONE, cost, 0.0, cost)
                    count += 1
    return sources[:count], arcs[:count], states


@hot_kernel
def _read(
    sources: Ints,
    arcs: Records,
    count: int,
    src: int,
    dst: int,
    symbol: int,
    cost: float,
    within: Floats,
    states: int,
) -> tuple[int, int]:
    """Add a phone inside a word, and any pause after it. Returns the new numbers of arcs and states."""
    may_pause = symbol & 1
    for pause in range(1 + may_pause):
        own = within[pause] * may_pause
        sources[count + pause] = src
        set_arc(arcs[count + pause], states if pause else dst, symbol >> 1, NONE, NONE, cost + own, 0.0, own)
    if may_pause:
        sources[count + 2] = states
        set_arc(arcs[count + 2], dst, SILENT_PHONE, NONE, NONE, 0.0, 0.0, 0.0)
    return count + 1 + 2 * may_pause, states + may_pause
