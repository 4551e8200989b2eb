"""From a corpus of synthetic speech to files."""

import csv
import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import bridge
from bridge.prosody.analyzer import LM_FILE, ProsodyAnalyzer
from bridge.prosody.fitting import train_labeller
from bridge.prosody.labeller import Labeller
from bridge.prosody.results import label_prosody
from lexicons.prosody import WordProsody


@pytest.fixture
def recordings(spoken, tmp_path):
    """Two transcribed files, one without a transcript, and one that is not audio."""
    folder = tmp_path / "recordings"
    (folder / "f4").mkdir(parents=True)
    for name in ("f4-00.wav", "f4-00.txt", "f4-01.wav", "f4-01.txt", "f4-02.wav"):
        shutil.copy(spoken / "test/f4" / name, folder / "f4")
    (folder / "f4/broken.wav").write_text("not audio")
    return folder


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_writes_what_align_does_and_labels_that_read_back(model, spoken, tmp_path):
    aligned, one, two = (tmp_path / name for name in ("aligned", "one", "two"))
    bridge.align(model, spoken / "test", aligned, jobs=1)
    assert label_prosody(model, spoken / "test", one, jobs=1) == (10, [])
    label_prosody(model, spoken / "test", two, jobs=2)
    assert contents(one) == contents(two) and contents(aligned).keys() < contents(one).keys()
    assert (one / "phones.ctm").read_text() == (aligned / "phones.ctm").read_text()

    rows = [row for row in table(one / "prosody.tsv") if row["utterance"] == "f4-00"]
    assert list(rows[0])[:5] == ["utterance", "index", "word", "boundary", "prominence"]
    assert [row["word"] for row in rows] == (spoken / "test/f4/f4-00.txt").read_text().split()
    assert rows[0]["index"] == "0" and rows[-1]["boundary"] == "2"
    supervision = json.loads(gzip.decompress((one / "supervisions.jsonl.gz").read_bytes()).splitlines()[0])
    for tier, kind in (("break", "boundary"), ("prominence", "prominence")):
        expected = [(row[kind], float(row["start"]), float(row[f"p_{kind}_{row[kind]}"])) for row in rows]
        assert [
            (label, start, score) for label, start, _, score in supervision["alignment"][tier]
        ] == expected
    shutil.copy(spoken / "test/f4/f4-00.wav", one / "f4")
    (from_textgrid,) = bridge.read_corpus(one / "f4/f4-00.wav")
    assert from_textgrid.prosody == tuple((int(row["boundary"]), int(row["prominence"])) for row in rows)


def test_untranscribed_audio_needs_a_language_model(model, spoken, recordings, tmp_path):
    succeeded, (broken, untranscribed) = label_prosody(model, recordings, tmp_path / "out", jobs=1)
    assert (succeeded, broken.utterance, untranscribed.utterance) == (2, "broken", "f4-02")
    assert "--lm" in untranscribed.reason

    model.save(tmp_path / "model")
    (tmp_path / "model" / LM_FILE).write_bytes(gzip.compress((spoken / "flat.arpa").read_bytes()))
    found = ProsodyAnalyzer(tmp_path / "model", jobs=1).analyze(recordings / "f4/f4-02.wav")
    assert [word.word for word in found.words] == (spoken / "test/f4/f4-02.txt").read_text().split()


def test_the_command_recognises_labels_and_draws(pbridge, model, spoken, recordings, tmp_path):
    soundfile.write(recordings / "silence.wav", np.zeros(8000), 16000)
    out = tmp_path / "out"
    status, said, _ = pbridge(
        "prosody", spoken / "model", recordings, out, "--lm", spoken / "flat.arpa", "--plot"
    )
    assert status == 1 and "Labelled 4 of 5" in said
    assert [row["utterance"] for row in table(out / "failures.tsv")] == ["broken"]
    assert {row["f0"] for row in table(out / "prosody.tsv") if row["utterance"] == "silence"} <= {"NA"}
    assert len(list((out / "plots").glob("*.png"))) == 4


def test_a_labeller_in_the_models_folder_is_used(model, spoken, tmp_path):
    def labelled(utterance):
        tokens = utterance.text.split()
        return replace(utterance, prosody=tuple(WordProsody(0, 2 * (n == 0)) for n in range(len(tokens))))

    with pytest.raises(bridge.InputError, match="no utterance has prosodic labels"):
        train_labeller(model, spoken / "test")
    model.save(tmp_path)
    train_labeller(model, [labelled(u) for u in bridge.read_corpus(spoken / "train")], jobs=1).save(tmp_path)
    reference = [labelled(utterance) for utterance in bridge.read_corpus(spoken / "test")]

    def accuracy(**options):
        label_prosody(tmp_path, spoken / "test", tmp_path / "out", jobs=1, overwrite=True, **options)
        return bridge.score_prosody(reference, tmp_path / "out").prominence.accuracy

    assert accuracy() > 90 > 70 > accuracy(labeller=Labeller())
