import errno
import os
import pickle
import resource
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import compress, count, product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bridge
from bridge.corpus.audio import SoundFile
from bridge.corpus.state import corpus_state
from bridge.corpus.utterance import Recording
from bridge.recognition import parts, passes
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.executors import workers
from bridge.training import shards, statistics
from lexicons import InputError
from lexicons.storage import output_folder
from tests.folders import contents


def counted(monkeypatch, owner, name, fail_at=None):
    """The calls of a function, of which one finds the disk full."""
    calls, original = [], getattr(owner, name)

    def spy(*arguments, **options):
        calls.append(None)
        if len(calls) == fail_at:
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, spy)
    return calls


def visible(folder):
    return [path.name for path in folder.glob("[!.]*")]


@pytest.fixture(autouse=True)
def eager_checkpoints(monkeypatch):
    monkeypatch.setattr("bridge.runtime.checkpoints.LEAST_SECONDS", 0)
    monkeypatch.setattr("bridge.runtime.checkpoints.MOST_SHARE", 1e9)


@pytest.fixture
def resumed(tmp_path, monkeypatch, pbridge):
    """Runs a command whole, and then with a fault in each of these calls of a function and again.

    Returns how many calls the whole run made, and the last. Their results must be the same.
    """

    def run(owner, name, faults, command, *options):
        def calls(out, fail_at=None):
            with monkeypatch.context() as patch:
                made = counted(patch, owner, name, fail_at)
                status, _, errors = pbridge(*command, tmp_path / out, *options)
            assert status == (2 if fail_at else 0), errors
            return len(made)

        whole = calls("whole")
        for fault in faults:
            calls("resumed", fault)
        rest = calls("resumed")
        assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
        return whole, rest

    return run


def test_training_goes_on_from_where_it_stopped(spoken, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_SECONDS", (8, 8))
    corpus = bridge.read_corpus(spoken / "train").utterances[::10]
    settings = bridge.Settings(stages=("mono", "sat"), speeds=(1.1,))

    def train(out, owner, name, fail_at=None):
        with monkeypatch.context() as patch:
            calls = counted(patch, owner, name, fail_at)
            bridge.train_into(corpus, tmp_path / out, spoken / "lexicon.txt", settings, jobs=1)
        return len(calls)

    whole = train("whole", statistics, "mixture_statistics")
    # Among the features, among monophones, and with only some shards adapted once more.
    for stop in (
        (shards, "extract", 3),
        (statistics, "mixture_statistics", 9),
        (statistics, "adapt_speakers", 9),
    ):
        with pytest.raises(OSError, match="No space"):
            train("resumed", *stop)
        assert not visible(tmp_path / "resumed")
    assert 0 < train("resumed", statistics, "mixture_statistics") < 0.75 * whole
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_training_that_cannot_succeed_keeps_nothing(spoken, tmp_path):
    wordy = replace(bridge.read_corpus(spoken / "test").utterances[0], text="one " * 200)
    with pytest.raises(InputError, match="no utterance can be aligned"):
        bridge.train_into(wordy, tmp_path / "model", spoken / "lexicon.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["decode", "align", "prosody"])
def test_only_the_parts_that_are_left_are_done(command, model, spoken, tmp_path, monkeypatch, pbridge):
    monkeypatch.setattr(passes, "BATCH_SECONDS", 0.1)
    corpus = shutil.copytree(spoken / "test", tmp_path / "corpus")

    def run(out, *options, fail_at=None):
        with monkeypatch.context() as patch:
            calls = counted(patch, passes, "extract", fail_at)
            options += ("--lm", spoken / "flat.arpa") * (command == "decode")
            return pbridge(command, spoken / "model", corpus, tmp_path / out, *options)[0], len(calls)

    assert run("whole") == (0, 2)
    assert run("resumed", fail_at=2) == (2, 2) and not visible(tmp_path / "resumed")
    assert run("resumed", "--jobs", 1) == (0, 1)
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")

    run("other", fail_at=2)
    assert run("other", "--silence", "none", fail_at=2) == (2, 2)
    audio = min(corpus.rglob("*.wav"))
    before = audio.stat()
    audio.write_bytes(audio.read_bytes()[:-2] + b"\1\1")
    os.utime(audio, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run("other", "--silence", "none") == (0, 2)


@pytest.mark.parametrize("method", ["combined", "vtln"])
def test_adaptation_resumes_in_any_pass(method, model, spoken, resumed, monkeypatch):
    monkeypatch.setattr(passes, "BATCH_SECONDS", 0.1)
    command, options = (
        ("adapt", spoken / "model", spoken / "test"),
        ("--lm", spoken / "flat.arpa", "--unsupervised"),
    )
    # Two speakers are recognised, and then aligned.
    assert resumed(passes.Passes, "run", [2, 3], command, "--method", method, *options) == (4, 1)


@pytest.mark.parametrize("format", ["npz", "kaldi", "slf"])
def test_rescoring_resumes(format, model, spoken, tmp_path, resumed, monkeypatch):
    monkeypatch.setattr("bridge.rescoring.rescorer.BATCH", 3)
    bridge.decode(model, spoken / "test", tmp_path / "decoded", spoken / "flat.arpa")
    options = "--scorer", f"arpa:{spoken / 'flat.arpa'}", "--nbest", 2, "--format", format
    assert resumed(bridge.Rescorer, "rescore_batch", [3], ("rescore", tmp_path / "decoded"), *options) == (
        4,
        2,
    )


def test_rescoring_starts_afresh_if_a_scorer_may_have_changed(model, spoken, tmp_path, monkeypatch):
    monkeypatch.setattr("bridge.rescoring.rescorer.BATCH", 3)
    bridge.decode(model, spoken / "test", tmp_path / "decoded", spoken / "flat.arpa")
    lm = Path(shutil.copy(spoken / "flat.arpa", tmp_path))
    (tmp_path / "mine.py").write_text("def short(arc): return arc.start - arc.end")
    for out, scorer in enumerate([f"arpa:{lm}", f"python:{tmp_path}/mine.py:short"]):
        with monkeypatch.context() as patch:
            calls = counted(patch, bridge.Rescorer, "rescore_batch", 3)
            with pytest.raises(OSError):
                bridge.rescore(tmp_path / "decoded", tmp_path / str(out), [scorer])
            lm.write_text(lm.read_text().replace("-1.176", "-1.177"))
            bridge.rescore(tmp_path / "decoded", tmp_path / str(out), [scorer])
        assert len(calls) == 3 + 4


def test_training_landmarks_resumes_within_a_descent(model, spoken, resumed, monkeypatch):
    from torch.optim import AdamW

    monkeypatch.setattr(passes, "BATCH_SECONDS", 0.1)
    monkeypatch.setattr("bridge.landmarks.fitting._FEWEST_STEPS", 6)
    command = "landmarks", "train", spoken / "model", spoken / "test"
    assert resumed(AdamW, "zero_grad", [4, 6], command, "--size", 8, "--epochs", 0.01) == (14, 6)


@pytest.mark.parametrize("command", ["landmarks detect", "analyze styles", "analyze repeats"])
def test_detection_and_analyses_resume(command, spoken, tmp_path, resumed, monkeypatch):
    monkeypatch.setattr(passes, "BATCH_SECONDS", 0.1)
    corpus = tmp_path / "corpus"
    for speaker in ("m7", "f4"):
        (corpus / speaker).mkdir(parents=True)
        for take, suffix in product("12", ("wav", "txt")):
            shutil.copy(
                min((spoken / "test" / speaker).glob(f"*.{suffix}")),
                corpus / speaker / f"{speaker}-{take}.{suffix}",
            )
    (corpus / "utterances.tsv").write_text("utterance\ttake\nm7-1\t1\nm7-2\t2\nf4-1\t1\nf4-2\t2\n")
    options = ("--by", "take", "--plots", "none") * command.startswith("analyze")
    assert resumed(parts, "_whole", [2], (*command.split(), "en", corpus), *options) == (2, 1)


def test_a_file_that_a_command_names_counts_as_input(tmp_path):
    (file := tmp_path / "a b.sph").write_text("old")
    audio = SoundFile(f"sph2pipe -f wav '{file}'", 8000, 1.0, 1, "PCM_16")
    corpus = bridge.Corpus([bridge.Utterance.whole(Recording("a", audio), "a", None)])
    Checkpoints(tmp_path / "work", corpus_state(corpus)).save("part", 1)
    assert Checkpoints(tmp_path / "work", corpus_state(corpus)).load("part") == 1
    file.write_text("newer")
    assert Checkpoints(tmp_path / "work", corpus_state(corpus)).load("part") is None


@given(st.lists(st.booleans(), max_size=8), st.integers(1, 3))
def test_results_keep_their_order_whichever_are_on_record(tmp_path_factory, recorded, jobs):
    own, computed = Checkpoints(tmp_path_factory.mktemp("work"), "inputs").within("step"), []
    for number in compress(count(), recorded):
        own.save(f"part-{number}", -number)
    with workers(jobs) as pool:
        results = list(own.map("part", pool, lambda n: computed.append(n) or -n, range(len(recorded))))
    assert results == [-number for number in range(len(recorded))]
    assert sorted(computed) == [number for number, known in enumerate(recorded) if not known]


def test_records_that_are_damaged_or_another_users_are_not_read(tmp_path, monkeypatch):
    own = Checkpoints(tmp_path / "work", "inputs")
    for name in ("whole", "cut", "swapped"):
        own.save(name, name)
    (own.folder / "cut").write_bytes((own.folder / "cut").read_bytes()[:-1])
    (own.folder / "swapped").write_bytes(bytes(32) + pickle.dumps("planted"))
    assert [own.load(name) for name in ("whole", "cut", "swapped")] == ["whole", None, None]
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path / "theirs"))
    assert Checkpoints(tmp_path / "work", "inputs").load("whole") is None


def test_a_killed_command_holds_no_lock_and_shows_nothing(tmp_path):
    script = """import sys; from lexicons.storage import output_folder
with output_folder(sys.argv[1], False) as staging:
    (staging / "half").touch(); print(flush=True); input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as process:
        process.stdout.readline()
        with pytest.raises(InputError, match="another command"), output_folder(tmp_path, True):
            pass
        process.kill()
    assert not visible(tmp_path)
    with output_folder(tmp_path, False) as staging:
        (staging / "whole").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["whole"]


@pytest.mark.parametrize("move", [1, 2, 3])
def test_results_that_were_being_moved_are_marked_and_then_completed(move, tmp_path, monkeypatch):
    with pytest.raises(OSError), output_folder(tmp_path, False) as staging:
        for name in "abc":
            (staging / name).write_text(name)
        counted(monkeypatch, Path, "replace", move)
    assert "PBRIDGE-INCOMPLETE" in visible(tmp_path)
    with pytest.raises(InputError, match="not empty"), output_folder(tmp_path, False):
        pass
    assert contents(tmp_path) == {name: name.encode() for name in "abc"}


def test_overwriting_leaves_no_lattice_of_the_last_run(model, spoken, flat_lm, tmp_path):
    first, second, *_ = bridge.read_corpus(spoken / "test")
    bridge.decode(model, first, tmp_path, flat_lm)
    (tmp_path / "lattices/notes.txt").write_text("mine")
    bridge.decode(model, second, tmp_path, flat_lm, overwrite=True)
    assert [x.id for x in bridge.read_lattices(tmp_path)] == [second.id]
    assert (tmp_path / "lattices/notes.txt").exists()


@pytest.mark.parametrize("command", ["lang", "lm", "decode", "export"])
def test_a_full_disk_leaves_nothing_behind(command, model, spoken, tmp_path, pbridge):
    """Past a limit on the size of files, writes fail part-way as they do on a full disk."""
    (tmp_path / "text").write_text("\n".join(bridge.read_corpus(spoken / "train").transcripts.values()))
    speech = spoken / "model", min((spoken / "test").iterdir())
    inputs = {"lang": [spoken / "lexicon.txt"], "lm": [tmp_path / "text"], "export": speech[1:]}.get(
        command, speech
    )
    options = ("--lm", spoken / "flat.arpa") * (command in ("lang", "decode"))
    options += ("--format", "htk") * (command == "export")
    assert pbridge(command, *inputs, tmp_path / "a" / "out", *options)[0] == (2 if command == "lm" else 0)
    (folder := tmp_path / "b").mkdir()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for power in count(3):
        resource.setrlimit(resource.RLIMIT_FSIZE, (4**power, usual[1]))
        try:
            status, _, errors = pbridge(command, *inputs, folder / "out", *options)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        if not status:
            break
        assert status == 2 and "Error" in errors and not list(folder.iterdir())
    assert power > 3 and (command in ("lm", "export") or contents(folder) == contents(tmp_path / "a"))
