"""Recognising words and prosody together on LibriSpeech, with automatic prosodic labels."""

from bridge.recipes import Recipe, Task, helsinki_text, librispeech, prosody_experiments, with_helsinki_labels


def run(recipe: Recipe) -> dict:
    *parts, lexicon, lm = librispeech(recipe.corpus, recipe.out)
    train, dev, test = (with_helsinki_labels(corpus, recipe.out) for corpus in parts)
    text = helsinki_text(recipe.corpus.resolve().parent / "text", recipe.out)
    return prosody_experiments(recipe, Task(train, dev, test, lexicon, lm, text))


if __name__ == "__main__":
    Recipe.main(run)
