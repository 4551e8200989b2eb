import json
import shutil
import sys

import pytest

import bridge
from bridge.recipes import Recipe, fetch
from bridge.recipes import recipe as recipes
from bridge.runtime.failures import Outcome


def test_a_recipe_resumes_and_repeats_only_what_changed(spoken, tmp_path, monkeypatch):
    lm, trained, train_into = shutil.copy(spoken / "flat.arpa", tmp_path), [], recipes.train_into
    (tmp_path / "quick.toml").write_text('stages = ["mono"]')
    flags = ["--corpus", spoken, "--out", tmp_path / "out", "--config", tmp_path / "quick.toml"]
    monkeypatch.setattr(sys, "argv", ["run.py", *map(str, flags)])
    monkeypatch.setattr(recipes, "train_into", lambda *a, **k: trained.append(1) or train_into(*a, **k))

    def run(recipe, interrupt=False):
        train, test = (bridge.read_corpus(recipe.corpus / part) for part in ("train", "test"))
        model = recipe.train("model", train, spoken / "lexicon.txt")
        if interrupt:
            raise KeyboardInterrupt
        decoded = recipe.decode("test", model, test, tmp_path / lm)
        weights = bridge.tune(decoded, test).weights
        wer = bridge.score(test, recipe.reweigh("tuned", decoded, weights)).wer
        return {"headline": {"wer": wer}, "weights": weights}

    with pytest.raises(KeyboardInterrupt):
        Recipe.main(lambda recipe: run(recipe, interrupt=True))
    Recipe.main(run)
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (len(trained), results["steps"]["test"]["utterances"]) == (1, 10)
    assert results["headline"]["wer"] < 15
    assert f"<td>{results['headline']['wer']}</td>" in (tmp_path / "out/report.html").read_text()
    (tmp_path / "quick.toml").write_text('stages = ["mono"]\nstates = 2')
    Recipe.main(run)
    assert len(trained) == 2


def test_a_step_is_repeated_for_other_audio_or_cuts_but_not_for_a_copy(spoken, tmp_path, monkeypatch):
    steps = []
    monkeypatch.setattr(sys, "argv", ["run.py", "--corpus", str(spoken), "--out", str(tmp_path / "out")])

    def train_into(_, out, **options):
        steps.append(out.mkdir(exist_ok=True))
        return Outcome(1, [])

    def run(recipe):
        for name, changed, expected in (("a", False, 1), ("b", False, 1), ("c", True, 2)):
            audio = min(shutil.copytree(spoken / "test", tmp_path / name).rglob("*.wav"))
            if changed:
                audio.write_bytes(audio.read_bytes()[:-2] + b"\1\1")
            recipe.train("model", bridge.read_corpus(tmp_path / name), None)
            assert len(steps) == expected
        corpus, cuts = bridge.read_corpus(tmp_path / "c"), tmp_path / "cuts.ctm"
        for label, expected in (("a", 3), ("a", 3), ("b", 4)):
            cuts.write_text(f"x 1 0 1 {label}")
            recipe.train("model", corpus, None, bridge.Settings(segmentation=str(cuts)))
            assert len(steps) == expected
        return {"headline": {"steps": len(steps)}}

    monkeypatch.setattr(recipes, "train_into", train_into)
    Recipe.main(run)


def test_fetch_unpacks_once_and_leaves_nothing_if_it_fails(tmp_path):
    (tmp_path / "source/corpus").mkdir(parents=True)
    (tmp_path / "source/corpus/a.txt").write_text("a")
    archive = tmp_path / shutil.make_archive(tmp_path / "corpus", "gztar", tmp_path / "source")
    assert (fetch(archive.as_uri(), tmp_path / "data/corpus") / "a.txt").read_text() == "a"
    archive.unlink()
    fetch(archive.as_uri(), tmp_path / "data/corpus")
    with pytest.raises(bridge.InputError, match=r"corpus\.tar\.gz .*No such file.* to .*other$"):
        fetch(archive.as_uri(), tmp_path / "data/other")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["corpus"]
