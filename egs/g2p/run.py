"""The English model that guesses pronunciations, trained on CMUdict and measured beside espeak-ng."""

import random
import time

from bridge.evaluation.bootstrap import percentage, resampled
from bridge.evaluation.edits import count_edits
from bridge.recipes import Recipe
from lexicons import InputError, Language, Lexicon, Phone
from lexicons.graphones.model import GraphoneModel, unstressed
from lexicons.graphones.training import train_graphones, with_exceptions
from lexicons.languages.pronouncing import Notation, by_espeak, by_graphones, has_g2p

TEST_WORDS, DEV_WORDS = 5000, 2000
REDUCED = {"AH0": "AX0", "ER0": "AXR0"}  # which other dictionaries tell from the stressed vowels


def run(recipe: Recipe) -> dict:
    english = Language.load("en")
    lexicon = Lexicon.read(recipe.corpus, english)
    spelled = [
        (
            entry.word.plain.lower(),
            tuple(REDUCED.get(phone.spelling, phone.spelling) for phone in entry.phones),
        )
        for entry in lexicon
        if "-" not in entry.word.plain  # compounds are guessed part by part
    ]
    plain = [(word, phones) for word, phones in spelled if word.replace("'", "").isalpha()]
    words = sorted({word for word, _ in plain if word.isalpha()})
    if len(words) < 2 * (TEST_WORDS + DEV_WORDS):
        raise InputError.at(recipe.corpus, None, f"{len(words)} words are too few to hold some out")
    held_out = random.Random(0).sample(words, TEST_WORDS + DEV_WORDS)
    test, unseen = held_out[:TEST_WORDS], set(held_out)

    model = train_graphones([pair for pair in plain if pair[0] not in unseen])
    start = time.process_time()
    guesses = {"graphones": [by_graphones(word, model, english) for word in test]}
    milliseconds = 1000 * (time.process_time() - start) / len(test)
    if has_g2p():
        guesses["espeak-ng"] = list(by_espeak(test, english))
    notation = Notation(english, lexicon.background.alphabet)
    scores = {
        name: scored([notation.write(own[0].phones) if own else () for own in found], test, lexicon)
        for name, found in guesses.items()
    }

    path = recipe.out / "en.npz"
    with_exceptions(train_graphones(plain), spelled).save(path)
    start = time.process_time()
    stored = GraphoneModel.load(path)
    return {
        "headline": {name: own["percent"] for name, own in scores["graphones"].items()},
        "words": {"all": len({word for word, _ in spelled}), "dev": DEV_WORDS, "test": TEST_WORDS},
        "test": scores,
        "model": {
            "load_seconds": round(time.process_time() - start, 3),
            "milliseconds_per_word": round(milliseconds, 1),
            "bytes": path.stat().st_size,
            "graphones": len(stored.inventory.graphones),
            "ngrams": len(stored.tree.costs),
            "exceptions": len(stored.inventory.exceptions),
        },
    }


def scored(guesses: list[tuple[Phone, ...]], words: list[str], lexicon: Lexicon) -> dict:
    """Against the nearest of the dictionary's pronunciations. Intervals are from resampling words."""
    rows = []
    for guess, word in zip(guesses, words, strict=True):
        ours, *truths = (
            tuple(p.spelling for p in own) for own in (guess, *(e.phones for e in lexicon[word]))
        )
        errors, length = min((sum(count_edits(unstressed(t), unstressed(ours))), len(t)) for t in truths)
        rows.append((1, not errors, ours in truths, errors, length))
    totals, resamples = [sum(column) for column in zip(*rows, strict=True)], resampled(rows)
    measures = {"words_right": (1, 0), "words_right_with_stress": (2, 0), "phone_error": (3, 4)}
    return {
        name: percentage((totals[part], totals[whole]), (resamples[part], resamples[whole]))
        for name, (part, whole) in measures.items()
    }


if __name__ == "__main__":
    Recipe.main(run)
