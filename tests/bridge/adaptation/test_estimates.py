"""The formulas, on worked examples and planted changes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.acoustic.durations import LONGEST, Durations
from bridge.acoustic.topology import Topology
from bridge.acoustic.tying import Tying
from bridge.adaptation.means import map_means, smoothed_means
from bridge.adaptation.mllr import mllr_means
from bridge.adaptation.timing import adapted_durations, at_tempo, map_transitions

TYING = Tying.monophone({"SIL": Topology.left_to_right(1), "A": Topology.left_to_right(3)}, 1)


def drawn(random, means, variances, counts):
    """The sums of that many frames of each Gaussian."""
    return counts[:, None] * means + random.normal(size=means.shape) * np.sqrt(counts[:, None] * variances)


def gaussians(random, count, size=4):
    return random.normal(0, 2, (count, size)), random.uniform(0.5, 2, (count, size))


def test_map_on_a_worked_example():
    # (10 * 1 + 5 * 4) / (10 + 5) = 2
    means = map_means(np.array([[1.0], [7.0]]), np.array([5.0, 0]), np.array([[20.0], [0]]), prior=10)
    assert means.tolist() == [[2], [7]]
    # (20 * 0.75 + 27) / (20 + 30) = 0.84
    transitions = map_transitions(np.log([[0.75, 0.25]] * 2), np.array([[27.0, 3], [0, 0]]), prior=20)
    assert np.exp(transitions) == pytest.approx(np.array([[0.84, 0.16], [0.75, 0.25]]))


def test_vfs_on_a_worked_example():
    """MAP moves the outer two by 1 and by 2. The unseen one lies 1 from the first and 2 from the last."""
    means, counts, sums = np.array([[0.0], [1], [3]]), np.array([10.0, 0, 10]), np.array([[20.0], [0], [70]])
    near, far, apart = np.exp(-np.array([1, 4, 9]) / 4)
    found = smoothed_means(means, np.ones((3, 1)), counts, sums, prior=10, neighbours=2, reach=4)
    assert found[1, 0] == pytest.approx(1 + (near * 1 + far * 2) / (1 + near + far))
    assert found[0, 0] == pytest.approx((10 * (0 + apart * 2 / (1 + apart)) + 20) / 20)
    assert found[2, 0] == pytest.approx((10 * (3 + apart * 1 / (1 + apart)) + 70) / 20)


def test_map_recovers_any_shifts_and_vfs_carries_a_smooth_field_to_unseen_gaussians():
    random = np.random.default_rng(0)
    means, variances = gaussians(random, 600, size=2)
    wanted, seen = means + np.sin(means[:, ::-1] / 2), np.arange(600) % 2 == 0
    counts = 4000.0 * seen
    sums = drawn(random, wanted, variances, counts)
    plain = map_means(means, counts, sums, 20)
    smooth = smoothed_means(means, variances, counts, sums, 20, 10, 1.0)
    assert abs(plain - wanted)[seen].max() < 0.1 and abs(smooth - wanted)[seen].max() < 0.1
    assert (plain == means)[~seen].all()
    assert abs(smooth - wanted)[~seen].mean() < 0.25 * abs(means - wanted)[~seen].mean()


def test_one_class_is_the_weighted_least_squares_fit():
    random = np.random.default_rng(1)
    (means, variances), counts = gaussians(random, 40), random.uniform(1, 50, 40)
    observed, inputs = random.normal(size=means.shape), np.column_stack([means, np.ones(40)])
    found = mllr_means(means, variances, counts, counts[:, None] * observed, 1e-9, classes=1, fewest=1)
    for d, roots in enumerate(np.sqrt(counts / variances.T)):
        row = np.linalg.lstsq(inputs * roots[:, None], observed[:, d] * roots, rcond=None)[0]
        assert found[:, d] == pytest.approx(inputs @ row, abs=1e-6)


def test_the_tree_finds_two_transforms_and_a_starved_class_keeps_its_parents():
    random = np.random.default_rng(2)
    (means, variances), second = gaussians(random, 200), np.arange(200) >= 100
    means[second] += 20
    wanted = means.copy()
    for own in (second, ~second):
        wanted[own] += (means[own] - means[own].mean(axis=0)) @ random.normal(
            0, 0.3, (4, 4)
        ) + random.normal()

    def adapted(counts, classes):
        sums = drawn(np.random.default_rng(3), wanted, variances, counts)
        return mllr_means(means, variances, counts, sums, 100, classes, fewest=300)

    counts = 1000.0 * (np.arange(200) % 2)  # half are never seen
    assert abs(adapted(counts, 233) - wanted).mean() < 0.05
    assert abs(adapted(counts, 1) - wanted).mean() > 0.3
    counts[second] /= 200
    assert (adapted(counts, 233) == adapted(counts, 1))[second].all()
    assert abs(adapted(counts, 233) - wanted)[~second].mean() < 0.05
    assert (adapted(counts / 200, 233) == means).all()


@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from([0, 0.3, 5, 1e4]))
def test_frames_that_lie_on_the_means_move_nothing(seed, count, frames):
    random = np.random.default_rng(seed)
    means, variances = gaussians(random, count)
    means[count // 2 :] = means[0]  # which no tree can part
    counts = frames * random.integers(0, 2, count)
    evidence = counts, counts[:, None] * means
    assert mllr_means(means, variances, *evidence, 1000, 233, 300) == pytest.approx(means)
    assert smoothed_means(means, variances, *evidence, 20, 10, 1.0) == pytest.approx(means)


def test_a_planted_tempo_reaches_unseen_states_of_speech_but_not_silence():
    transitions, moves = TYING.initial_transitions(), np.zeros((4, 2))
    moves[1:3] = [60_000, 10_000]  # the odds of staying were 3
    assert np.exp(at_tempo(transitions, moves, TYING))[:, 0] == pytest.approx([0.75, *[6 / 7] * 3], abs=1e-3)
    assert (at_tempo(transitions, 0 * moves, TYING) == transitions).all()


@pytest.mark.parametrize("factor", [0.7, 1.5])
def test_durations_recover_a_planted_stretch(factor):
    random, frames = np.random.default_rng(4), np.arange(1, 3000)

    def counts(median):
        lengths = np.rint(random.lognormal(np.log(median), 0.3, 20_000)).astype(int)
        return np.bincount(lengths - 1, minlength=LONGEST)[:LONGEST].astype(float)

    def distribution(durations, leaf):
        return np.exp(durations.log_probabilities(np.full(len(frames), leaf), frames))

    before, wanted = (
        Durations.fitted("phone", np.array([counts(8 * f), counts(14 * f)]), "lognormal") for f in (1, factor)
    )
    lengths = np.array([counts(8 * factor), np.zeros(LONGEST)])
    after = adapted_durations(before, lengths, smooth=True)
    for leaf in range(2):
        assert distribution(after, leaf).sum() == pytest.approx(1, abs=1e-6)
        assert abs(distribution(after, leaf) - distribution(wanted, leaf)).sum() < 0.12
    assert (adapted_durations(before, lengths, smooth=False).table[1] == before.table[1]).all()
    assert (adapted_durations(before, 0 * lengths, smooth=True).table == before.table).all()
