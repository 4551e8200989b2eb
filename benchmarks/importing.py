"""Import the Kaldi baseline's four AN4 models, and compare their word errors and alignments with Kaldi's."""

import json
import shutil
import sys

import bridge
from benchmarks.compare import CORPORA
from benchmarks.measure import PBRIDGE, make_parser, measure, save
from bridge.cli.reports import table

STAGES = ("mono", "tri", "lda", "sat")


def main() -> None:
    flags = make_parser("importing", __doc__).parse_args()
    work, peers, (lm, leaves, gaussians) = flags.out / "importing", flags.shared / "peers", CORPORA["an4"]
    kaldi, test, lexicon = work / "kaldi", work / "test", work / "lexicon.txt"
    if not (kaldi / "result.json").exists():
        measure(sys.executable, "-B", peers / "prepare_data.py", flags.shared / "data/an4", work)
        options = {"kaldi": flags.kaldi, "train": work / "train", "test": test, "lexicon": lexicon}
        options |= {"arpa": work / lm, "leaves": leaves, "gaussians": gaussians, "out": kaldi}
        measure(
            sys.executable, "-B", peers / "kaldi_baseline.py", *(f"--{k}={v}" for k, v in options.items())
        )
    # The baseline keeps these elsewhere than Kaldi's own scripts do.
    shutil.copy(kaldi / "lda/final.mat", kaldi / "sat")
    shutil.copy(kaldi / "sat/si.mdl", kaldi / "sat/final.alimdl")
    (work / "mfcc.conf").write_text("--use-energy=false\n")
    theirs, results = json.loads((kaldi / "result.json").read_text()), {}
    for stage in STAGES:
        model, decoded, aligned = (work / stage / name for name in ("model", "decoded", "aligned"))
        files = ("--lexicon", lexicon, "--config", work / "mfcc.conf", "--phones", kaldi / "phones.txt")
        cost = measure(PBRIDGE, "import", "kaldi", kaldi / stage, model, *files, "--overwrite")
        bridge.decode(model, test, decoded, work / lm, lm_weight=12, word_penalty=0, overwrite=True)
        bridge.align(model, test, aligned, strict=True, refine=False, overwrite=True)
        score = bridge.score(test, decoded, same={"OH": "O"}).to_dict()
        edges = bridge.score_boundaries(kaldi / stage / "test.ctm", aligned / "words.ctm").to_dict()
        results[stage] = {
            "kaldi_wer": theirs[stage]["wer_lmwt12"]["wer_merged"],
            "wer": score["wer"],
            "interval": score["interval"],
            "boundaries_ms": edges["mean_ms"],
            "import_cpu": cost.cpu,
        }
    save(flags.out / "importing.json", results)
    rows = ([stage, *own.values()] for stage, own in results.items())
    print(table([["", *results["sat"]], *rows], numeric=True))


if __name__ == "__main__":
    main()
