"""The Free Spoken Digit Dataset: one digit a clip, at 8 kHz, tested on two unseen speakers."""

from pathlib import Path

import bridge
from bridge.recipes import Recipe, fetch

URL = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/refs/heads/master.tar.gz"
HERE = Path(__file__).parent
DIGITS = ["ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"]
TEST_SPEAKERS = {"theo", "yweweler"}


def run(recipe: Recipe) -> dict:
    clips = (fetch(URL, recipe.corpus) / "recordings").glob("[0-9]_*_*")  # DIGIT_SPEAKER_TAKE
    utterances = [bridge.Utterance.from_file(c, DIGITS[int(c.name[0])], c.name.split("_")[1]) for c in clips]
    if not utterances:
        raise bridge.InputError(f"{recipe.corpus} holds no recordings/. To download them, name a new folder")
    train = bridge.Corpus(u for u in utterances if u.speaker not in TEST_SPEAKERS)
    test = bridge.Corpus(u for u in utterances if u.speaker in TEST_SPEAKERS)
    # Every path has one word and the same language model score, so there are no weights to tune.
    model = recipe.train("model", train, HERE / "lexicon.txt")
    result = bridge.score(test, recipe.decode("test", model, test, HERE / "one_digit.arpa"))
    return {"headline": {"wer": round(result.wer, 2)}, "test": result.to_dict()}


if __name__ == "__main__":
    Recipe.main(run)
