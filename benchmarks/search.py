"""Search alone: Kaldi, k2 and the native engine on Kaldi's own graph and likelihoods."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import kaldi_files
from benchmarks.kaldi_steps import kaldi_step
from benchmarks.measure import measure
from bridge import Lattice
from bridge.runtime.mapped import save_arrays

SAME_COST = 0.02  # Kaldi prints costs of several thousand to seven digits
# The graph and likelihoods of Kaldi's triphone system. Prints the number of its densities.
EXPORT = """
kaldi.make_graph("tri")
kaldi.project("test", "tri")
sizes = kaldi.info("gmm-info tri/final.mdl", ids="transition-ids", pdfs="pdfs")
kaldi.sh(f"echo every $(seq {sizes['ids']}) | ali-to-pdf tri/final.mdl ark:- ark,t:pdfs.txt")
kaldi.sh("fstprint tri/HCLG.fst HCLG.txt; gmm-compute-likes tri/final.mdl ark:tri/test.ark ark:likes.ark")
print(sizes["pdfs"])
"""
LATGEN = """
kaldi.sh(f"latgen-faster-mapped {kaldi.LATGEN} tri/final.mdl tri/HCLG.fst ark:likes.ark ark:tri/lat.mapped")
"""


def compare_searches(flags: argparse.Namespace, folder: Path, work: Path) -> dict:
    """`folder` is the baseline's output."""
    programs, densities = flags.kaldi / "bin", int(kaldi_step(flags, folder, EXPORT).output)
    # Converting the graph is not timed, just as building Kaldi's and k2's is not.
    graph = kaldi_files.as_graph(*kaldi_files.read_hclg(folder), densities)
    save_arrays(work / "graph", graph.arrays())
    shutil.rmtree(work / "lattices", ignore_errors=True)
    command = sys.executable, "-m", "benchmarks.search_native", folder, work / "graph", work / "lattices"
    measure(*command)  # compiles the kernels
    native, latgen = measure(*command).cpu, kaldi_step(flags, folder, LATGEN).cpu

    ids = {word: int(id) for word, id in map(str.split, (folder / "words.txt").read_text().splitlines())}
    lattices = map(Lattice.load, sorted((work / "lattices").iterdir()))
    (work / "lattices.txt").write_text("".join(kaldi_files.as_kaldi_text(x, ids) for x in lattices))
    ours, our_oracle = _judge(programs, work / "lattices.txt", folder, work)
    theirs, their_oracle = _judge(programs, folder / "tri/lat.mapped", folder, work)

    def differences(costs: dict[str, float]) -> dict[str, int]:
        gaps = [costs[id] - theirs[id] for id in theirs]
        return {
            "worse": sum(gap > SAME_COST for gap in gaps),
            "better": sum(gap < -SAME_COST for gap in gaps),
        }

    result = {
        "utterances": len(theirs),
        "kaldi": {"cpu": latgen, "oracle_wer": their_oracle},
        "native": {"cpu": native, "oracle_wer": our_oracle, "best_paths": differences(ours)},
    }
    if (python := Path(".venv-k2/bin/python")).exists():
        env = {"NUMBA_CACHE_DIR": ".venv-k2/numba"}
        k2 = json.loads(measure(python, "-m", "benchmarks.search_k2", folder, env=env).output)
        result["k2"] = {"cpu": round(k2["cpu"], 2), "best_paths": differences(k2["costs"])}
    return result


def _judge(programs: Path, lattices: Path, folder: Path, work: Path) -> tuple[dict[str, float], float]:
    """Each lattice's best cost, and the oracle error rate, by Kaldi's own programs."""

    def run(program: str, *arguments: str) -> str:
        return subprocess.run(
            [programs / program, *arguments], capture_output=True, text=True, check=True
        ).stderr

    log = run("lattice-oracle", f"ark:{lattices}", f"ark:{folder}/test/text.int", "ark:/dev/null")
    run(
        "lattice-1best",
        f"--acoustic-scale={1 / kaldi_files.LM_WEIGHT}",
        f"ark:{lattices}",
        f"ark:{work}/best",
    )
    run(
        "nbest-to-linear",
        f"ark:{work}/best",
        *["ark:/dev/null"] * 2,
        f"ark,t:{work}/lm",
        f"ark,t:{work}/acoustic",
    )
    lm, acoustic = (
        dict(map(str.split, (work / name).read_text().splitlines())) for name in ("lm", "acoustic")
    )
    costs = {id: float(lm[id]) + float(acoustic[id]) / kaldi_files.LM_WEIGHT for id in lm}
    return costs, round(float(re.findall(r"Overall %WER (\S+)", log)[0]), 2)
