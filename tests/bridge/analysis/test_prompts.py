from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bridge
from bridge.analysis.confusions import count_confusions
from lexicons import InputError, Lexicon


def confused(count):
    return {str(n): f"said{n}" for n in range(count)}, {str(n): f"heard{n}" for n in range(count)}


def repeats_of(prompts):
    """How many items were asked for again so many times."""
    return Counter(prompt.repeat for prompt in prompts if prompt.response == "accept")


def test_confusions_are_substitutions_in_either_direction(tmp_path):
    rows = [
        ("Call Beth, please.", "call bess please"),
        ("call Beth now", "call bess now"),
        ("dial bess", "dial beth"),
        ("page two of it", "page too of"),
        ("say nine", "say <unk>"),
        ("the big cat", "the pig hat"),
    ]
    reference, hypothesis = ({str(n): row[side] for n, row in enumerate(rows)} for side in (0, 1))
    expected = [
        ("Beth", "bess", 3, 1, 3),
        ("two", "too", 1, 0, 1),
        ("big", "pig", 1, 0, 0),
        ("cat", "hat", 1, 0, 0),
    ]
    assert count_confusions(reference, hypothesis) == expected
    (tmp_path / "lexicon.txt").write_text("two T UW1\ntoo T UW1\nbig B IH1 G\npig P IH1 G\n")
    assert (
        count_confusions(reference, hypothesis, Lexicon.read(tmp_path / "lexicon.txt"))
        == expected[:1] + expected[2:]
    )


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_fifty_pairs_give_a_hundred_readings_and_140_repeats(seed):
    (prompts,) = bridge.make_prompts(*confused(60), seed=seed).lists.values()
    readings, repeats = prompts[:100], prompts[100:]
    assert {(x.session, x.mode, x.prompt == x.word) for x in readings} == {(1, "normal", True)}
    assert len(repeats) == 140 and repeats_of(repeats) == {1: 70, 2: 20, 3: 10}
    pairs = {(x.word, x.other) for x in repeats}
    assert pairs == {(b, a) for a, b in pairs} and sorted(a for a, _ in pairs) == sorted(
        x.word for x in readings
    )
    assert sorted(prompts) == prompts


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_two_words_in_five_are_rejected_as_often_as_in_the_paper(seed):
    (prompts,) = bridge.make_prompts(
        *confused(220), protocol="rejections", size=200, seed=seed
    ).lists.values()
    counts = repeats_of(prompts)
    assert 1 - counts.pop(0) / 200 == pytest.approx(0.4)
    assert {times: 100 * count / 80 for times, count in counts.items()} == {2: 50, 3: 25, 4: 12.5, 5: 12.5}
    for prompt, following in zip(prompts, [*prompts[1:], None], strict=True):
        assert (prompt.response == "reject") == (following is not None and following.word == prompt.word)


def test_a_short_list_keeps_the_probabilities():
    lists = bridge.make_prompts(*confused(1), speakers=1000).lists
    counts = repeats_of(x for own in lists.values() for x in own if x.word == "said0" and x.repeat)
    assert counts == pytest.approx({1: 700, 2: 200, 3: 100}, abs=45)


def test_a_speakers_list_depends_on_the_seed_and_on_no_other_speaker():
    def words(speakers, seed):
        lists = bridge.make_prompts(*confused(10), speakers=speakers, seed=seed).lists
        return [x.word for x in lists[speakers[-1]]]

    assert words(["ann"], 1) == words(["bo", "ann"], 1)
    assert words(["ann"], 2) != words(["ann"], 1) != words(["bo"], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "pair"}, "not among the protocols"),
        ({"speakers": 0}, "at least one speaker"),
        ({"speakers": ["Ann", "ann"]}, "name of their own"),
        ({"size": 0}, "at least 1"),
        ({"protocol": "rejections", "wording": "{word}, not {other}"}, "but not {other}"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        bridge.make_prompts(*confused(2), **options)


def test_words_stay_text_in_tables_and_pictures(pbridge, tmp_path):
    ref, hyp, out = tmp_path / "ref", tmp_path / "hyp", tmp_path / "out"
    ref.write_text("a =1+1\nb $x\\wrong$\n")
    hyp.write_text("a @home\nb +two\n")
    options = "--speakers", "ann,bo/b", "--plots", "svg", "--wording", "{word}, nicht {other}"
    assert pbridge("prompts", ref, hyp, out, *options)[0] == 0
    cells = {cell for path in out.rglob("*.tsv") for cell in path.read_text().replace("\n", "\t").split("\t")}
    assert {"'=1+1", "'=1+1, nicht @home"} < cells and not any(x.startswith(tuple("=+-@")) for x in cells)
    assert "$x\\wrong$ / +two" in (out / "confusions.svg").read_text()
    assert sorted(path.name for path in (out / "lists").iterdir()) == ["ann.tsv", "bo%2Fb.tsv"]
    assert "--overwrite" in pbridge("prompts", ref, hyp, out)[2]
    assert "nothing to prompt" in pbridge("prompts", ref, ref, tmp_path / "none")[2]
