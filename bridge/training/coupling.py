"""From a model whose streams move in step to one whose chains need not (H8, H9)."""

import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from bridge.acoustic.coupling import ARTICULATORS, Coupling, sides
from bridge.acoustic.gestures import Configurations, named_gestures, with_subtrees
from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import POSTERIOR, gaussian_statistics
from bridge.acoustic.tree import Question, Tree
from bridge.acoustic.tying import Tying
from bridge.training.clustering import ContextStatistics, grow_tree
from bridge.training.pool import ShardPool
from bridge.training.settings import Settings
from bridge.training.shards import Shard, with_stream
from lexicons import InputError, Lexicon
from lexicons.arrays import Ints, distinct_rows

MIXED_LEAVES = 0.5  # for each leaf that a stream has already
_MOST_SHIFT = 3  # frames, in the first guess at how articulators lead and lag


def coupling_for(settings: Settings, lexicon: Lexicon) -> Coupling | None:
    """Yet to be trained. In an articulatory model, video follows the lips and audio the tongue."""
    if not (own := settings.asynchrony):
        return None
    chains, gestures = sides([stream.features for stream in settings.streams]), {}
    if own.kind == "articulatory":
        chains = tuple(int(stream.is_video) for stream in settings.streams)
        for base in dict.fromkeys(phone.base for phone in lexicon.phones):
            if not (sound := lexicon.language and lexicon.language.sound(base)):
                raise InputError(f"an articulatory model needs phones and their --language; {base!r} is none")
            gestures[base] = named_gestures(sound)
    return Coupling(own.slack, own.across, chains, own.weight, gestures)


def couple(model: AcousticModel, coupling: Coupling, shards: list[Shard], pool: ShardPool) -> Tying:
    """An articulatory model gets leaves for what its articulators do together, and occupancies of them."""
    plain = replace(model.tying, coupling=coupling.untrained(len(model.tying.root_bases)))
    if not (coupling.gestures and coupling.slack):
        return plain
    trees = []
    for n, tree in enumerate(plain.streams):
        task = partial(_mixed_statistics, tying=plain, stream=n)
        found = pool.sum(task, with_stream(shards, n))
        trees.append(_split_by_gestures(tree, found, Configurations(plain, coupling.gestures), plain.left))
    tying = replace(plain, streams=tuple(trees))
    pool.map(partial(_occupy, plain=plain, tying=tying), shards)
    return tying


def _split_by_gestures(tree: Tree, found: ContextStatistics, kinds: Configurations, centre: int) -> Tree:
    contexts, sums = found.merged()
    used, windows = np.unique(contexts[:, 1], return_inverse=True)
    phones = kinds.phones(used)
    questions = []
    for key in ARTICULATORS:
        values = sorted({value for phone in phones if (value := phone.tag(key))})
        questions += [Question(key, tuple(values)), *(Question(key, (value,)) for value in values)]
    every, leaves = np.ones(tree.leaves, bool), round((1 + MIXED_LEAVES) * tree.leaves)
    below = grow_tree(phones, questions, windows[:, None], contexts[:, 0], sums, every, leaves)
    return with_subtrees(tree, below, centre)


def _shifted(shard: Shard, tying: Tying, stream: int) -> Ints:
    """The configuration of each row of the occupancy, if the other articulators were a little early or late.

    Nothing says at first when they move, so each utterance tries other shifts.
    """
    assert tying.coupling
    occupancy, chain = shard.occupancy(), tying.coupling.chains[stream]
    roots = tying.streams[stream].leaf_roots[occupancy.leaves[:, stream]]
    random = np.random.default_rng(zlib.crc32(shard.ids[0].encode()))
    shifts = random.integers(-_MOST_SHIFT, _MOST_SHIFT + 1, (len(shard.ids), len(ARTICULATORS)))
    shifts[:, chain] = 0
    utterances = np.searchsorted(shard.bounds, occupancy.frames, side="right") - 1
    rows = np.arange(len(roots))[:, None] + shifts[utterances]
    return Configurations(tying, tying.coupling.gestures).of(roots.take(rows, mode="clip"), chain)


def _mixed_statistics(shard: Shard, tying: Tying, stream: int) -> ContextStatistics:
    occupancy = shard.occupancy()
    contexts, of_row = distinct_rows(np.c_[occupancy.leaves[:, stream], _shifted(shard, tying, stream)])
    posteriors = np.ones(len(of_row), POSTERIOR)
    posteriors["frame"], posteriors["gaussian"] = occupancy.frames, of_row
    sums = gaussian_statistics(shard.features()[stream], posteriors, len(contexts))
    return ContextStatistics([(contexts, sums)])


def _occupy(shard: Shard, plain: Tying, tying: Tying) -> None:
    assert tying.coupling
    kinds, in_step = Configurations(tying, tying.coupling.gestures), shard.occupancy()
    trees = enumerate(tying.streams)
    leaves = [kinds.leaves(tree, in_step.leaves[:, n], _shifted(shard, plain, n)) for n, tree in trees]
    shard.save("occupancy", in_step._replace(leaves=np.column_stack(leaves))._asdict())
