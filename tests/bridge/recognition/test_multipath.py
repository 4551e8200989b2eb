"""Multi-path models on synthetic speech that is then stressed, and the simulation that stresses it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile

import bridge
from bridge.acoustic.durations import LONGEST, Durations
from bridge.demo.synthesis import SAMPLING_RATE, speak
from bridge.features.pitch import track_pitch
from bridge.recipes import stressed
from bridge.recipes.stressing import RATE, Voice, room_noise, room_spectrum
from lexicons import Grammar

TEXT = "dial zero seven"


@pytest.fixture(scope="module")
def halting(model):
    """An utterance, the same with 0.25 s of its noise inside `seven`, and where that begins."""
    random = np.random.default_rng(0)
    samples = 0.5 * np.pad(speak(TEXT, "en-us+m1"), 4000)
    samples += random.normal(0, 0.002, len(samples))
    fluent = bridge.Utterance.from_samples(samples, SAMPLING_RATE, TEXT, "fluent")
    start = bridge.Aligner(model, strict=True).align(fluent).syllables[-1].start
    samples = np.insert(samples, round(start * SAMPLING_RATE), random.normal(0, 0.002, SAMPLING_RATE // 4))
    return fluent, bridge.Utterance.from_samples(samples, SAMPLING_RATE, TEXT, "halting"), start


def gaps(alignment):
    word = alignment.words[-1]
    inside = [phone for phone in alignment.phones if word.start <= phone.start < word.end]
    return [(a.end, b.start) for a, b in pairwise(inside) if b.start > a.end]


@pytest.mark.parametrize("timed", [False, True])
def test_a_pause_inside_a_word_is_a_gap_and_the_word_one_interval(model, halting, engine, timed):
    fluent, utterance, start = halting
    if timed:
        counts = np.tile(np.arange(LONGEST) < 15, (len(model.acoustic.transitions), 1)) * 5.0
        durations = Durations.fitted("phone", counts, "gamma", 6.0)
        model = replace(model, acoustic=replace(model.acoustic, durations=durations))
    aligner = bridge.Aligner(model, multipath=True, engine=engine)
    alignment = aligner.align(utterance)
    assert [word.label for word in alignment.words] == TEXT.split() and not alignment.flags
    assert [syllable.label for syllable in alignment.syllables[-2:]] == ["S EH1", "V AH0 N"]
    assert gaps(alignment) == [pytest.approx((start, start + 0.25), abs=0.05)]
    assert alignment.leaves.max() < model.tying.streams[0].leaves
    assert not gaps(aligner.align(fluent))


@pytest.mark.k2
def test_the_engines_agree(model, halting, flat_lm):
    native, k2 = (
        bridge.Recognizer(model, flat_lm, multipath=True, engine=engine).decode(halting[1]).best()
        for engine in ("native", "k2")
    )
    assert native.text == k2.text == TEXT
    assert native.scores == pytest.approx(k2.scores, rel=1e-3)


def test_stressed_speech_fits_better_and_the_model_is_left_alone(model, halting):
    copy = stressed(bridge.Aligner(model, strict=True).align(halting[0]))
    grammar, gaussians = Grammar.from_sentences([TEXT]), len(model.acoustic.streams[0].gmm)
    plain, branched = (bridge.Recognizer(model, grammar, multipath=on) for on in (False, True))
    assert branched.decode(copy).best().score > plain.decode(copy).best().score + 20
    assert branched.model is model and len(model.acoustic.streams[0].gmm) == gaussians


def test_the_commands_take_the_option_and_its_ablations(pbridge, spoken, model, halting, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    soundfile.write(corpus / "a.wav", halting[1].load(SAMPLING_RATE), SAMPLING_RATE)
    (corpus / "a.txt").write_text(TEXT)

    def silence_in_last_word(name, *options):
        assert pbridge("align", spoken / "model", corpus, tmp_path / name, "--strict", *options)[0] == 0
        rows = [line.split() for line in (tmp_path / name / "phones.ctm").read_text().splitlines()[-5:]]
        return max(float(b[2]) - float(a[2]) - float(a[3]) for a, b in pairwise(rows))

    assert silence_in_last_word("all", "--multipath") > 0.2
    assert silence_in_last_word("ablated", "--multipath-without", "pause") < 0.01
    assert silence_in_last_word("plain") < 0.01
    lm = spoken / "flat.arpa"
    assert pbridge("decode", spoken / "model", corpus, tmp_path / "out", "--lm", lm, "--multipath")[0] == 0
    assert (tmp_path / "out/text").read_text() == f"a {TEXT}\n"


def test_a_model_without_syllables_is_refused(model, flat_lm):
    unknown = replace(model, lexicon=model.lexicon.changed(language=None))
    with pytest.raises(bridge.InputError, match="need syllables"):
        bridge.Recognizer(unknown, flat_lm, multipath=True)


@pytest.mark.parametrize(("lengthening", "semitones"), [(1.2, 3), (1.8, -3), (1.5, 0)])
def test_a_syllable_changes_length_and_pitch_but_keeps_its_formant(lengthening, semitones):
    times = np.arange(RATE // 2) % 128 / RATE  # 125 Hz, ringing at 1 kHz
    vowel = 0.3 * np.exp(-500 * times) * np.cos(2 * np.pi * 1000 * times)
    said = Voice(vowel).said(1000, 7000, lengthening, semitones)
    assert len(said) == round(6000 * lengthening) and said.std() == pytest.approx(vowel.std(), rel=0.05)
    assert np.nanmedian(track_pitch(said, RATE).f0) == pytest.approx(125 * 2 ** (semitones / 12), rel=0.02)
    power = abs(np.fft.rfft(said)) ** 4
    assert np.fft.rfftfreq(len(said), 1 / RATE) @ power / power.sum() == pytest.approx(1000, abs=60)


def test_room_noise_is_about_as_loud_as_the_room():
    random = np.random.default_rng(0)
    samples = random.normal(0, 0.001, RATE) * np.repeat([1, 100], RATE // 2)
    assert room_noise(room_spectrum(samples), 4000, random).std() == pytest.approx(0.001, rel=0.2)
