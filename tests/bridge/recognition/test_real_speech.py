"""Part of AN4's training set: 35 speakers to train on, four to decode."""

import pytest

import bridge
from bridge import recipes


@pytest.fixture(scope="module")
def an4(shared):
    data = recipes.an4(shared / "an4")
    corpus = bridge.Corpus([*data.train, *data.dev])
    speakers = sorted({utterance.speaker for utterance in corpus})
    held_out, heard = speakers[::20], [s for n, s in enumerate(speakers) if n % 20][::2]
    model = bridge.train([u for u in corpus if u.speaker in heard], shared / "an4/etc/an4.dic")
    return model, bridge.Corpus(u for u in corpus if u.speaker in held_out), shared / "an4/etc/an4.lm"


@pytest.mark.parametrize("engine", ["native", pytest.param("k2", marks=[pytest.mark.k2, pytest.mark.slow])])
def test_unseen_speakers_are_recognised(an4, engine):
    model, corpus, lm = an4
    texts = {x.id: x.best().text for x in bridge.Recognizer(model, lm, engine=engine).decode_all(corpus)}
    assert bridge.score(corpus, texts, same={"OH": "O"}).wer < 12


@pytest.mark.k2
@pytest.mark.slow
def test_the_engines_agree_on_best_paths_costs_and_alignments(an4):
    model, corpus, lm = an4
    native, k2 = (
        [x.best() for x in bridge.Recognizer(model, lm, engine=e).decode_all(corpus)]
        for e in ("native", "k2")
    )
    for ours, theirs in zip(native, k2, strict=True):
        assert [word[:3] for word in ours.intervals] == [word[:3] for word in theirs.intervals]
        assert ours.score == pytest.approx(theirs.score, rel=1e-4)
    aligners = (bridge.Aligner(model, engine=e) for e in ("native", "k2"))
    native, k2 = ({x.utterance.id: x.phones for x in own.align_all(corpus)} for own in aligners)
    # They prune differently in the narrow first pass, and so adapt a little differently.
    difference = bridge.score_boundaries(native, k2)
    assert (difference.matched, difference.median_ms) == (difference.labels, 0)
    assert difference.mean_ms < 1
