import itertools

import numpy as np
import pytest

from bridge import Landmark, count_matches
from bridge.acoustic.asynchrony import asynchronous
from bridge.acoustic.topology import EXIT, Topology
from bridge.features.filterbank import power_spectra
from bridge.features.formants import formants
from bridge.landmarks.inventory import CLASSIFIERS, landmarks_of, values_of
from bridge.landmarks.segments import Moves, WordModel, fit
from lexicons import Language
from lexicons.articulators import Gestures, blend

ENGLISH = Language.load("en")
ARPABET = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
)


def sounds(phones):
    return [ENGLISH.sound(phone) for phone in phones.split()]


def test_in_backed_k_has_only_a_closure_and_the_last_stop_only_a_release():
    expected = [(0, "stop release"), (1, "peak"), (2, "stop closure"), (3, "stop release")]
    assert list(landmarks_of(sounds("B AE K T"))) == expected


def test_about_forty_classifiers_tell_all_english_phones_apart():
    assert 38 <= len(CLASSIFIERS) <= 44
    assert len({values_of(sound).tobytes() for sound in sounds(ARPABET)}) == len(ARPABET.split())


def test_gestures_held_together_make_their_own_sound():
    for sound in sounds(ARPABET):
        assert values_of(Gestures.of(sound).sound()).tolist() == values_of(sound).tolist(), sound


def test_overlapping_gestures_blend_and_asynchronous_ones_make_new_sounds():
    v, r, b, d, iy, n, s, t = map(Gestures.of, sounds("V R B D IY N S T"))
    # "Everybody" becomes "eruwai": the lips are only narrowed, and the stop is only a tap.
    assert (blend(v, r).lips, blend(b, r).lips, blend(b, r).sound().manner) == ("narrow", "narrow", "glide")
    assert blend(d, iy).sound().manner == "tap"
    # "Sense" gains a /t/ if the velum and the glottis move on before the tongue.
    assert Gestures(n.lips, n.tongue, s.glottis).sound() == t.sound()


def test_no_asynchrony_is_a_single_chain():
    np.testing.assert_allclose(
        asynchronous(4, 3, 0, stay=0.75).topology.moves, Topology.left_to_right(4).moves
    )


@pytest.mark.parametrize(("length", "chains", "slack"), [(3, 2, 1), (3, 3, 2), (4, 2, 2)])
def test_the_product_has_exactly_the_chains_joint_paths(length, chains, slack):
    joint, frames = asynchronous(length, chains, slack), length + 2
    single = [
        np.cumsum([0, *x]) for x in itertools.product((0, 1), repeat=frames - 1) if sum(x) == length - 1
    ]
    every = (np.transpose(own) for own in itertools.product(single, repeat=chains))
    expected = {own.tobytes() for own in every if np.ptp(own, axis=1).max() <= slack}
    paths = [[0]]
    for _ in range(frames):
        paths = [
            [*path, to] for path in paths if path[-1] != EXIT for to, _ in joint.topology.moves[path[-1]]
        ]
    assert {joint.places[path[:-1]].tobytes() for path in paths if path[-1] == EXIT} == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_word_gets_the_score_of_its_best_path_over_each_span(seed):
    random, states = np.random.default_rng(seed), 4
    pairs = {(b, a) for b in range(states) for a in range(b + 1) if a == b - 1 or random.random() < 0.5}
    word = WordModel(
        Moves.of(pairs, states), random.integers(3, size=(states, 2)), random.normal(size=(states, 2))
    )
    frames, spans = random.normal(size=(7, 3)).astype(np.float32), list(itertools.combinations(range(8), 2))
    own = (frames[:, word.columns] + word.biases).max(axis=2)
    found = np.full(len(spans), -np.inf)
    fit(frames, word, *np.array(spans).T.copy(), found)
    for (start, stop), score in zip(spans, found, strict=True):
        every = itertools.combinations_with_replacement(range(states), stop - start)
        paths = [p for p in every if (p[0], p[-1]) == (0, 3) and set(zip(p[1:], p, strict=False)) <= pairs]
        assert score == pytest.approx(max((own[range(start, stop), p].sum() for p in paths), default=-np.inf))


@pytest.mark.parametrize("seed", range(20))
def test_matching_pairs_off_as_many_landmarks_as_any_assignment(seed):
    from scipy.optimize import linear_sum_assignment

    random = np.random.default_rng(seed)
    a, b = (
        [Landmark(random.uniform(0, 0.2), random.choice(["closure", "release"])) for _ in range(9)]
        for _ in "ab"
    )
    fits = np.array([[x.type == y.type and abs(x.time - y.time) <= 0.02 for y in b] for x in a])
    assert count_matches(a, b) == fits[linear_sum_assignment(fits, maximize=True)].sum()


def test_formants_are_the_resonances_of_a_synthetic_vowel():
    from scipy.signal import lfilter

    truth, samples = (700, 1200, 2600, 3600), (np.arange(8000) % 160 == 0) * 1.0
    for hertz in truth:
        pole = np.exp((-np.pi * 90 + 2j * np.pi * hertz) / 16000)
        samples = lfilter([1], np.poly([pole, pole.conjugate()]).real, samples)
    found, _ = formants(next(power_spectra(samples / abs(samples).max(), 16000, 0.025)), 16000)
    assert np.median(found, axis=0) == pytest.approx(truth, rel=0.05)
