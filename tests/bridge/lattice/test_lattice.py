import math

import numpy as np
import pytest

from bridge import InputError, Lattice
from bridge.lattice import lattice as module
from lexicons import Word
from tests.oracles import dag_paths, lattice_strings, log_sum

SYMBOLS = (module.SILENCE_WORD, Word("no"), Word("no", (("final", "1"),)), Word("go"))


def random_lattice(seed, nodes=6):
    random = np.random.default_rng(seed)
    pairs = [
        (a, b)
        for a in range(nodes)
        for b in range(a + 1, nodes)
        for _ in range(random.integers(2) + (b == a + 1))
    ]
    src, dst = np.array(pairs, np.int32).T.copy()
    scores = {name: -random.random(len(src)).astype(np.float32) * 5 for name in ("acoustic", "lm")}
    labels = random.integers(len(SYMBOLS), size=len(src)).astype(np.int32)
    return Lattice(
        "id", SYMBOLS, np.arange(nodes) / 10, src, dst, labels, scores, {"acoustic": 1.0, "lm": 2.0}
    )


@pytest.mark.parametrize("seed", range(15))
def test_best_path_posteriors_and_pruning_agree_with_enumeration(seed):
    lattice = random_lattice(seed)
    every, total = (
        list(dag_paths(lattice.src, lattice.dst)),
        lattice.scores["acoustic"] + 3.0 * lattice.scores["lm"],
    )
    scores = np.array([total[path].sum(dtype=float) for path in every])
    best, path = lattice.best(lm=3), every[scores.argmax()]
    assert best.score == pytest.approx(scores.max())
    assert best.tagged_words == [SYMBOLS[label] for label in lattice.labels[path] if label]

    shares, posteriors, arcs = np.exp(scores / 3 - log_sum(scores / 3)), np.zeros(len(lattice)), list(lattice)
    for path, share in zip(every, shares, strict=True):
        posteriors[path] += share
    np.testing.assert_allclose(lattice.posteriors(lm=3), posteriors, atol=1e-5)
    for word, start, end, confidence in best.intervals:
        covering = [a.word.plain == word and a.start <= (start + end) / 2 < a.end for a in arcs]
        assert confidence == pytest.approx(posteriors[covering].sum(), abs=1e-5)

    near = {
        arc
        for path, score in zip(every, scores, strict=True)
        if score >= scores.max() - 3 * 2
        for arc in path
    }
    assert list(lattice.prune(2, lm=3)) == [arcs[arc] for arc in sorted(near)]


def test_a_scorer_adds_a_column_that_weight_zero_ignores():
    lattice = random_lattice(3)
    rescored = lattice.rescore(mine=lambda arc: 100.0 * (arc.word.plain == "go"))
    assert rescored.best(mine=0).intervals == lattice.best().intervals
    assert rescored.best().words.count("go") == max(words.count("go") for words in lattice_strings(lattice))
    with pytest.raises(InputError, match="no score 'mine'"):
        lattice.best(mine=1)
    with pytest.raises(InputError, match="not finite"):
        lattice.rescore(broken=lambda _: math.nan)


def test_a_stored_lattice_comes_back_whole_or_is_refused(tmp_path, monkeypatch):
    lattice, path = random_lattice(0), tmp_path / "id.npz"
    lattice.save(path)
    loaded = Lattice.load(path)
    assert (list(loaded), loaded.weights, loaded.id) == (list(lattice), lattice.weights, "id")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        Lattice.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT_VERSION", 99)
        lattice.save(path)
    with pytest.raises(InputError, match="needs a newer"):
        Lattice.load(path)
