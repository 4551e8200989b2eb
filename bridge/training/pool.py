"""Running tasks on shards, here or on a cluster, and keeping track of the files that they write."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from operator import add
from pathlib import Path
from typing import Any, TypeVar

from bridge.runtime.executors import Workers
from bridge.training.shards import Shard
from lexicons import InputError

R = TypeVar("R")

# A task sends back statistics as large as the model, so in a large corpus it sums several shards.
MOST_TASKS = 200


class ShardPool:
    def __init__(self, pool: Workers, threads: Workers, recorded: Iterable[Shard]) -> None:
        """`threads` are in this process. The files that the `recorded` shards have now are never deleted."""
        self._pool, self.threads = pool, threads
        self._first, self._kept = _paths(recorded), set[Path]()

    def map(self, task: Callable[[Shard], R], shards: Sequence[Shard], *, listens: bool = False) -> list[R]:
        """Only a task that `listens` gets the shards' speakers, who take long to send to a worker."""
        return list(chain.from_iterable(self._run(task, shards if listens else _silent(shards), list)))

    def sum(self, task: Callable[[Shard], R], shards: Sequence[Shard]) -> R:
        """In an order that depends on the shards alone."""
        total: R = reduce(add, self._run(task, _silent(shards), partial(reduce, add)))
        return total

    def keep(self, shards: Sequence[Shard]) -> None:
        """Their files are those of the latest checkpoint, and stay until the next."""
        self._kept = _paths(shards)
        if missing := [path for path in self._kept if not path.is_dir()]:
            raise InputError.at(missing[0], None, "this working file is gone; run again to start afresh")
        for shard in shards:
            self._sweep(shard)

    def _run(
        self, task: Callable[[Shard], R], shards: Sequence[Shard], combine: Callable[[Iterator[R]], Any]
    ) -> Iterator[Any]:
        size = -(-len(shards) // MOST_TASKS) or 1
        groups = [shards[first : first + size] for first in range(0, len(shards), size)]
        results = self._pool.map(partial(_perform, task, combine), groups)
        for (result, files), group in zip(results, groups, strict=True):
            for shard, own in zip(group, files, strict=True):
                if own != shard.files:
                    shard.files.update(own)
                    self._sweep(shard)
            yield result

    def _sweep(self, shard: Shard) -> None:
        for path in set(shard.folder.iterdir()) - _paths([shard]) - self._kept - self._first:
            shutil.rmtree(path, ignore_errors=True)


def _silent(shards: Sequence[Shard]) -> list[Shard]:
    """They still share their `files` with the originals."""
    return [replace(shard, speakers=[]) for shard in shards]


def _perform(
    task: Callable[[Shard], R], combine: Callable[[Iterator[R]], Any], shards: Sequence[Shard]
) -> tuple[Any, list[dict[str, str]]]:
    """On copies, so that nothing has changed until the result is back."""
    copies = [replace(shard, files=dict(shard.files)) for shard in shards]
    return combine(map(task, copies)), [shard.files for shard in copies]


def _paths(shards: Iterable[Shard]) -> set[Path]:
    return {shard.folder / name for shard in shards for name in shard.files.values()}
