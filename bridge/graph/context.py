"""From phones to units in context, for any width, across words, on demand.

A state of the result is a state of the phone graph, the phones behind it, and a promise of the
phones ahead. Looking ahead, instead of delaying each phone as Kaldi does, keeps every word's mark on
its own last phone, so lattices come out word-aligned. Contexts are remembered only as finely as
some tree can tell them apart, and the edges of an utterance or of a scope (H7) look like silence.

What is behind is a sequence of phones, each standing for its class. A promise is a sequence of sets
of phones. Either is packed into one integer, with the nearest in the lowest digit.
"""

from typing import NamedTuple

import numpy as np

from bridge.acoustic.tying import PhoneTying
from bridge.graph.network import ARC, JUMP, NONE, Network, set_arc
from bridge.runtime.jit import (
    add_costs,
    grown,
    hot_kernel,
    intern,
    kernel,
    mix,
    new_index,
    sort_order,
    wide,
    with_room,
)
from lexicons import InputError
from lexicons.arrays import Bools, Floats, Ints, Records, distinct_rows

_STATE = np.dtype([("state", "i8"), ("behind", "i8"), ("promise", "i8"), ("charged", "f8")])
_WINDOW = np.dtype([("behind", "i8"), ("phone", "i8"), ("ahead", "i8")])


class Contexts(NamedTuple):
    left_classes: Ints
    right_classes: Ints
    members: Bools  # [sets, phones]; set 0 has every phone
    sets: Ints  # [partitions, phones]: the set that holds each phone
    partitions: Ints  # [phones, slots]: how finely the promise after this phone divides the others
    ends_scope: Bools
    bits: int  # in a digit

    @classmethod
    def of(cls, phones: PhoneTying) -> "Contexts":
        right = phones.context_classes(1)
        # Later phones will ask about the nearer slots too. The farthest need only suit this phone.
        farthest, own = phones.farthest_classes()
        partitions = np.tile(np.arange(len(right)), (len(own), 1))
        partitions[:, -1:] = len(right) + own[:, None]
        classes = np.concatenate([right, farthest])
        blocks, block_of = distinct_rows(
            np.column_stack([np.indices(classes.shape)[0].ravel(), classes.ravel()])
        )
        outside, set_of = distinct_rows(
            np.vstack([classes[blocks[:, 0]] != blocks[:, 1:], np.zeros(len(own), bool)])
        )
        bits = max(outside.shape).bit_length()
        if bits * max(phones.tying.left, phones.tying.right) > 62:
            raise InputError(f"with so many phones, context is limited to {62 // bits} on each side")
        members, sets = outside == 0, set_of[block_of].reshape(classes.shape)
        return cls(phones.context_classes(-1), right, members, sets, partitions, phones.ends_scope, bits)


class _Futures(NamedTuple):
    """For each state, the sequences of phone classes that can follow it, and the cost of each."""

    offsets: Ints
    codes: Ints
    costs: Floats


def add_context(phones: Network, contexts: Contexts) -> tuple[Network, Ints]:
    """A network whose only epsilons are jumps, and the window of phones that each label stands for."""
    closures = Network(*_epsilon_closures(phones), phones.starts, phones.end)
    states = len(phones.offsets) - 1
    futures = _Futures(np.arange(states + 1), np.zeros(states, np.int64), np.zeros(states))
    for slot in reversed(range(len(contexts.right_classes))):
        digits = contexts.right_classes[slot] << slot * contexts.bits
        futures = _Futures(*_longer_futures(phones, closures, futures, digits, contexts.ends_scope))
    offsets, arcs, packed = _expand(phones, closures, futures, contexts)

    def unpacked(codes: Ints, width: int) -> Ints:
        return codes[:, None] >> contexts.bits * np.arange(width) & (1 << contexts.bits) - 1

    behind = unpacked(packed["behind"], len(contexts.left_classes))[:, ::-1]
    ahead = contexts.members.argmax(axis=1)[unpacked(packed["ahead"], len(contexts.right_classes))]
    windows = np.column_stack([behind, packed["phone"], ahead])
    return Network(offsets, arcs, np.arange(len(phones.starts)), len(phones.starts)), windows


@kernel
def _epsilon_closures(phones: Network) -> tuple[Ints, Records]:
    """For each state an arc to itself, then one for each path of epsilons that leaves it."""
    offsets, paths, count = np.zeros(len(phones.offsets), np.int64), np.empty(0, ARC), 0
    for state in range(len(offsets) - 1):
        paths = grown(paths, count + 1)
        set_arc(paths[count], state, NONE, NONE, NONE, 0.0, 0.0, 0.0)
        at, count = count, count + 1
        while at < count:
            for index in range(phones.offsets[paths[at]["dst"]], phones.offsets[paths[at]["dst"] + 1]):
                if phones.arcs[index]["label"] != NONE:
                    break  # epsilons come first
                paths = grown(paths, count + 1)
                _join(paths[count], paths[at], phones.arcs[index])
                count += 1
            at += 1
        offsets[state + 1] = count
    return offsets, paths[:count]


@kernel
def _join(result: Records, arc: Records, epsilon: Records) -> None:
    """`arc` followed by `epsilon`. `result` may be `arc` itself."""
    for_lm, for_variant = arc["lm"] + epsilon["lm"], arc["pronunciation"] + epsilon["pronunciation"]
    result["dst"], result["label"], result["word"], result["phone"] = (
        epsilon["dst"],
        arc["label"],
        arc["word"],
        NONE,
    )
    result["cost"], result["lm"], result["pronunciation"] = arc["cost"] + epsilon["cost"], for_lm, for_variant


@kernel
def _merge_alike(codes: Ints, costs: Floats, first: int, stop: int) -> int:
    """Sum the costs of equal codes in that stretch, in place; returns where it now stops."""
    if stop - first < 2:
        return stop
    old_codes, old_costs, count = codes[first:stop].copy(), costs[first:stop].copy(), first
    for index in sort_order(old_codes):
        if count > first and codes[count - 1] == old_codes[index]:
            costs[count - 1] = add_costs(costs[count - 1], old_costs[index])
        else:
            codes[count], costs[count] = old_codes[index], old_costs[index]
            count += 1
    return count


@kernel
def _longer_futures(
    phones: Network, closures: Network, shorter: _Futures, digits: Ints, ends_scope: Bools
) -> tuple[Ints, Ints, Floats]:
    offsets, codes, costs = np.zeros(len(phones.offsets), np.int64), np.empty(0, np.int64), np.empty(0)
    count = 0
    for state in range(len(offsets) - 1):
        if state == phones.end:  # silence for ever
            codes, costs = grown(codes, count + 1), grown(costs, count + 1)
            codes[count], costs[count] = 0, 0.0
            count += 1
        for index in range(phones.offsets[state], phones.offsets[state + 1]):
            step, first, stop, jump_cost = phones.arcs[index], index, index + 1, 0.0
            if step["label"] == NONE:
                continue
            if step["label"] == JUMP:
                first, stop, jump_cost = (
                    phones.offsets[step["dst"]],
                    phones.offsets[step["dst"] + 1],
                    step["cost"],
                )
            for arc in phones.arcs[first:stop]:
                for path in closures.arcs[closures.offsets[arc["dst"]] : closures.offsets[arc["dst"] + 1]]:
                    if not _reads_phones(phones, path["dst"]):
                        continue
                    for future in range(shorter.offsets[path["dst"]], shorter.offsets[path["dst"] + 1]):
                        if count == len(codes):
                            codes, costs = grown(codes, count + 1), grown(costs, count + 1)
                        seen = 0 if ends_scope[arc["label"]] else shorter.codes[future]
                        codes[count] = digits[arc["label"]] | seen
                        costs[count] = jump_cost + arc["cost"] + path["cost"] + shorter.costs[future]
                        count += 1
        count = offsets[state + 1] = _merge_alike(codes, costs, offsets[state], count)
    return offsets, codes[:count], costs[:count]


@hot_kernel
def _reads_phones(phones: Network, state: int) -> bool:
    """A state that has only epsilons is covered by the rest of its closure."""
    first, stop = phones.offsets[state], phones.offsets[state + 1]
    return state == phones.end or bool(stop > first and phones.arcs[stop - 1]["label"] != NONE)


@kernel
def _digit(code: int, slot: int, bits: int) -> int:
    return code >> slot * bits & (1 << bits) - 1


@hot_kernel
def _remembered(contexts: Contexts, behind: int, phone: int) -> int:
    """What is behind once this phone has been read."""
    code = 0
    for slot in range(0 if contexts.ends_scope[phone] else len(contexts.left_classes)):
        code |= contexts.left_classes[slot, phone] << slot * contexts.bits
        phone = _digit(behind, slot, contexts.bits)
    return code


@hot_kernel
def _renewed(contexts: Contexts, promise: int, phone: int, future: int) -> int:
    """The promise after this phone if that future follows it, or NONE if it would break the old one."""
    renewed = 0
    for slot in range(len(contexts.right_classes)):
        coming = _digit(future, slot, contexts.bits)
        if not contexts.members[_digit(promise >> contexts.bits, slot, contexts.bits), coming]:
            return NONE
        renewed |= contexts.sets[contexts.partitions[phone, slot], coming] << slot * contexts.bits
    return renewed


@kernel
def _expand(
    phones: Network, closures: Network, futures: _Futures, contexts: Contexts
) -> tuple[Ints, Records, Records]:
    end = len(phones.starts)
    states, state_count, state_index = np.zeros(end + 1, _STATE), end + 1, new_index()
    for number in range(end + 1):
        states[number]["state"] = phones.starts[number] if number < end else phones.end
    windows, window_index, window_count = np.empty(0, _WINDOW), new_index(), 0
    # Room that is never touched costs nothing, whereas growing holds two copies at once.
    offsets, arcs, count = np.zeros(1, np.int64), np.empty(8 * len(phones.arcs), ARC), 0
    promises, costs = np.empty(1, np.int64), np.empty(1)

    number = 0
    while number < state_count:
        state, behind, promise = states[number]["state"], states[number]["behind"], states[number]["promise"]
        charged, allowed = states[number]["charged"], contexts.members[_digit(promise, 0, contexts.bits)]
        # Epsilons are followed on arriving at a state, so only a start has yet to follow its own.
        first = closures.offsets[state]
        for lead in closures.arcs[first : closures.offsets[state + 1] if number < end else first + 1]:
            for arc in phones.arcs[phones.offsets[lead["dst"]] : phones.offsets[lead["dst"] + 1]]:
                jumps = arc["label"] == JUMP
                phone = wide(phones.arcs[phones.offsets[arc["dst"]]]["label"] if jumps else arc["label"])
                if phone == NONE or not allowed[phone]:
                    continue
                closes = not jumps and contexts.ends_scope[phone]
                remembered = behind if jumps else _remembered(contexts, behind, phone)
                for path in closures.arcs[closures.offsets[arc["dst"]] : closures.offsets[arc["dst"] + 1]]:
                    target = wide(path["dst"])
                    if jumps:
                        promises[0], costs[0], found = promise, 0.0, 1
                    elif _reads_phones(phones, target):
                        most, found = futures.offsets[target + 1] - futures.offsets[target], 0
                        promises, costs = grown(promises, most), grown(costs, most)
                        for future in range(futures.offsets[target], futures.offsets[target + 1]):
                            seen = 0 if closes else futures.codes[future]
                            promises[found] = _renewed(contexts, promise, phone, seen)
                            costs[found] = futures.costs[future]
                            found += promises[found] != NONE
                        found = _merge_alike(promises, costs, 0, found)
                    else:
                        continue
                    arcs, states = grown(arcs, count + found), grown(states, state_count + found)
                    windows = grown(windows, window_count + found)
                    state_index, window_index = with_room(state_index, found), with_room(window_index, found)
                    for n in range(found):
                        carried = 0 if closes else promises[n]
                        key = mix(mix(mix(0, target), remembered), carried)
                        dst = end if target == phones.end else intern(state_index, key, state_count)
                        if dst == state_count:
                            new, state_count = states[dst], state_count + 1
                            new["state"], new["behind"] = target, remembered
                            new["promise"], new["charged"] = carried, costs[n]
                        key = mix(mix(mix(0, behind), phone), promises[n])
                        window = JUMP if jumps else intern(window_index, key, window_count)
                        if window == window_count:
                            met, window_count = windows[window], window_count + 1
                            met["behind"], met["phone"], met["ahead"] = behind, phone, promises[n]
                        _join(arcs[count], arc, lead)
                        _join(arcs[count], arcs[count], path)
                        arcs[count]["dst"], arcs[count]["label"] = dst, window
                        arcs[count]["cost"] += states[dst]["charged"] - charged
                        count += 1
        number += 1
        offsets = grown(offsets, number + 1)
        offsets[number] = count
    return offsets[: number + 1], arcs[:count], windows[:window_count]
