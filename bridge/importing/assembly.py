"""A model of ours from another toolkit's phones, tied states and transitions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.acoustic.model import AcousticModel, Stream
from bridge.acoustic.topology import Topology
from bridge.acoustic.tree import BASE, Question, Tree, value_of
from bridge.acoustic.tying import Tying
from bridge.features.extraction import FeatureSource
from bridge.features.projection import Projection
from bridge.graph.compiler import GraphCompiler
from bridge.recognition.model import Model
from lexicons import Lexicon, Phone, Silence
from lexicons.arrays import Floats, Ints, offsets_of, ranges

_STRESSES = ("1", "2", "0", "")


class Mixture(NamedTuple):
    weights: Floats
    means: Floats
    variances: Floats


class Split(NamedTuple):
    """A node of a tree over numbered phones. Any other value is a leaf."""

    position: int
    phones: frozenset[int]
    yes: Any
    no: Any


class Hmms(NamedTuple):
    """For each state of each topology in turn: a tree of pdfs, and one of its moves' log probabilities."""

    topologies: dict[str, Topology]
    left: int
    right: int
    pdfs: list[Any]
    transitions: list[Any]


class Features(NamedTuple):
    sampling_rate: int
    source: FeatureSource
    projection: Projection


def joined(mixtures: Sequence[Mixture]) -> Gmm:
    """Weights of zero would have no logarithm."""
    weights, means, variances = map(np.concatenate, zip(*mixtures, strict=True))
    return Gmm(offsets_of([len(own.weights) for own in mixtures]), weights.clip(1e-30), means, variances)


def phone_named(symbol: str, lexicon: Lexicon) -> Phone:
    """As the lexicon reads that symbol, which its language may have a say in."""
    return next((p for p in lexicon.background.alphabet if str(p) == symbol), Phone.parse(symbol))


def assembled(
    hmms: Hmms,
    phones: Mapping[int, Phone],
    features: Features,
    lexicon: Lexicon,
    gmm: Gmm,
    unadapted: Gmm | None = None,
) -> Model:
    """Our leaves are not shared, so a pdf is copied for each leaf that has it."""
    key, values = _spelled_out(phones)
    tree, pdfs = _tree(hmms.pdfs, key, values)
    durations, rows = _tree(hmms.transitions, key, values)
    tying = Tying(hmms.topologies, hmms.left, hmms.right, (tree,), durations)
    transitions = np.full((len(rows), tying.moves[0].shape[1]), -np.inf)
    for leaf, row in enumerate(rows):
        transitions[leaf, : len(row)] = row
    copies = [_chosen(own, np.array(pdfs)) for own in (gmm, unadapted) if own]
    stream = Stream(features.source, features.projection, 1.0, *copies)
    GraphCompiler(tying, lexicon, Silence())  # which names any phone that the model lacks
    return Model(AcousticModel(features.sampling_rate, tying, (stream,), transitions), lexicon, Silence())


def _chosen(gmm: Gmm, leaves: Ints) -> Gmm:
    sizes = np.diff(gmm.bounds)[leaves]
    own = ranges(gmm.bounds[leaves], sizes)
    return Gmm(offsets_of(sizes), gmm.weights[own], gmm.means[own], gmm.variances[own])


def _spelled_out(phones: Mapping[int, Phone]) -> tuple[str, dict[int, list[str]]]:
    """The key that tells the phones apart, and each one's values.

    A vowel also stands in for the stresses that the model lacks.
    """
    key = " ".join([BASE, *sorted({name for phone in phones.values() for name, _ in phone.tags})])
    owners = {value_of(phone, key): number for number, phone in phones.items()}
    for stress, (number, phone) in product(_STRESSES[:-1], phones.items()):
        if phone.tag("stress") == stress:
            for other in _STRESSES:
                owners.setdefault(value_of(phone.tagged(stress=other), key), number)
    values = defaultdict(list)
    for value, number in owners.items():
        values[number].append(value)
    return key, values


def _tree(tops: Iterable[Any], key: str, values: Mapping[int, list[str]]) -> tuple[Tree, list[Any]]:
    """And the value at each of its leaves."""
    questions, leaves, splits = dict[frozenset[int], int](), list[Any](), list[list[int]]()

    def number(node: Any) -> int:
        if not isinstance(node, Split):
            leaves.append(node)
            return -len(leaves)
        own = len(splits)
        splits.append([node.position, questions.setdefault(node.phones, len(questions))])
        splits[own] += [number(node.no), number(node.yes)]
        return own

    roots = np.array(list(map(number, tops)))
    asked = (Question(key, tuple(x for phone in sorted(own) for x in values[phone])) for own in questions)
    return Tree(tuple(asked), roots, np.array(splits, np.int64).reshape(-1, 4)), leaves
