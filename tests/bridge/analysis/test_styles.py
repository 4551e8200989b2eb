import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bridge
from bridge.analysis.contrasts import difference, holm
from bridge.analysis.resonances import vowel_frequencies
from bridge.analysis.styles import StyleAnalysis, Token, contrasts
from lexicons import InputError, Language
from tests.vowels import RATE, VOWELS, vowel

EN = Language.load("en")


def token(speaker, style, phone, duration, take=0):
    return Token(f"{speaker}-{style}-{take}", speaker, style, phone, 0.0, duration, *[np.nan] * 3)


def durations(tokens):
    return {row.name: row for row in contrasts(tokens, "normal", EN)[1]}


@pytest.mark.parametrize(("f0", "scale", "tolerance"), [(110, 1.0, 0.02), (210, 1.17, 0.04)])
def test_roots_are_the_resonances_of_synthetic_vowels(f0, scale, tolerance):
    samples = np.concatenate([vowel(own, f0, scale=scale) for own in VOWELS.values()])
    spans = 0.15 * (np.arange(len(VOWELS))[:, None] + [0, 1])
    found = vowel_frequencies(soxr.resample(samples, RATE, 11000), 11000, spans)
    errors = abs(found / [(f0, f1 * scale, f2 * scale) for f1, f2, _ in VOWELS.values()] - 1)
    assert (np.median(errors, axis=0) < tolerance).all() and errors.max() < 5 * tolerance


def test_silence_and_noise_have_no_formants():
    samples = np.append(np.zeros(2200), np.random.default_rng(0).normal(0, 0.1, 2200)).astype(np.float32)
    assert np.isnan(vowel_frequencies(samples, 11000, np.array([[0, 0.2], [0.2, 0.4], [5, 6]]))).all()


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 12), st.integers(2, 12))
def test_t_tests_are_scipys(seed, first, second):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(0, 1, first), random.normal(1, 3, second), random.normal(1, 1, first)
    for ours, theirs in (
        (difference(a, b, paired=False), stats.ttest_ind(b, a, equal_var=False)),
        (difference(a, c, paired=True), stats.ttest_rel(c, a)),
    ):
        assert (ours.t, ours.df, ours.p) == pytest.approx((theirs.statistic, theirs.df, theirs.pvalue))
        assert ours.mean + ours.margin == pytest.approx(theirs.confidence_interval().high)


def test_holms_correction():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


@pytest.mark.parametrize(
    ("name", "phone", "normal", "hyper", "increase"),
    [
        ("all", "AA", 86, 110, 28),
        ("vowels", "IH", 101, 117, 16),
        ("consonants", "L", 100, 132, 32),
        ("plosives", "B", 79, 114, 44),
        ("fricatives", "S", 124, 156, 26),
        ("nasals", "M", 95, 127, 34),  # the paper prints 33
        ("glottal", "HH", 148, 181, 22),
    ],
)
def test_the_papers_increases_in_duration(name, phone, normal, hyper, increase):
    means = {"normal": normal, "hyper": hyper}
    row = durations([token(f"s{n}", x, phone, means[x] + n) for x in means for n in (-5, 0, 5)])[name]
    assert (row.reference_mean, row.mean, round(row.increase)) == (normal, hyper, increase)


@pytest.mark.parametrize(
    ("normal", "hyper", "test"),
    [("abcd", "abcde", "paired"), ("abc", "defg", "speakers"), ("a", "a", "utterances")],
)
def test_observations_are_speakers_where_there_are_several(normal, hyper, test):
    random = np.random.default_rng(0)
    sides = [random.normal(100, 10, (len(own), 4, 3)) for own in (normal, hyper)]  # speaker, take, token
    row = durations(
        [
            token(speakers[n], style, "AA", value, take)
            for speakers, style, values in zip((normal, hyper), ("normal", "hyper"), sides, strict=True)
            for (n, take, _), value in np.ndenumerate(values)
        ]
    )["AA"]
    a, b = (values.mean(axis=(0, 2) if test == "utterances" else (1, 2)) for values in sides)
    expected = stats.ttest_rel(b[:4], a) if test == "paired" else stats.ttest_ind(b, a, equal_var=False)
    assert (row.test, row.t, row.p) == (
        test,
        pytest.approx(expected.statistic),
        pytest.approx(expected.pvalue),
    )
    assert row.p_tokens == pytest.approx(stats.ttest_ind(*map(np.ravel, sides), equal_var=False).pvalue)


def test_a_talkative_slow_speaker_is_not_taken_for_a_style():
    random, counts = np.random.default_rng(0), {"normal": (60, 5, 5), "hyper": (5, 5, 60)}
    row = durations(
        [
            token(f"s{n}", style, "AA", 80 + 30 * n + random.normal(0, 5))
            for style, own in counts.items()
            for n in np.repeat(range(3), own)
        ]
    )["all"]
    assert row.p_tokens < 1e-6 and not row.differs and row.low < 0 < row.high


def test_only_the_planted_formants_differ_even_at_a_higher_pitch():
    random, timed, names = np.random.default_rng(0), [], ("AA", "IH", "UW")
    phones = [bridge.Interval(f"{name}1", 0.15 * n, 0.15 * (n + 1)) for n, name in enumerate(names)]
    for speaker, scale in enumerate(np.linspace(0.95, 1.15, 6)):
        for style, f0, shift in (("normal", 110, 1), ("hyper", 140, np.array([591 / 476, 2117 / 1867, 1]))):
            targets = np.array([VOWELS[name] for name in names]) * random.normal(1, 0.02, (3, 3))
            targets[2] *= shift
            samples = np.concatenate([vowel(own, f0 * scale, scale=scale) for own in targets])
            utterance = bridge.Utterance.from_samples(samples, RATE, id=f"{speaker}{style}")
            timed.append((replace(utterance, speaker=str(speaker), labels={"mode": style}), phones))
    rows = bridge.compare_styles(timed, "mode", "en").formants
    f1, f2 = (row for row in rows if row.differs)
    assert (f1.name, f1.measure, f2.name, f2.measure) == ("UW", "F1", "UW", "F2")
    assert f2.increase == pytest.approx(13.4, abs=3)
    assert f1.increase == pytest.approx(24.2, abs=8)  # so low an F1 is drawn toward a harmonic
    with pytest.raises(InputError, match="no utterance's mode is 'calm'; there are hyper, normal"):
        bridge.compare_styles(timed, "mode", "en", reference="calm")
    with pytest.raises(InputError, match="no utterance has the label 'mood'; there are mode"):
        bridge.compare_styles(timed, "mood", "en")


def test_slowed_speech_through_the_command(model, spoken, pbridge, tmp_path):
    corpus, rows = tmp_path / "corpus", ["id\tpace"]
    shutil.copytree(spoken / "test", corpus)
    ids = {u.id: u for u in bridge.read_corpus(corpus)}
    for path in sorted(corpus.rglob("*.txt")):
        (id,) = (
            id for id, u in ids.items() if u.recording.path[-1] == path.stem and u.speaker == path.parent.name
        )
        slow = soxr.resample(ids[id].load(RATE), RATE, 1.1 * RATE)
        soundfile.write(path.with_name(f"{path.stem}-slow.wav"), slow, RATE)
        shutil.copy(path, path.with_name(f"{path.stem}-slow.txt"))
        rows += [f"{id}\tnormal", f"{id}-slow\t=$\\slow$"]
    shutil.copy(path, corpus / "unlabelled.txt")
    soundfile.write(corpus / "unlabelled.wav", slow, RATE)
    (corpus / "utterances.tsv").write_text("\n".join(rows))

    status, printed, _ = pbridge(
        "analyze", "styles", spoken / "model", corpus, tmp_path / "out", "--by", "pace"
    )
    assert status == 1 and "Analysed 20 of 21" in printed and "it has no label 'pace'" in printed
    heading, first = (x.split("\t") for x in (tmp_path / "out/durations.tsv").read_text().splitlines()[:2])
    row = dict(zip(heading, first, strict=True))
    assert (row["style"], row["name"], row["test"]) == ("'=$\\slow$", "all", "paired")
    assert float(row["increase"]) == pytest.approx(10, abs=2)
    assert {x.stem for x in (tmp_path / "out").glob("*.png")} == {"formants", "durations"}


def test_what_cannot_be_tested_is_null_in_json():
    formants, rows = contrasts([token("a", "normal", "AA", 80), token("a", "hyper", "AA", 100)], "normal", EN)
    analysis = StyleAnalysis("normal", formants, rows, [], None)
    first = json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["durations"][0]
    assert (first["increase"], first["p"], first["differs"]) == (25, None, False)
