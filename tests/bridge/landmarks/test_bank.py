from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from praatio import textgrid

import bridge
from bridge import InputError, Landmarks, LandmarkScorer
from bridge.landmarks import fitting
from bridge.landmarks.bank import margins
from bridge.landmarks.examples import Examples
from bridge.landmarks.inventory import CLASSIFIERS
from bridge.landmarks.observations import WIDTH
from lexicons import Word
from lexicons.arrays import sigmoid

SIZES = {"network": 32, "svm": 300}


@pytest.fixture(scope="module", params=SIZES)
def folder(request, model, spoken, tmp_path_factory):
    out = tmp_path_factory.mktemp(request.param)
    bridge.train_landmarks_into(model, spoken / "train", out, kind=request.param, size=SIZES[request.param])
    return out


@pytest.fixture(scope="module")
def lattices(model, spoken, flat_lm):
    """With rivals, as the acoustics count for little in the search."""
    found = bridge.Recognizer(model, flat_lm, lm_weight=150).decode_all(spoken / "test")
    return [lattice.weighted(acoustic=0, lm=1, pronunciation=0, words=0) for lattice in found]


@pytest.mark.parametrize("pronunciations", ["canonical", "articulatory", "maxent"])
def test_landmarks_alone_choose_the_words_and_weight_zero_changes_nothing(
    folder, lattices, spoken, pronunciations
):
    bank = Landmarks.load(folder)
    deaf = bridge.score(spoken / "test", {x.id: x.best().text for x in lattices})
    for least in (0, np.nanquantile(bank.calibration.accuracies, 0.2)):
        scorer = LandmarkScorer(bank, pronunciations, least)
        rescored = [lattice.rescore(landmark=scorer) for lattice in lattices]
        assert [x.best(landmark=0).text for x in rescored] == [x.best().text for x in lattices]
        assert bridge.score(spoken / "test", {x.id: x.best().text for x in rescored}).wer < min(
            25, deaf.wer / 2
        )
    assert scorer.heard.sum() < LandmarkScorer(bank).heard.sum()


def test_the_scorer_says_what_it_lacks(folder, lattices, caplog):
    scorer, lattice = LandmarkScorer.load(folder), lattices[0]
    for change, problem in (
        ({"utterance": None}, "needs its audio"),
        ({"word_aligned": False}, "needs word times"),
        ({"times": lattice.times * 3}, "longer than its audio"),
    ):
        with pytest.raises(InputError, match=problem):
            replace(lattice, **change).rescore(landmark=scorer)
    odd = replace(lattice, symbols=(*lattice.symbols[:-1], Word("zzyzx")), times=lattice.times / 9)
    assert (odd.rescore(landmark=scorer).scores["landmark"] <= 0).all()
    assert "average score: zzyzx" in caplog.text


def test_the_commands_detect_draw_and_rescore(folder, model, spoken, pbridge, tmp_path):
    assert pbridge("landmarks", "detect", folder, spoken / "test", tmp_path / "found")[0] == 0
    peaks = inside = vowels = 0
    for alignment in bridge.Aligner(model).align_all(spoken / "test"):
        path = tmp_path.joinpath("found", *alignment.utterance.recording.path).with_suffix(".TextGrid")
        times = [point.time for point in textgrid.openTextgrid(str(path), False).getTier("peaks").entries]
        spans = [phone for phone in alignment.phones if phone.label[-1].isdigit()]
        peaks, vowels = peaks + len(times), vowels + len(spans)
        # The vowels' edges are automatic, so they get the 20 ms that landmarks are scored with.
        inside += sum(any(x.start - 0.02 <= time <= x.end + 0.02 for x in spans) for time in times)
    assert inside > max(0.9 * peaks, 0.4 * vowels)
    audio = alignment.utterance.recording.audio.source
    assert pbridge("show", audio, "--landmarks", folder, "-o", tmp_path / "a.png")[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    bridge.decode(model, spoken / "test", tmp_path / "first", spoken / "flat.arpa")
    command = (
        "rescore",
        tmp_path / "first",
        tmp_path / "out",
        "--scorer",
        f"landmarks:{folder},least_accuracy=0.7",
    )
    assert (
        pbridge(*command, "--corpus", spoken / "test", "--tune", tmp_path / "first", spoken / "test")[0] == 0
    )
    assert "landmarks" in (tmp_path / "out/weights.json").read_text()


def test_a_bank_of_version_1_opens_whole():
    bank = Landmarks.load(Path(__file__).parent / "stored/landmarks-1.npz")
    sweep = bridge.Utterance.from_samples(0.3 * np.sin(np.linspace(0, 60, 8000) ** 2), 16000)
    assert bank.posteriors(sweep)["sonorant"][[10, 25, 40]] == pytest.approx([0.461, 0.642, 0.969], abs=0.01)


def test_the_svms_reach_the_optimum_that_scikit_learn_finds():
    from sklearn.svm import LinearSVC

    random = np.random.default_rng(0)
    observed = np.zeros((1500, WIDTH), np.float32)
    observed[:, :2] = random.normal(size=(1500, 2))
    signs = np.where(observed[:, 0] * observed[:, 1] + 0.3 * random.normal(size=1500) > 0, 1, -1)
    classes = (observed[:, :2] > 0) @ [1, 2]
    targets = np.zeros((1500, len(CLASSIFIERS)), np.int8)
    targets[:, -1] = signs
    with fitting.seeded():
        machines = fitting.fit_svms(Examples(observed, targets, classes), 60, 1, torch.device("cpu"))
    values, directions = np.linalg.eigh(machines.kernel(machines.vectors).double().numpy())
    padded = torch.as_tensor(np.pad(observed, ((machines.context,) * 2, (0, 0)), "edge"))
    mapped = machines.kernel(machines.project(padded)).numpy() @ (directions / np.sqrt(values.clip(1e-4)))
    theirs = LinearSVC(C=0.5, intercept_scaling=100, dual=False).fit(mapped, signs).decision_function(mapped)
    assert np.corrcoef(margins(machines, observed)[:, -1], theirs)[0, 1] > 0.98


def test_calibration_recovers_the_true_posteriors():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 2)).astype(np.float32)
    targets = np.where(random.random(scores.shape) < sigmoid(3 * scores - 1), 1, -1) * [1, 0]
    found = fitting.calibrate(scores, targets)
    assert (found.slopes[0], found.intercepts[0]) == pytest.approx((3, -1), abs=0.1)
    assert (found.slopes[1], np.isnan(found.accuracies[1])) == (0, True)
