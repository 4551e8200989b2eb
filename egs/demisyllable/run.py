"""Word spotting: Spanish numbers with demisyllable networks, and English keywords."""

import cProfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from english import english_keywords, false_alarm_rates, timed

import bridge
from bridge import Corpus, Interval, SearchSettings, Spotter, Utterance
from bridge.demo.synthesis import SAMPLING_RATE, speak
from bridge.recipes import Recipe, joined_words, spanish_prompts
from lexicons import Grammar, Lexicon, schemes
from lexicons.lm.grammar import as_language_model

GRAMMARS = {
    "integers": Path(__file__).parents[1] / "grammars/spanish_numbers.gram",
    "telephone": Path(__file__).parents[1] / "grammars/spanish_telephone.gram",
}
PAPER = {
    "integers": {"words": 32, "demisyllables": 66, "tree_endings": 82, "network_states": 85},
    "telephone": {"words": 25, "demisyllables": 61},
}
VOICES = [f"{dialect}+{voice}" for dialect in ("es", "es-419") for voice in ("m1", "m3", "f1", "f2", "f4")]
SYNTHETIC_STRINGS = 10  # of each kind, for each voice
TEST_STRINGS = 60  # of each grammar, for each speaker
RANKED = 1e5  # false alarms an hour, so that rivals are kept


class Strings(NamedTuple):
    corpus: Corpus
    words: dict[str, list[Interval]]
    vocabulary: list[str]


def sentences(grammar: Grammar, allowed: Sequence[str], count: int, seed: int) -> Iterator[list[str]]:
    """Random walks through a grammar, over the words that are allowed."""
    fst, random = grammar.to_fst(), np.random.default_rng(seed)
    arcs = fst.arcs[np.isin(np.array(fst.input_symbols)[fst.arcs["ilabel"]], allowed)]
    while count:
        state, words = 0, []
        while len(own := arcs[arcs["src"] == state]) and not (
            np.isfinite(fst.final[state]) and random.random() < 0.3
        ):
            arc = own[random.integers(len(own))]
            state = arc["dst"]
            words.append(fst.input_symbols[arc["ilabel"]])
        if np.isfinite(fst.final[state]):
            count -= 1
            yield words


def synthetic(grammars: dict[str, Grammar], other_words: Sequence[str]) -> Iterator[Utterance]:
    for seed, voice in enumerate(VOICES):
        random = np.random.default_rng(seed)
        strings = [
            x for g in grammars.values() for x in sentences(g, g.vocabulary, SYNTHETIC_STRINGS, 1000 + seed)
        ]
        for number, words in enumerate([*strings, *random.choice(other_words, (SYNTHETIC_STRINGS, 3))]):
            speech = speak(text := " ".join(words), voice, *map(int, random.integers((120, 35), (190, 65))))
            samples = np.pad(speech / 2, SAMPLING_RATE // 5)
            samples += random.normal(0, 0.001, len(samples))
            utterance = Utterance.from_samples(samples, SAMPLING_RATE, text, f"{voice}-{number:02d}")
            yield replace(utterance, speaker=voice)


def test_strings(recordings: dict[str, Utterance], grammar: Grammar) -> Strings:
    strings = sentences(grammar, list(recordings), TEST_STRINGS, seed=0)
    return Strings(*joined_words(strings, recordings), grammar.vocabulary)


def network_sizes(vocabulary: list[str]) -> dict[str, int]:
    lexicon = schemes.demisyllable(Lexicon.from_words(vocabulary, "es"))
    network = lexicon.to_network()
    return {
        "words": len(vocabulary),
        "demisyllables": len(lexicon.phones) - 1,
        "tree_endings": int(network.tree.is_end.sum()),
        "tree_nodes": len(network.tree),
        "network_states": len(network),
    }


def word_ranks(model: Path, tasks: dict[str, Strings], grammars: dict[str, Grammar]) -> dict:
    """Of the tasks together; and, given their grammars, the word error of the best string in each lattice."""
    hits, spoken, texts = {}, {}, {}
    for name, (corpus, words, vocabulary) in tasks.items():
        parser = name in grammars and bridge.GrammarScorer(grammars[name])
        for found in Spotter(model, vocabulary, false_alarms=RANKED, lattices=bool(parser)).spot_all(corpus):
            id = f"{name}-{found.utterance.id}"
            hits[id], spoken[id] = found.hits, words[found.utterance.id]
            with suppress(bridge.InputError):  # no path is a number, and so all its words count as missed
                texts[id] = found.lattice.rescore(grammar=parser).best().text if parser else ""
    keywords = sorted({word for task in tasks.values() for word in task.vocabulary})
    score = bridge.compare_hits(spoken, hits, keywords, sum(task.corpus.duration for task in tasks.values()))
    results = {"ranks": score.to_dict()["ranks"]}
    if grammars:
        errors = bridge.score(
            {id: " ".join(x.label for x in own) for id, own in spoken.items()}, texts
        ).to_dict()
        results["parsed"] = {name: errors[name] for name in ("words", "wer", "interval")}
    return results


def unit_ranks(recipe: Recipe, model: Path, strings: Strings) -> dict:
    """M9 for the demisyllables of the numbers, where the model's own automatic alignment puts them."""
    loaded, corpus = bridge.Model.load(model), strings.corpus
    lexicon = loaded.with_guesses(loaded.lexicon, strings.vocabulary)
    units = {phone.base for word in strings.vocabulary for entry in lexicon[word] for phone in entry.phones}
    keywords = [keyword for keyword in bridge.unit_keywords(loaded) if keyword.text in units]
    aligned = recipe.aligner(loaded, strict=True, refine=False).align_all(corpus)
    reference, names = {x.utterance.id: x.phones for x in aligned}, [keyword.text for keyword in keywords]

    def searched(exhaustive: bool) -> dict:
        spotter = Spotter(
            loaded, keywords, false_alarms=None, search=SearchSettings(exhaustive=exhaustive), jobs=1
        )
        spotter.spot(corpus.utterances[0])  # compiles the kernels
        hits, seconds = timed(lambda: {x.utterance.id: x.hits for x in spotter.spot_all(corpus)})
        # Features and densities are the same for both, so the search is also timed apart from them.
        with cProfile.Profile(time.process_time) as profile:
            list(spotter.spot_all(corpus))
        alone = max(
            x.totaltime
            for x in profile.getstats()
            if getattr(x.code, "co_qualname", "").endswith("Search.advance")
        )
        ranks = bridge.compare_hits(reference, hits, names, corpus.duration).to_dict()["ranks"]
        return {"cpu_seconds": seconds, "search_seconds": round(alone, 2), "ranks": ranks}

    quick, exact = searched(exhaustive=False), searched(exhaustive=True)
    gaps = (exact["ranks"][rank]["percent"] - share["percent"] for rank, share in quick["ranks"].items())
    return {
        "units": len(keywords),
        "worst_gap": round(max(gaps), 1),
        "speed_ratio": round(exact["cpu_seconds"] / quick["cpu_seconds"], 1),
        "search_speed_ratio": round(exact["search_seconds"] / quick["search_seconds"], 1),
        "one pass": quick,
        "exhaustive": exact,
    }


def date_strings(recordings: dict[str, Utterance], vocabulary: list[str]) -> Strings:
    """For development: each day, month and ordinal three times, with the numbers as further rivals."""
    own, random = (
        {word: recordings[word] for word in vocabulary if word in recordings},
        np.random.default_rng(0),
    )
    words = [str(word) for _ in range(3) for word in random.permutation(list(own))]
    return Strings(*joined_words((words[n : n + 4] for n in range(0, len(words), 4)), own), vocabulary)


def in_demisyllables(model: Path, words: list[str]) -> float:
    """The percentage of their phones that do not back off."""
    lexicon = bridge.lexicon_of(model)
    units = [phone.base for word in words for phone in lexicon[word][0].phones]
    spanned = sum(lexicon.background.units.get(unit, 0) for unit in units)
    return round(100 * spanned / (spanned + sum(unit not in lexicon.background.units for unit in units)), 1)


def spanish_numbers(recipe: Recipe) -> dict:
    data, grammars = spanish_prompts(recipe.corpus), {k: as_language_model(x) for k, x in GRAMMARS.items()}
    numbers, dates = grammars["integers"].vocabulary, [word for word in data.dates["mx"] if " " not in word]
    corpus = Corpus([*data.prompts, *synthetic(grammars, dates)])
    settings = recipe.settings.changed(language="es", sampling_rate=8000)
    models = {"triphones": recipe.train("triphones", corpus, None, settings)}
    cuts = recipe.align("phone-alignment", models["triphones"], corpus) / "phones.ctm"
    settings = settings.changed(segmentation=str(cuts)).with_demisyllables()
    # A unit that only synthetic voices have said fits a real one worse than its phones do.
    plain = Lexicon.from_words([*corpus.token_counts(), *numbers, *dates], "es")
    real = plain.changed(
        units=schemes.demisyllable(plain.with_counts(data.prompts.token_counts())).background.units
    )
    models |= {
        "demisyllables": recipe.train("demisyllables", corpus, real, settings),
        "discrete": recipe.train("discrete", corpus, real, settings.with_codebooks()),
        "synthetic units": recipe.train("synthetic-units", corpus, plain, settings),
        "no synthetic voices": recipe.train("no-synthetic-voices", data.prompts, real, settings),
    }
    tests = {
        speaker: {name: test_strings(data.numbers[speaker], grammar) for name, grammar in grammars.items()}
        for speaker in ("mx", "co")
        if speaker in data.numbers
    }
    results = {
        "network": {
            name: {"ours": network_sizes(grammar.vocabulary), "paper": PAPER[name]}
            for name, grammar in grammars.items()
        },
        "hours": {"prompts": round(data.prompts.duration / 3600, 2), "all": round(corpus.duration / 3600, 2)},
        "in_demisyllables": {
            name: in_demisyllables(models[name], numbers) for name in ("demisyllables", "synthetic units")
        },
        "dev": {
            speaker: {
                name: word_ranks(model, {"dates": date_strings(data.dates[speaker], dates + numbers)}, {})
                for name, model in models.items()
            }
            for speaker in tests
        },
        "words": {
            speaker: {name: word_ranks(model, tasks, grammars) for name, model in models.items()}
            for speaker, tasks in tests.items()
        },
        "units": {
            name: unit_ranks(recipe, models[name], tests["mx"]["integers"])
            for name in ("discrete", "synthetic units")
        },
    }
    strings = Corpus(u for tasks in tests.values() for u in tasks["telephone"].corpus)
    results["false_alarms_without_keywords"] = {
        name: false_alarm_rates(models[name], strings, dates)
        for name in ("triphones", "demisyllables", "discrete")
    }
    return results


def run(recipe: Recipe) -> dict:
    if not find_spec("espeakng_loader") or not find_spec("pocketsphinx") or not find_spec("matplotlib"):
        raise bridge.InputError('this recipe needs espeak-ng, PocketSphinx and plots: pip install ".[test]"')
    spanish = spanish_numbers(recipe)
    english = english_keywords(recipe, recipe.corpus.parent / "librispeech")
    first = {
        speaker: own["demisyllables"]["ranks"]["1"]["percent"] for speaker, own in spanish["words"].items()
    }
    headline = {
        "word_top1": first["mx"],
        "word_top1_unseen": first.get("co"),
        "miss_ratio": english["miss_ratio"],
    }
    return {"headline": headline, "spanish": spanish, "english": english}


if __name__ == "__main__":
    Recipe.main(run)
