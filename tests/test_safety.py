"""Other people's files run nothing, fetch nothing, and write only inside OUT."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import bridge
from bridge.corpus.manifest_checks import reaches_outside
from bridge.runtime.failures import read_failures, write_failures
from bridge.runtime.pretrained import load_pretrained
from lexicons import InputError, Lexicon, NgramModel
from tests.fuzzing.readers import READERS, RECORDING, SOURCE

STORED = Path(__file__).parent / "bridge/recognition/stored"
OPENERS = {
    "models": bridge.Model.load,
    "lattices": lambda folder: bridge.Lattice.load(folder / "d.npz"),
    "lang_directories": Lexicon.read,
    "landmark_banks": lambda folder: bridge.Landmarks.load(folder),
    "prosody_labellers": lambda folder: bridge.Labeller.load(folder),
}


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("kind", OPENERS)
def test_a_pickle_in_a_stored_file_is_never_run(kind, tmp_path):
    name, source = next(item for item in READERS[kind][0].items() if item[0].endswith(".npz"))
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / name, "w") as new:
        *kept, last = old.namelist()
        for member in kept:
            new.writestr(member, old.read(member))
        with new.open(last, "w") as file:
            np.save(file, np.array([Toucher(tmp_path / "ran")]), allow_pickle=True)
    with pytest.raises(InputError, match="not of plain numbers"):
        OPENERS[kind](tmp_path)
    assert not (tmp_path / "ran").exists()


def saved_with(folder, front_end=None, schemes=()):
    model = bridge.Model.load(STORED / "model-1.npz")
    (stream,) = model.acoustic.streams
    stream = replace(stream, source=stream.source._replace(front_end=front_end or stream.source.front_end))
    lexicon = model.lexicon.changed(schemes=schemes)
    replace(model, acoustic=replace(model.acoustic, streams=(stream,)), lexicon=lexicon).save(folder)
    return folder


@pytest.mark.parametrize("name", ["python:theirs.py:f", "theirs:f", "theirs.py"])
@pytest.mark.parametrize("part", ["front end", "scheme"])
def test_a_model_can_name_only_plug_ins_that_are_installed(part, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("theirs.py").write_text("open('ran', 'w')")
    saved_with(tmp_path, *((name, ()) if part == "front end" else (None, (name,))))
    with pytest.raises(InputError, match=f"is not among the {part}s"):
        bridge.Aligner(tmp_path).align(bridge.Utterance.from_samples(np.zeros(8000), 16000, "fine"))
    assert not Path("ran").exists()


def test_a_model_cannot_have_its_encoder_downloaded(tmp_path):
    pytest.importorskip("huggingface_hub")
    with pytest.raises(InputError, match="'nobody/nothing' is not on this machine"):
        bridge.Model.load(saved_with(tmp_path, "hf:nobody/nothing,layer=2"))


@pytest.mark.parametrize(
    "setting",
    [
        {"attn_implementation": "nobody/kernel"},
        {"_attn_implementation_internal": "nobody/kernel"},
        {"transformers_weights": "adapter_model.bin"},
    ],
)
def test_an_encoders_settings_cannot_bring_code(tmp_path, setting):
    pytest.importorskip("transformers")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "wav2vec2", **setting}))
    with pytest.raises(InputError, match=f"sets {min(setting)}, which could run code"):
        load_pretrained("AutoModel", str(tmp_path))


@pytest.mark.parametrize("name", ["a; touch ran; b.sph", "$(touch ran).SPH"])
def test_a_files_name_in_a_manifest_is_not_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write(name, np.zeros(16000), 16000, format="NIST")
    Path("recordings.jsonl").write_text(json.dumps(RECORDING | {"sources": [SOURCE | {"source": name}]}))
    (failure,) = bridge.check(tmp_path).failures
    assert "--allow-commands" in failure.reason and not Path("ran").exists()


def test_a_command_is_found_wherever_a_manifest_hides_it():
    command = RECORDING | {"sources": [SOURCE | {"type": "command"}]}
    reverberant = RECORDING | {
        "transforms": [{"name": "ReverbWithImpulseResponse", "kwargs": {"rir": command}}]
    }
    piped = SOURCE | {"source": "pipe:cat x"}
    assert all(map(reaches_outside, [reverberant, {"tracks": [{"cut": command}]}, command | SOURCE, piped]))
    assert not any(reaches_outside(SOURCE | {"source": x}) for x in ("my (1).wav", "C:\\a.wav", "/é/a-1.sph"))


def test_no_id_or_label_leads_outside_out(tmp_path):
    folder, deep = tmp_path / "corpus", tmp_path / "a/b/c"
    folder.mkdir()
    ids = ["../../up", str(tmp_path / "root"), "..", "..\\..\\back", "=1+1"]
    soundfile.write(folder / "r.wav", np.random.default_rng(0).normal(0, 0.1, 16000), 16000)
    for name, value in (
        ("wav.scp", "r.wav"),
        ("text", "two"),
        ("utt2spk", "../../who"),
        ("utt2mood", "../x"),
    ):
        (folder / name).write_text("".join(f"{id} {value}\n" for id in ids))
    (folder / "words.txt").write_text("two")
    model = STORED / "model-1.npz"
    outcomes = [
        bridge.decode(model, folder, deep / "decoded", folder / "words.txt"),
        bridge.label_prosody(model, folder, deep / "labelled", strict=True),
        bridge.rescore(deep / "decoded", deep / "rescored", format="slf"),
        bridge.rescore(deep / "rescored", deep / "again"),
        *(bridge.export_corpus(folder, deep / format, format) for format in ("kaldi", "htk")),
    ]
    labelled = bridge.read_corpus(folder, labels=deep / "labelled")
    outcomes += [bridge.write_labels(labelled, deep / format, format) for format in ("tobi", "textgrid")]
    assert [outcome.succeeded for outcome in outcomes] == [len(ids)] * len(outcomes)
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.parent != folder]
    assert all(deep in path.parent.parents for path in written)
    assert len(list((deep / "again/lattices").iterdir())) == len(ids)


def test_an_id_in_the_table_of_failures_stays_text(tmp_path):
    failures = [bridge.Failure("'tis", "-1 s is too early"), bridge.Failure("=1+1", "no audio")]
    write_failures(tmp_path, failures)
    assert "\n'=1+1\t" in (tmp_path / "failures.tsv").read_text() and read_failures(tmp_path) == failures


def test_an_fst_that_names_a_state_it_lacks_is_refused(tmp_path):
    NgramModel.flat(["a"]).to_fst().to_openfst().write(str(path := tmp_path / "G.fst"))
    data = path.read_bytes()
    start = data.index(b"standard") + 24  # past the version, the flags and the properties
    path.write_bytes(data[:start] + (99).to_bytes(8, "little") + data[start + 8 :])
    with pytest.raises(InputError, match="states that it does not have"):
        bridge.show(path, out=tmp_path / "G.dot")
