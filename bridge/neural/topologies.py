"""A network's outputs as phones with topologies, so that the common compiler makes their graphs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bridge.acoustic.topology import EXIT, Topology
from bridge.acoustic.tree import BASE, Question, Tree
from bridge.acoustic.tying import Tying
from lexicons import SILENCE
from lexicons.arrays import Floats, Ints

LAST = {"last": "yes"}  # tags a word's last token

_TOKEN = Topology((((0, 0.5), (1, 0.25), (EXIT, 0.25)), ((1, 0.5), (EXIT, 0.5))))  # then any blanks
_TO_BLANK, _TO_NEXT = 1, 2  # among the moves of its first state


class Units(NamedTuple):
    tying: Tying
    transitions: Floats
    outputs: Ints  # the network's output for each leaf


def base_of(token: str) -> str:
    """A token that is spelled like our silence is a phone of its own."""
    return f"{token}'" if token == SILENCE.base else token


def ctc_units(tokens: Sequence[str], blank: int, delimiter: int | None) -> Units:
    """Every string of outputs that CTC reads as some words has exactly one path.

    The duration tree bars two moves: straight on to the same token, and from a word's last token to blanks.
    Those are a pause instead, and so stay out of the word's span.
    """
    pause = [blank] + [delimiter] * (delimiter is not None)
    anywhere = tuple((state, 1 / (len(pause) + 1)) for state in (*range(len(pause)), EXIT))
    spoken = [n for n in range(len(tokens)) if n != blank]
    bases = [base_of(tokens[n]) for n in spoken]
    topologies = {SILENCE.base: Topology((anywhere,) * len(pause))} | dict.fromkeys(bases, _TOKEN)
    outputs = np.array(pause + [output for n in spoken for output in (n, blank)])

    roots, splits, barred = ~np.arange(len(outputs)), [], []
    for n in range(len(bases)):
        root, split, leaf = len(pause) + 2 * n, 3 * n, len(outputs) + 3 * n
        splits += [
            (0, 0, split + 1, split + 2),
            (1, n + 1, ~root, ~leaf),
            (1, n + 1, ~(leaf + 1), ~(leaf + 2)),
        ]
        barred += [(leaf, _TO_NEXT), (leaf + 1, _TO_BLANK), (leaf + 2, _TO_BLANK), (leaf + 2, _TO_NEXT)]
        roots[root] = split
    questions = (Question("last", (LAST["last"],)), *(Question(BASE, (base,)) for base in bases))
    tying = Tying(topologies, 0, 1, (Tree.unsplit(len(outputs)),), Tree(questions, roots, np.array(splits)))
    transitions = np.zeros((tying.durations.leaves, tying.moves[0].shape[1]))
    transitions[tuple(np.transpose(barred))] = -np.inf
    return Units(tying, transitions, outputs)


def phone_units(tokens: Sequence[str], silence: int, states: int) -> Units:
    """An output for each phone, which lasts at least `states` frames."""
    order = [silence, *(n for n in range(len(tokens)) if n != silence)]
    bases = [SILENCE.base, *(base_of(tokens[n]) for n in order[1:])]
    tying = Tying.monophone(dict.fromkeys(bases, Topology.left_to_right(states)), 1)
    return Units(tying, np.zeros_like(tying.initial_transitions()), np.repeat(order, states))
