"""Fuzz at length: `python -m tests.fuzzing FIRST_SEED SECONDS [READER...]`, with CPU seconds for each."""

import faulthandler
import logging
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from itertools import count
from pathlib import Path

from tests.fuzzing.readers import READERS, try_damaged

MOST_SECONDS, MOST_BYTES = 10, 6 << 30


class Slow(BaseException):
    pass


def interrupt(*_):
    raise Slow


def main(first, seconds, *names):
    faulthandler.enable()
    logging.disable()
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, interrupt)
    faults = set()
    for name in names or READERS:
        for file in READERS[name][0]:  # which also compiles the kernels
            with tempfile.TemporaryDirectory() as folder:
                try_damaged(name, file, Path(folder))
        outcomes, start = Counter(), time.monotonic()
        for seed in count(int(first)):
            with tempfile.TemporaryDirectory(prefix=f"fuzz-{name}-{seed}-") as folder:  # which a crash leaves
                signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
                try:
                    outcomes["accepted" if try_damaged(name, seed, Path(folder)) else "refused"] += 1
                except (Exception, Slow) as error:
                    outcomes["faults"] += 1
                    frames = traceback.extract_tb(error.__traceback__)
                    ours = [
                        f"{Path(x.filename).name}:{x.lineno}" for x in frames if "packages" not in x.filename
                    ]
                    if (fault := (ours[-1], type(error))) not in faults:
                        faults.add(fault)
                        print(f"  {name} {seed}: {' < '.join(ours[:-4:-1])} {error!r:.120}", flush=True)
                signal.setitimer(signal.ITIMER_PROF, 0)
            if time.monotonic() > start + float(seconds):
                break
        print(name, dict(outcomes), flush=True)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
