from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from scipy import stats

import bridge
from bridge.analysis.repeats import Repeat, summarized
from lexicons import InputError

RATE = 16000


@pytest.fixture(scope="module")
def said(spoken):
    longest = max(bridge.read_corpus(spoken / "test"), key=lambda utterance: utterance.duration)
    samples = longest.load(RATE)
    return longest.text, samples, soxr.resample(samples, RATE, 1.35 * RATE)  # slower, with lower formants


def take(id, samples, text, speaker="a", **labels):
    return replace(bridge.Utterance.from_samples(samples, RATE, text, id), speaker=speaker, labels=labels)


def test_repeats_are_compared_with_their_speakers_first_attempt(model, said):
    text, plain, strained = said
    corpus = bridge.Corpus(
        [
            take("take9", plain, text),
            take("take10", strained, f"{text.upper()}!"),
            take("take11", plain, text),
            take("other", strained, text, speaker="b"),
        ]
    )
    result = bridge.analyze_repeats(model, corpus, threshold=5)
    worse, same = result.repeats
    assert [(x.utterance, x.first, x.attempt) for x in result.repeats] == [
        ("take10", "take9", 2),
        ("take11", "take9", 3),
    ]
    assert worse.loss == pytest.approx(100 * (worse.likelihood / worse.first_likelihood - 1))
    assert worse.loss > 5 and same.loss == pytest.approx(0, abs=1e-3)
    assert (result.losses[0].share, result.outcome) == (50, (4, []))

    # Adapting to each utterance would explain much of the loss away.
    aligner = bridge.Aligner(model, strict=True)
    first, repeat = (aligner.align(take("x", own, text)).log_likelihood for own in (plain, strained))
    assert first - repeat < 0.8 * (worse.first_likelihood - worse.likelihood)


def test_pauses_are_not_scored(model, said):
    text, plain, _ = said
    corpus = bridge.Corpus([take("1", plain, text), take("2", np.pad(plain, RATE), text)])
    (repeat,) = bridge.analyze_repeats(model, corpus).repeats
    assert repeat.frames == pytest.approx(repeat.first_frames, abs=10) and abs(repeat.loss) < 2


def test_a_failed_first_attempt_is_not_replaced(model, said):
    text, plain, _ = said
    takes = [take("1", plain[:800], text), take("2", plain, text), take("3", plain, text, "b")]
    with pytest.raises(InputError, match="no speaker says the same text twice"):
        bridge.analyze_repeats(model, bridge.Corpus(takes[1:]))
    result = bridge.analyze_repeats(model, bridge.Corpus([*takes, take("4", plain, text, "b")]))
    short, orphan = result.outcome.failures
    assert "too short" in short.reason and orphan.reason == "its first attempt, 1, failed"
    assert [repeat.utterance for repeat in result.repeats] == ["4"]


def test_repeats_do_not_move_the_mean_by_which_the_first_attempt_is_normalised(model, said, engine):
    text, plain, strained = said
    takes = [take(str(n), own, text) for n, own in enumerate([plain, strained, strained, strained])]
    one, three = (bridge.analyze_repeats(model, bridge.Corpus(takes[:n]), engine=engine) for n in (2, 4))
    assert three.repeats[0][-3:] == pytest.approx(one.repeats[0][-3:]) and one.repeats[0].loss > 20


def test_the_papers_fifth_of_repeats_loses_over_a_fifth():
    losses = [-5, 0, 3, 8, 12, 15, 19, 20, 21, 40]
    repeats = [
        Repeat(f"r{n}", f"f{n}", "a", "", 2, "", 9, 9, -50, -50 - x / 2, x) for n, x in enumerate(losses)
    ]
    whole = summarized(repeats, 20)[0]
    wilson = stats.binomtest(2, 10).proportion_ci(method="wilson")
    assert (whole.share, whole.share_low, whole.share_high) == pytest.approx((20, *100 * np.array(wilson)))
    assert (whole.loss_low, whole.loss_high) == pytest.approx(
        stats.ttest_1samp(losses, 0).confidence_interval()
    )


def test_a_label_names_the_first_attempt(model, spoken, said, pbridge, tmp_path):
    text, plain, strained = said
    (folder := tmp_path / "corpus" / "ann").mkdir(parents=True)
    for name, samples in (("a", strained), ("b", plain)):
        soundfile.write(folder / f"{name}.wav", samples, RATE)
        (folder / f"{name}.txt").write_text(text)
    a, b = bridge.read_corpus(folder.parent)
    (folder.parent / "utterances.tsv").write_text(f"id\tmood\n{a.id}\t_$\\cross$\n{b.id}\tneutral\n")
    assert (
        pbridge("analyze", "repeats", spoken / "model", folder.parent, tmp_path / "out", "--by", "mood")[0]
        == 0
    )
    row = (tmp_path / "out/repeats.tsv").read_text().splitlines()[1].split("\t")
    assert row[:4] == [a.id, b.id, "ann", "_$\\cross$"] and float(row[-1]) > 5
    assert (tmp_path / "out/losses.png").exists()
