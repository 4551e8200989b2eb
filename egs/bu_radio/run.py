"""Recognising words and prosody together on the Boston University Radio News corpus."""

from bridge.recipes import Recipe, Task, prosody_experiments, radio_news


def run(recipe: Recipe) -> dict:
    return prosody_experiments(recipe, Task(*radio_news(recipe.corpus, recipe.out)))


if __name__ == "__main__":
    Recipe.main(run)
