"""Word error on LibriSpeech's development speakers for each scheme and silence, at the default weights."""

import json
import time

import numpy as np

import bridge
from benchmarks.measure import make_parser, save
from bridge.cli.reports import table
from bridge.evaluation.errors import Score
from egs.librispeech.run import read_parts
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
    parts, lm = read_parts(root), NgramModel.read(root / "bigram-20k.arpa.gz")
    results, baseline = {}, None
    for scheme in dict.fromkeys([BASELINE, *flags.schemes, "none"]):
        settings = SETTINGS.changed(schemes=()) if scheme == "none" else SETTINGS.with_schemes(scheme)
        start = time.process_time()
        model = bridge.train(parts["train"], root / "lexicon.txt", settings)
        training = time.process_time() - start
        for silence in SILENCE_KINDS[1:] if scheme == BASELINE else ["optional"]:
            start = time.process_time()
            score = decoded(model, parts["dev"], lm, silence=silence)
            errors = np.array([utterance.errors for utterance in score.utterances.values()])
            baseline = errors if baseline is None else baseline
            # The same utterances are resampled for both systems.
            changes = np.random.default_rng(0).choice(errors - baseline, (10_000, len(errors))).sum(axis=1)
            results[scheme if silence == "optional" else f"{silence} silence"] = {
                "tokens": len(model.lexicon.phones),
                "wer": round(score.wer, 2),
                "change": np.round(100 * np.percentile(changes, [2.5, 97.5]) / score.total.words, 2).tolist(),
                "train_cpu": round(training),
                "decode_cpu": round(time.process_time() - start),
            }
            save(path, results)
    rows = [(name, *map(json.dumps, row.values())) for name, row in results.items()]
    print(table([("", *results[BASELINE]), *rows], numeric=True))


if __name__ == "__main__":
    main()
