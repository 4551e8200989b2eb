"""The experiments of Borys and of Hasegawa-Johnson, on any corpus that has prosodic labels."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from bridge.corpus.utterance import Corpus
from bridge.evaluation.errors import Score, compare, score
from bridge.evaluation.prosody import score_prosody
from bridge.lattice.files import read_lattices
from bridge.lattice.lattice import Lattice
from bridge.recipes.recipe import Recipe
from bridge.recognition.model import Model
from bridge.rescoring.tuning import tune
from bridge.training.settings import PITCH_SIZE, DurationSettings, Settings
from lexicons import Lexicon, NgramModel, SemiFactoredBigram, kneser_ney, prosodic_bigram
from lexicons.lm.prosodic import without_tags
from lexicons.lm.texts import read_labelled, tagged_sentences

LEXICONS = {
    "IND": (),
    "FS": ("final-syllable",),
    "FR": ("final-rhyme",),
    "IS": ("initial-syllable",),
    "IR": ("initial-rhyme",),
}
Row = dict[str, Any]


class Task(NamedTuple):
    train: Corpus
    dev: Corpus
    test: Corpus
    lexicon: Path
    lm: Path | None = None  # a plain one, from more text than has labels
    text: Path | None = None  # more labelled text


def prosody_experiments(recipe: Recipe, task: Task) -> dict[str, Any]:
    experiments = Experiments(recipe, task)
    joint, labeller = experiments.joint(), experiments.labeller()
    headline = {
        "wer_reduction": list(joint.values())[-1]["reduction"],
        **{f"{name}_accuracy": labeller["test"][name]["accuracy"] for name in ("prominence", "boundary")},
    }
    tables = {"lexicons": experiments.lexicons(), "variants": experiments.variants()}
    return {"headline": headline, "joint": joint, "labeller": labeller, **tables}


class Experiments:
    def __init__(self, recipe: Recipe, task: Task) -> None:
        self._recipe, self._task, self._lms = recipe, task, _language_models(recipe.out / "lm", task)
        self._baselines: dict[str, Score] = {}
        self._brief = recipe.settings.changed(speeds=())  # for the many systems that differ only slightly

    def joint(self) -> dict[str, Row]:
        """H6's rows. Then, given a larger plain model, the same with that one."""
        recipe, task, settings = self._recipe, self._task, self._recipe.settings
        first, *others = settings.streams
        # As many leaves and Gaussians as H3's two streams have together.
        larger = settings.changed(streams=(replace(first, size=first.size + PITCH_SIZE), *others))
        models = {
            "plain": recipe.train("plain", task.train, task.lexicon, larger),
            "H3": recipe.train("H3", task.train, task.lexicon, settings.with_prosody()),
        }
        groups = {"H6": [("plain", "plain"), ("H3", "plain"), ("plain", "H4"), ("H3", "H4"), ("H3", "H5")]}
        if task.lm:
            groups["large"] = [("plain", "large"), ("H3", "large"), ("H3", "large-H5")]
        return {
            f"{acoustics}, {lm}": self._row(f"{acoustics}-{lm}", models[acoustics], lm, group, tuned=True)
            for group, rows in groups.items()
            for acoustics, lm in rows
        }

    def labeller(self) -> dict[str, Row]:
        """Given the audio and its transcript."""
        recipe, task = self._recipe, self._task
        model = recipe.train_labeller("labeller", recipe.out / "H3", task.train, task.text)
        return {
            name: score_prosody(corpus, recipe.label_prosody(f"labelled-{name}", model, corpus)).to_dict()
            for name, corpus in (("dev", task.dev), ("test", task.test))
        }

    def lexicons(self) -> dict[str, Row]:
        """Borys's table. Learned pauses do the work of her `BRK`."""
        return {
            name + suffix: self._trained_row(
                name + suffix,
                self._brief.with_schemes(*schemes).changed(silence="phrasal", durations=durations),
            )
            for name, schemes in LEXICONS.items()
            for suffix, durations in (("", None), ("+durations", self._brief.durations or DurationSettings()))
        }

    def variants(self) -> dict[str, Row]:
        """Each is IND with one change."""
        base = self._brief.changed(silence="phrasal", durations=None)
        gestures = base.with_schemes("lengthening").with_prosody()
        first, *others = gestures.streams
        systems = {
            "IND": base,
            "H7": base.with_schemes("prosodic-word"),
            "H13": base.with_schemes("reduction"),
            "H14": base.with_schemes("syllable-units"),
            "H19": base.with_schemes("creak"),
            "H20": gestures.changed(streams=(replace(first, strengthening=True), *others)),
        }
        return {name: self._trained_row(name, settings) for name, settings in systems.items()}

    def _trained_row(self, name: str, settings: Settings) -> Row:
        model = self._recipe.train(name, self._task.train, self._task.lexicon, settings)
        return self._row(f"{name}-decoded", model, "large" if self._task.lm else "plain", "IND", tuned=False)

    def _row(self, name: str, model: Path, lm: str, group: str, tuned: bool) -> Row:
        """The first row of a group is the baseline of the others."""
        recipe, task, row = self._recipe, self._task, Row()
        weights: dict[str, float] = {}
        if tuned:
            weights, wer, _ = tune(recipe.decode(f"{name}-dev", model, task.dev, self._lms[lm]), task.dev)
            row = {"dev_wer": wer, "weights": weights}
        decoded = read_lattices(recipe.decode(name, model, task.test, self._lms[lm]))
        best = {x.id: x.best(**weights) for x in decoded if isinstance(x, Lattice)}
        result = score(task.test, {id: path.text for id, path in best.items()})
        gain = compare(self._baselines.setdefault(group, result), result)
        prosody = score_prosody(task.test, {id: path.tagged_words for id, path in best.items()}).to_dict()
        return {
            **{key: result.total.to_dict()[key] for key in ("wer", "correct", "accuracy")},
            **gain.to_dict(),
            **{key: prosody[key] for key in ("per", "ber", "breaks")},
            "gaussians": sum(len(stream.gmm) for stream in Model.load(model).acoustic.streams),
            **row,
        }


def _language_models(folder: Path, task: Task) -> dict[str, Path]:
    """The plain one, H4 and H5 have the same text and vocabulary."""
    sentences = tagged_sentences(utterance.labelled_words() for utterance in task.train)
    sentences += read_labelled(task.text) if task.text else []
    lexicon, plain = Lexicon.read(task.lexicon), without_tags(sentences)
    words = sorted(word for word in {word for words in plain for word in words} if word in lexicon)
    paths = {name: folder / f"{name}.arpa" for name in ("plain", "H4")} | {"H5": folder / "H5.npz"}
    folder.mkdir(exist_ok=True)
    kneser_ney(plain, 2, words).write(paths["plain"])
    prosodic_bigram(sentences, words).write(paths["H4"])
    SemiFactoredBigram(sentences, words).save(paths["H5"])
    if task.lm:
        paths |= {"large": task.lm, "large-H5": folder / "large-H5.npz"}
        SemiFactoredBigram(sentences, base=NgramModel.read(task.lm)).save(paths["large-H5"])
    return paths
