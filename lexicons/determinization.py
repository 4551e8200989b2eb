"""Determinisation within a budget.

It runs in a process of its own, because nothing else can stop Kaldi's code: where weights diverge, its
time grows with the square of the states that it has made.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from lexicons.errors import InputError
from lexicons.fst import write_openfst

if TYPE_CHECKING:
    import kaldifst

SPARE_STATES, STATES_PER_ARC = 200_000, 2
SPARE_SECONDS, SECONDS_PER_ARC = 15.0, 1e-4  # some forty times what a sound graph needs

_PROGRAM = """
import sys, kaldifst
_, path, most_states, use_log = sys.argv
fst = kaldifst.StdVectorFst.read(path)
kaldifst.determinize_star(fst, max_states=int(most_states), use_log=use_log == "True")
kaldifst.minimize_encoded(fst)
kaldifst.arcsort(fst, sort_type="ilabel")
sys.exit(not fst.write(path))
"""


class BudgetError(InputError):
    """Determinisation was stopped."""


def determinized(fst: "kaldifst.StdVectorFst", *, use_log: bool) -> "kaldifst.StdVectorFst":
    """Without epsilons, deterministic, minimal, and sorted by input label."""
    import kaldifst

    arcs = sum(map(fst.num_arcs, range(fst.num_states)))
    states, seconds = SPARE_STATES + STATES_PER_ARC * arcs, SPARE_SECONDS + SECONDS_PER_ARC * arcs
    with tempfile.TemporaryDirectory(prefix="pbridge-") as folder:
        path = Path(folder, "graph.fst")
        write_openfst(fst, path)
        command = [sys.executable, "-P", "-c", _PROGRAM, str(path), str(states), str(use_log)]
        try:
            subprocess.run(command, capture_output=True, check=True, timeout=seconds)
        except subprocess.SubprocessError as error:
            raise BudgetError(
                f"determinisation did not finish within {states} states and {seconds:.0f} s"
            ) from error
        return kaldifst.StdVectorFst.read(str(path))
