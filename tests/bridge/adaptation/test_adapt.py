"""Adaptation from audio to model, on synthetic speech."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import bridge
from bridge import AdaptationSettings, Corpus, InputError, Utterance
from bridge.acoustic.durations import LONGEST, Durations
from bridge.adaptation.gathering import gather
from bridge.adaptation.methods import METHODS
from bridge.adaptation.statistics import Statistics

RATE = 16000
EAGER = AdaptationSettings(prior=2, class_prior=100, class_frames=100)


@pytest.fixture(scope="module")
def voice(spoken):
    return Corpus(u for u in bridge.read_corpus(spoken / "test") if u.speaker == "m7")


@pytest.fixture(scope="module")
def familiar(spoken):
    return Corpus(u for u in bridge.read_corpus(spoken / "train") if u.speaker == "m1")


def means_of(model):
    return model.acoustic.streams[0].gmm.means


def with_acoustic(model, **changes):
    return replace(model, acoustic=replace(model.acoustic, **changes))


def with_gmm(model, gmm):
    """And without fMLLR, which would absorb a planted change."""
    return with_acoustic(model, streams=(replace(model.acoustic.streams[0], gmm=gmm, unadapted=None),))


def played_at(speed, corpus):
    return Corpus(
        replace(Utterance.from_samples(u.load(RATE), round(RATE * speed), u.text, u.id), speaker=u.speaker)
        for u in corpus
    )


def statistics_of(model, corpus, **options):
    return gather(model, corpus, Statistics(model.acoustic), **options)


@pytest.mark.parametrize("method", ["map", "map-vfs", "mllr", "combined"])
def test_a_transform_planted_in_the_means_is_undone(model, familiar, method):
    gmm = model.acoustic.streams[0].unadapted
    random = np.random.default_rng(0)
    moved = gmm.means @ (np.eye(40) + random.normal(0, 0.03, (40, 40))) + random.normal(0, 0.3, 40)
    right, wrong = with_gmm(model, gmm), with_gmm(model, replace(gmm, means=moved))
    weights = statistics_of(right, familiar)[0].counts[0].sum(axis=0)
    wanted, found = (means_of(bridge.adapt(own, familiar, method, settings=EAGER)) for own in (right, wrong))
    assert weights @ np.square(found - wanted).sum(axis=1) < 0.2 * weights @ np.square(moved - gmm.means).sum(
        1
    )


def test_a_planted_warp_is_found_and_stored(model, voice, tmp_path):
    warps = []
    for speed in (0.9, 1.1):
        bridge.adapt_into(model, played_at(speed, voice), tmp_path, "vtln", overwrite=True)
        stored = bridge.Model.load(tmp_path)
        assert (means_of(stored) == means_of(model)).all()
        warps.append(stored.acoustic.streams[0].source.warp)
    assert warps[1] / warps[0] == pytest.approx(1.1 / 0.9, abs=0.04)


def test_a_planted_tempo_moves_transitions_and_durations_and_nothing_else(model, voice):
    counts = np.tile(50 / np.arange(1.0, LONGEST + 1) ** 2, (len(model.acoustic.transitions), 1))
    timed = with_acoustic(model, durations=Durations.fitted("state", counts, "lognormal"))
    slow, fast = (bridge.adapt(timed, played_at(x, voice), "transitions").acoustic for x in (0.92, 1.08))
    speech = ~model.tying.silent_roots[model.tying.durations.leaf_roots]
    frames = [1 / -np.expm1(own.transitions[speech, 0]) for own in (slow, fast)]
    assert np.mean(frames[0] / frames[1]) == pytest.approx(1.08 / 0.92, abs=0.06)
    lengths = [np.exp(own.durations.table[speech]) @ np.arange(1, LONGEST + 2) for own in (slow, fast)]
    assert np.mean(lengths[0] / lengths[1]) == pytest.approx(1.08 / 0.92, abs=0.08)
    assert slow.streams == model.acoustic.streams


@pytest.mark.parametrize("method", [*METHODS, "vtln"])
def test_no_data_gives_the_same_model(model, method):
    assert bridge.adapt(model, Corpus([]), method) is model


def test_too_little_speech_gives_the_same_model(model, voice, caplog):
    assert bridge.adapt(model, voice, settings=AdaptationSettings(least_speech=60)) is model
    assert "too little" in caplog.text


def test_speech_that_the_transcript_lacks_is_left_out(model, voice):
    first, second, *rest = voice
    alone = statistics_of(model, Corpus([first, *rest]))[0]
    samples = np.concatenate([first.load(RATE), second.load(RATE)])
    longer = replace(Utterance.from_samples(samples, RATE, first.text + " [noise]", first.id), speaker="m7")
    wrong = replace(second, text="please please please please please please")
    found, outcome = statistics_of(model, Corpus([longer, wrong, *rest]))
    assert [failure.utterance for failure in outcome.failures] == [second.id] and outcome.succeeded == 4
    assert found.speech == pytest.approx(alone.speech, rel=0.05)
    assert found.moves.sum() == pytest.approx(found.counts[0].sum(), rel=0.01)


def test_a_long_recording_counts_as_its_sentences_do(model, familiar, monkeypatch):
    monkeypatch.setattr("bridge.corpus.pieces._LONGEST_WHOLE", 30.0)
    samples, text = np.concatenate([u.load(RATE) for u in familiar]), " ".join(u.text for u in familiar)
    pieces = []
    _, outcome = gather(
        model, Corpus([Utterance.from_samples(samples, RATE, text)]), SimpleNamespace(add=pieces.append)
    )
    assert outcome == (1, []) and len(pieces) > 1 and {piece.whole for piece in pieces} == {"audio"}
    wanted = statistics_of(model, familiar)[0].speech
    assert sum(piece.speech() for piece in pieces) == pytest.approx(wanted, rel=0.02)


def test_threads_change_nothing_and_the_first_pass_follows(model, voice):
    one, two = (bridge.adapt(model, voice, jobs=jobs) for jobs in (1, 2))
    assert (means_of(one) == means_of(two)).all() and (means_of(one) != means_of(model)).any()
    before, after = (own.acoustic.streams[0] for own in (model, one))
    assert np.allclose(after.unadapted.means - before.unadapted.means, after.gmm.means - before.gmm.means)


def test_recognised_words_inform_the_transforms_but_not_map(model, voice, flat_lm, engine):
    found = bridge.adapt(model, voice, unsupervised=True, lm=flat_lm, engine=engine)
    assert np.allclose(means_of(found), means_of(bridge.adapt(model, voice, "mllr")), atol=0.05)
    assert not np.allclose(means_of(found), means_of(model), atol=0.05)


def test_leaves_that_borrow_a_codebook_adapt_it(model, voice):
    """Two leaves' frames, counted into one set of Gaussians."""
    gmm = model.acoustic.streams[0].unadapted
    roots, last = model.tying.streams[0].leaf_roots, gmm.leaves - 1
    lender, size = int(np.flatnonzero(roots == roots[last])[0]), gmm.bounds[last]
    assert lender != last
    own = {name: getattr(gmm, name)[:size] for name in ("weights", "means", "variances")}
    shared = replace(gmm, bounds=gmm.bounds[:-1], **own).lent_to(np.array([lender]))
    tied, untied = (statistics_of(with_gmm(model, x), voice)[0] for x in (shared, shared.untied()))
    assert np.allclose(tied.counts[0][0], np.bincount(shared.components[1], untied.counts[0][0]), atol=0.01)
    adapted = bridge.adapt(with_gmm(model, shared), voice).acoustic.streams[0].gmm
    assert adapted.codebooks.tolist() == [lender] and len(adapted) == size


def test_each_stream_is_adapted_to_its_own_frames(model, voice):
    single = with_gmm(model, model.acoustic.streams[0].unadapted)
    (stream,), order = single.acoustic.streams, np.arange(40)[::-1]
    gmm = replace(stream.gmm, means=stream.gmm.means[:, order], variances=stream.gmm.variances[:, order])
    projection = stream.projection.then(np.eye(40, dtype=np.float32)[order])
    streams = replace(stream, weight=0.5), replace(stream, weight=0.5, gmm=gmm, projection=projection)
    double = with_acoustic(
        model, streams=streams, tying=replace(model.tying, streams=model.tying.streams * 2)
    )
    first, second = bridge.adapt(double, voice, "map").acoustic.streams
    assert np.allclose(first.gmm.means, means_of(bridge.adapt(single, voice, "map")), atol=0.02)
    assert np.allclose(first.gmm.means[:, order], second.gmm.means, atol=0.02)


def test_multipath_alignment_keeps_pauses_within_words_out_of_the_phones(model, voice):
    def broken(alignment):
        """A pause after the first syllable of each longer word."""
        utterance, ends = alignment.utterance, {word.end for word in alignment.words}
        cuts = [round(x.end * RATE) for x in alignment.syllables if x.end not in ends]
        samples = utterance.load(RATE)
        parts = [np.append(part, samples[:1400].tolist() * 2) for part in np.split(samples, cuts)]
        return replace(
            Utterance.from_samples(np.concatenate(parts), RATE, utterance.text, utterance.id), speaker="m7"
        )

    stressed = Corpus(map(broken, bridge.Aligner(model).align_all(voice)))
    speech = model.acoustic.speech_leaves(0)[model.acoustic.streams[0].gmm.leaf_of]
    wanted = means_of(bridge.adapt(model, voice, "map"))
    plain, multipath = (
        np.square(means_of(bridge.adapt(model, stressed, "map", strict=True, multipath=x)) - wanted)[
            speech
        ].sum()
        for x in (False, True)
    )
    assert multipath < 0.8 * plain


def test_the_command_writes_a_whole_model(pbridge, model, spoken, flat_lm, tmp_path):
    source, corpus, out = (tmp_path / name for name in ("source", "corpus", "out"))
    model.save(source)
    shutil.copytree(spoken / "test/m7", corpus / "m7")
    (corpus / "m7/m7-00.txt").unlink()
    soundfile.write(corpus / "m7/empty.wav", np.zeros(0), RATE)
    status, printed, _ = pbridge("adapt", source, corpus, out)
    assert status == 1 and "4 of 6" in printed and "give --lm" in (out / "failures.tsv").read_text()
    status, _, error = pbridge("adapt", source, corpus, out, "--unsupervised", "--overwrite")
    assert status == 2 and "--lm" in error

    flat_lm.write(source / "lm.arpa.gz")
    for name in ("prosody.npz", "landmarks.npz"):
        (source / name).write_text(name)
    assert "5 of 6" in pbridge("adapt", source, corpus, out, "--overwrite", "--iterations", 2)[1]
    for name in ("lm.arpa.gz", "prosody.npz", "landmarks.npz"):
        assert (out / name).read_bytes() == (source / name).read_bytes()
    assert (means_of(bridge.Model.load(out)) != means_of(model)).any()
    assert pbridge("decode", out, spoken / "test/m7", tmp_path / "decoded")[0] == 0
    assert bridge.score(spoken / "test/m7", tmp_path / "decoded").wer < 10


def test_bad_settings_are_refused(model, voice):
    with pytest.raises(InputError, match="no method 'fmllr'"):
        bridge.adapt(model, voice, "fmllr")
    for wrong in ({"prior": 0}, {"classes": -1}, {"reach": float("nan")}):
        with pytest.raises(InputError, match="positive"):
            AdaptationSettings(**wrong)
