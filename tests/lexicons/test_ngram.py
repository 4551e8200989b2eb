import gzip
import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import InputError, NgramModel, kneser_ney
from lexicons.lm import arpa_rows
from tests.oracles import arpa_text, fst_paths, random_ngrams


def read_lm(folder, text):
    (folder / "lm.arpa").write_text(text)
    return NgramModel.read(folder / "lm.arpa")


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(5))
def test_g_gives_every_sentence_its_backed_off_probability(tmp_path, order, seed):
    ngrams = random_ngrams(random.Random(seed), "ab", order)

    def log10(history, word):
        if (*history, word) in ngrams:
            return ngrams[(*history, word)][0]
        return ngrams.get(history, (0, 0))[1] + log10(history[1:], word)

    costs, lm = {}, read_lm(tmp_path, arpa_text(ngrams, order))
    for words, _, cost in fst_paths(lm.to_fst(), 4):
        costs.setdefault(words, []).append(cost)
    for words in (w for length in range(5) for w in itertools.product("ab", repeat=length)):
        padded = ("<s>", *words, "</s>")
        exact = sum(log10(padded[max(n - order + 1, 0) : n], padded[n]) for n in range(1, len(padded)))
        # Back-off arcs are epsilons, so there are other paths too.
        assert min(abs(cost + exact * math.log(10)) for cost in costs[words]) < 1e-4
        if words:
            assert lm.perplexity([words]).perplexity == pytest.approx(10 ** (-exact / (len(words) + 1)))


@given(st.text("0123456789.eE+-", min_size=1, max_size=7) | st.floats().map(repr) | st.just("-Infinity"))
def test_numbers_are_read_as_python_reads_them(written):
    text = f"\\data\\\nngram 1=1\n\\1-grams:\n-1 </s> {written}\n\\end\\"
    try:
        wanted = float(written)
    except ValueError:
        wanted = math.nan
    if wanted < math.inf:
        _, logs = arpa_rows.Vocabulary(1).rows(f"-1 a {written}", 0, 99, 1)
        assert logs[0, 1] == pytest.approx(wanted, rel=1e-14, abs=1e-290)
    else:
        with pytest.raises(InputError, match="lm:4: expected a log"):
            NgramModel.parse("lm", text)


@pytest.mark.parametrize("block", [1, 20, 1000])
def test_a_fault_is_placed_in_whichever_block_it_lies(block, monkeypatch):
    monkeypatch.setattr(arpa_rows, "_BLOCK", block)
    lines = ["\\data\\", "ngram 1=3", "ngram 2=2", "", "\\1-grams:", "-1 a\\b -1", "", "-1\u00a0é", "-1 </s>"]
    lines += ["\\2-grams:", "-1 é </s>", "-1 a\\b é", "\\end\\"]
    assert NgramModel.parse("lm", "\n".join(lines)).vocabulary == ["a\\b", "é", "</s>"]
    for number, line, problem in [
        (9, "-1 é", "'é' is listed twice"),
        (12, "-1 é x", "'x' is not among"),
        (12, "-1 é", "expected"),
    ]:
        with pytest.raises(InputError, match=f"lm:{number}: {problem}"):
            NgramModel.parse("lm", "\n".join([*lines[: number - 1], line, *lines[number:]]))


def test_real_models_survive_being_written(shared, tmp_path):
    for name, counts in [("formats/pocketsphinx/turtle.lm", [91, 212, 177]), ("an4/etc/an4.lm", [107, 1])]:
        lm = NgramModel.read(shared / name)
        lm.write(tmp_path / "lm.arpa.gz")
        assert [len(ngrams.cost) for ngrams in lm.orders] == counts
        for old, new in zip(lm.orders, NgramModel.read(tmp_path / "lm.arpa.gz").orders, strict=True):
            assert new.words.tolist() == old.words.tolist()
            assert new.cost == pytest.approx(old.cost)


ARPA = "\\data\\\nngram 1=3\nngram 2=1\n\n"
ARPA += "\\1-grams:\n-99 <s> -99\n-0.3 a\n-0.3 </s>\n\n\\2-grams:\n0 <s> a\n\\end\\\n"


def test_minus_99_is_impossible_and_gzip_and_a_preamble_change_nothing(tmp_path):
    (tmp_path / "lm.gz").write_bytes(gzip.compress(("The mark is \\data\\\r\n" + ARPA).encode()))
    for lm in (read_lm(tmp_path, ARPA), NgramModel.read(tmp_path / "lm.gz")):
        assert sorted(words for words, _, _ in fst_paths(lm.to_fst(), 2)) == [("a",), ("a", "a")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3 a", "x a", "lm.arpa:7: expected a log probability"),
        ("-0.3 a", "-0.3 a\N{IDEOGRAPHIC SPACE}b", r"lm.arpa:7: .*U\+3000"),
        ("<s> a", "<s> b", "lm.arpa:11: 'b' is not among"),
        ("1=3", "1=4", "declares 4 1-grams, but 3"),
        ("\\end\\", "", "cut short"),
        ("\\data\\", "", "not an ARPA"),
        ("</s>", "b", "no </s>"),
    ],
)
def test_bad_language_models_are_refused_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_lm(tmp_path, ARPA.replace(old, new))


@pytest.mark.parametrize("order", [2, 3, 4])
def test_pruning_keeps_a_distribution_and_drops_what_matters_least(order):
    chance = random.Random(order)
    text = [[*chance.choices("abcd", k=chance.randrange(5)), "x", "y"] for _ in range(200)]
    whole, perplexities = kneser_ney(text, order), []
    size = len(whole.vocabulary)
    rows = np.array(list(itertools.product(range(size), repeat=order)))
    for most in (0, 3, 20, 1000):
        lm = whole.pruned(most)
        assert sum(len(ngrams.cost) for ngrams in lm.orders[1:]) <= most
        assert np.exp(-lm.costs(rows)).reshape(-1, size).sum(axis=1) == pytest.approx(1)
        perplexities.append(lm.perplexity(text).perplexity)
    assert lm is whole and perplexities == sorted(perplexities, reverse=True)
    assert ["x", "y"] in [[lm.vocabulary[n] for n in row] for row in whole.pruned(3).orders[1].words]
