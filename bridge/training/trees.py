"""A stage's trees: one for each stream, and one for any explicit durations."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import msgspec

from bridge.acoustic.tree import BASE, Question, Tree, value_of
from bridge.acoustic.tying import Tying
from bridge.graph.compiler import GraphCompiler
from bridge.training import statistics
from bridge.training.clustering import FEWEST_FRAMES, ContextStatistics, find_questions, grow_tree
from bridge.training.pool import ShardPool
from bridge.training.settings import Settings, StreamSettings, TreeSettings
from bridge.training.shards import Shard, with_stream
from lexicons.schemes.voice import MODE

DURATION_SIZE = 0.5  # of the splits that a stream would get
CODEBOOK_SIZE, LEAF_SIZE = 0.5, 3.0  # likewise, in the two stages of a semi-continuous stream
FEWEST_DURATIONS = 12  # in a leaf
FEWEST_SPLITS = 100  # allowed to a tree after the first, whose few parameters a small corpus can afford
_SMALL_HOURS, _LARGE_HOURS = 7, 1000  # past which a model grows slowly, and then no more


def default_size(frames: int) -> tuple[int, int]:
    """Splits of a tree, and Gaussians, for that much speech. Chosen on corpora of 0.2 to 4 hours.

    Larger ones head for what Kaldi's LibriSpeech recipe gives 960 hours: 7,000 leaves and 150,000 Gaussians.
    """
    hours = min(frames / 360_000, _SMALL_HOURS)
    times = min(max(frames / 360_000, _SMALL_HOURS), _LARGE_HOURS) / _SMALL_HOURS
    return round(min(600 * hours, 1100 * hours**0.5) * times**0.18), round(4200 * hours**0.9 * times**0.37)


class Grown(NamedTuple):
    tying: Tying
    questions: list[list[Question]]  # that each stream's tree could ask


def stream_splits(stream: StreamSettings, number: int, frames: int) -> float:
    """Those that the data gives a stream with a mixture for each leaf."""
    return max(stream.size * default_size(frames)[0], FEWEST_SPLITS * (number > 0))


def grow_trees(
    shards: list[Shard],
    compiler: GraphCompiler,
    settings: Settings,
    frames: int,
    size: float,
    pool: ShardPool,
) -> Grown:
    """From the shards' alignments, with `size` times the final number of leaves, or of codebooks."""
    left, right, phones = settings.left_context, settings.right_context, compiler.lexicon.phones
    old, silent = compiler.phones, compiler.phones.tying.silent_roots
    classes: list[Question] = []  # of phones that sound alike, which only the first stream can tell
    asked: list[list[Question]] = []

    def grow(
        own: TreeSettings,
        splits: float,
        fewest: int,
        task: Callable[..., ContextStatistics],
        shared: bool = False,
        stream: int | None = None,
    ) -> Tree:
        """The leaves of a `shared` tree are codebooks, which modes part only if they are separate."""
        task = partial(task, left=left, right=right, ends_scope=old.ends_scope)
        contexts, sums = pool.sum(task, with_stream(shards, stream)).merged()
        windows, states = contexts[:, :-1], contexts[:, -1]
        found = find_questions(phones, old.states, windows[:, left], states, sums, own.asks_about)
        asked.append(list(dict.fromkeys([*classes, *found])))
        classes[:] = classes or [question for question in found if question.key == BASE]
        separate = settings.separate and own.asks_about(MODE)
        copies = len({value_of(phone, MODE) for phone in phones}) - 1 if separate else 0
        leaves = round(size * (own.leaves or len(silent) + copies * int((~silent).sum()) + splits))
        roots = old.first_root[windows[:, left]] + states
        questions = [question for question in asked[-1] if separate or not shared or question.key != MODE]
        return grow_tree(phones, questions, windows, roots, sums, ~silent, leaves, fewest, left, separate)

    trees = []
    for n, own in enumerate(settings.streams):
        splits = stream_splits(own, n, frames)
        if own.semi_continuous:
            splits = max(own.leaves - len(silent), 0) / LEAF_SIZE if own.leaves else splits
            own, splits = msgspec.structs.replace(own, leaves=own.codebooks), CODEBOOK_SIZE * splits
        task = partial(statistics.context_statistics, stream=n)
        trees.append(grow(own, splits, FEWEST_FRAMES, task, own.semi_continuous, n))
    durations = trees[0]
    if timed := settings.durations:
        task = partial(statistics.duration_statistics, unit=timed.unit)
        splits = max(DURATION_SIZE * default_size(frames)[0], FEWEST_SPLITS)
        durations = grow(timed, splits, FEWEST_DURATIONS, task)
    return Grown(Tying(old.tying.topologies, left, right, tuple(trees), durations), asked[: len(trees)])
