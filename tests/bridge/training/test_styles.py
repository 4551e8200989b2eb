"""Speaking modes, separate models and VTLN, on synthetic speech with planted effects."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

import bridge
from bridge import InputError, Settings, StreamSettings, Utterance
from bridge.features.cepstra import mfcc, plp
from bridge.features.filterbank import mel_energies
from bridge.recognition.warping import with_warp
from lexicons.modes import Modes

QUICK = Settings(stages=("mono", "tri"), speeds=())
MODED = QUICK.changed(modes="style", streams=(StreamSettings(leaves=125),))
SHIFTED = {"N", "IY"}


def some(spoken):
    return bridge.read_corpus(spoken / "train").utterances[::2]


def copy_of(utterance, samples, rate=16000, **changes):
    new = Utterance.from_samples(samples, rate, utterance.text, utterance.id)
    return replace(new, **{"speaker": utterance.speaker} | changes)


def styled(model, corpus, phones):
    """Every other utterance is `hyper`, and has those phones filtered."""
    for n, alignment in enumerate(bridge.Aligner(model, refine=False, jobs=1).align_all(corpus)):
        samples = alignment.utterance.load(16000)
        for phone in alignment.phones if n % 2 else ():
            if phone.label.rstrip("012") in phones:
                own = slice(round(phone.start * 16000) + 160, round(phone.end * 16000) - 160)
                samples[own] = lfilter([0.6], [1, -0.9, 0.8], samples[own])
        yield copy_of(alignment.utterance, samples, labels={"style": "hyper" if n % 2 else "normal"})


def mode_splits(model):
    tying = model.tying
    tree = tying.streams[0]
    rows = [n for n, question in enumerate(tree.splits[:, 1]) if tree.questions[question].key == "mode"]
    assert (tree.splits[rows, 0] == tying.left).all()
    return Counter(tying.root_bases[root] for root in tree.split_roots[rows])


@pytest.fixture(scope="module")
def corpora(model, spoken):
    return list(styled(model, some(spoken), SHIFTED)), bridge.Corpus(styled(model, spoken / "test", SHIFTED))


@pytest.fixture(scope="module")
def moded(corpora, spoken, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moded")
    bridge.train(corpora[0], spoken / "lexicon.txt", MODED).save(folder)
    return folder


def heard_modes(model, corpus, lm, **options):
    """By decoding, then by alignment."""
    lexicon = model.lexicon
    lattices = bridge.Recognizer(model, lm, **options).decode_all(corpus)
    alignments = bridge.Aligner(model, refine=False, **options).align_all(corpus)
    return (
        [bridge.mode_of(lattice.best().tagged_words, lexicon) for lattice in lattices],
        [bridge.mode_of((entry.word for entry in x.entries), lexicon) for x in alignments],
    )


def test_a_planted_shift_attracts_the_mode_splits_and_none_attracts_none(moded, spoken):
    splits = mode_splits(bridge.Model.load(moded))
    assert set(splits) == SHIFTED
    labelled = [replace(u, labels={"style": "ab"[n % 2]}) for n, u in enumerate(some(spoken))]
    assert not mode_splits(bridge.train(labelled, spoken / "lexicon.txt", MODED))


def test_the_mode_is_given_by_the_label_or_chosen_by_likelihood(moded, corpora, flat_lm, engine):
    model, test = bridge.Model.load(moded), corpora[1]
    truth = [u.labels["style"] for u in test]
    audible = [n for n, u in enumerate(test) if any(word in u.text for word in ("n", "three", "please"))]
    for chosen in heard_modes(model, bridge.with_mode(test, model.lexicon, "auto"), flat_lm, engine=engine):
        assert [chosen[n] for n in audible] == [truth[n] for n in audible] and len(audible) > 5
    # A label is obeyed even where the audio says otherwise.
    wrong = [{"hyper": "normal", "normal": "hyper"}[value] for value in truth]
    relabelled = [replace(u, labels={"style": value}) for u, value in zip(test, wrong, strict=True)]
    assert heard_modes(model, relabelled, flat_lm, engine=engine) == (wrong, wrong)


def test_separate_models_share_only_silence(pbridge, spoken, tmp_path, caplog):
    rows = []
    for u in some(spoken):
        soundfile.write(tmp_path / f"{u.id}.wav", u.load(16000), 16000)
        rows.append(f"{u.id}\t{u.speaker}\t{u.speaker[0]}\t{u.text}\n")
    rows[0] = rows[0].replace("\tf\t", "\t\t")
    (tmp_path / "utterances.tsv").write_text("".join(["id\tspeaker\tgender\ttext\n", *rows]))
    (tmp_path / "quick.toml").write_text('stages = ["mono", "tri"]\nspeeds = []\n')
    options = ["--lexicon", spoken / "lexicon.txt", "--config", tmp_path / "quick.toml", "--separate"]
    assert "need `modes`" in pbridge("train", tmp_path, tmp_path / "model", *options)[2]
    assert "there are gender" in pbridge("train", tmp_path, tmp_path / "model", *options, "--modes", "sex")[2]
    assert pbridge("train", tmp_path, tmp_path / "model", *options, "--modes", "gender")[0] == 1
    assert "no label `gender`" in (tmp_path / "model/failures.tsv").read_text()
    model = bridge.Model.load(tmp_path / "model")
    tying = model.tying
    tree, tops = tying.streams[0], tying.streams[0].roots[~tying.silent_roots]
    assert tops.min() >= 0 and {tree.questions[n].key for n in tree.splits[tops, 1]} == {"mode"}

    decode = ["decode", tmp_path / "model", spoken / "test", tmp_path / "out", "--lm", spoken / "flat.arpa"]
    assert "choose from m, f, auto" in pbridge(*decode, "--mode", "x")[2]
    assert pbridge(*decode, "--mode", "f")[0] == 0
    lattices = bridge.read_lattices(tmp_path / "out")
    assert {bridge.mode_of(x.best().tagged_words, model.lexicon) for x in lattices} == {"f"}
    strangers = [replace(u, labels={"gender": "x"}) for u in bridge.read_corpus(spoken / "test")]
    assert heard_modes(model, strangers, spoken / "flat.arpa") == (["f"] * 5 + ["m"] * 5,) * 2
    assert "likelihood chooses" in caplog.text


def test_modes_are_named_from_a_labels_values():
    values = Counter({"very fast": 9, "Neutral": 1, "en-US": 2})
    modes = Modes.from_values("style", values)
    assert modes.names == ("Neutral", "en_US", "very_fast")
    assert [modes.number(value) for value in ("very fast", "slow", None)] == [2, None, None]
    for bad, normal in [(Counter("a"), None), (Counter(["a-b", "a b"]), None), (values, "slow")]:
        with pytest.raises(InputError):
            Modes.from_values("style", bad, normal)


@pytest.mark.parametrize("warp", [0.8, 1.15])
def test_a_warp_divides_frequencies(warp):
    def band(hz, **options):
        return mel_energies(np.sin(2 * np.pi * hz * np.arange(1600) / 16000), 16000, **options)[5].argmax()

    assert all(band(hz * warp, warp=warp) == band(hz) != band(hz * warp) for hz in (1000, 2150, 4000))
    noise = np.random.default_rng(0).normal(0, 0.1, 1600)
    for front_end in (mfcc, plp):
        together = front_end(noise, 16000, (1.0, warp))
        assert together[:, 1] == pytest.approx(front_end(noise, 16000, warp), abs=1e-3)


def test_vtln_recovers_planted_warps(spoken, flat_lm, tmp_path, caplog):
    """Samples played at another rate have every formant moved by that factor."""
    voice = [u for u in bridge.read_corpus(spoken / "train") if u.speaker == "m1"]

    def speakers(factors, utterances):
        return [
            copy_of(u, u.load(16000), round(16000 * factor), id=f"{factor}-{u.id}", speaker=str(factor))
            for factor in factors
            for u in utterances
        ]

    caplog.set_level(logging.DEBUG, "bridge")
    train = speakers([0.9, 1.0, 1.1], voice[:12])
    bridge.train(train, spoken / "lexicon.txt", QUICK.changed(vtln=True)).save(tmp_path)
    (span,) = (record.args for record in caplog.records if "warps lie" in record.msg)
    assert span == pytest.approx((0.9, 1.1), abs=0.025)
    model, test = bridge.Model.load(tmp_path), speakers([0.85, 1.18], voice[16:])
    caplog.clear()
    list(bridge.Recognizer(model, flat_lm).decode_all(test))
    list(bridge.Aligner(model).align_all(test))
    found = [(float(r.args[0]), r.args[1]) for r in caplog.records if "has the warp" in r.msg]
    assert len(found) == 4 and all(abs(planted - warp) < 0.045 for planted, warp in found)

    def likelihood(warp):
        replace(model, acoustic=with_warp(model.acoustic, warp)).save(tmp_path)
        return bridge.Aligner(tmp_path, refine=False).align(test[-1]).log_likelihood

    assert likelihood(1.18) > likelihood(1.0) + 3
