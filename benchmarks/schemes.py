"""Word error on LibriSpeech's development speakers for each scheme and silence, at the default weights."""

import json
import time

import numpy as np

import bridge
from benchmarks.measure import make_parser, save
from bridge.cli.reports import table
from bridge.evaluation.errors import Score
from bridge.recipes import librispeech
from lexicons import NgramModel
from lexicons.pauses import SILENCE_KINDS
from lexicons.plugins import plugin_names

BASELINE = "word-position"
SETTINGS = bridge.Settings(stages=("mono", "tri"), speeds=())  # a quarter of the time of the defaults


def decoded(model: bridge.Model, corpus: bridge.Corpus, lm: NgramModel, **options) -> Score:
    recognizer = bridge.Recognizer(model, lm, **options)
    found = recognizer.map(corpus, lambda utterance, lattice: (utterance.id, " ".join(lattice.best().words)))
    return bridge.score(corpus, dict(pair for pair in found if not isinstance(pair, bridge.Failure)))


def main() -> None:
    parser = make_parser("schemes", __doc__)
    parser.add_argument("schemes", nargs="*", default=plugin_names("schemes"), help="all by default")
    flags = parser.parse_args()
    root, path = flags.shared / "data/librispeech", flags.out / "schemes.json"
    data = librispeech(root, flags.out)
    lm = NgramModel.read(data.lm)
    results, baseline = {}, None
    for scheme in dict.fromkeys([BASELINE, *flags.schemes, "none"]):
        settings = SETTINGS.changed(schemes=()) if scheme == "none" else SETTINGS.with_schemes(scheme)
        start = time.process_time()
        model = bridge.train(data.train, data.lexicon, settings)
        training = time.process_time() - start
        for silence in SILENCE_KINDS[1:] if scheme == BASELINE else ["optional"]:
            start = time.process_time()
            score = decoded(model, data.dev, lm, silence=silence)
            baseline = baseline or score
            results[scheme if silence == "optional" else f"{silence} silence"] = {
                "tokens": len(model.lexicon.phones),
                "wer": round(score.wer, 2),
                "change": np.round(bridge.compare(baseline, score).change, 2).tolist(),
                "train_cpu": round(training),
                "decode_cpu": round(time.process_time() - start),
            }
            save(path, results)
    rows = [(name, *map(json.dumps, row.values())) for name, row in results.items()]
    print(table([("", *results[BASELINE]), *rows], numeric=True))


if __name__ == "__main__":
    main()
