"""Work out what 1,000 hours would take on 100 workers, from the measured costs of each shard.

It forces a model as large as theirs onto four shards of speech, which one worker process trains. Each step's
CPU time and bytes are then scaled by the shards, tasks or workers that they depend on.
"""

import json
import pickle
import resource
import time
from collections import defaultdict
from concurrent.futures import Future, ProcessPoolExecutor
from functools import wraps
from itertools import islice
from statistics import mean
from typing import NamedTuple

import bridge
from benchmarks.measure import make_parser, save
from benchmarks.sizes import Inputs
from bridge.acoustic import gmm
from bridge.runtime import cluster
from bridge.training import pool, shards
from bridge.training.trees import default_size

HOURS, WORKERS, BYTES_A_SECOND = 1000, 100, 1e9  # about what a link of 10 Gb/s carries
TASKS, SHARD_SECONDS = pool.MOST_TASKS, shards.SHARD_SECONDS[1]


class Task(NamedTuple):
    cpu: float
    reading: float  # of that, the seconds to read the step's function
    function_bytes: int
    item_bytes: int
    result_bytes: int
    shard_bytes: int  # written to the shared file system
    megabytes: int


def _written() -> int:
    with open("/proc/self/io") as file:  # noqa: PTH123
        return int(dict(line.split(": ") for line in file)["wchar"])


def _metered(function, task: bytes) -> tuple:
    start, written, (parcel, _) = time.process_time(), _written(), pickle.loads(task)
    cluster._unpacked(parcel)
    reading = time.process_time() - start
    result = pickle.dumps(function(task))
    sizes = parcel.file.stat().st_size, len(task), len(result), _written() - written
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return parcel.file, Task(time.process_time() - start, reading, *sizes, peak), result


class Meter:
    """An executor that keeps the costs of each step's tasks."""

    def __init__(self, worker: ProcessPoolExecutor) -> None:
        self._worker, self.steps = worker, defaultdict(list)

    def submit(self, function, task: bytes) -> Future:
        step, costs, result = self._worker.submit(_metered, function, task).result()
        self.steps[step].append(costs)
        (future := Future()).set_result(pickle.loads(result))
        return future


def training(inputs: Inputs, worker: ProcessPoolExecutor) -> dict:
    batches = islice(bridge.read_corpus(inputs.train).batches(SHARD_SECONDS), 4)
    corpus = bridge.Corpus(utterance for batch in batches for group in batch for utterance in group)
    leaves, gaussians = default_size(HOURS * 360_000)
    settings = bridge.Settings(
        streams=(bridge.StreamSettings(leaves=leaves, gaussians=gaussians),), speeds=()
    )
    # Two shards to a task, so that tasks add statistics too; and Gaussians split however little they hear.
    pool.MOST_TASKS, shards.SHARD_SECONDS = 2, (SHARD_SECONDS, SHARD_SECONDS)
    gmm.FEWEST_FRAMES, gmm.FRAMES_TO_SPLIT = 0, 0.01
    meter, mapping, pickling, packing = Meter(worker), [], [], []
    pool.ShardPool.sum, pool.ShardPool.map = (
        _timed(x, mapping) for x in (pool.ShardPool.sum, pool.ShardPool.map)
    )
    cluster._packed = _timed(cluster._packed, packing)
    timed, plain = _timed(cluster.pickled, pickling), cluster.pickled
    cluster.pickled = lambda value: (plain if callable(value) else timed)(value)
    start = time.process_time()
    model = bridge.train(corpus, inputs.dictionary, settings, executor=meter)
    own, times = time.process_time() - start, HOURS * 3600 / corpus.duration

    # The monophones' steps count as if they too grew with the corpus, though they take a fixed sample.
    steps = list(meter.steps.values())
    tasks = [task for step in steps for task in step]
    work = sum(task.cpu - task.reading for task in tasks)
    gigabytes = {
        "statistics": sum(TASKS * mean(task.result_bytes for task in step) for step in steps) / 1e9,
        "shards' descriptions": times * sum(task.item_bytes for task in tasks) / 1e9,
        "models": sum(WORKERS * step[0].function_bytes for step in steps) / 1e9,
        "shards' files": times * sum(task.shard_bytes for task in tasks) / 1e9,
    }
    seconds = {
        "workers": times * work / WORKERS + sum(step[0].reading for step in steps),
        "describing shards": times * sum(pickling),
        "adding statistics": TASKS / pool.MOST_TASKS * (sum(mapping) - sum(pickling) - sum(packing)),
        "trees, updates and packing": own - sum(mapping) + sum(packing),
        "transit": sum(gigabytes.values()) * 1e9 / BYTES_A_SECOND,
    }
    return {
        "hours": corpus.duration / 3600,
        "leaves": model.tying.streams[0].leaves,
        "gaussians": len(model.acoustic.streams[0].gmm),
        "steps": len(steps),
        "cpu seconds a shard": work * SHARD_SECONDS / corpus.duration,
        "largest function, MB": max(task.function_bytes for task in tasks) / 1e6,
        "largest result, MB": max(task.result_bytes for task in tasks) / 1e6,
        "worker, MB": max(task.megabytes for task in tasks),
        "GB": gigabytes,
        "minutes": {name: value / 60 for name, value in seconds.items()},
    }


def recognition(command, inputs: Inputs, worker: ProcessPoolExecutor, **options) -> dict:
    corpus, out = bridge.read_corpus(inputs.test), inputs.folder / f"cluster-{command.__name__}"
    for _ in range(2):  # the second time, all is cached, and the cost is that of starting
        start = time.process_time()
        command("en", inputs.sentence, out, overwrite=True, executor=Meter(worker), **options)
    starting = time.process_time() - start
    meter, start, times = Meter(worker), time.process_time(), HOURS * 3600 / corpus.duration
    command("en", corpus, out, overwrite=True, executor=meter, **options)
    own, (tasks,) = max(time.process_time() - start - starting, 0), meter.steps.values()
    work, exchanged, written = (
        sum(getattr(x, n) for x in tasks) for n in ("cpu", "result_bytes", "shard_bytes")
    )
    moved = times * (exchanged + written) + WORKERS * tasks[0].function_bytes
    seconds = {"workers": times * work / WORKERS, "command": times * own, "transit": moved / BYTES_A_SECOND}
    return {
        "cpu seconds an hour": work * times / HOURS,
        "function, MB": tasks[0].function_bytes / 1e6,
        "GB": moved / 1e9,
        "minutes": {name: value / 60 for name, value in seconds.items()},
    }


def _timed(method, seconds: list):
    @wraps(method)
    def timed(*arguments, **options):
        start, result = time.process_time(), method(*arguments, **options)
        seconds.append(time.process_time() - start)
        return result

    return timed


def main() -> None:
    parser = make_parser("cluster", __doc__)
    flags = parser.parse_args()
    usual = Inputs(flags.shared, flags.out, "usual")
    with ProcessPoolExecutor(1) as worker:
        results = {"train": training(usual, worker)}
        save(flags.out / "cluster.json", results)
        results["decode"] = recognition(bridge.decode, usual, worker, lm=usual.bigram)
        results["align"] = recognition(bridge.align, usual, worker)
    save(flags.out / "cluster.json", results)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
