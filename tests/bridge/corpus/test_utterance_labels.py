"""Labels of whole utterances, in each form of corpus."""

import gzip
import json

import numpy as np
import pytest
import soundfile

import bridge
from bridge import InputError
from bridge.corpus.supervisions import write_supervisions


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.wav", np.zeros(800), 8000)
    return tmp_path


def labels(source):
    return {utterance.id: utterance.labels for utterance in bridge.read_corpus(source)}


def test_a_folders_table_gives_labels_speakers_and_missing_transcripts(folder, caplog):
    rows = ["text\tid\tstyle\tspeaker", '"Oh, no\ta\t"very ""loud"""\tAnn Lee', "unused\tb", "\tz\tsoft"]
    (folder / "utterances.tsv").write_text("\r\n".join(rows))
    (folder / "b.txt").write_text("own words")
    assert labels(folder / "a.wav") == {"a": {"style": 'very "loud"'}} and not caplog.text
    corpus = bridge.read_corpus(folder)
    assert [(u.speaker, u.text) for u in corpus] == [("Ann_Lee", '"Oh, no'), ("b", "own words"), ("c", None)]
    assert labels(corpus) == {"a": {"style": 'very "loud"'}, "b": {}, "c": {}}
    assert "rows for no utterance: z" in caplog.text and len(set(corpus)) == 3


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("", 1),
        ("name,style", 1),
        ("id\tx\tx", 1),
        ("id\tx\n\na\t1\t2", 3),
        ("id\tx\na\t1\na\t2", 3),
        ("id\tx\n\t1", 2),
    ],
)
def test_a_bad_table_is_refused_at_its_line(folder, table, line):
    (folder / "utterances.tsv").write_text(table)
    with pytest.raises(InputError, match=f"utterances.tsv:{line}"):
        bridge.read_corpus(folder)


def test_kaldis_labels_pass_through_lhotse_and_back(folder):
    files = {
        "wav.scp": "a a.wav\nb b.wav",
        "utt2spk": "a s\nb s",
        "spk2utt": "s a b",
        "utt2dur": "a 0.1",
        "spk2gender": "s f",
        "spk2style": "s normal",
        "utt2style": "b very loud",
        "utt2style.bak": "a old",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    expected = {"a": {"gender": "f", "style": "normal"}, "b": {"gender": "f", "style": "very loud"}}
    corpus = bridge.read_corpus(folder)
    cuts = corpus.to_cuts()
    assert labels(corpus) == labels(cuts) == expected
    segment = cuts["a"].supervisions[0]
    assert (segment.gender, segment.style) == ("f", "normal")
    segment.language, segment.custom = "de", {"attempt": 2, "vector": [1, 2]}
    assert labels(cuts)["a"] == {"gender": "f", "language": "de", "attempt": "2"}
    write_supervisions(folder, [(corpus.utterances[1], {})])
    written = json.loads(gzip.decompress((folder / "supervisions.jsonl.gz").read_bytes()))
    assert (written["gender"], written["custom"]) == ("f", {"style": "very loud"})
