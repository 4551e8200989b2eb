"""Running a whole process on a fixed number of cores, and what it cost."""

import os
import subprocess
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float  # seconds, user and system
    wall: float
    megabytes: int  # the peak resident size
    output: str


def measure(*command: object, cores: int = 1, env: dict[str, str] | None = None) -> Cost:
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", chosen, *map(str, command)], stdout=output, env=os.environ | (env or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"failed: {' '.join(map(str, command))}\n{output.read()}")
        return Cost(
            round(usage.ru_utime + usage.ru_stime, 2), round(wall, 2), usage.ru_maxrss // 1024, output.read()
        )
