"""Labelling reparanda, edits and alterations in NLTK's sample of Switchboard."""

import itertools
import shutil
import time
from pathlib import Path

from bridge.disfluency.labeller import DisfluencyLabeller
from bridge.disfluency.markup import read_markup
from bridge.disfluency.results import score_disfluency
from bridge.disfluency.scoring import score_labels
from bridge.disfluency.training import train_disfluency
from bridge.recipes import Recipe, fetch
from lexicons import InputError
from lexicons.schemes.disfluencies import fragment

URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/switchboard.zip"
NAMES = ("disfluency", "switchboard/disfluency", "switchboard-disfluency.txt.gz")
PENALTIES, THRESHOLDS = (0.5, 1.5, 4.5), (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)


def run(recipe: Recipe) -> dict:
    calls = read_markup(markup_file(recipe))
    train, dev, test = (
        [turn for n, call in enumerate(calls) if n % 6 in own for turn in call]
        for own in (range(4), [4], [5])
    )
    models, seconds, trials = {}, {}, {}
    for penalty in PENALTIES:
        start = time.process_time()
        models[penalty] = model = train_disfluency(train, penalty=penalty)
        seconds[penalty] = round(time.process_time() - start, 1)
        for model.threshold in THRESHOLDS:
            trials[penalty, model.threshold] = score_disfluency(dev, model)["REP"]["f1"]["percent"]
    penalty, threshold = max(trials, key=trials.get)
    model = models[penalty]
    model.threshold = threshold
    model.save(recipe.out / "disfluency.npz")

    systems = {
        name: {
            "dev": score_disfluency(dev, labeller),
            "test": score_disfluency(test, labeller),
            "test_without_fragments": without_fragments(test, labeller),
        }
        for name, labeller in (("rules", DisfluencyLabeller()), ("trained", model))
    }
    labels = [turn.labels for turn in itertools.chain(*calls)]
    whole = score_labels(labels, labels)
    shares = {name: own["share"] for name, own in whole.items() if name != "words"}
    best = systems["trained"]["test"]
    return {
        "headline": {f"{name.lower()}_f1": best[name]["f1"]["percent"] for name in ("REP", "EDT", "ALT")}
        | {"disfluent_words": shares["disfluent"]["percent"]},
        "corpus": {"calls": len(calls), "words": whole["words"], "shares": shares},
        "chosen_on_dev": {"penalty": penalty, "threshold": threshold, "cpu_seconds": seconds[penalty]},
        **systems,
    }


def markup_file(recipe: Recipe) -> Path:
    folder = recipe.corpus
    if not folder.exists():
        folder = fetch(URL, folder / "switchboard.zip").parent
    archive = folder if folder.is_file() else folder / "switchboard.zip"
    if archive.is_file():
        shutil.unpack_archive(archive, folder := recipe.out / "data")
    for name in NAMES:
        if (folder / name).is_file():
            return folder / name
    raise InputError.at(recipe.corpus, None, f"expected one of {', '.join(NAMES)} here")


def without_fragments(turns: list, labeller: DisfluencyLabeller) -> dict:
    """As from a recogniser that knows only whole words, and makes no other errors."""
    kept = [[n for n, word in enumerate(turn.words) if not fragment(word)] for turn in turns]
    words = ([turn.words[n] for n in own] for turn, own in zip(turns, kept, strict=True))
    labels = ([turn.labels[n] for n in own] for turn, own in zip(turns, kept, strict=True))
    return score_labels(labels, (found.labels for found in labeller.label_all(words)))


if __name__ == "__main__":
    Recipe.main(run)
