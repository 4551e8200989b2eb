"""L, G and the lexical network, against enumeration and OpenFst."""

import itertools
import math
import random
from collections import Counter

import kaldifst
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import (
    Entry,
    Fst,
    Grammar,
    InputError,
    Lexicon,
    NgramModel,
    Pauses,
    Phone,
    Silence,
    Word,
    grammar_fst,
    schemes,
)
from lexicons.lm.binding import bind_transcripts
from lexicons.pauses import EDGE, SILENCE_KINDS, count_junctions, learn_pauses
from tests.oracles import (
    arpa_text,
    best_by_key,
    fst_paths,
    random_ngrams,
    ways_to_say,
    with_syllables_and_pauses,
)

spellings = st.lists(st.sampled_from(["a", "b", "SIL"]).map(Phone.parse), min_size=1, max_size=3).map(tuple)
entries = st.builds(Entry, st.sampled_from("xyz").map(Word), spellings, st.sampled_from([1.0, 0.3]))
entries = st.builds(with_syllables_and_pauses, entries, st.integers(0, 99).map(random.Random))
lexicons = st.lists(entries, min_size=1, max_size=4).map(
    lambda e: Lexicon(e).changed(edges=Pauses(0.6, 1.3, 0.7))
)
silences = st.builds(Silence, st.sampled_from(SILENCE_KINDS), st.just(0.2), st.just(0.4))


def sentences(fst, most):
    return best_by_key((words, math.exp(-cost)) for _, words, cost in fst_paths(fst, most))


@given(lexicons, silences, st.booleans())
def test_l_accepts_exactly_its_pronunciations(lexicon, silence, disambiguate):
    expected = [
        (
            (tuple(str(p) for _, phones in said for p in phones), tuple(e.word.plain for e in spoken)),
            probability,
        )
        for length in range(5)
        for spoken in itertools.product(lexicon, repeat=length)
        for said, probability in ways_to_say(spoken, silence, lexicon.background.edges, 4)
    ]
    fst = lexicon.to_fst(silence, disambiguate=disambiguate)
    arcs = fst.arcs[[fst.input_symbols[label] != "#0" for label in fst.arcs["ilabel"]]]
    arcs["ilabel"][arcs["ilabel"] > len(lexicon.phones)] = 0
    found = fst_paths(Fst(arcs, fst.final, fst.input_symbols, fst.output_symbols), 4)
    assert best_by_key((path[:2], math.exp(-path[2])) for path in found) == pytest.approx(
        best_by_key(expected), rel=1e-5
    )


@given(lexicons, silences, st.integers(0, 99))
def test_l_and_g_determinise_and_keep_their_weights(lexicon, silence, seed):
    lm = NgramModel.parse("lm", arpa_text(random_ngrams(random.Random(seed), "xyz", 2), 2))
    left = lexicon.to_fst(silence, disambiguate=True)
    both = kaldifst.compose(left.to_openfst("olabel"), grammar_fst(lm, lexicon).to_openfst("ilabel"))

    def paths():
        fst = Fst.from_openfst(both, left.input_symbols, left.output_symbols)
        return best_by_key((path[:2], -path[2]) for path in fst_paths(fst, 7))

    before = paths()
    kaldifst.determinize_star(both, max_states=5000)  # raises if it is not functional or does not end
    assert before
    assert paths() == pytest.approx(before, abs=0.02)


@given(lexicons)
def test_the_network_is_minimal_and_gives_back_its_words(lexicon):
    network, strings = lexicon.to_network(), {entry.phones for entry in lexicon}
    assert sorted(path[0] for path in fst_paths(network.to_fst(), 9)) == sorted(
        tuple(map(str, s)) for s in strings
    )
    prefixes = {string[:n] for string in strings for n in range(1, len(string) + 1)}
    futures = {(p[-1], frozenset(s[len(p) :] for s in strings if s[: len(p)] == p)) for p in prefixes}
    assert (len(network.tree), len(network)) == (len(prefixes), len(futures))
    for prefix in prefixes | {(Phone("c"),)}:
        assert network.tree.entries(prefix) == [entry for entry in lexicon if entry.phones == prefix]
    links = {(a, b) for a in range(len(network)) for b in network.successors(a)}
    assert links == {(a, b) for b in range(len(network)) for a in network.predecessors(b)}


def test_the_tree_and_network_of_m5():
    network = schemes.demisyllable(Lexicon.from_words(["treinta", "sesenta", "setenta"], "es")).to_network()
    assert (len(network.tree), len(network)) == (14, 9)
    assert sorted(" ".join(path[0]) for path in fst_paths(network.to_fst(), 9)) == [
        "s_e/ /e s_e/ /e1_n t_a/ /a",
        "s_e/ /e t_e/ /e1_n t_a/ /a",
        "t_ɾ_e/ /e1_i_n t_a/ /a",
    ]


def words_of(lm, lexicon, most=3):
    return {" ".join(words) for words in sentences(grammar_fst(lm, lexicon), most + 2) if len(words) <= most}


def test_a_plain_model_takes_every_tagged_form_and_a_tagged_one_only_its_own(read):
    lexicon = schemes.final_rhyme(read("A AH0\nB B IY1\n"))
    assert words_of(Grammar.parse("a b"), lexicon) == {"A B", "A4 B", "A B4", "A4 B4"}
    assert words_of(Grammar.parse('a b4 | "b[final=yes][prominent=yes]"'), lexicon) == {"A B4", "B4"}


def test_positions_are_true_and_an_utterance_has_one_mode(read):
    loop, lexicon = Grammar.from_words("a", repeat=True), read("a AH0\n")
    assert {s.replace("utterance=", "") for s in words_of(loop, schemes.utterance_position(lexicon))} == {
        "a[single]",
        "a[initial] a[final]",
        "a[initial] a a[final]",
    }
    moded = schemes.speaking_mode(lexicon)
    assert words_of(loop, moded, 2) == {"a", "a a", "a[mode=hyper]", "a[mode=hyper] a[mode=hyper]"}
    # What a transcript states is kept, even a change of mode.
    assert bind_transcripts([["a", "a[mode=hyper]"]], moded).entry.tolist() == [0, 1]


def test_an_unlabelled_transcript_ends_a_phrase(read):
    lexicon = schemes.final_rhyme(read("a AH0\n"))
    assert bind_transcripts([["a", "a"], ["a4", "a"]], lexicon).entry.tolist() == [0, 1, 1, 1, 0]
    assert bind_transcripts([["a", "a[final=?]"]], lexicon, frozenset(["final"])).entry.tolist() == [0, 0, 1]


def test_composite_tokens_are_spoken_as_their_words(read):
    lm = NgramModel.flat(["a", "a+b+a"])
    found = sentences(grammar_fst(lm, read("a AH0\nb B IY1\n")), 4)
    assert found == pytest.approx(
        {(): 1 / 3, ("a",): 1 / 9, ("a",) * 2: 1 / 27, ("a",) * 3: 1 / 81, ("a", "b", "a"): 1 / 9}
    )


def test_pauses_are_learned_by_the_published_formulas(read):
    junctions = count_junctions([[None, 0, 1, None], [0, None, None, 1], [0, 1, None]])
    assert junctions == Counter(
        {
            (EDGE, 0, True): 1,
            (EDGE, 0, False): 2,
            (0, 1, False): 2,
            (0, 1, True): 1,
            (1, EDGE, True): 2,
            (1, EDGE, False): 1,
        }
    )
    lexicon = learn_pauses(read("a AH0\nb B IY1\nc S IY1\n"), junctions)
    overall = (4 + 1) / (9 + 2)
    after_a, after_b = (1 + 2 * overall) / 5, (2 + 2 * overall) / 5
    assert lexicon.entries[1].pauses == pytest.approx((after_b, 3 / (3 * after_a + 2), 4 / (5 - 3 * after_a)))
    assert lexicon.entries[2].pauses == pytest.approx((overall, 1, 1))


@pytest.mark.parametrize(
    ("silence", "message"),
    [
        ("learned", "silence statistics"),
        ("multipath", "--language"),
        ("some", "none, optional"),
        (Silence(probability=1), r"\(0, 1\)"),
    ],
)
def test_a_silence_that_cannot_be_had_says_why(read, silence, message):
    with pytest.raises(InputError, match=message):
        read("gato g a t o").to_fst(silence)
