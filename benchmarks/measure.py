"""Running a whole process on a fixed number of cores, and what it cost."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PBRIDGE = Path(sys.executable).with_name("pbridge")
# A child inherits its parent's peak memory, so a small process stands between.
_METER = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(sys.argv[1]) :])
start, status = time.perf_counter(), subprocess.call(sys.argv[2:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{usage.ru_utime + usage.ru_stime:.2f} {time.perf_counter() - start:.2f} {usage.ru_maxrss // 1024}")
sys.exit(status)
"""


class Cost(NamedTuple):
    cpu: float  # seconds, user and system
    wall: float
    megabytes: int  # the peak resident size of its largest process
    output: str

    def figures(self) -> dict:
        return {"cpu": self.cpu, "wall": self.wall, "megabytes": self.megabytes}


def measure(
    *command: object, cores: int = 1, env: dict[str, str] | None = None, statuses: tuple[int, ...] = (0,)
) -> Cost:
    metered = [sys.executable, "-c", _METER, str(cores), *map(str, command)]
    done = subprocess.run(metered, stdout=subprocess.PIPE, text=True, env=os.environ | (env or {}))
    if done.returncode not in statuses:
        raise SystemExit(f"failed: {' '.join(map(str, command))}\n{done.stdout}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    cpu, wall, megabytes = figures.split()
    return Cost(float(cpu), float(wall), int(megabytes), output)


def python(script: str, *arguments: object, env: dict[str, str] | None = None) -> Cost:
    return measure(sys.executable, "-c", script, *arguments, env=env)


def make_parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"tools/bench {name}".strip(), description=description)
    for flag, default in {"shared": "../shared", "kaldi": ".bench/kaldi", "out": ".bench"}.items():
        parser.add_argument(f"--{flag}", type=lambda path: Path(path).resolve(), default=default)
    return parser


def save(path: Path, results: dict) -> None:
    path.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
