"""LibriSpeech's test-clean, split by speaker into training, development and test sets."""

import logging

import bridge
from bridge.recipes import Recipe
from bridge.recipes.librispeech import LibriSpeech, librispeech
from bridge.runtime.pretrained import PRETRAINED_HINT, has_transformers

ENCODER = "hf:facebook/wav2vec2-base-960h,layer=10"
ENCODER_STRIDE = 4  # among the training utterances, as encoding them takes most of the time


def evaluate(recipe: Recipe, data: LibriSpeech, settings: bridge.Settings, prefix: str = "") -> dict:
    train, dev, test, lexicon, lm = data
    model = recipe.train(f"{prefix}model", train, lexicon, settings)
    tuned = bridge.tune(recipe.decode(f"{prefix}dev", model, dev, lm), dev)
    decoded = recipe.decode(f"{prefix}test", model, test, lm)
    decoded = recipe.reweigh(f"{prefix}test-tuned", decoded, tuned.weights)
    return {"dev": tuned._asdict(), "test": bridge.score(test, decoded).to_dict()}


def run(recipe: Recipe) -> dict:
    data = librispeech(recipe.corpus, recipe.out)
    results = evaluate(recipe, data, recipe.settings)
    headline = {"wer": results["test"]["wer"]}
    if has_transformers():
        sample = data._replace(train=bridge.Corpus(data.train.utterances[::ENCODER_STRIDE]))
        encoded = evaluate(recipe, sample, recipe.settings.with_features(ENCODER), "encoder-")
        headline["wer_encoder"] = encoded["test"]["wer"]
        results["encoder"] = {"features": ENCODER, **encoded}
    else:
        logging.warning("Leaving out wer_encoder: %s", PRETRAINED_HINT)
    return {"headline": headline, "language_model": data.lm.name, **results}


if __name__ == "__main__":
    Recipe.main(run)
