"""Running single steps of the Kaldi baseline, which is a script among the peers."""

import argparse
import os
from pathlib import Path

from benchmarks.measure import Cost, python

_PRELUDE = """
import os, pathlib, sys
sys.dont_write_bytecode = True
import kaldi_baseline as kaldi
os.chdir(sys.argv[1])
"""


def kaldi_step(flags: argparse.Namespace, folder: Path, script: str, *arguments: object) -> Cost:
    """`script` runs in the baseline's `folder`, with the baseline imported as `kaldi`."""
    env = {"PATH": f"{flags.kaldi}/bin:{os.environ['PATH']}", "PYTHONPATH": str(flags.shared / "peers")}
    return python(_PRELUDE + script, folder, *arguments, env=env | {"LC_ALL": "C"})
