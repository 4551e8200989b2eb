"""Ears and lips on GRID: trained on clean speech, and tested in babble."""

import csv
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import bridge
from bridge import AsynchronySettings, Corpus, Settings, StreamSettings
from bridge.recipes import Recipe, babble, grid, in_noise, librispeech

HERE = Path(__file__).parent
LEXICON, GRAMMAR = HERE / "lexicon.txt", HERE / "commands.gram"
CONDITIONS = {"clean": None, "12dB": 12, "10dB": 10, "6dB": 6, "4dB": 4, "-4dB": -4}
# These, and the front ends below, were chosen on the development part.
BEAMS, TRUST, VIDEO_WEIGHT = bridge.Beams(lattice_beam=3.0, max_active=3000), 0.9, 0.15
ROUGH = bridge.Beams(beam=9.0, max_active=1500)  # enough to choose weights by
UNADAPTED, ADAPTED = ("mono", "tri", "lda"), ("mono", "tri", "lda", "sat")


class FrontEnds(NamedTuple):
    audio: str
    normalization: str
    video: str
    view: str
    stages: tuple[str, ...]


COMMON = FrontEnds("mfcc", "mean", "lips:70", "mouth", UNADAPTED)
# A vote gains nothing from systems that hear and see alike, so the voters have front ends of their own.
NARROW = FrontEnds("plp", "variance", "lips:45", "lips", UNADAPTED)
WIDE = FrontEnds("mfcc", "variance", "lips:91", "face", ADAPTED)

AUDIO = {
    "audio": (COMMON, None),
    "audio_adapted": (WIDE, None),
    "audio_articulatory": (COMMON, AsynchronySettings(kind="articulatory")),
}
AUDIOVISUAL = {
    "synchronous": (COMMON, None),
    "coupled_1": (COMMON, AsynchronySettings(slack=1)),
    "coupled_2": (COMMON, AsynchronySettings(slack=2)),
    "articulatory": (COMMON, AsynchronySettings(kind="articulatory")),
    "coupled_1_plp": (NARROW, AsynchronySettings(slack=1)),
    "coupled_2_adapted": (WIDE, AsynchronySettings(slack=2, across="silence")),
    "coupled_1_adapted": (NARROW._replace(stages=ADAPTED), AsynchronySettings(slack=1)),
    "articulatory_adapted": (COMMON._replace(stages=ADAPTED), AsynchronySettings(kind="articulatory")),
}
VOTES = {
    "rover_coupled": ("coupled_2_adapted", "coupled_1_adapted", "coupled_2"),
    "rover_articulatory": ("coupled_2_adapted", "coupled_1_adapted", "articulatory_adapted"),
    "rover_one_adapted": ("coupled_2_adapted", "coupled_1_plp", "articulatory"),
    "rover_common_front_end": ("coupled_2", "coupled_1", "articulatory"),
}
SYSTEMS, HEADLINE_VOTE = AUDIO | AUDIOVISUAL, "rover_articulatory"
COMPARISONS = [  # of a system with another
    ("synchronous", "audio"),
    ("coupled_1", "synchronous"),
    ("coupled_2", "synchronous"),
    ("articulatory", "synchronous"),
    ("audio_articulatory", "audio"),
]
PLOTTED = ["audio", "audio_adapted", "video", "synchronous", "coupled_1", "coupled_2", "articulatory"]
PLOTTED += ["coupled_2_adapted", "rover_coupled", "rover_articulatory"]


class Parts(NamedTuple):
    train: Corpus
    development: dict[str, Corpus]  # by condition
    test: dict[str, Corpus]


class Tried(NamedTuple):
    """A system's model; then, by condition, its decoded test, its weight of video and its development WER."""

    model: Path
    decoded: dict[str, Path]
    weights: dict[str, float]
    development: dict[str, float]


def parts(recipe: Recipe, view: str, noises: tuple) -> Parts:
    def conditions(corpus: Corpus, noise: object) -> dict[str, Corpus]:
        copies = {x: corpus if snr is None else in_noise(corpus, noise, snr) for x, snr in CONDITIONS.items()}
        return {name: bridge.remembered(copy) for name, copy in copies.items()}

    train, *held_out = grid(recipe.corpus, view)
    return Parts(bridge.remembered(train), *map(conditions, held_out, noises))


def settings_for(name: str, base: Settings) -> Settings:
    ends, asynchrony = SYSTEMS[name]
    share = VIDEO_WEIGHT * (name in AUDIOVISUAL)
    streams = [StreamSettings(features=ends.audio, normalization=ends.normalization, weight=1 - share)]
    streams += [StreamSettings(features=ends.video, weight=share)] * bool(share)
    # Faster and slower copies stand in for other speakers, and there are none.
    return base.changed(streams=tuple(streams), asynchrony=asynchrony, stages=ends.stages, speeds=())


def tried(recipe: Recipe, name: str, data: Parts) -> Tried:
    model = recipe.train(name, data.train, LEXICON, settings_for(name, recipe.settings))
    found = Tried(model, {}, {}, {})
    for condition, development in data.development.items():
        step = f"{name}-{condition}"
        if name in AUDIOVISUAL:  # each search for weights begins at those of the last condition
            model = recipe.tune_streams(f"{step}-model", model, development, GRAMMAR, beams=ROUGH)
            found.weights[condition] = weight = bridge.Model.load(model).stream_weights[1]
            _, *rows = csv.reader((model / "stream_weights.tsv").read_text().splitlines(), delimiter="\t")
            found.development[condition] = next(float(wer) for _, own, wer in rows if float(own) == weight)
        found.decoded[condition] = recipe.decode(step, model, data.test[condition], GRAMMAR, beams=BEAMS)
    return found


def voted(recipe: Recipe, name: str, voters: list[Tried]) -> dict[str, Path]:
    outs = {condition: recipe.out / f"{name}-{condition}" for condition in CONDITIONS}
    for condition, out in outs.items():
        bridge.vote([voter.decoded[condition] for voter in voters], out, trust=TRUST, overwrite=True)
    return outs


def reduction(baseline: bridge.Score, system: bridge.Score) -> dict:
    found = bridge.compare(baseline, system)
    return {"reduction": round(found.reduction, 1), "interval": [round(x, 1) for x in found.interval]}


def across_silence(recipe: Recipe, data: Parts, weight: float) -> Path:
    """As in the paper, the costliest variant is tested on clean speech alone."""
    settings = settings_for("articulatory", recipe.settings).with_asynchrony(across="silence")
    model = recipe.train("articulatory_across", data.train, LEXICON, settings)
    options = {"beams": BEAMS, "stream_weights": (round(1 - weight, 3), weight)}
    return recipe.decode("articulatory_across-clean", model, data.test["clean"], GRAMMAR, **options)


def run(recipe: Recipe) -> dict:
    noises = babble(librispeech(recipe.corpus.parent / "librispeech", recipe.out).train)
    data = {ends.view: parts(recipe, ends.view, noises) for ends in (COMMON, NARROW, WIDE)}
    systems = {name: tried(recipe, name, data[ends.view]) for name, (ends, _) in SYSTEMS.items()}
    clean = data[COMMON.view].test["clean"]
    seen = recipe.decode("video", systems["synchronous"].model, clean, GRAMMAR, stream_weights=(0, 1))
    decoded = {"video": dict.fromkeys(CONDITIONS, seen)} | {name: x.decoded for name, x in systems.items()}
    decoded |= {name: voted(recipe, name, [systems[x] for x in voters]) for name, voters in VOTES.items()}

    scores = {name: {x: bridge.score(clean, out) for x, out in own.items()} for name, own in decoded.items()}
    rates = {name: {x: round(score.wer, 2) for x, score in own.items()} for name, own in scores.items()}
    means = {name: bridge.Score.pooled(own.values()) for name, own in scores.items()}
    # The baseline is whichever audio system does best in the test, which can only lessen the gain.
    audio = min(AUDIO, key=lambda name: means[name].wer)
    best = min(AUDIOVISUAL, key=lambda name: mean(systems[name].development.values()))
    watching, voting = reduction(means[audio], means[best]), reduction(means[best], means[HEADLINE_VOTE])
    loss = bridge.compare(scores[audio]["clean"], scores[best]["clean"]).change

    bridge.plot_errors({name: rates[name] for name in PLOTTED}).savefig(recipe.out / "errors.png", dpi=110)
    for name in ("coupled_2_adapted", "articulatory"):
        utterance = data[SYSTEMS[name][0].view].test["clean"].utterances[0]
        figure = bridge.plot_asynchrony(systems[name].model, utterance)
        figure.savefig(recipe.out / f"asynchrony-{name}.png", dpi=110)
    across = across_silence(recipe, data[COMMON.view], systems["articulatory"].weights["clean"])
    pairs = [*COMPARISONS, *((vote, best if best in voters else voters[0]) for vote, voters in VOTES.items())]
    pairs.append((HEADLINE_VOTE, min(AUDIOVISUAL, key=lambda name: means[name].wer)))  # with hindsight
    return {
        "headline": {
            "wer_reduction": watching["reduction"],
            "wer_reduction_interval": watching["interval"],
            "rover_reduction": voting["reduction"],
            "rover_reduction_interval": voting["interval"],
            "clean_loss": round(scores[best]["clean"].wer - scores[audio]["clean"].wer, 2),
            "clean_loss_interval": [round(x, 2) for x in loss],
        },
        "audio_baseline": audio,
        "best_single": best,
        "test": {
            name: {"mean": round(x.wer, 2), "interval": [round(y, 2) for y in x.interval]} | rates[name]
            for name, x in means.items()
        },
        "articulatory_across_clean": round(bridge.score(clean, across).wer, 2),
        "comparisons": {f"{a} against {b}": reduction(means[b], means[a]) for a, b in pairs},
        "development": {name: systems[name].development for name in AUDIOVISUAL},
        "video_weights": {name: systems[name].weights for name in AUDIOVISUAL},
    }


if __name__ == "__main__":
    Recipe.main(run)
