"""AN4: letters and numbers, with a flat language model."""

import logging

import bridge
from bridge.recipes import Recipe
from bridge.recipes.an4 import An4, an4
from bridge.runtime.pretrained import PRETRAINED_HINT, has_transformers

ENCODER = "hf:facebook/wav2vec2-base-960h,layer=8"
SAME = {"OH": "O"}  # they sound alike, and tie under a flat language model


def evaluate(recipe: Recipe, data: An4, settings: bridge.Settings, prefix: str = "") -> dict:
    train, dev, test, lexicon, lm = data
    trial = recipe.train(f"{prefix}model-dev", train, lexicon, settings)
    tuned = bridge.tune(recipe.decode(f"{prefix}dev", trial, dev, lm), dev, same=SAME)

    model = recipe.train(f"{prefix}model", bridge.Corpus([*train, *dev]), lexicon, settings)
    decoded = recipe.decode(f"{prefix}test", model, test, lm)
    decoded = recipe.reweigh(f"{prefix}test-tuned", decoded, tuned.weights)
    return {
        "dev": tuned._asdict(),
        "test": bridge.score(test, decoded, same=SAME).to_dict(),
        "test_unmerged": bridge.score(test, decoded).total.to_dict(),
    }


def run(recipe: Recipe) -> dict:
    data = an4(recipe.corpus)
    results = evaluate(recipe, data, recipe.settings)
    headline = {"wer": results["test"]["wer"]}
    if has_transformers():
        encoded = evaluate(recipe, data, recipe.settings.with_features(ENCODER), "encoder-")
        headline["wer_encoder"] = encoded["test"]["wer"]
        results["encoder"] = {"features": ENCODER, **encoded}
    else:
        logging.warning("Leaving out wer_encoder: %s", PRETRAINED_HINT)
    return {"headline": headline, **results}


if __name__ == "__main__":
    Recipe.main(run)
