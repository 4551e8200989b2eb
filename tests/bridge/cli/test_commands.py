import csv
import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import bridge


@pytest.fixture
def flawed(spoken, tmp_path):
    """The ten test utterances, four of them spoiled."""
    folder = shutil.copytree(spoken / "test", tmp_path / "corpus")
    (folder / "f4/f4-00.wav").write_bytes(b"RIFF not audio")
    (folder / "f4/f4-01.txt").unlink()
    (folder / "f4/f4-02.txt").write_text("call sixtythree")
    soundfile.write(folder / "f4/f4-03.wav", np.zeros(1600), 16000)
    return folder


def failures(folder):
    with (folder / "failures.tsv").open() as file:
        return {row["utterance"]: row["reason"] for row in csv.DictReader(file, delimiter="\t")}


@pytest.mark.parametrize("command", ["train", "align"])
def test_each_fault_costs_one_utterance(pbridge, model, spoken, flawed, tmp_path, command):
    inputs = [flawed] if command == "train" else [spoken / "model", flawed]
    options = ["--lexicon", spoken / "lexicon.txt", "--no-guess"]
    status, printed, _ = pbridge(command, *inputs, tmp_path / "out", *options)
    assert status == 1
    assert "6 of 10 utterances" in printed
    expected = ["cannot read", "no .txt", "not in the lexicon: sixtythree", "frames and has 10"]
    for reason, part in zip(failures(tmp_path / "out").values(), expected, strict=True):
        assert part in reason


def test_align_writes_what_praat_lhotse_and_python_agree_on(pbridge, model, spoken, tmp_path):
    import lhotse

    assert pbridge("align", spoken / "model", spoken / "test", tmp_path)[0] == 0
    alignments = {x.utterance.id: x for x in bridge.Aligner(model).align_all(spoken / "test")}
    grid = textgrid.openTextgrid(str(tmp_path / "m7/m7-02.TextGrid"), includeEmptyIntervals=False)
    rows = [line.split() for line in (tmp_path / "words.ctm").read_text().splitlines()]
    supervision = lhotse.load_manifest(tmp_path / "supervisions.jsonl.gz")["m7-02"]
    for tier in ("word", "syllable", "phone"):
        expected = [interval[:3] for interval in getattr(alignments["m7-02"], f"{tier}s")]
        assert [(label, start, end) for start, end, label in grid.getTier(f"{tier}s").entries] == expected
        assert [
            (item.symbol, item.start, round(item.end, 6)) for item in supervision.alignment[tier]
        ] == expected
    assert [(row[4], float(row[2])) for row in rows] == [
        word[:2] for x in alignments.values() for word in x.words
    ]


def test_segments_are_timed_in_their_recording_and_ids_stay_inside_out(pbridge, model, spoken, tmp_path):
    first = bridge.read_corpus(spoken / "test").utterances[0]
    soundfile.write(tmp_path / "long.wav", np.pad(first.load(16000), (32000, 0)), 16000)
    tables = {"wav.scp": "../../r long.wav", "segments": "../a ../../r 2 -1\nb ../../r 2 -1"}
    for name, text in (tables | {"text": f"../a {first.text}\nb {first.text}"}).items():
        (tmp_path / name).write_text(text)
    out = tmp_path / "deep/er"
    assert pbridge("align", spoken / "model", tmp_path, out / "aligned")[0] == 0
    assert (
        pbridge("decode", spoken / "model", tmp_path, out / "decoded", "--lm", spoken / "flat.arpa")[0] == 0
    )
    (grid,) = tmp_path.rglob("*.TextGrid")
    assert grid.parent == out / "aligned"
    assert {path.parent for path in tmp_path.rglob("*.npz")} == {out / "decoded/lattices"}
    tiers = textgrid.openTextgrid(str(grid), includeEmptyIntervals=False)
    assert tiers.getTier("b - words").entries[0].start == pytest.approx(
        2 + bridge.Aligner(model).align(first).words[0].start
    )


def test_decode_then_score_counts_the_failure(pbridge, model, spoken, flawed, tmp_path, engine):
    out = tmp_path / "out"
    command = ["decode", spoken / "model", flawed, out, "--lm", spoken / "flat.arpa", "--engine", engine]
    assert pbridge(*command)[0] == 1
    assert list(failures(out)) == ["f4-00"]
    texts = dict([*line.split(maxsplit=1), ""][:2] for line in (out / "text").read_text().splitlines())
    assert texts == {x.id: x.best().text for x in map(bridge.Lattice.load, (out / "lattices").iterdir())}
    assert texts == {
        x.id: x.best().text
        for x in list(bridge.Recognizer(model, spoken / "flat.arpa").decode_all(flawed))[1:]
    }
    status, printed, _ = pbridge("score", spoken / "test", out, "--json")
    assert (status, json.loads(printed)["missing"], json.loads(printed)["speakers"]["m7"]["wer"]) == (
        0,
        ["f4-00"],
        0,
    )
    assert "95% interval" in pbridge("score", spoken / "test", out)[1]
    status, _, error = pbridge(*command)
    assert (status, "--overwrite" in error) == (2, True)


def test_check_names_every_problem(pbridge, spoken, flawed):
    status, printed, _ = pbridge("check", flawed, "--lexicon", spoken / "lexicon.txt", "--json")
    report = json.loads(printed)
    assert (status, report["utterances"], report["speakers"], report["unknown_words"]) == (
        1,
        10,
        2,
        {"sixtythree": 1},
    )
    assert [failure["utterance"] for failure in report["failures"]] == ["f4-00", "f4-01", "f4-02"]
    assert pbridge("check", spoken / "test")[0] == 0


@pytest.mark.skipif(bool(find_spec("k2")), reason="k2 is installed")
def test_asking_for_an_absent_k2_gives_one_line(pbridge, model, spoken, tmp_path):
    status, _, error = pbridge("align", spoken / "model", spoken / "test", tmp_path / "out", "--engine", "k2")
    assert (status, error.count("\n"), "pip install 'k2==" in error) == (2, 1, True)
    assert not (tmp_path / "out").exists()
    assert "pip install 'k2==" in pbridge("doctor")[1]


def test_help_imports_not_even_numpy():
    script = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules))"
    command = [sys.executable, "-c", f"{script}; from bridge.cli.main import main; main()", "--help"]
    assert subprocess.check_output(command, text=True).endswith("False\n")


def test_commands_on_folders_import_neither_torch_nor_lhotse(model, spoken, tmp_path):
    script = (
        "import sys, bridge, bridge.cli.main; _, model, corpus, out, lm = sys.argv\n"
        "bridge.score(corpus, corpus); assert 'numba' not in sys.modules\n"
        "bridge.decode(model, corpus, out + '/d', lm); bridge.align(model, corpus, out + '/a')\n"
        "print(sorted({'torch', 'lhotse'} & set(sys.modules)))"
    )
    arguments = [spoken / "model", spoken / "test", tmp_path, spoken / "flat.arpa"]
    assert subprocess.check_output([sys.executable, "-c", script, *arguments], text=True) == "[]\n"
