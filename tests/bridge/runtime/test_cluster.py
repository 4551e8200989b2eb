import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bridge
from bridge.recognition import passes
from bridge.runtime import cluster
from tests.folders import contents

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("bridge.training.shards.SHARD_SECONDS", (8, 8))
    monkeypatch.setattr("bridge.training.pool.MOST_TASKS", 4)
    monkeypatch.setattr(passes, "BATCH_SECONDS", 0.1)


class Killer(distributed.SchedulerPlugin):
    """Kills a worker as it is given the task of this number."""

    def __init__(self, processes, number):
        self.processes, self.left, self.lost, self.again = processes, number, None, threading.Event()

    async def start(self, scheduler):
        self.scheduler = scheduler

    def transition(self, key, start, finish, *_, **__):
        if finish == "processing":
            self.left -= 1
            if key == self.lost:
                self.again.set()
            elif not self.left:
                self.lost = key
                self.processes[int(self.scheduler.tasks[key].processing_on.name)].kill()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(spoken, pbridge, tmp_path, monkeypatch):
    (tmp_path / "short.toml").write_text('stages = ["mono", "sat"]\nspeeds = []')
    (tmp_path / "corpus").mkdir()
    for file in (spoken / "train").glob("*/*[0-3].*"):
        (tmp_path / "corpus" / file.parent.name).mkdir(exist_ok=True)
        os.link(file, tmp_path / "corpus" / file.parent.name / file.name)
    monkeypatch.chdir(tmp_path)  # which is not where the workers start

    def run(out, *options):
        training = "--lexicon", spoken / "lexicon.txt", "--config", "short.toml"
        assert pbridge("train", "corpus", f"{out}/model", *training, *options)[0] == 0
        decoding = f"{out}/decoded", "--lm", spoken / "flat.arpa"
        assert pbridge("decode", f"{out}/model", spoken / "test", *decoding, *options)[0] == 0
        assert pbridge("align", f"{out}/model", spoken / "test", f"{out}/aligned", *options)[0] == 0
        return contents(tmp_path / out)

    expected, processes = run("here"), []
    killer = Killer(processes, 25)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"plugins": [killer]}}
    options["scheduler_kwargs"] |= {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as dask:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", dask.scheduler_address]
        worker += ["--host=127.0.0.1", "--nthreads=2", "--no-nanny", "--dashboard-address=127.0.0.1:0"]
        try:
            processes += [subprocess.Popen([*worker, "--name", name], cwd=spoken) for name in "01"]
            dask.wait_for_workers(2, timeout=120)
            assert run("there", "--scheduler", dask.scheduler_address) == expected
            assert killer.again.is_set() and {p.poll() for p in processes} == {None, -signal.SIGKILL}
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert not list(cluster.exchange_folder().iterdir())


class Twice(ThreadPoolExecutor):
    """As when a worker dies after doing a task, and before reporting it."""

    def submit(self, function, *arguments):
        return super().submit(lambda: [function(*arguments), function(*arguments)][1])


def test_any_executor_will_do_and_may_run_a_task_twice(spoken, tmp_path, flat_lm, engine):
    corpus = bridge.read_corpus(spoken / "train").utterances[::10]
    settings = bridge.Settings(stages=("mono", "sat"), speeds=())
    results = []
    with Twice(2) as pool:
        for name, executor in (("here", None), ("there", pool)):
            model = bridge.train(corpus, spoken / "lexicon.txt", settings, executor=executor)
            model.save(tmp_path / name)
            recognizer = bridge.Recognizer(model, flat_lm, engine=engine, executor=executor)
            results.append((contents(tmp_path / name), list(map(list, recognizer.decode_all(corpus[:3])))))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda patch: patch.setattr(cluster, "code_version", lambda: "other"), "another version"),
        (lambda _: [file.unlink() for file in cluster.exchange_folder().iterdir()], "cannot see"),
        (lambda _: [file.write_bytes(b"") for file in cluster.exchange_folder().iterdir()], "has changed"),
    ],
)
def test_a_worker_that_cannot_do_the_same_work_says_why(mishap, message, monkeypatch):
    class Unlucky(ThreadPoolExecutor):
        def submit(self, *call):
            mishap(monkeypatch)
            return super().submit(*call)

    with Unlucky(1) as pool, pytest.raises(bridge.InputError, match=message):
        list(cluster.cluster(pool, 1).map(Path, ["a"]))
