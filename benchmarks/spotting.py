"""`spot en` against PocketSphinx's keyword search, as the keywords and the audio grow."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measure import PBRIDGE, make_parser, measure, python, save
from bridge.recipes import librispeech
from lexicons import Lexicon

RATE = 16000
_API = """
import bridge, sys
print(sum(len(x.hits) for x in bridge.Spotter("en", sys.argv[2], jobs=1).spot_all(sys.argv[1])))
"""
_LIVE = """
import bridge, soundfile, sys
print(len(list(bridge.Spotter("en", sys.argv[2]).listen(soundfile.blocks(sys.argv[1], 1600), 16000))))
"""
_POCKETSPHINX = """
import pathlib, soundfile, sys, pocketsphinx
decoder, words = pocketsphinx.Decoder(lm=None, loglevel="FATAL"), pathlib.Path(sys.argv[2])
known = filter(decoder.lookup_word, words.read_text().split())
words.with_suffix(".kws").write_text("".join(f"{word} /1e-10/\\n" for word in known))
decoder.add_kws("keywords", str(words.with_suffix(".kws"))), decoder.activate_search("keywords")
for path in pathlib.Path(sys.argv[1]).rglob("*.wav"):
    decoder.start_utt()
    decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    list(decoder.seg() or ())
"""


def main() -> None:
    flags = make_parser("spotting", __doc__).parse_args()
    data = librispeech(flags.shared / "data/librispeech", flags.out)
    lexicon = Lexicon.read(data.lexicon)

    def long_words(counts: Counter[str], fewest: int) -> list[str]:
        common = (word for word, count in counts.most_common() if count >= fewest)
        return [word.lower() for word in common if len(lexicon[word][0].phones) >= 5]

    # Words from other speakers, in no order, so that ten are like any of the thousand.
    others = np.random.default_rng(0).permutation(long_words(data.train.token_counts(), 1)[:1000])
    lists = {"common": long_words(data.test.token_counts(), 3), "10": others[:10], "1000": others}
    with tempfile.TemporaryDirectory() as folder:
        work, audio = Path(folder), {f"clips/{u.speaker}/{u.id}": u.load(RATE) for u in data.test}
        for name, words in lists.items():
            (work / f"{name}.txt").write_text("\n".join(words))
        whole = np.concatenate(list(audio.values()))
        files = audio | {
            "sentence/a": next(iter(audio.values())),
            "whole/a": whole,
            "fourfold/a": np.tile(whole, 4),
        }
        for name, samples in files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(work / f"{name}.wav", samples, RATE)

        def run(corpus: str, words: str = "common", cores: int = 1) -> dict:
            paths = work / corpus, work / "out", "--words", work / f"{words}.txt"
            return measure(PBRIDGE, "spot", "en", *paths, "--overwrite", cores=cores).figures()

        run("sentence")  # compiles the kernels
        common = work / "common.txt"
        results = {
            "seconds": round(data.test.duration),
            "keywords": len(lists["common"]),
            "pocketsphinx": python(_POCKETSPHINX, work / "clips", common).figures(),
            "clips": run("clips"),
            "clips, from Python": python(_API, work / "clips", common).figures(),
            "clips, two cores": run("clips", cores=2),
            "sentence, pocketsphinx": python(_POCKETSPHINX, work / "sentence", common).figures(),
            **{name: run(name) for name in ("sentence", "whole", "fourfold")},
            "live": python(_LIVE, work / "whole/a.wav", common).figures(),
            **{f"{count} keywords": run("clips", count) for count in ("10", "1000")},
        }
    save(flags.out / "spotting.json", results)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
