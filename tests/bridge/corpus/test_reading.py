import json

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import bridge
from bridge.corpus.labels import file_name
from bridge.corpus.textgrids import read_passages


def tone(path, seconds=1.0, rate=16000, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    wave = 0.3 * np.sin(2 * np.pi * 440 * np.arange(int(seconds * rate)) / rate)
    soundfile.write(path, np.tile(wave[:, None], channels), rate)
    return path


def summary(corpus):
    return [(u.id, u.speaker, u.text, u.start, round(u.duration, 4)) for u in corpus]


def reasons(corpus):
    return {failure.utterance: failure.reason for failure in corpus.failures}


def test_the_three_forms_give_the_same_utterances(spoken, tmp_path):
    import lhotse

    folder = bridge.read_corpus(spoken / "test")
    tables = {
        "wav.scp": lambda u: u.recording.audio.source,
        "text": lambda u: u.text,
        "utt2spk": lambda u: u.speaker,
    }
    for name, value in tables.items():
        (tmp_path / name).write_text("".join(f"{u.id}\t{value(u)}\r\n" for u in reversed(folder.utterances)))
    cuts, manifests = folder.to_cuts(), tmp_path / "manifests"
    lhotse.validate(cuts, read_data=True)
    manifests.mkdir()
    cuts.to_file(tmp_path / "cuts.jsonl.gz")
    cuts.decompose(manifests)
    sources = [tmp_path, cuts, tmp_path / "cuts.jsonl.gz", manifests, manifests / "supervisions.jsonl.gz"]
    for corpus in map(bridge.read_corpus, sources):
        assert summary(corpus) == summary(folder)
        assert np.array_equal(corpus.utterances[3].load(16000), folder.utterances[3].load(16000))


def test_lhotse_transforms_offsets_and_mixes_are_honoured(spoken):
    cut = next(iter(bridge.read_corpus(spoken / "test").to_cuts()))
    for changed in (cut.perturb_speed(1.1), cut.drop_supervisions().truncate(offset=0.5, duration=0.5)):
        (utterance,) = bridge.read_corpus(changed)
        np.testing.assert_allclose(utterance.load(16000), changed.load_audio()[0], atol=1e-6)
    (utterance,) = bridge.read_corpus(cut.pad(duration=cut.duration + 1, direction="left"))
    assert utterance.start == pytest.approx(1)
    np.testing.assert_allclose(utterance.load(16000), cut.load_audio()[0], atol=1e-6)


def test_a_folder_with_namesakes_spaces_and_other_formats(tmp_path):
    for name, options in {
        "ann/take 1.flac": {"rate": 44100, "channels": 2},
        "bob/take 1.WAV": {"rate": 8000},
    }.items():
        tone(tmp_path / name, **options).with_suffix(".LAB").write_text("one\r\ntwo\n", encoding="utf-16")
    (tmp_path / "ann/._take 1.flac").write_text("a resource fork")
    (tmp_path / "bob/loop").symlink_to(tmp_path)
    corpus = bridge.read_corpus(tmp_path)
    assert summary(corpus) == [("ann/take_1", "ann", "one two", 0, 1), ("bob/take_1", "bob", "one two", 0, 1)]
    np.testing.assert_allclose(*(u.load(16000)[200:-200] for u in corpus), atol=2e-3)


@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrid_tiers_are_speakers(tmp_path, form, encoding):
    grid, path = textgrid.Textgrid(0, 2), tone(tmp_path / "talk.wav", 2).with_suffix(".TextGrid")
    grid.addTier(textgrid.IntervalTier("ann", [(0.25, 1, 'say "ʃ"')], 0, 2))
    grid.addTier(textgrid.PointTier("tones", [(0.5, "H*")], 0, 2))
    grid.addTier(textgrid.IntervalTier("bob", [(0.5, 2, "no")], 0, 2))
    grid.save(str(path), form, includeBlankSpaces=True)
    path.write_text(path.read_text("utf-8"), encoding=encoding, newline="\r\n")
    assert summary(bridge.read_corpus(tmp_path)) == [
        ("talk-0000", "talk-ann", 'say "ʃ"', 0.25, 0.75),
        ("talk-0001", "talk-bob", "no", 0.5, 1.5),
    ]


def test_real_textgrids_and_manifests(shared):
    assert [passage.text for passage in read_passages(shared / "formats/praatIO/mary.TextGrid")] == [
        "mary rolled the barrel"
    ]
    for path in (shared / "formats/Montreal-Forced-Aligner").glob("*.TextGrid"):
        assert read_passages(path)
    piped = bridge.read_corpus(shared / "formats/lhotse/recordings.jsonl.gz")
    assert not piped.utterances
    assert any("--allow-commands" in failure.reason for failure in piped.failures)


def test_kaldi_segments_are_clipped_or_reported(tmp_path):
    tone(tmp_path / "r.wav")
    (tmp_path / "wav.scp").write_text("r r.wav\ngone gone.wav\n")
    (tmp_path / "segments").write_text("a r 0.5 1.005\nb r 0.25 -1\nc r 0 3\nd gone 0 1\ne other 0 1\n")
    (tmp_path / "text").write_text("a one\nd two\nf three\n")
    corpus = bridge.read_corpus(tmp_path)
    assert summary(corpus) == [("a", "a", "one", 0.5, 0.5), ("b", "b", None, 0.25, 0.75)]
    assert list(reasons(corpus)) == ["c", "d", "e", "f"]
    assert corpus.transcripts == {"a": "one", "d": "two", "f": "three"}
    (tmp_path / "segments").write_text("a r 0 1\n\nb r 0,5 1\n")
    with pytest.raises(bridge.InputError, match="segments:3: expected"):
        bridge.read_corpus(tmp_path)


@pytest.mark.parametrize("form", ["kaldi", "lhotse"])
def test_commands_run_only_on_request(tmp_path, form):
    command = f"touch {tmp_path}/ran; cat {tone(tmp_path / 'r.wav')}"
    if form == "kaldi":
        (tmp_path / "wav.scp").write_text(f"r {command} |\n")
    else:
        source = {"type": "command", "channels": [0], "source": command}
        recording = {
            "id": "r",
            "sources": [source],
            "sampling_rate": 16000,
            "num_samples": 16000,
            "duration": 1,
        }
        (tmp_path / "recordings.jsonl").write_text(json.dumps(recording))
    assert "--allow-commands" in reasons(bridge.check(tmp_path))["r"]
    assert not (tmp_path / "ran").exists()
    (utterance,) = bridge.read_corpus(tmp_path, allow_commands=True)
    assert len(utterance.load(16000)) == 16000


def test_a_long_speaker_is_split_into_even_groups():
    piece = bridge.Utterance.from_samples(np.zeros(100), 1)
    corpus = bridge.Corpus(bridge.Utterance(f"{n:02d}", "ann", piece.recording, 0, 100) for n in range(20))
    assert sorted(len(group) for group in corpus.speaker_groups()) == [6, 7, 7]


def test_ids_become_distinct_harmless_file_names():
    ids = ["../up", "..", "/etc/x", "a/b", "a%2Fb", "a\\b", "", "x" * 300, "x" * 301, "é"]
    names = [file_name(id) for id in ids]
    assert len(set(names)) == len(ids)
    assert all(name[0] != "." and not set(name) & set("/\\") and len(name) < 250 for name in names)
