"""Run the Kaldi baseline and this project on the same WAV files, one core each, and print the ratios.

The other benchmarks are `tools/bench NAME`: commands, adaptation, alignment, audiovisual, cluster, importing,
k2, multipath, prosody, rescoring, schemes, spotting and text.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys

import bridge
from benchmarks.measure import PBRIDGE, Cost, make_parser, measure, save
from benchmarks.search import compare_searches
from bridge.cli.reports import table

# The language model, and the leaves and Gaussians of Kaldi's best system.
CORPORA = {
    "an4": ("flat.arpa", 200, 1500),
    "fsdd": ("one_digit.arpa", 100, 500),
    "librispeech": ("bigram.arpa", 2000, 10000),
}
TRAIN_FROM_PYTHON = "import bridge, sys; bridge.train(*sys.argv[1:3]).save(sys.argv[3])"
DECODE_FROM_PYTHON = (
    "import bridge, sys; [x.best() for x in bridge.Recognizer(*sys.argv[1:3]).decode_all(sys.argv[3])]"
)


def run_kaldi(name: str, flags: argparse.Namespace) -> dict:
    work, peers, (lm, leaves, gaussians) = flags.out / name, flags.shared / "peers", CORPORA[name]
    if not (flags.reuse_kaldi and (work / "kaldi/result.json").exists()):
        subprocess.run(
            [sys.executable, "-B", peers / "prepare_data.py", flags.shared / "data" / name, work], check=True
        )
        options = {
            "kaldi": flags.kaldi,
            "train": work / "train",
            "test": work / "test",
            "lexicon": work / "lexicon.txt",
        }
        options |= {
            "arpa": work / lm,
            "leaves": leaves,
            "gaussians": gaussians,
            "evaluate": "sat",
            "out": work / "kaldi",
        }
        measure(
            sys.executable,
            "-B",
            peers / "kaldi_baseline.py",
            *(f"--{key}={value}" for key, value in options.items()),
        )
    return json.loads((work / "kaldi/result.json").read_text())


def run_ours(name: str, flags: argparse.Namespace) -> dict:
    work, lm = flags.out / name, flags.out / name / CORPORA[name][0]
    # Kaldi's copy of LibriSpeech's dictionary has lost its stress marks; users would keep them.
    lexicon = next(
        p for p in (flags.shared / "data" / name / "lexicon.txt", work / "lexicon.txt") if p.exists()
    )
    env = {"PBRIDGE_CACHE": str(work / "cache")}
    shutil.rmtree(work / "cache", ignore_errors=True)

    def pbridge(*arguments: object, cores: int = 1) -> Cost:
        return measure(PBRIDGE, *arguments, "--overwrite", cores=cores, env=env)

    train = "train", work / "train", work / "model", "--lexicon", lexicon
    decode = "decode", work / "model", work / "test", work / "decoded", "--lm", lm
    compile_graph = "import bridge, sys; bridge.Recognizer(*sys.argv[1:])"
    costs = {"train": pbridge(*train)}
    costs["graph"] = measure(sys.executable, "-c", compile_graph, work / "model", lm, env=env)
    costs["decode"] = pbridge(*decode)
    costs["align"] = pbridge(
        "align", work / "model", work / "test", work / "aligned", "--strict", "--no-refine"
    )
    costs["train_python"] = measure(
        sys.executable, "-c", TRAIN_FROM_PYTHON, work / "train", lexicon, work / "model"
    )
    costs["decode_python"] = measure(
        sys.executable, "-c", DECODE_FROM_PYTHON, work / "model", lm, work / "test", env=env
    )
    if len(os.sched_getaffinity(0)) > 1:
        costs["train_two_threads"], costs["decode_two_threads"] = (
            pbridge(*train, cores=2),
            pbridge(*decode, cores=2),
        )
    score = bridge.score(work / "test", work / "decoded", same={"OH": "O"} if name == "an4" else None)
    figures = {task: cost.figures() for task, cost in costs.items()}
    return figures | {"wer": round(score.wer, 2), "interval": score.to_dict()["interval"]}


def kaldi_figures(name: str, report: dict) -> dict:
    def features(part: str) -> float:
        return report["data"][part]["mfcc"]["cpu"] + report["data"][part]["cmvn"]["cpu"]

    sat, test = report["sat"], features("test") + report["sat"]["features"]["cpu"]
    seconds = {
        "train": features("train")
        + sum(report[stage]["training"]["cpu"] for stage in ("mono", "tri", "lda", "sat")),
        "graph": report["lang"]["cpu"] + sat["graph"]["cpu"],
        "decode": test + sat["decode"]["cpu"],
        "align": test + sat["align"]["cpu"],
    }
    wer = sat["wer_lmwt12"]["wer_merged" if name == "an4" else "wer"]
    return {task: {"cpu": round(cpu, 2)} for task, cpu in seconds.items()} | {"wer": wer}


def rows(name: str, result: dict) -> list[tuple]:
    def timed(label: str, theirs: float, ours: float) -> tuple:
        return f"{name}: {label}", f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.2f}x"

    kaldi, ours, search = result["kaldi"], result["ours"], result["search"]
    lines = [(f"{name}: word error, %", kaldi["wer"], ours["wer"], "")]
    for task in ("train", "train_python", "graph", "decode", "decode_python", "align"):
        lines.append(timed(f"{task}, CPU s", kaldi[task.removesuffix("_python")]["cpu"], ours[task]["cpu"]))
    for task in (task for task in ("train", "decode") if f"{task}_two_threads" in ours):
        lines.append(
            timed(
                f"{task}, our one thread and two, s", ours[task]["wall"], ours[f"{task}_two_threads"]["wall"]
            )
        )
    lines.append((f"{name}: train, peak MB", "", ours["train"]["megabytes"], ""))
    for peer in (peer for peer in ("kaldi", "k2") if peer in search):
        lines.append(timed(f"search against {peer}, CPU s", search[peer]["cpu"], search["native"]["cpu"]))
    lines.append(
        (
            f"{name}: search, oracle error, %",
            search["kaldi"]["oracle_wer"],
            search["native"]["oracle_wer"],
            "",
        )
    )
    return [
        *lines,
        (f"{name}: search, best paths worse than Kaldi's", "", search["native"]["best_paths"]["worse"], ""),
    ]


def main() -> None:
    parser = make_parser("", __doc__)
    parser.add_argument("corpora", nargs="*", default=list(CORPORA), help="of %(default)s; all by default")
    parser.add_argument("--reuse-kaldi", action="store_true", help="keep Kaldi's figures from the last run")
    flags = parser.parse_args()
    if unknown := set(flags.corpora) - set(CORPORA):
        parser.error(f"unknown corpus {min(unknown)}")

    reports = {name: run_kaldi(name, flags) for name in flags.corpora}
    shutil.rmtree(flags.out / "demo", ignore_errors=True)
    measure(PBRIDGE, "demo", "--out", flags.out / "demo")  # compiles the kernels
    results = {}
    for name, report in reports.items():
        results[name] = {"kaldi": kaldi_figures(name, report), "ours": run_ours(name, flags)}
        work = flags.out / name
        results[name]["search"] = compare_searches(flags, work / "kaldi", work / "search")
        save(flags.out / "speech.json", results)
    lines = [line for name, result in results.items() for line in rows(name, result)]
    print(table([("", "peer", "ours", "ratio"), *lines], numeric=True))


if __name__ == "__main__":
    main()
