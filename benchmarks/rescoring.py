"""Time rescoring beside Kaldi's lattice programs, and CTC decoding beside flashlight-text.

It needs the folder that `egs/landmarks/run.py` leaves.
"""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import bridge
from benchmarks import ctc, language_models
from benchmarks.measure import PBRIDGE, make_parser, measure, python, save
from bridge.lattice.files import read_words
from bridge.recipes import librispeech
from lexicons import NgramModel, make_lm

PARTS = ("lattices", "scorers", "landmarks", "ctc")
# Each reads the lattices, does the job and writes its results.
OURS = """
import bridge, sys, time
job, folder, out, lm = sys.argv[1:]
scorer = bridge.NgramScorer(lm) if job == "lm" else None
def result(x):
    if job == "nbest":
        return "".join(path.text + "\\n" for path in x.nbest(100)).encode()
    return x.confusion_network().text.encode() if job == "mbr" else x.posteriors().tobytes()
first = next(bridge.read_lattices(folder))
first.rescore(lm=scorer) if scorer else result(first)  # loads the kernels
start = time.process_time()
if scorer:
    bridge.write_lattices((x.rescore(lm=scorer) for x in bridge.read_lattices(folder)), out)
else:
    open(out + ".out", "wb").writelines(map(result, bridge.read_lattices(folder)))
print(time.process_time() - start)
"""
THEIRS = {
    "lm": "lattice-lmrescore --lm-scale=-1 ark:lat old.fst ark:- "
    "| lattice-lmrescore-const-arpa ark:- new.carpa ark:new",
    "nbest": "lattice-to-nbest --acoustic-scale=0.0714 --n=100 ark:lat ark:- "
    "| nbest-to-linear ark:- ark:/dev/null ark,t:nbest",
    "posteriors": "lattice-to-post --acoustic-scale=0.0714 ark:lat ark:post",
    "mbr": "lattice-mbr-decode --acoustic-scale=0.0714 ark:lat ark,t:mbr",
}


def against_kaldi(programs: Path, decoded: Path, old: Path, new: Path, work: Path) -> dict:
    """On lattices that Kaldi has determinised, as its programs expect, each side reading its own format."""

    def kaldi(command: str) -> list[str]:
        return ["bash", "-o", "pipefail", "-c", f"cd '{work}'; PATH='{programs}':$PATH; ({command}) 2>log"]

    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    models = {"old": NgramModel.read(old), "new": NgramModel.read(new)}
    words = dict.fromkeys(["<eps>", *(word for model in models.values() for word in model.vocabulary), "#0"])
    (work / "words.txt").write_text("".join(f"{word} {n}\n" for n, word in enumerate(words)))
    ids, lattices, results = read_words(work / "words.txt"), list(bridge.read_lattices(decoded)), {}
    models["old"].write(work / "old.arpa")
    models["new"].vocabulary = [str(ids[word]) for word in models["new"].vocabulary]
    models["new"].write(work / "new.arpa")
    marks = f"--bos-symbol={ids['<s>']} --eos-symbol={ids['</s>']} --unk-symbol={ids['<unk>']}"
    preparing = "arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt old.arpa"
    subprocess.run(
        kaldi(
            f"{preparing} | fstproject --project_type=output | fstarcsort > old.fst && "
            f"arpa-to-const-arpa {marks} new.arpa new.carpa"
        ),
        check=True,
    )
    for name, chosen in (
        ("test set", lattices),
        ("ten times", [replace(x, id=f"{x.id}-{n}") for n in range(10) for x in lattices]),
    ):
        bridge.write_lattices(chosen, work, "kaldi", words=work / "words.txt")
        determinize = "lattice-determinize-pruned --acoustic-scale=0.0714 --beam=6 ark:lat.txt ark:lat"
        subprocess.run(kaldi(f"{determinize} && lattice-copy ark:lat ark,t:same.ark"), check=True)
        same = [x.weighted(lm=14.0) for x in bridge.read_lattices(work / "same.ark")]
        bridge.write_lattices(same, work / name)
        results[name] = {"lattices": len(same), "arcs": sum(map(len, same))}
        for job, command in THEIRS.items():
            ours = min(python(OURS, job, work / name, work / "ours", new) for _ in range(2))
            results[name][job] = {
                "kaldi": measure(*kaldi(command)).cpu,
                "ours": ours.cpu,
                "after_start": round(float(ours.output), 2),
            }
    return results


def scorers(recipe: Path, data, trigram: Path) -> dict:
    """Word error with weights tuned on the development set, and the reduction from the first pass."""
    dev, test = (list(bridge.read_lattices(recipe / part)) for part in ("dev", "test"))
    rows, baseline = {}, None
    for name, own in {
        "first pass": {},
        "trigram added": {"trigram": bridge.NgramScorer(trigram)},
        "distilgpt2": {"gpt": bridge.CausalLmScorer("distilbert/distilgpt2", nbest=20)},
    }.items():
        weights = bridge.tune([x.rescore(**own) for x in dev], data.dev).weights
        rescored = [x.rescore(**own).weighted(**weights) for x in test]
        for way in ("best", "confusion_network")[: 1 + (not own)]:
            score = bridge.score(data.test, {x.id: getattr(x, way)().text for x in rescored})
            baseline = baseline or score
            rows[name if way == "best" else "mbr"] = {
                "wer": score.wer,
                **bridge.compare(baseline, score)._asdict(),
            }
    return rows


def landmarks(recipe: Path, data, work: Path) -> dict:
    """Whole commands, from the corpus's own audio files."""
    work.mkdir(parents=True, exist_ok=True)
    (work / "wav.scp").write_text("".join(f"{u.id} {u.recording.audio.source}\n" for u in data.test))
    (work / "utt2spk").write_text("".join(f"{u.id} {u.speaker}\n" for u in data.test))
    bridge.Recognizer(recipe / "model", data.lm)  # so that the graph is cached
    commands = {"first pass": ["decode", recipe / "model", work, work / "out", "--lm", data.lm]}
    for kind in ("network", "svm"):
        scorer = f"landmarks:{recipe}/landmarks-{kind}"
        commands[kind] = ["rescore", recipe / "test", work / "out", "--corpus", work, "--scorer", scorer]
    return {name: measure(PBRIDGE, *command, "--overwrite").figures() for name, command in commands.items()}


def main() -> None:
    parser = make_parser("rescoring", __doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help="of %(default)s; all by default")
    flags = parser.parse_args()
    out, path = flags.out / "rescoring", flags.out / "rescoring.json"
    out.mkdir(parents=True, exist_ok=True)
    data, trigram = librispeech(flags.shared / "data/librispeech", out), out / "trigram.arpa"
    if not trigram.exists():
        text, _ = language_models.write_gutenberg(flags.shared / "data", out)
        text.write_text(text.read_text().upper())
        make_lm(text, trigram, vocabulary=data.lexicon)
    work = {
        "lattices": lambda: against_kaldi(
            flags.kaldi / "bin", flags.recipe / "test", data.lm, trigram, out / "kaldi"
        ),
        "scorers": lambda: scorers(flags.recipe, data, trigram),
        "landmarks": lambda: landmarks(flags.recipe, data, out / "test"),
        "ctc": lambda: ctc.against_flashlight(data, out / "emissions"),
    }
    for part in flags.parts:
        results = {part: work[part]()}
        save(path, (json.loads(path.read_text()) if path.exists() else {}) | results)
        print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
