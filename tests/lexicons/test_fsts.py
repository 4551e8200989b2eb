import gzip
import itertools
import math
import random

import kaldifst
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import Entry, InputError, Lexicon, NgramModel, Phone, Word
from tests.oracles import arpa_text, best_by_key, fst_paths, random_ngrams

spellings = st.lists(st.sampled_from(["a", "b", "SIL"]).map(Phone.parse), min_size=1, max_size=3).map(tuple)
entries = st.builds(Entry, st.sampled_from("xyz").map(Word), spellings, st.sampled_from([1.0, 0.3]))
lexicons = st.lists(entries, min_size=1, max_size=4).map(Lexicon)


def read_lm(folder, text):
    (folder / "lm.arpa").write_text(text)
    return NgramModel.read(folder / "lm.arpa")


@given(lexicons, st.sampled_from([0, 0.2]))
def test_l_accepts_exactly_its_pronunciations(lexicon, silence):
    pauses = [((), 1 - silence), *[(("SIL",), silence)] * (silence > 0)]
    expected = [(pause, (), p) for pause, p in pauses]
    for phones, words, p in expected:  # grows as it goes
        for entry, (pause, q) in itertools.product(lexicon, pauses):
            if len(longer := (*phones, *map(str, entry.phones), *pause)) <= 4:
                expected.append((longer, (*words, entry.word.plain), p * entry.probability * q))
    found = fst_paths(lexicon.to_fst(silence_probability=silence), 4)
    assert best_by_key((path[:2], math.exp(-path[2])) for path in found) == pytest.approx(
        best_by_key((path[:2], path[2]) for path in expected), rel=1e-5
    )


@given(lexicons, st.integers(0, 99))
def test_disambiguated_l_and_g_determinise_in_openfst(tmp_path_factory, lexicon, seed):
    lm = read_lm(tmp_path_factory.getbasetemp(), arpa_text(random_ngrams(random.Random(seed), "xyz", 2), 2))
    fst = lexicon.to_fst(disambiguate=True)
    left, right = fst.to_openfst(), lm.to_fst(fst.output_symbols, disambiguate=True).to_openfst()
    kaldifst.arcsort(left, sort_type="olabel")
    kaldifst.arcsort(right, sort_type="ilabel")
    both = kaldifst.compose(left, right)
    kaldifst.determinize_star(both, max_states=5000)  # raises if it is not functional or does not end
    assert 0 < both.num_states < 5000


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(5))
def test_g_gives_every_sentence_its_backed_off_probability(tmp_path, order, seed):
    ngrams = random_ngrams(random.Random(seed), "ab", order)

    def log10(history, word):
        if (*history, word) in ngrams:
            return ngrams[(*history, word)][0]
        return ngrams.get(history, (0, 0))[1] + log10(history[1:], word)

    costs = {}
    for words, _, cost in fst_paths(read_lm(tmp_path, arpa_text(ngrams, order)).to_fst(), 4):
        costs.setdefault(words, []).append(cost)
    for words in (w for length in range(5) for w in itertools.product("ab", repeat=length)):
        padded = ("<s>", *words, "</s>")
        exact = sum(log10(padded[max(n - order + 1, 0) : n], padded[n]) for n in range(1, len(padded)))
        # Back-off arcs are epsilons, so there are other paths too.
        assert min(abs(cost + exact * math.log(10)) for cost in costs[words]) < 1e-4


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
