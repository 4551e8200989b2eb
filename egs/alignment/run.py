"""Boundary errors of the built-in model on TIMIT, and of a model trained on the spot on EmoDB's German."""

from collections.abc import Callable
from dataclasses import replace

import bridge
from bridge.recipes import Recipe, degraded, emodb, folded, in_german, timit

GERMAN_DEV = ("03", "08", "09")  # speakers
VARIANTS = {"default": {}, "strict": {"strict": True}, "unrefined": {"refine": False}}


def run(recipe: Recipe) -> dict:
    english = {}
    for part, regions in (("dev", "12"), ("test", "34")):
        corpus, words, phones = timit(recipe.corpus, regions)
        if not corpus.utterances:
            raise bridge.InputError.at(recipe.corpus, None, f"found no .phn files under dr{regions[0]}")
        truth = words, {id: folded(own) for id, own in phones.items()}
        rows = {
            name: scored(recipe.aligner("en", **own), corpus, *truth, folded)
            for name, own in VARIANTS.items()
        }
        harder = {
            "one speaker to a file": [replace(u, speaker=u.id) for u in corpus],
            **{x: [replace(degraded(u, x), id=u.id) for u in corpus] for x in ("noise", "telephone")},
        }
        aligner = recipe.aligner("en")
        english[part] = rows | {name: scored(aligner, own, *truth, folded) for name, own in harder.items()}
    results = {"english": english}
    if (root := recipe.corpus.resolve().parent / "emodb").is_dir():
        results["german"] = german(recipe, *emodb(root))
    headline = {f"{tier}_ms": english["test"]["default"][f"{tier}s"]["mean_ms"] for tier in ("word", "phone")}
    return {"headline": headline, **results}


def german(recipe: Recipe, corpus: bridge.Corpus, words: dict, phones: dict) -> dict:
    """As a user would: `train --language de` on the recordings, then `align` on the same."""
    model = recipe.train("german", corpus, None, recipe.settings.changed(language="de"))
    parts = {
        name: [u for u in corpus if (u.speaker in GERMAN_DEV) == (name == "dev")] for name in ("dev", "test")
    }
    return {
        part: {
            name: scored(recipe.aligner(model, **x), own, words, phones, in_german)
            for name, x in VARIANTS.items()
        }
        for part, own in parts.items()
    }


def scored(aligner: bridge.Aligner, corpus, words: dict, phones: dict, notation: Callable) -> dict:
    found = {x.utterance.id: x for x in aligner.align_all(corpus) if isinstance(x, bridge.Alignment)}
    tiers = {
        "words": (words, {id: x.words for id, x in found.items()}),
        "phones": (phones, {id: notation(x.phones) for id, x in found.items()}),
    }
    return {
        name: bridge.score_boundaries({u.id: truth[u.id] for u in corpus}, own).to_dict()
        for name, (truth, own) in tiers.items()
    }


if __name__ == "__main__":
    Recipe.main(run)
