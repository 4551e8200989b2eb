"""Multi-path models (O6, O7): what a trained model needs besides, to follow speech said in syllables."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bridge.acoustic.biphones import Biphones, Blend, biphones, with_blends
from bridge.acoustic.model import AcousticModel, Stream
from bridge.acoustic.topology import EXIT
from bridge.acoustic.tree import Question, Tree, answers
from bridge.acoustic.tying import PhoneTying, Tying
from lexicons import InputError, Lexicon
from lexicons.arrays import Ints

# A phone with this tag takes one of the added leaves.
BRANCH, BIPHONE, PAUSE = "multipath_branch", "biphone", "pause"

_PAUSE_GAUSSIANS = 32
_PAUSE_FRAMES = 15  # on average


@dataclass(frozen=True, kw_only=True)
class Multipath:
    """Which paths to add at the edges of syllables. Costs are in units of the language model's score."""

    silence_branch: bool = True  # phones as they are next to silence
    biphone_branch: bool = True  # a syllable's last phone, whatever follows it
    pause: bool = True  # of one state, between the syllables of a word
    branch_cost: float = 2.0
    pause_cost: float = 0.0

    def __post_init__(self) -> None:
        if not (0 <= self.branch_cost < np.inf and 0 <= self.pause_cost < np.inf):
            raise InputError("the costs of a branch and of a pause must be finite, and not negative")


class Branching(NamedTuple):
    """What a graph compiler needs of a multi-path model."""

    paths: Multipath
    tying: Tying  # the model's own, whose trees first ask about BRANCH
    origins: Ints  # for each leaf of the first tree, the leaf of the plain model that it is most like


def with_branches(
    model: AcousticModel, lexicon: Lexicon, paths: Multipath
) -> tuple[AcousticModel, Branching]:
    """With leaves for biphones and for the pause. The lexicon tells how common each context is."""
    tying, phones = model.tying, PhoneTying(model.tying, lexicon.phones)
    counts = np.bincount(lexicon.spellings.phones, minlength=len(lexicon.phones)) + 1.0
    counts[0] += len(lexicon) / 2
    trees, streams, origins = [], [], []
    for tree, stream in zip(tying.streams, model.streams, strict=True):
        answered, added = answers(tree.questions, lexicon.phones), dict[int, Biphones]()
        for root in np.flatnonzero(~tying.silent_roots).tolist() * paths.biphone_branch:
            priors = np.tile(counts, (tying.left + 1 + tying.right, 1))
            priors[tying.left] *= (phones.first_root <= root) & (root < phones.first_root + phones.states)
            if priors[tying.left].any() and (own := biphones(tree, root, answered, tying.left, priors)):
                added[root] = own
        added |= _pause(tying, tree)
        # New leaves have Gaussians of their own, so they go before any that borrow.
        blends, at = [blend for own in added.values() for blend in own.blends], len(stream.gmm.bounds) - 1
        trees.append(_grafted(tree, added, tying.left, at))
        streams.append(_extended(stream, blends))
        origins.append(np.insert(np.arange(tree.leaves), at, [x.leaves[x.shares.argmax()] for x in blends]))

    lengths = _grafted(tying.durations, _pause(tying, tying.durations), tying.left, tying.durations.leaves)
    targets, probabilities = (table[pause_root(tying)] for table in tying.moves)
    stay = 1 - 1 / _PAUSE_FRAMES
    moves = np.where(probabilities > 0, np.log(np.where(targets == EXIT, 1 - stay, stay)), -np.inf)
    if durations := model.durations:  # silence is never counted, so any row will do
        rows = np.append(np.arange(len(durations.table)), 0)
        durations = replace(durations, table=durations.table[rows], decay=durations.decay[rows])
    tying = replace(tying, streams=tuple(trees), durations=lengths)
    transitions = np.vstack([model.transitions, moves])
    model = replace(model, tying=tying, streams=tuple(streams), transitions=transitions, durations=durations)
    return model, Branching(paths, tying, origins[0])


def pause_root(tying: Tying) -> int:
    """The pause has the shape of the last state of silence, which stays or exits, and hangs from its root."""
    return int(np.flatnonzero(tying.silent_roots)[-1])


def _pause(tying: Tying, tree: Tree) -> dict[int, Biphones]:
    """A tree of one leaf, which blends all of silence."""
    quiet = np.flatnonzero(tying.silent_roots[tree.leaf_roots])
    blend = Blend(quiet, np.full(len(quiet), 1 / len(quiet)))
    return {pause_root(tying): Biphones(np.zeros((0, 4), np.int64), [blend])}


def _grafted(tree: Tree, added: dict[int, Biphones], centre: int, at: int) -> Tree:
    """With a first question above each of those roots, which leads to its old tree or to the new one.

    The new leaves are numbered from `at`.
    """
    grafts = sum(1 + len(own.splits) for own in added.values())
    new_leaves = sum(len(own.blends) for own in added.values())

    def moved(nodes: Ints) -> Ints:
        return np.where(nodes >= 0, nodes + grafts, nodes - new_leaves * (~nodes >= at))

    roots, parts, split, leaf = moved(tree.roots), list[Ints](), 0, at
    for root, own in added.items():
        children, top = own.splits[:, 2:], split + 1 if len(own.splits) else ~leaf
        children = np.where(children >= 0, children + split + 1, children - leaf)
        parts += [np.array([[centre, len(tree.questions), roots[root], top]])]
        parts += [np.hstack([own.splits[:, :2], children])]
        roots[root], split, leaf = split, split + 1 + len(own.splits), leaf + len(own.blends)
    parts.append(np.hstack([tree.splits[:, :2], moved(tree.splits[:, 2:])]))
    return Tree((*tree.questions, Question(BRANCH, (BIPHONE, PAUSE))), roots, np.concatenate(parts))


def _extended(stream: Stream, blends: list[Blend]) -> Stream:
    """A biphone has as many Gaussians as the largest leaf in it, within reason. The last is the pause."""
    sizes = np.minimum(np.diff(stream.gmm.components[0]), 2 * len(stream.gmm) // stream.gmm.leaves + 1)
    most = [*(int(sizes[blend.leaves].max()) for blend in blends[:-1]), _PAUSE_GAUSSIANS]
    gmm, *unadapted = with_blends([stream.gmm, *filter(None, [stream.unadapted])], blends, most)
    return replace(stream, gmm=gmm, unadapted=unadapted[0] if unadapted else None)
