"""Work out what 1,000 hours would take on 100 workers, from the measured costs of tasks of that size.

It trains a model as large as theirs on repeated speech, in a few tasks that each hold as many hours as one of
theirs. One worker process does them all. Its CPU time and the bytes that it exchanges are then scaled up.
"""

import json
import math
import pickle
import resource
import time
from collections import defaultdict
from concurrent.futures import Future, ProcessPoolExecutor
from functools import wraps
from statistics import mean
from typing import NamedTuple

import bridge
from benchmarks.measure import make_parser, save
from benchmarks.sizes import Inputs
from bridge.runtime import cluster
from bridge.training import pool
from bridge.training.trees import default_size

HOURS, WORKERS, BYTES_A_SECOND = 1000, 100, 1e9  # about what a link of 10 Gb/s carries
TASKS = pool.MOST_TASKS


class Task(NamedTuple):
    cpu: float
    reading: float  # of that, the seconds to read the step's function
    function_bytes: int
    exchanged_bytes: int  # its item and its result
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
    sizes = parcel.file.stat().st_size, len(task) + len(result), _written() - written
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


def training(inputs: Inputs, tasks: int, worker: ProcessPoolExecutor) -> dict:
    every = bridge.read_corpus(inputs.train)
    corpus = bridge.Corpus(
        every.utterances[: round(len(every) * tasks * HOURS / TASKS * 3600 / every.duration)]
    )
    leaves, gaussians = default_size(HOURS * 360_000)
    settings = bridge.Settings(
        streams=(bridge.StreamSettings(leaves=leaves, gaussians=gaussians),), speeds=()
    )
    pool.MOST_TASKS, meter, gathering = tasks, Meter(worker), []
    for name in ("sum", "map"):
        setattr(pool.ShardPool, name, _timed(getattr(pool.ShardPool, name), gathering))
    start = time.process_time()
    model = bridge.train(corpus, inputs.dictionary, settings, executor=meter)
    own, times = time.process_time() - start, HOURS * 3600 / corpus.duration
    features, *steps = meter.steps.values()
    # The monophones' steps count as if they too grew with the corpus, though they take a fixed sample.
    waves = math.ceil(TASKS / WORKERS)
    work = sum(waves * mean(x.cpu - x.reading for x in step) + step[0].reading for step in steps)
    exchanged = sum(TASKS * mean(x.exchanged_bytes for x in step) for step in steps)
    functions = sum(WORKERS * step[0].function_bytes for step in steps)
    every_task = [task for step in meter.steps.values() for task in step]
    written = times * sum(task.shard_bytes for task in every_task)
    seconds = {
        "features": times * sum(task.cpu for task in features) / WORKERS,
        "workers": work,
        "adding statistics": times * sum(gathering),
        "trees and updates": own - sum(gathering),
        "statistics in transit": exchanged / BYTES_A_SECOND,
        "shared files": (functions + written) / BYTES_A_SECOND,
    }
    return {
        "hours": corpus.duration / 3600,
        "gaussians": len(model.acoustic.streams[0].gmm),
        "steps": len(steps),
        "shards": len(features),
        "cpu seconds a shard": sum(task.cpu for task in every_task) / len(features),
        "largest function, MB": max(task.function_bytes for task in every_task) / 1e6,
        "largest exchange, MB": max(task.exchanged_bytes for task in every_task) / 1e6,
        "worker, MB": max(task.megabytes for task in every_task),
        "GB": {"statistics": exchanged / 1e9, "functions": functions / 1e9, "shards": written / 1e9},
        "minutes": {name: value / 60 for name, value in seconds.items()},
    }


def recognition(command, inputs: Inputs, worker: ProcessPoolExecutor, **options) -> dict:
    """The command's own process counts as if all of its time grew with the corpus."""
    corpus, out = bridge.read_corpus(inputs.test), inputs.folder / "scratch-cluster"
    command("en", inputs.sentence, out, overwrite=True, executor=Meter(worker), **options)
    meter, start, times = Meter(worker), time.process_time(), HOURS * 3600 / corpus.duration
    command("en", corpus, out, overwrite=True, executor=meter, **options)
    own, (tasks,) = time.process_time() - start, meter.steps.values()
    work, exchanged, written = (
        sum(getattr(x, n) for x in tasks) for n in ("cpu", "exchanged_bytes", "shard_bytes")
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
    def timed(*arguments):
        start, result = time.process_time(), method(*arguments)
        seconds.append(time.process_time() - start)
        return result

    return timed


def main() -> None:
    parser = make_parser("cluster", __doc__)
    parser.add_argument("--tasks", type=int, default=2, choices=range(1, 8), help="of five hours each")
    flags = parser.parse_args()
    usual, tenfold = (Inputs(flags.shared, flags.out, size) for size in ("usual", "tenfold"))
    with ProcessPoolExecutor(1) as worker:
        results = {"train": training(tenfold, flags.tasks, worker)}
        save(flags.out / "cluster.json", results)
        results["decode"] = recognition(bridge.decode, usual, worker, lm=usual.bigram)
        results["align"] = recognition(bridge.align, usual, worker)
    save(flags.out / "cluster.json", results)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
