"""What --multipath costs, on one core: Japanese words with the model of egs/multipath, and read English."""

import os
import tempfile
import time
from pathlib import Path

import soundfile

import bridge
from benchmarks.measure import PBRIDGE, make_parser, measure, save
from bridge.cli.reports import table
from bridge.recipes import japanese_words, librispeech, stressed

RATE, ENGLISH_UTTERANCES = 16000, 25


def written(corpus: bridge.Corpus, folder: Path) -> Path:
    for utterance in corpus:
        (folder / utterance.speaker).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / utterance.speaker / f"{utterance.id}.flac", utterance.load(RATE), RATE)
    return folder


def costs(model: Path | str, corpus: Path, lm: Path, lexicon: Path | None, repeats: int) -> dict:
    """The least CPU seconds of several runs, in turn without and with. Commands find their graph cached."""
    times = {name: ([], []) for name in ("compiling", "decoding", "command")}
    command = [PBRIDGE, "decode", model, corpus, corpus.with_name("out"), "--lm", lm, "--overwrite"]
    command += ["--jobs", 1, *(["--lexicon", lexicon] if lexicon else [])]
    for multipath in [False, True] * repeats:
        os.environ["PBRIDGE_CACHE"] = tempfile.mkdtemp(dir=corpus.parent)
        start = time.process_time()
        recognizer = bridge.Recognizer(model, lm, lexicon=lexicon, multipath=multipath, jobs=1)
        times["compiling"][multipath].append((ready := time.process_time()) - start)
        for lattice in recognizer.decode_all(corpus):
            lattice.best()
        times["decoding"][multipath].append(time.process_time() - ready)
        del recognizer
        times["command"][multipath].append(measure(*command, *["--multipath"] * multipath).cpu)
    least = {name: (min(plain), min(branched)) for name, (plain, branched) in times.items()}
    return {
        name: {"plain": round(plain, 2), "multipath": round(branched, 2), "ratio": round(branched / plain, 2)}
        for name, (plain, branched) in least.items()
    }


def main() -> None:
    parser = make_parser("multipath", __doc__)
    parser.add_argument("recipe", type=Path, help="the --out of egs/multipath")
    parser.add_argument("--english", default="en", help="the model for LibriSpeech")
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    model, lm = flags.recipe / "ja-model", flags.recipe / "one-word.gram"
    words = japanese_words(flags.shared / "data/japanese-words").test
    copies = bridge.Corpus(map(stressed, bridge.Aligner(model, strict=True, jobs=1).align_all(words)))
    read = librispeech(flags.shared / "data/librispeech", flags.out)
    sentences = bridge.Corpus(read.dev.utterances[:ENGLISH_UTTERANCES])
    tasks = {
        "normal words": (model, words, lm, None),
        "stressed words": (model, copies, lm, None),
        "read English": (flags.english, sentences, read.lm, read.lexicon),
    }
    results = {}
    with tempfile.TemporaryDirectory() as work:
        for name, (own, corpus, *language) in tasks.items():
            results[name] = costs(own, written(corpus, Path(work, name)), *language, flags.repeats)
    save(flags.out / "multipath.json", results)
    rows = [
        (f"{task}, {part}", *map(str, row.values()))
        for task, own in results.items()
        for part, row in own.items()
    ]
    print(table([("", "plain", "multipath", "ratio"), *rows], numeric=True))


if __name__ == "__main__":
    main()
