"""LibriSpeech's test-clean, split by speaker into training, development and test sets."""

import bridge
from bridge.recipes import Recipe, librispeech


def run(recipe: Recipe) -> dict:
    train, dev, test, lexicon, lm = librispeech(recipe.corpus, recipe.out)
    model = recipe.train("model", train, lexicon)
    tuned = bridge.tune(recipe.decode("dev", model, dev, lm), dev)
    decoded = recipe.reweigh("test-tuned", recipe.decode("test", model, test, lm), tuned.weights)
    result = bridge.score(test, decoded)
    return {
        "headline": {"wer": round(result.wer, 2)},
        "language_model": lm.name,
        "dev": tuned._asdict(),
        "test": result.to_dict(),
    }


if __name__ == "__main__":
    Recipe.main(run)
