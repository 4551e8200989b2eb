"""Speaking-mode questions on EmoDB, with angry speech standing in for hyperarticulated speech."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

import bridge
from bridge import Corpus, Settings, StreamSettings
from bridge.recipes import Recipe, emodb, plain_phones
from lexicons import kneser_ney

LABEL, NORMAL, MARKED = "emotion", "neutral", "anger"
DEVELOPMENT = ("03", "08", "09", "10")  # the speakers whose angry speech the settings were chosen on
SEARCH = {"lm_weight": 3.0, "word_penalty": -1.0, "beams": bridge.Beams(beam=40.0, lattice_beam=0.5)}

# The paper's system: LDA to 20 dimensions, VTLN, semi-continuous mixtures, and no fMLLR.
SHARED = StreamSettings(dimension=20, semi_continuous=True, codebooks=250, leaves=700, gaussians=1200)
PAPER = Settings(
    streams=(SHARED,), language="de", schemes=(), stages=("mono", "tri", "lda"), vtln=True, speeds=()
)
CONTINUOUS = StreamSettings(dimension=20, leaves=300, gaussians=1200)

COMPARISONS = [  # of a system with another
    ("mllr", "baseline"),
    ("transitions", "mllr"),
    ("retrained", "transitions"),
    ("modes", "transitions"),
    ("modes", "retrained"),
    ("modes_by_likelihood", "retrained"),
    ("separate", "retrained"),
    ("separate_by_likelihood", "retrained"),
    ("retrained_adapted_to_anger", "retrained"),
    ("continuous_modes", "continuous"),
]


def in_style(corpus: Corpus, style: str) -> Corpus:
    return Corpus(u for u in corpus if u.labels[LABEL] == style)


def systems(recipe: Recipe, settings: Settings, train: Corpus, lexicon: Path, fold: str) -> dict[str, Path]:
    models = {}

    def trained(name: str, corpus: Corpus, **changes: object) -> None:
        models[name] = recipe.train(f"{fold}-{name}", corpus, lexicon, settings.changed(**changes))

    def adapted(name: str, source: str, corpus: Corpus, method: str) -> None:
        models[name] = recipe.adapt(f"{fold}-{name}", models[source], corpus, method, strict=True)

    trained("baseline", in_style(train, NORMAL), train_transitions=False)
    adapted("mllr", "baseline", train, "mllr")
    adapted("transitions", "mllr", train, "transitions")
    trained("retrained", train)
    trained("modes", train, modes=LABEL)
    trained("separate", train, modes=LABEL, separate=True)
    adapted("retrained_adapted_to_anger", "retrained", in_style(train, MARKED), "combined")
    trained("continuous", train, streams=(CONTINUOUS,))
    trained("continuous_modes", train, streams=(CONTINUOUS,), modes=LABEL)
    return models | {f"{name}_by_likelihood": models[name] for name in ("modes", "separate")}


def parameters(model: bridge.Model) -> int:
    """Means, variances, mixture weights and transitions."""
    mixtures = (stream.gmm for stream in model.acoustic.streams)
    sizes = (2 * gmm.means.size + len(gmm.weights) + len(gmm.borrowed_weights) for gmm in mixtures)
    return sum(sizes) + int((model.acoustic.transitions > -float("inf")).sum())


def scored(corpus: Corpus, texts: dict[str, str]) -> bridge.Score:
    return bridge.score(corpus, {u.id: texts[u.id] for u in corpus if u.id in texts})


def compared(corpus: Corpus, baseline: dict[str, str], system: dict[str, str]) -> dict:
    return bridge.compare(scored(corpus, baseline), scored(corpus, system)).to_dict()


def error_rate(score: bridge.Score) -> dict:
    return {"error": round(score.wer, 1), "interval": [round(x, 1) for x in score.interval]}


def analyses(recipe: Recipe, settings: Settings, corpus: Corpus, phones: dict, lexicon: Path) -> dict:
    """Of all speakers. Formants and durations use the times that the corpus's makers placed."""
    found = {"styles": bridge.compare_styles(((u, phones[u.id]) for u in corpus), LABEL, "de")}
    for name, own in (("modes", settings), ("continuous_modes", settings.changed(streams=(CONTINUOUS,)))):
        found[name] = bridge.analyze_splits(
            recipe.train(f"all-{name}", corpus, lexicon, own.changed(modes=LABEL))
        )
    tables = {}
    for name, analysis in found.items():
        recipe.write_analysis(name, analysis)
        tables[name] = {key: table.records() for key, table in analysis.tables().items()}
    styles, columns = (
        tables.pop("styles"),
        ("name", "measure", "reference_mean", "mean", "low", "high", "differs"),
    )

    def brief(rows: list[dict], columns: tuple[str, ...], kinds: tuple[str, ...]) -> list[dict]:
        return [{column: row[column] for column in columns} for row in rows if row["kind"] in kinds]

    return {
        "formants": brief(styles["formants"], columns, ("phone",)),
        "durations": brief(styles["durations"], columns, ("all", "manner")),
        "census": {
            name: brief(
                [row for row in own["census"] if row["tree"] == "stream 1"],
                ("name", "splits", "tag_splits", "split_share"),
                ("all", "manner", "place"),
            )
            for name, own in tables.items()
        },
    }


def run(recipe: Recipe) -> dict:
    every, _, phones = emodb(recipe.corpus)
    spoken = (u for u in every if u.labels[LABEL] in (NORMAL, MARKED) and phones[u.id])
    corpus = Corpus(replace(u, text=" ".join(plain_phones(phones[u.id]))) for u in spoken)
    speakers = sorted({u.speaker for u in corpus})
    if len(speakers) < 3:
        raise bridge.InputError.at(recipe.corpus, None, "expected EmoDB, with its audio and `lablaut`")
    settings, lexicon = PAPER if recipe.settings == Settings() else recipe.settings, recipe.out / "phones.txt"
    lexicon.write_text("".join(f"{phone} {phone}\n" for phone in sorted(corpus.token_counts())), "utf-8")

    texts, sizes, right = defaultdict(dict), defaultdict(list), defaultdict(list)
    for speaker in speakers:
        train = Corpus(u for u in corpus if u.speaker != speaker)
        test, lm = Corpus(u for u in corpus if u.speaker == speaker), recipe.out / f"{speaker}.arpa"
        kneser_ney([u.text.split() for u in train], 1).write(lm)  # a unigram cannot learn the sentences
        for name, folder in systems(recipe, settings, train, lexicon, speaker).items():
            model, heard = bridge.Model.load(folder), test
            sizes[name].append(parameters(model))
            if choosing := name.endswith("by_likelihood"):
                heard = bridge.with_mode(test, model.lexicon, "auto")
            styles = {u.id: u.labels[LABEL] for u in test}
            for x in bridge.read_lattices(
                recipe.decode(f"{speaker}-{name}-test", folder, heard, lm, **SEARCH)
            ):
                texts[name][x.id] = x.best().text
                if choosing:
                    right[name].append(bridge.mode_of(x.best().tagged_words, model.lexicon) == styles[x.id])

    parts = {style: in_style(corpus, style) for style in (NORMAL, MARKED)}
    pair, untuned = (
        (texts["retrained"], texts["modes"]),
        (u for u in parts[MARKED] if u.speaker not in DEVELOPMENT),
    )
    headline = compared(parts[MARKED], *pair)
    return {
        "headline": {"error_reduction": headline["reduction"], "interval": headline["interval"]},
        "without_development_speakers": compared(Corpus(untuned), *pair),
        "test": {
            style: {"utterances": len(own), "phones": own.token_counts().total()}
            for style, own in parts.items()
        },
        "systems": {
            name: {style: error_rate(scored(own, texts[name])) for style, own in parts.items()}
            | {"parameters": round(mean(sizes[name]))}
            for name in texts
        },
        "comparisons": {
            f"{name} against {other}": {
                s: compared(own, texts[other], texts[name]) for s, own in parts.items()
            }
            for name, other in COMPARISONS
        },
        "mode_accuracy": {name: round(100 * mean(own), 1) for name, own in right.items()},
        "analyses": analyses(recipe, settings, corpus, phones, lexicon),
    }


if __name__ == "__main__":
    Recipe.main(run)
