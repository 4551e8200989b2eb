import random
import re
import subprocess

import pytest

import bridge


def test_every_count_agrees_with_sclite(sctk, tmp_path):
    generator = random.Random(0)
    for name in ("ref", "hyp"):
        lines = (
            f"{' '.join(generator.choices('abcdA', k=generator.randrange(12)))} (s_{n})\n"
            for n in range(1500)
        )
        (tmp_path / f"{name}.trn").write_text("".join(lines))
    command = [sctk, "sclite", "-r", "ref.trn", "-h", "hyp.trn", "-i", "spu_id", "-o", "pra", "stdout"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"id: \((\S+)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", report)
    ours = bridge.score(tmp_path / "ref.trn", tmp_path / "hyp.trn").utterances
    assert len(found) == 1500
    assert {id: (e.substitutions, e.deletions, e.insertions) for id, e in ours.items()} == {
        id: tuple(map(int, counts)) for id, *counts in found
    }


def test_a_missing_hypothesis_counts_as_deleted_and_accuracy_may_be_negative():
    result = bridge.score({"a": "Oh, two", "b": "three"}, {"a": "o two x x x x"}, same={"OH": "O"})
    assert (result.total.deletions, result.total.insertions, result.missing) == (1, 4, ["b"])
    assert (result.total.correct, result.total.accuracy) == pytest.approx((200 / 3, -200 / 3))
    with pytest.raises(bridge.InputError, match="no reference: c"):
        bridge.score({"a": "one"}, {"c": "one"})


def test_the_interval_is_the_binomial_one_for_single_words():
    reference = {str(n): "yes" for n in range(1000)}
    result = bridge.score(reference, reference | {str(n): "no" for n in range(100)})
    assert (result.wer, *result.interval) == pytest.approx((10, 8.14, 11.86), abs=0.2)


def test_speakers_come_from_the_kaldi_directory(tmp_path):
    (tmp_path / "text").write_text("u1 a b\nu2 c\n")
    (tmp_path / "utt2spk").write_text("u1 ann\nu2 bob\n")
    speakers = bridge.score(tmp_path, {"u1": "a", "u2": "c"}).speakers
    assert {name: errors.wer for name, errors in speakers.items()} == {"ann": 50, "bob": 0}


def test_an_utterance_too_long_to_compare_is_refused():
    with pytest.raises(bridge.InputError, match="70,000 and 70,000 labels"):
        bridge.score({"a": "one " * 70_000}, {"a": "two " * 70_000})
