"""`align en` against PocketSphinx's aligner, as the audio grows, and with transcripts that are wrong."""

import json
import random
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import accumulate, cycle, islice
from pathlib import Path

import numpy as np
import soundfile

import bridge
from benchmarks.measure import PBRIDGE, make_parser, measure, python, save
from bridge.evaluation.boundaries import read_ctm
from bridge.recipes import librispeech
from lexicons import Lexicon

RATE = 16000
_API = "import bridge, sys; print(len(list(bridge.Aligner('en', jobs=1).align_all(sys.argv[1]))))"
# It is given the words that its dictionary lacks, and like ours it finds phones as well as words.
_POCKETSPHINX = """
import pathlib, soundfile, sys, pocketsphinx
decoder, failed = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL"), 0
for line in open(sys.argv[2]):
    word, phones = line.strip().split(" ", 1)
    decoder.lookup_word(word) or decoder.add_word(word, phones, False)
for path in pathlib.Path(sys.argv[1]).rglob("*.wav"):
    audio = soundfile.read(path, dtype="int16")[0].tobytes()
    text = path.with_suffix(".txt").read_text().lower()
    try:
        for prepare in (lambda: decoder.set_align_text(text), decoder.set_alignment):
            prepare()
            decoder.start_utt(), decoder.process_raw(audio, full_utt=True), decoder.end_utt()
        list(decoder.get_alignment().phones())
    except RuntimeError:
        failed += 1
print(failed)
"""


def main() -> None:
    parser = make_parser("alignment", __doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "errors"], help="speed, errors, or both")
    flags = parser.parse_args()
    data, results = librispeech(flags.shared / "data/librispeech", flags.out), {}
    if "errors" in flags.parts:
        results["errors"] = wrong_transcripts(data.test)
    if "speed" in flags.parts:
        with tempfile.TemporaryDirectory() as work:
            results["speed"] = speed([*data.dev, *data.test], data.lexicon, Path(work))
    save(flags.out / "alignment.json", results)
    print(json.dumps(results, indent=1))


def speed(utterances: list[bridge.Utterance], lexicon: Path, work: Path) -> dict:
    hour = [
        u
        for u, end in zip(utterances, accumulate(u.duration for u in utterances), strict=True)
        if end <= 3600
    ]
    audio = {u.id: u.load(RATE) for u in hour}

    def write(name: str, own: list[bridge.Utterance]) -> None:
        (path := work / name).parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            for utterance in own:
                file.write(audio[utterance.id])
        path.with_suffix(".txt").write_text(" ".join(u.text for u in own))

    for u in hour:
        write(f"clips/{u.speaker}/{u.id}.wav", [u])
    for n, u in enumerate(islice(cycle(u for u in hour if u.duration < 4), 10_000)):
        write(f"10000 files/{n}.wav", [u])
    for name, own in (("sentence/a.wav", hour[:1]), ("hour/a.wav", hour), ("mp3/a.mp3", hour)):
        write(name, own)
    write("ten hours/a.wav", hour * 10)
    entries = Lexicon.read(lexicon)
    (work / "words").write_text(
        "".join(f"{e.word.plain.lower()} {' '.join(p.base for p in e.phones)}\n" for e in entries)
    )

    def run(command: str, name: str, cores: int = 1) -> dict:
        return measure(
            PBRIDGE, command, "en", work / name, work / f"{name}.out", "--overwrite", cores=cores
        ).figures()

    run("prosody", "sentence")  # compiles the kernels
    peer = python(_POCKETSPHINX, work / "clips", work / "words")
    results = {
        "seconds": round(sum(u.duration for u in hour)),
        "pocketsphinx": peer.figures() | {"failed": int(peer.output)},
    }
    results |= {
        name: run("align", name) for name in ("sentence", "clips", "hour", "mp3", "ten hours", "10000 files")
    }
    results["10000 files"]["seconds"] = round(bridge.read_corpus(work / "10000 files").duration)
    starts = dict(zip(audio, accumulate((u.duration for u in hour), initial=0), strict=False))
    apart = read_ctm(work / "clips.out/words.ctm")
    whole = [word.shifted(starts[u.id]) for u in hour for word in apart.get(u.id, ())]
    results["hour against clips"] = bridge.score_boundaries(
        {"a": whole}, work / "hour.out/words.ctm"
    ).to_dict()
    whole = [word.shifted(n * sum(u.duration for u in hour)) for n in range(10) for word in whole]
    results["ten hours against clips"] = bridge.score_boundaries(
        {"a": whole}, work / "ten hours.out/words.ctm"
    ).to_dict()
    results |= {f"{name}, two cores": run("align", name, cores=2) for name in ("clips", "hour")}
    results |= {f"{name}, from Python": python(_API, work / name).figures() for name in ("clips", "hour")}
    return results | {"hour, prosody": run("prosody", "hour")}


def wrong_transcripts(corpus: bridge.Corpus) -> dict:
    """Each kind of error is planted once in every third utterance of ten words or more."""
    aligner, chance = bridge.Aligner("en"), random.Random(0)
    clean = {x.utterance.id: x for x in aligner.align_all(corpus)}
    vocabulary = [word for u in corpus for word in u.text.split()]
    chosen = [u for u in corpus if len(u.text.split()) >= 10][::3]
    false = Counter(flag.kind for x in clean.values() for flag in x.flags if flag.kind != "guessed")
    results = {"words": len(vocabulary), "flags on the corpus's own text": false, "planted": len(chosen)}
    kinds = {
        "drop 1": (1, 0),
        "add 1": (0, 1),
        "change 1": (1, 1),
        "drop 6": (6, 0),
        "add 6": (0, 6),
        "swap": None,
    }
    for name, counts in kinds.items():
        edited, kept = {}, {}
        for n, u in enumerate(chosen):
            words, at = u.text.split(), chance.randrange(len(u.text.split()) - 6)
            dropped, added = counts or (0, 0)
            text = [*words[:at], *chance.sample(vocabulary, added), *words[at + dropped :]]
            edited[u.id] = replace(u, text=" ".join(text) if counts else chosen[n - 1].text)
            far = [k for k in range(len(words)) if not at - 2 <= k < at + dropped + 2]
            kept[u.id] = [(k, k + (added - dropped) * (k >= at)) for k in far]
        found = {
            x.utterance.id: x
            for x in aligner.align_all([edited.get(u.id, u) for u in corpus])
            if isinstance(x, bridge.Alignment)
        }
        own = {id: x for id, x in found.items() if id in edited}
        if not counts:
            right = min(x.confidence for id, x in found.items() if id not in edited)
            wrong = max(x.confidence for x in own.values())
            results[name] = {
                "highest wrong": round(wrong, 2),
                "lowest right": round(right, 2),
                "too short": len(edited) - len(own),
            }
            continue
        shifts = [
            np.subtract(clean[id].words[a][1:3], x.words[b][1:3])
            for id, x in own.items()
            for a, b in kept[id]
        ]
        results[name] = {
            "flagged": sum(any(flag.kind != "guessed" for flag in x.flags) for x in own.values()),
            "far words moved 50 ms, %": round(100 * float(np.mean(np.abs(shifts).max(axis=1) > 0.05)), 1),
        }
    return results


if __name__ == "__main__":
    main()
