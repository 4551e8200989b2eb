import json

import numpy as np
import pytest
import soundfile

import bridge

RATE = 8000


@pytest.fixture
def awkward(tmp_path):
    """Ids that sort against their speakers, several formats, segments, and one file that is not audio."""
    folder, random = tmp_path / "my corpus", np.random.default_rng(0)
    folder.mkdir()
    for name, channels in (("plain.wav", 1), ("stereo.wav", 2), ("packed.flac", 1)):
        soundfile.write(
            folder / name, random.integers(-9000, 9000, (RATE, 1), np.int16).repeat(channels, 1), RATE
        )
    (folder / "bad.wav").write_text("no")
    tables = {
        "wav.scp": "plain plain.wav\nstereo stereo.wav\n../packed packed.flac\nbad bad.wav",
        "segments": "1 plain 0 0.5\n2 plain 0.5 -1\n3 stereo 0 1\n../4% ../packed 0.25 1\n5 bad 0 1",
        "utt2spk": "1 zoë\n2 al\n3 al+\n../4% al\n5 al",
        "spk2gender": "zoë f\nal m\nal+ m",
        "text": "1 'tis 11 o'clock\n2 café\n3 a\\b\n../4% four\n5 five",
    }
    for name, text in tables.items():
        (folder / name).write_text(text)
    return bridge.read_corpus(folder)


def contents(corpus):
    return {u.text: u.load(RATE).tolist() for u in corpus}


@pytest.mark.parametrize("format", ["kaldi", "htk"])
def test_an_exported_corpus_reads_back_with_the_same_words_and_samples(awkward, tmp_path, format):
    outcome = bridge.export_corpus(awkward, tmp_path / "out", format)
    assert (outcome.succeeded, [failure.utterance for failure in outcome.failures]) == (4, ["5"])
    again = bridge.read_corpus(tmp_path / "out")
    assert contents(again) == contents(awkward) and not again.failures
    assert {u.text: u.speaker for u in again} == {u.text: u.speaker for u in awkward}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my corpus", "out"]


def test_a_kaldi_directory_is_sorted_as_kaldi_demands_and_copies_only_what_kaldi_cannot_read(
    awkward, tmp_path
):
    bridge.export_corpus(awkward, out := tmp_path / "out")
    for name in ("wav.scp", "segments", "text", "utt2spk", "spk2utt", "spk2gender"):
        lines = (out / name).read_bytes().splitlines()
        assert lines == sorted(lines)
    speakers = (out / "utt2spk").read_bytes().split()[1::2]
    assert speakers == sorted(speakers) and len(list((out / "wav").iterdir())) == 2
    assert (out / "spk2gender").read_text() == "al m\nal+ m\nzoë f\n"


def test_each_channel_of_a_recording_becomes_a_recording(tmp_path):
    samples = np.random.default_rng(0).integers(-9000, 9000, (RATE, 2), np.int16)
    soundfile.write(tmp_path / "call.wav", samples, RATE)
    source = {"type": "file", "channels": [0, 1], "source": str(tmp_path / "call.wav")}
    recording = {"id": "call", "sources": [source], "sampling_rate": RATE, "num_samples": RATE, "duration": 1}
    (tmp_path / "recordings.jsonl").write_text(json.dumps(recording))
    turns = [{"id": f"u{n}", "recording_id": "call", "start": 0, "duration": 1, "channel": n} for n in (0, 1)]
    (tmp_path / "supervisions.jsonl").write_text("\n".join(map(json.dumps, turns)))
    bridge.export_corpus(tmp_path, tmp_path / "out")
    heard = [utterance.load(RATE) * 32768 for utterance in bridge.read_corpus(tmp_path / "out")]
    assert np.array_equal(heard, samples.T)
