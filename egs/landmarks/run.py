"""Rescoring LibriSpeech's lattices with landmarks, and finding TIMIT's closures and releases."""

import numpy as np
from timit import detection_scores

import bridge
from bridge.recipes import Recipe, librispeech

KINDS, PRONUNCIATIONS = ("svm", "network"), ("canonical", "articulatory", "maxent")
DROPPED = (25, 50)  # percent of the classifiers, the least accurate first


def run(recipe: Recipe) -> dict:
    train, dev, test, lexicon, lm = librispeech(recipe.corpus, recipe.out)
    model = recipe.train("model", train, lexicon)
    parts = {
        name: list(bridge.read_lattices(recipe.decode(name, model, corpus, lm), corpus=corpus))
        for name, corpus in (("dev", dev), ("test", test))
    }

    def tuned(rescore) -> bridge.Tuned:
        return bridge.tune(map(rescore, parts["dev"]), dev)

    def tested(rescore, weights: dict) -> bridge.Score:
        return bridge.score(test, {x.id: rescore(x).best(**weights).text for x in parts["test"]})

    first = tuned(lambda lattice: lattice)
    baseline = tested(lambda lattice: lattice, first.weights)

    def row(rescore, chosen: bridge.Tuned) -> dict:
        score = tested(rescore, chosen.weights)
        figures = {"dev_wer": chosen.wer, "wer": round(score.wer, 2)}
        return figures | bridge.compare(baseline, score).to_dict() | {"weights": chosen.weights}

    rows, banks, timit = {}, {}, recipe.corpus.resolve().parent / "timit"
    for kind in KINDS:
        bank = bridge.Landmarks.load(recipe.train_landmarks(f"landmarks-{kind}", model, train, kind=kind))
        heard = {x.id: bank.log_odds(x.utterance) for lattices in parts.values() for x in lattices}
        bars = np.nanpercentile(list(bank.accuracies.values()), DROPPED).round(3).tolist()
        for pronunciations in PRONUNCIATIONS:
            ways = {
                bar: listening(bridge.LandmarkScorer(bank, pronunciations, bar), heard) for bar in (0, *bars)
            }
            trials = {bar: tuned(rescore) for bar, rescore in ways.items()}
            for name, bar in (("all", 0), ("accurate", min(bars, key=lambda bar, own=trials: own[bar].wer))):
                rows[f"{kind}, {pronunciations}, {name}"] = row(ways[bar], trials[bar]) | {
                    "least_accuracy": bar
                }
        banks[kind] = {"accuracies": {name: round(x, 3) for name, x in bank.accuracies.items()}}
        if timit.is_dir():
            banks[kind] |= {
                "timit_dev": detection_scores(bank, timit, "12"),
                "timit": detection_scores(bank, timit, "34"),
            }

    best = min(rows, key=lambda name: rows[name]["dev_wer"])
    headline = {"wer_reduction": rows[best]["reduction"]}
    if timit.is_dir():
        sharpest = max(banks.values(), key=lambda bank: bank["timit_dev"]["all"]["f1"])
        headline["landmark_f1"] = sharpest["timit"]["all"]["f1"]
    durations = bridge.DurationScorer(recipe.align("aligned", model, train), model)
    return {
        "headline": headline,
        "best_on_dev": best,
        "first_pass": {"dev_wer": first.wer, "wer": round(baseline.wer, 2), "weights": first.weights},
        "rescored": rows,
        "durations": row(rescore := lambda x: x.rescore(durations=durations), tuned(rescore)),
        "banks": banks,
    }


def listening(scorer: bridge.LandmarkScorer, heard: dict):
    """As `lattice.rescore(landmark=scorer)`, but with the bank's outputs computed once for all rows."""
    return lambda lattice: lattice.with_scores("landmark", scorer.scores(lattice, heard[lattice.id]))


if __name__ == "__main__":
    Recipe.main(run)
