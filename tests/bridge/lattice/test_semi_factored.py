"""The semi-factored bigram on lattices, against its own probabilities for each path's sentence."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from bridge.lattice.assembly import assemble
from bridge.lattice.semi_factored import with_semi_factored
from lexicons import SemiFactoredBigram, make_lm
from tests.oracles import dag_paths

TEXT = ["the cat4[prominent=yes] sat4", "a dog[prominent=yes] sat4 the cat4", "cat4 the dog4[prominent=yes]"]
TOKENS = ["the", "cat", "cat[final=4]", "dog[final=4]", "sat", "<sil>"]


def log_probability(lm, words):
    return -np.log(lm.perplexity([[*map(str, words)]]).perplexity) * (len(words) + 1)


@pytest.mark.parametrize("seed", range(5))
def test_every_path_gets_every_missing_form_and_its_exact_score(seed):
    random, lm = (
        np.random.default_rng(seed),
        SemiFactoredBigram(TEXT, tagger=lambda words: ["X"] * len(words)),
    )
    src, dst = np.array([(0, 1), (0, 1), (0, 2), (1, 2), (1, 2), (1, 3), (2, 3), (2, 3)]).T
    tokens = [*random.choice(TOKENS[2:4], 3), *random.choice(TOKENS, 5)]
    lattice = assemble("id", src, dst, tokens, {"lm": np.zeros(8)}, {"lm": 1}, start=0, end=3)
    scored = with_semi_factored(lattice, lm, {"final"})

    def sentences(lattice):
        for path in dag_paths(lattice.src.tolist(), lattice.dst.tolist()):
            yield (
                tuple(lattice.symbols[n] for n in lattice.labels[path] if n),
                lattice.scores["lm"][path].sum(),
            )

    forms = (
        itertools.product(*((w, w.tagged(prominent="yes")) for w in words)) for words, _ in sentences(lattice)
    )
    assert {words for words, _ in sentences(scored)} == set(itertools.chain(*forms))
    for words, score in sentences(scored):
        assert score == pytest.approx(log_probability(lm, words), abs=1e-4)


def test_it_is_stored_whole_and_format_1_still_opens(tmp_path):
    made, test = make_lm(TEXT, tmp_path / "lm.npz", kind="semi-factored", test=TEXT)
    assert SemiFactoredBigram.load(tmp_path / "lm.npz").perplexity(TEXT) == test == made.perplexity(TEXT)
    stored = SemiFactoredBigram.load(Path(__file__).parent / "stored/semi-factored-1.npz")
    assert stored.perplexity(TEXT).perplexity == pytest.approx(6.7904, rel=1e-4)
