"""Ears and lips on GRID: trained on clean speech, and tested in babble."""

from pathlib import Path
from statistics import mean
from typing import NamedTuple

import bridge
from bridge import AsynchronySettings, Corpus, Settings, StreamSettings
from bridge.features.extraction import remembered
from bridge.plots.noise import plot_errors
from bridge.recipes import Recipe, babble, grid, in_noise, librispeech

HERE = Path(__file__).parent
LEXICON, GRAMMAR = HERE / "lexicon.txt", HERE / "commands.gram"
CONDITIONS = {"clean": None, "12dB": 12, "10dB": 10, "6dB": 6, "4dB": 4, "-4dB": -4}
# These, and the front ends below, were chosen on the development part.
BEAMS, TRUST, VIDEO_WEIGHT = bridge.Beams(lattice_beam=3.0, max_active=3000), 0.7, 0.15
UNADAPTED, ADAPTED = ("mono", "tri", "lda"), ("mono", "tri", "lda", "sat")


class FrontEnds(NamedTuple):
    audio: str
    normalization: str
    video: str
    view: str
    stages: tuple[str, ...]


COMMON = FrontEnds("mfcc", "mean", "lips:70", "mouth", UNADAPTED)
# A vote gains nothing from systems that hear and see alike, so two more have front ends of their own.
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
    "articulatory_across": (COMMON, AsynchronySettings(kind="articulatory", across="silence")),
    "coupled_1_plp": (NARROW, AsynchronySettings(slack=1)),
    "coupled_2_adapted": (WIDE, AsynchronySettings(slack=2, across="silence")),
}
VOTES = {
    "rover_coupled": ("coupled_2_adapted", "coupled_1_plp", "coupled_2"),
    "rover_articulatory": ("coupled_2_adapted", "coupled_1_plp", "articulatory"),
    "rover_common_front_end": ("coupled_2", "coupled_1", "articulatory"),
}
HEADLINE_VOTE = "rover_articulatory"


class Parts(NamedTuple):
    train: Corpus
    development: dict[str, Corpus]  # by condition
    test: dict[str, Corpus]


def parts(recipe: Recipe, view: str, noises: tuple) -> Parts:
    def conditions(corpus: Corpus, noise: object) -> dict[str, Corpus]:
        copies = {x: corpus if snr is None else in_noise(corpus, noise, snr) for x, snr in CONDITIONS.items()}
        return {name: remembered(copy) for name, copy in copies.items()}

    train, *held_out = grid(recipe.corpus, view)
    return Parts(remembered(train), *map(conditions, held_out, noises))


def settings_for(base: Settings, ends: FrontEnds, asynchrony: object, video: bool) -> Settings:
    heard = StreamSettings(
        features=ends.audio, normalization=ends.normalization, weight=1 - VIDEO_WEIGHT * video
    )
    streams = (heard, StreamSettings(features=ends.video, weight=VIDEO_WEIGHT))[: 1 + video]
    # Faster and slower copies stand in for other speakers, and there are none.
    return base.changed(streams=streams, asynchrony=asynchrony, stages=ends.stages, speeds=())


def reduction(baseline: bridge.Score, system: bridge.Score) -> dict:
    found = bridge.compare(baseline, system)
    return {"reduction": round(found.reduction, 1), "interval": [round(x, 1) for x in found.interval]}


def run(recipe: Recipe) -> dict:
    noises = babble(librispeech(recipe.corpus.parent / "librispeech", recipe.out).train)
    data = {ends.view: parts(recipe, ends.view, noises) for ends in (COMMON, NARROW, WIDE)}
    decoded, development, weights, models = {}, {}, {}, {}
    for name, (ends, asynchrony) in (AUDIO | AUDIOVISUAL).items():
        own, video = data[ends.view], name in AUDIOVISUAL
        model = recipe.train(name, own.train, LEXICON, settings_for(recipe.settings, ends, asynchrony, video))
        models[name] = model
        for condition, test in own.test.items():
            step = f"{name}-{condition}"
            if video:  # each search for weights begins at those of the last condition
                model = recipe.tune_streams(
                    f"{step}-model", model, own.development[condition], GRAMMAR, beams=BEAMS
                )
                chosen = bridge.Model.load(model).stream_weights
                weights.setdefault(name, {})[condition] = chosen[1]
                rows = [
                    line.split("\t") for line in (model / "stream_weights.tsv").read_text().splitlines()[1:]
                ]
                development.setdefault(name, {})[condition] = {float(x[1]): float(x[2]) for x in rows}[
                    chosen[1]
                ]
            decoded.setdefault(name, {})[condition] = recipe.decode(step, model, test, GRAMMAR, beams=BEAMS)

    tests = data[COMMON.view].test
    seen = recipe.decode(
        "video", models["synchronous"], tests["clean"], GRAMMAR, beams=BEAMS, stream_weights=(0, 1)
    )
    decoded["video"] = dict.fromkeys(CONDITIONS, seen)
    for name, voters in VOTES.items():
        decoded[name] = {condition: recipe.out / f"{name}-{condition}" for condition in CONDITIONS}
        for condition, out in decoded[name].items():
            bridge.vote([decoded[voter][condition] for voter in voters], out, trust=TRUST, overwrite=True)

    scores = {
        name: {x: bridge.score(tests[x], out) for x, out in own.items()} for name, own in decoded.items()
    }
    means = {name: bridge.Score.pooled(own.values()) for name, own in scores.items()}
    # The baseline is whichever audio system does best in the test, which can only lessen the gain.
    audio = min(AUDIO, key=lambda name: means[name].wer)
    best = min(AUDIOVISUAL, key=lambda name: mean(development[name].values()))
    watching, voting = reduction(means[audio], means[best]), reduction(means[best], means[HEADLINE_VOTE])
    clean = bridge.compare(scores[audio]["clean"], scores[best]["clean"])

    shown = ["audio", "audio_adapted", "video", "synchronous", "coupled_1", "coupled_2", "articulatory"]
    rates = {
        name: {condition: round(x.wer, 2) for condition, x in own.items()} for name, own in scores.items()
    }
    drawn = dict.fromkeys([*shown, best, "rover_coupled", "rover_articulatory"])
    plot_errors({name: rates[name] for name in drawn}).savefig(recipe.out / "errors.png", dpi=110)
    for name in ("coupled_2_adapted", "articulatory_across"):
        utterance = data[AUDIOVISUAL[name][0].view].test["clean"].utterances[0]
        bridge.plot_asynchrony(models[name], utterance).savefig(
            recipe.out / f"asynchrony-{name}.png", dpi=110
        )
    pairs = [("synchronous", "audio"), *((x, "synchronous") for x in list(AUDIOVISUAL)[1:5])]
    pairs += [("audio_articulatory", "audio"), *((vote, voters[0]) for vote, voters in VOTES.items())]
    return {
        "headline": {
            "wer_reduction": watching["reduction"],
            "wer_reduction_interval": watching["interval"],
            "rover_reduction": voting["reduction"],
            "rover_reduction_interval": voting["interval"],
            "clean_loss": round(scores[best]["clean"].wer - scores[audio]["clean"].wer, 2),
            "clean_loss_interval": [round(x, 2) for x in clean.change],
        },
        "audio_baseline": audio,
        "best_single": best,
        "test": {
            name: {"mean": round(x.wer, 2), "interval": [round(y, 2) for y in x.interval]} | rates[name]
            for name, x in means.items()
        },
        "comparisons": {f"{a} against {b}": reduction(means[b], means[a]) for a, b in pairs},
        "development": development,
        "video_weights": weights,
    }


if __name__ == "__main__":
    Recipe.main(run)
