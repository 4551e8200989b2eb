import math
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from bridge import InputError, Lattice, rover
from bridge.corpus.labels import Interval
from bridge.lattice import lattice as module
from tests.lattices import SYMBOLS, every_path, levenshtein, random_lattice
from tests.oracles import best_by_key, dag_paths, lattice_strings, log_sum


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
    with pytest.raises(InputError, match="not one finite"):
        lattice.rescore(broken=lambda _: math.nan)


def test_a_stored_lattice_comes_back_whole_or_is_refused(tmp_path, monkeypatch):
    lattice, path = random_lattice(0), tmp_path / "id.npz"
    lattice.save(path)
    loaded = Lattice.load(path)
    assert (list(loaded), loaded.weights, loaded.id) == (list(lattice), lattice.weights, "id0")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        Lattice.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT_VERSION", 99)
        lattice.save(path)
    with pytest.raises(InputError, match="needs a newer"):
        Lattice.load(path)


@pytest.mark.parametrize("seed", range(25))
def test_nbest_is_the_best_path_of_each_string_in_order(seed):
    lattice = random_lattice(seed, 7)
    expected = sorted(best_by_key((w, s) for w, _, s in every_path(lattice)).items(), key=lambda x: -x[1])
    for count in (1, 5, 10_000):
        found = lattice.nbest(count)
        assert [(tuple(x.words), pytest.approx(x.score)) for x in found] == expected[:count]
    paths = [path for _, path, _ in every_path(lattice)]
    assert all(x.arcs.tolist() in paths for x in found)
    kept = lattice.of_paths(found[:5])
    assert [(x.text, x.scores) for x in kept.nbest(9)] == [(x.text, x.scores) for x in found[:5]]


def test_nbest_is_not_lost_among_ties():
    src = np.repeat(np.arange(300, dtype=np.int32), 2)
    labels, flat = np.tile(np.int32([1, 3]), 300), {"lm": np.full(600, -0.1, np.float32)}
    lattice = Lattice("tied", SYMBOLS, np.arange(301.0), src, src + 1, labels, flat, {"lm": 7.0})
    assert len({x.text for x in lattice.nbest(50)}) == 50


@pytest.mark.parametrize("seed", range(25))
def test_the_oracle_has_the_fewest_errors_of_any_path(seed):
    lattice, random = random_lattice(seed), np.random.default_rng(seed)
    reference = random.choice(["no", "go", "so"], random.integers(7)).tolist()
    oracle = lattice.oracle(" ".join(reference).upper())
    assert oracle.errors == min(levenshtein(words, reference) for words, _, _ in every_path(lattice))
    assert (levenshtein(oracle.path.words, reference), oracle.reference_words) == oracle[:2]


def true_risk(lattice, words):
    paths = list(every_path(lattice))
    total = log_sum([score / 2 for _, _, score in paths])
    return sum(math.exp(score / 2 - total) * levenshtein(said, words) for said, _, score in paths)


@pytest.mark.parametrize("seed", range(25))
def test_mbr_bounds_its_true_risk_and_is_exact_on_separate_paths(seed):
    lattice = random_lattice(seed, symbols=SYMBOLS[:4])
    network = lattice.confusion_network()
    assert true_risk(lattice, network.words) <= network.risk + 1e-6
    assert [sum(slot.posteriors.values()) for slot in network.slots] == pytest.approx(
        [1] * len(network.slots), abs=1e-4
    )
    listed = lattice.of_paths(lattice.nbest(8))
    network = listed.confusion_network()
    assert network.risk == pytest.approx(true_risk(listed, network.words), abs=1e-3)
    assert network.risk <= true_risk(listed, listed.best().words) + 1e-3


def test_mbr_finds_the_string_of_least_risk_where_no_path_says_it():
    strings, shares = ["no go no", "no né 'em", "'em go 'em"], [0.4, 0.3, 0.3]
    order, src, dst = module.paths.paths_side_by_side([3, 3, 3])
    labels = np.int32([{"no": 1, "go": 3, "'em": 4, "né": 5}[word] for word in " ".join(strings).split()])[
        order
    ]
    scores = {"lm": np.pad(np.log(shares), (0, 6)).astype(np.float32)}
    lattice = Lattice(
        "x", SYMBOLS, np.array([0, 1, 2, 1, 2, 1, 2, 3.0]), src, dst, labels, scores, {"lm": 2.0}
    )
    every = [words for length in range(5) for words in product(["no", "go", "'em", "né"], repeat=length)]
    network = lattice.confusion_network()
    assert network.risk == pytest.approx(min(true_risk(lattice, words) for words in every), abs=1e-3)
    assert network.text not in strings


def test_rover_votes_by_count_and_then_by_trust():
    assert [x.label for x in rover(["a b c d", "a x c", "A b y c"])] == ["a", "b", "c"]
    ballots = [[Interval(word, 0, 1, sure)] for word, sure in (("a", 0.2), ("a", 0.3), ("b", 0.99))]
    assert (rover(ballots)[0].label, rover(ballots, trust=0.8)[0].label) == ("a", "b")
    lattice = random_lattice(1)
    assert [x[:3] for x in rover([lattice.best()] * 3)] == [
        pytest.approx(x[:3]) for x in lattice.best().intervals
    ]


@pytest.mark.parametrize("seed", range(6))
def test_rover_agrees_with_nist(seed, sctk, tmp_path):
    random, truth, ballots, flags = np.random.default_rng(seed), [f"w{n}" for n in range(15)], [], []
    for system in range(5):
        said = [
            (n, w if random.random() > 0.2 else f"x{n}")
            for n, w in enumerate(truth)
            if random.random() > 0.08
        ]
        ballots.append([Interval(word, n / 4, n / 4 + 0.25, 1.0) for n, word in said])
        (tmp_path / f"{system}.ctm").write_text(
            "".join(f"u 1 {x.start} 0.25 {x.label} 1\n" for x in ballots[-1])
        )
        flags += ["-h", tmp_path / f"{system}.ctm", "ctm"]
    subprocess.run(
        [sctk, "rover", *flags, "-o", tmp_path / "out", "-m", "meth1"], check=True, capture_output=True
    )
    theirs = Counter(line.split()[4] for line in (tmp_path / "out").read_text().splitlines())
    sure = Counter(x.label for x in rover(ballots) if x.confidence > 0.5)  # ties are broken differently
    assert (sure - theirs, len(rover(ballots))) == (Counter(), pytest.approx(theirs.total(), abs=1))


@pytest.mark.parametrize("trust", [0.3, 0.7, 1.0])
def test_rover_weighs_confidences_as_nist_does(trust, sctk, tmp_path):
    random, ballots, flags = np.random.default_rng(0), [], []
    for system in range(3):
        # Every other word is agreed on, so there is one way to align them.
        said = [f"w{n}" if n % 2 == 0 else f"{random.choice(list('abc-'))}{n}" for n in range(61)]
        sure = random.integers(1, 1000, len(said)) / 1000
        ballots.append([Interval(x, n / 4, n / 4 + 0.25, sure[n]) for n, x in enumerate(said) if x[0] != "-"])
        rows = (f"u 1 {x.start} 0.25 {x.label} {x.confidence}\n" for x in ballots[-1])
        (tmp_path / f"{system}.ctm").write_text("".join(rows))
        flags += ["-h", tmp_path / f"{system}.ctm", "ctm"]
    flags += ["-o", tmp_path / "out", "-m", "maxconf", "-a", str(1 - trust), "-c", "0.7"]
    subprocess.run([sctk, "rover", *flags], check=True, capture_output=True)
    theirs = [line.split()[4] for line in (tmp_path / "out").read_text().splitlines()]
    assert [x.label for x in rover(ballots, trust=trust)] == theirs


def test_a_drawing_keeps_the_best_arcs_and_its_words_stay_text(dot):
    lattice = replace(random_lattice(2, 12), id='<b>"\\n')
    lattice = replace(lattice, symbols=(*SYMBOLS[:3], module.Word('<i>&"'), *SYMBOLS[4:]))
    assert 0 < lattice.draw(20).source.count("->") <= 20
    picture = lattice._repr_mimebundle_()["image/svg+xml"]
    assert "&lt;i&gt;&amp;&quot;" in picture
    assert "<b>" not in picture
