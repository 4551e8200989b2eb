"""Multi-path models on simulated and on synthetic syllable-stressed speech: Japanese words, and AN4."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import bridge
from bridge import Corpus, Multipath, Score, Utterance
from bridge.demo.synthesis import SAMPLING_RATE, speak
from bridge.evaluation.bootstrap import percent_interval, resampled
from bridge.recipes import Recipe, an4, japanese_words, stressed
from lexicons import ClassBigram, Lexicon, NgramModel

BASELINE, MULTIPATH = {}, {"multipath": True}
ABLATIONS = {
    "multipath": MULTIPATH,
    "both-branches": {"multipath": Multipath(pause=False)},
    "silence-branch": {"multipath": Multipath(biphone_branch=False, pause=False)},
    "silence-branch+pause": {"multipath": Multipath(biphone_branch=False)},
    "biphone-branch": {"multipath": Multipath(silence_branch=False, pause=False)},
    "biphone-branch+pause": {"multipath": Multipath(silence_branch=False)},
    "pause": {"multipath": Multipath(silence_branch=False, biphone_branch=False)},
    "lexicon-pauses": {"silence": "multipath"},
}
TRAIN_VOICES, TEST_VOICES = ("m1", "m2", "m3", "f1", "f2", "f3"), ("m7", "f4")
CLASSES, COMPOSITES = 30, 10  # for AN4's hundred words


class Scores(NamedTuple):
    """Of the same utterances, in two styles."""

    normal: Score
    stressed: Score


class Task(NamedTuple):
    recipe: Recipe
    name: str
    model: Path
    lm: Path
    normal: Corpus
    stressed: Corpus
    same: dict[str, str]

    def scores(self, system: str, options: dict, models: dict[str, Path] | None = None) -> Scores:
        """`models` has one for each gender."""

        def score(style: str, corpus: Corpus) -> Score:
            texts = {}
            for gender, model in (models or {"": self.model}).items():
                name = "-".join(filter(None, [self.name, system, style, gender]))
                own = of_gender(corpus, gender) if gender else corpus
                decoded = self.recipe.decode(name, model, own, self.lm, **options)
                texts |= (x.partition(" ")[::2] for x in (decoded / "text").read_text("utf-8").splitlines())
            return bridge.score(corpus, texts, same=self.same)

        return Scores(score("normal", self.normal), score("stressed", self.stressed))

    def table(self, systems: dict[str, dict] | None = None) -> dict[str, dict]:
        baseline = self.scores("baseline", BASELINE)
        scores = {name: self.scores(name, own) for name, own in (systems or {"multipath": MULTIPATH}).items()}
        return {name: row(baseline, own) for name, own in ({"baseline": baseline} | scores).items()}


def row(baseline: Scores, system: Scores) -> dict[str, Any]:
    """Accuracies, and the share won back of what the baseline loses. Both styles are resampled as one."""
    copies = {id.rpartition("-stressed")[0]: id for id in baseline.stressed.utterances}
    counts = []
    for id, own in baseline.normal.utterances.items():
        before, after = (x.stressed.utterances[copies[id]].errors for x in (baseline, system))
        counts.append((before - after, before - own.errors))
    won, lost = np.sum(counts, axis=0).tolist()
    figures = {
        "normal": system.normal.total.accuracy,
        "normal_interval": 100 - np.flip(system.normal.interval),
        "stressed": system.stressed.total.accuracy,
        "stressed_interval": 100 - np.flip(system.stressed.interval),
    }
    if system is not baseline:
        figures["normal_loss"] = system.normal.wer - baseline.normal.wer
        figures["normal_loss_interval"] = bridge.compare(baseline.normal, system.normal).change
        if lost > 0:
            figures["recovered"] = 100 * won / lost
            figures["recovered_interval"] = percent_interval(*resampled(counts))
    return {name: np.round(value, 2).tolist() for name, value in figures.items()}


def of_gender(corpus: Corpus, gender: str) -> Corpus:
    return Corpus(u for u in corpus if u.labels["gender"] == gender)


def simulated(recipe: Recipe, model: Path, corpus: Corpus) -> Corpus:
    """Cut where the plain model puts the syllables."""
    alignments = list(recipe.aligner(model, strict=True).align_all(corpus))
    for result in alignments:
        if isinstance(result, bridge.Failure):
            raise result.error()
    return Corpus(map(stressed, alignments))


def homophones(lexicon: Lexicon) -> dict[str, str]:
    """Kana can still spell one sound in two ways, as in おうい and おおい."""
    first, same = {}, {}
    for entry in lexicon:
        if (other := first.setdefault(entry.phones, entry.word.plain)) != entry.word.plain:
            same[entry.word.plain] = same.get(other, other)
    return same


def synthetic(corpus: Corpus, voices: tuple[str, ...], in_syllables: bool = False) -> Corpus:
    """Its words from espeak-ng. In syllables, each mora is synthesised alone, so nothing is aligned."""

    def said(number: int, word: Utterance) -> Utterance:
        random, voice = np.random.default_rng(zlib.crc32(word.id.encode())), voices[number % len(voices)]
        speed, pitch = int(random.integers(130, 200)), int(random.integers(35, 65))
        parts = [np.zeros(random.integers(1000, 3000))]
        for text in morae(word.text) if in_syllables else [word.text]:
            parts.append(speak(text, f"ja+{voice}", speed, pitch + int(random.integers(-8, 9))))
            parts.append(np.zeros(round(random.uniform(0.05, 0.3) * SAMPLING_RATE)))
        samples = 0.5 * np.concatenate(parts)
        samples += random.normal(0, 0.002, len(samples))
        style = "-stressed" * in_syllables
        utterance = Utterance.from_samples(samples, SAMPLING_RATE, word.text, word.id + style)
        return replace(utterance, speaker=voice + style)

    return Corpus(said(number, word) for number, word in enumerate(corpus))


def morae(kana: str) -> list[str]:
    """The mark of a long vowel cannot be said alone."""
    return re.findall(".[ゃゅょぁぃぅぇぉャュョァィゥェォ]?ー?", kana)


def likelihood_losses(task: Task) -> list[dict]:
    """O5, with each word's stressed copy as its repeat."""
    firsts = {(u.speaker, u.text): u for u in task.normal}.values()
    copies = {u.id.rpartition("-stressed")[0]: u for u in task.stressed}

    def styled(utterances: Iterable[Utterance], style: str) -> list[Utterance]:
        return [replace(u, speaker=u.labels["gender"], labels={"style": style}) for u in utterances]

    corpus = Corpus(styled(firsts, "normal") + styled((copies[u.id] for u in firsts), "stressed"))
    analysis = bridge.analyze_repeats(task.model, corpus, "style", reference="normal")
    task.recipe.write_analysis("repeats", analysis)
    rows = [losses._asdict() for losses in analysis.losses if losses.kind == "speaker"]
    return [{k: round(x, 2) if isinstance(x, float) else x for k, x in own.items()} for own in rows]


def japanese(recipe: Recipe) -> dict[str, Any]:
    words, settings = japanese_words(recipe.corpus), recipe.settings.changed(language="ja")
    lexicon = Lexicon.from_words(words.vocabulary, "ja")
    dictionary, one_word, loop = (recipe.out / name for name in ("ja.dict", "one-word.gram", "loop.arpa"))
    lexicon.write(dictionary)
    one_word.write_text(f"( {' | '.join(words.vocabulary)} )\n", encoding="utf-8")
    NgramModel.flat(words.vocabulary).write(loop)
    model = recipe.train("ja-model", words.train, dictionary, settings)
    test = simulated(recipe, model, words.test)
    task = Task(recipe, "ja", model, one_word, words.test, test, homophones(lexicon))
    table, baseline = task.table(ABLATIONS), task.scores("baseline", BASELINE)

    # The paper adapts to each speaker on the very utterances that it then recognises.
    for part, corpus in (("test", test), ("dev", simulated(recipe, model, words.dev))):
        genders = sorted({u.labels["gender"] for u in corpus})
        # The alignment is multi-path, or phones would be adapted to pauses.
        adapt = partial(recipe.adapt, method="map-vfs", multipath=True, strict=True)
        models = {x: adapt(f"ja-model-{part}-{x}", model, of_gender(corpus, x)) for x in genders}
        for name, options in ((f"adapted-on-{part}", BASELINE), (f"adapted-on-{part}+multipath", MULTIPATH)):
            table[name] = row(baseline, task.scores(name, options, models))
    by_gender = settings.changed(modes="gender", separate=True)
    gendered = task._replace(model=recipe.train("ja-model-gender", words.train, dictionary, by_gender))
    for name, options in (("gender-dependent", BASELINE), ("gender-dependent+multipath", MULTIPATH)):
        table[name] = row(baseline, gendered.scores(name, options))

    results = {
        "words": {name: len(part) for name, part in words._asdict().items()},
        "japanese": table,
        "japanese_word_loop": task._replace(name="ja-loop", lm=loop).table(),
        "likelihood_loss": likelihood_losses(task),
    }
    if find_spec("espeakng_loader"):
        results["japanese_synthetic"] = task._replace(
            name="synthetic",
            model=recipe.train("synthetic-model", synthetic(words.train, TRAIN_VOICES), dictionary, settings),
            normal=synthetic(words.test, TEST_VOICES),
            stressed=synthetic(words.test, TEST_VOICES, in_syllables=True),
        ).table({name: ABLATIONS[name] for name in ("multipath", "pause", "lexicon-pauses")})
    return results


def english(recipe: Recipe) -> dict[str, Any]:
    data = an4(recipe.corpus.resolve().parent / "an4")
    train, classes = Corpus([*data.train, *data.dev]), recipe.out / "an4-classes.arpa"
    model = recipe.train("an4-model", train, data.lexicon)
    ClassBigram([u.text for u in train], CLASSES, COMPOSITES).to_ngram().write(classes)
    task = Task(recipe, "an4", model, data.lm, data.test, simulated(recipe, model, data.test), {"OH": "O"})
    return {"an4": task.table(), "an4_class_bigram": task._replace(name="an4-classes", lm=classes).table()}


def run(recipe: Recipe) -> dict:
    results = japanese(recipe) | english(recipe)
    best = results["japanese"]["multipath"]
    return {"headline": {name: best.get(name) for name in ("recovered", "normal_loss")}} | results


if __name__ == "__main__":
    Recipe.main(run)
