import pytest
import sentencepiece

from lexicons import SILENCE, Entry, InputError, Lexicon, Phone, Word, context_labels, schemes
from lexicons.plugins import plugin_names
from lexicons.schemes import apply_schemes, mark_boundaries

BORYS = "center s eh n cl t ax r\ntoday t uw vcl d ey\nbarry vcl b ae r . iy\nBRK sil\n"
WORDS = """\
notation N OW0 T EY1 SH AH0 N
water W AO1 T ER0
party P AA1 R T IY0
attack AH0 T AE1 K
any EH1 N IY0
roses R OW1 Z IH0 Z
away AH0 W EY1
unique Y UW0 N IY1 K
triphone T R AY1 F OW0 N
my M AY1
phone F OW1 N
backed B AE1 K D
miscast M IH2 S K AE1 S T
backup B AE1 K AH2 P
um AH1 M
!sil SIL
<unk> SPN
"""


def said(lexicon, tokens):
    stated = lexicon.index.stated(tokens)
    (entries,) = zip(*([lexicon.entries[n] for n in lexicon.find(t, stated)] for t in tokens), strict=True)
    return " ".join(map(lexicon.spell, entries))


def tags(entry, name):
    return [phone.tag(name) for phone in entry.phones]


@pytest.mark.parametrize(
    ("scheme", "edge", "center", "phrase"),
    [
        (None, None, "s eh n cl t ax r", "t uw vcl d ey sil vcl b ae r iy"),
        ("final-syllable", "final", "s eh n cl t4 ax4 r4", "t uw vcl d4 ey4 sil vcl b ae r iy"),
        ("final-rhyme", "final", "s eh n cl t ax4 r4", "t uw vcl d ey4 sil vcl b ae r iy"),
        ("initial-syllable", "initial", "s4 eh4 n4 cl t ax r", "t uw vcl d ey sil vcl b4 ae4 r4 iy"),
        ("initial-rhyme", "initial", "s eh4 n4 cl t ax r", "t uw vcl d ey sil vcl b ae4 r4 iy"),
    ],
)
def test_the_five_dictionaries_of_borys(read, tmp_path, scheme, edge, center, phrase):
    lexicon = apply_schemes(read(BORYS), [scheme] * bool(scheme))
    assert said(lexicon, mark_boundaries(["center", "today", "barry"], [1, 4, 1], edge)[1:]) == phrase
    lexicon.write(tmp_path / "out", "htk")
    assert (f"center4 [center] {center}" if scheme else f"center {center}") in (tmp_path / "out").read_text()


def test_the_three_transcriptions_of_borys():
    words, breaks = ["do", "their", "own", "what", "do"], [1, 1, 4, 1, 1]
    assert [" ".join(mark_boundaries(words, breaks, edge)) for edge in (None, "final", "initial")] == [
        "do their own BRK what do",
        "do their own4 BRK what do",
        "do4 their own BRK what4 do",
    ]


def test_a_suffix_never_makes_two_symbols_alike(read):
    lexicon = schemes.initial_rhyme(schemes.final_rhyme(read("mp EH1 M\nmp4 F AO1 R\n")))
    assert len({str(entry.word) for entry in lexicon}) == len(lexicon) == 8
    assert len(set(map(str, lexicon.phones))) == len(lexicon.phones)
    assert {entry.word.plain for entry in lexicon["mp4"]} == {"mp4"}
    assert [e.word.tag("final") for e in lexicon["mp4[final=yes]"]] == ["4", "4"]


def test_finality_and_prominence_give_the_four_variants_of_h3(read):
    lexicon = schemes.prominence(schemes.final_rhyme(read(WORDS)))
    assert [lexicon.spell(entry).replace("[prominent=yes]", "!") for entry in lexicon["water"]] == [
        "W AO1 T ER0",
        "W! AO1! T ER0",
        "W AO1 T ER04",
        "W! AO1! T ER04",
    ]
    assert [len(lexicon[token]) for token in ("Water4,", "water4[prominent=yes]", "!sil", "<unk>")] == [
        2,
        1,
        1,
        1,
    ]


def test_positions_stress_and_feet(read):
    lexicon = apply_schemes(read(WORDS), ["word-position", "syllable-position", "stress", "foot"])
    (notation,), (away,) = lexicon["notation"], lexicon["away"]
    assert tags(notation, "word_position") == ["initial", *["medial"] * 5, "final"]
    assert tags(notation, "syllable_position") == [*["onset", "nucleus"] * 3, "coda"]
    assert tags(notation, "syllable_stress") == [*["unstressed"] * 2, *["primary"] * 2, *["reduced"] * 3]
    assert tags(notation, "foot") == [*["unfooted"] * 2, *["head"] * 2, *["tail"] * 3]
    assert tags(away, "syllable_position") == ["nucleus", "glide", "nucleus"]
    assert (notation.phones[3].tag("stress"), lexicon["!sil"][0].phones) == ("1", (SILENCE,))


def test_the_context_label_of_h2(read):
    assert context_labels(schemes.stress(read(WORDS))["triphone"][0].phones, state=2)[3] == "AY-F+OW_US2"


@pytest.mark.parametrize(
    ("scope", "my_phone", "any_phone"),
    [([], "AY-F+OW", "IY-F+OW"), (["word-internal"], "F+OW", "F+OW"), (["prosodic-word"], "AY-F+OW", "F+OW")],
)
def test_the_scopes_of_h7(read, scope, my_phone, any_phone):
    lexicon = apply_schemes(read(WORDS), scope)

    def labels(*words):
        return context_labels([phone for word in words for phone in lexicon[word][0].phones])

    assert (labels("my", "phone")[2], labels("any", "phone")[3]) == (my_phone, any_phone)
    assert [labels("backed")[2], labels("miscast")[3], labels("backup")[2]] == ["AE-K+D", "S-K+AE", "AE-K+AH"]


def test_the_reduction_of_h13(read):
    lexicon = schemes.reduction(read(WORDS))
    words = ["notation", "water", "party", "attack", "any", "roses"]
    assert [" ".join(phone.base for phone in lexicon[word][0].phones) for word in words] == [
        "N OW T EY SH AX N",
        "W AO DX ER",
        "P AA R DX IY",
        "AX T AE K",
        "EH NX IY",
        "R OW Z IX Z",
    ]


def test_the_filled_pauses_and_fragments_of_h18(read):
    lexicon = schemes.disfluency(read(WORDS).with_counts({"UNI[QUE]": 1, "[noise]": 1}))
    assert said(lexicon, ["uh", "um"]) == "PV PV PN"
    assert [lexicon.spell(entry) for entry in lexicon["UNI[QUE]"]] == ["Y UW0", "Y", "Y UW0 N"]
    assert lexicon.spell(lexicon.with_guesses(["pho[ne]"])["pho[ne]"][0]) == "F OW1"


def test_creak_falls_on_sonorants_and_modes_on_everything(read):
    creaky = schemes.creak(read(WORDS))
    assert {e.word.tag("creak"): [int(bool(x)) for x in tags(e, "creaky")] for e in creaky["water"]} == {
        None: [0, 0, 0, 0],
        "whole": [1, 1, 0, 1],
        "initial": [1, 1, 0, 0],
        "final": [0, 0, 0, 1],
    }
    modes = apply_schemes(read(WORDS), ["speaking-mode:modes=hyper+soft"])
    assert [tags(entry, "mode") for entry in modes["my"]] == [[None] * 2, ["hyper"] * 2, ["soft"] * 2]


def test_whole_words_then_syllables_then_phones_as_in_h14(read):
    counts = {"phone": 90, "my": 50, "backup": 40, "attack": 3}
    lexicon = schemes.syllable_units(read(WORDS).with_counts(counts), words=1, syllables=5)
    assert said(lexicon, list(counts)) == "{F_OW1_N} M_AY1 B_AE1 K_AH2_P AH0 T AE1 K"
    assert (lexicon["attack"][0].syllables, lexicon.background.units["K_AH2_P"]) == ((0, 1), 3)
    other = lexicon.matching(read("mighty M AY1 T IY0\nfone F OW1 N\n"))
    assert said(other, ["mighty", "fone"]) == "M_AY1 T IY0 {F_OW1_N}"


def test_only_final_demisyllables_keep_stress_and_rare_ones_back_off():
    words = Lexicon.from_words(["tanta", "ocho"], "es")
    assert said(schemes.demisyllable(words), ["tanta", "ocho"]) == "t_a/ /a1_n t_a/ /a o/ /o1 tʃ_o/ /o"
    assert said(schemes.demisyllable(words.with_counts({"tanta": 20, "ocho": 19})), ["ocho"]) == "o1 tʃ o0"


def test_units_keep_the_tags_of_their_phones(read):
    lexicon = apply_schemes(read(WORDS), ["word-position", "final-rhyme", "word-internal", "demisyllable"])
    (entry,) = lexicon["water4"]
    assert tags(entry, "word_position") == ["initial", "medial", "medial", "final"]
    assert (tags(entry, "final"), tags(entry, "scope")) == ([None, None, "4", "4"], [None, None, None, "end"])


def test_subwords_are_sentencepieces(read):
    lexicon = schemes.bpe(read(WORDS), size=40).with_guesses(["Attacked"])
    pieces = sentencepiece.SentencePieceProcessor(model_proto=lexicon.background.bpe_model)
    for word in ("backup", "notation", "attacked"):
        assert said(lexicon, [word]).split() == pieces.encode(word, out_type=str)
    assert (len(pieces), said(lexicon, ["!sil", "<unk>"])) == (40, "SIL SPN")


@pytest.mark.parametrize("first", plugin_names("schemes"))
def test_any_two_schemes_compose_or_say_why_not(read, first):
    once = apply_schemes(read(WORDS), [first])
    assert apply_schemes(once, [first]).entries == once.entries
    for second in plugin_names("schemes"):
        try:
            twice = apply_schemes(once, [second])
        except InputError as error:
            assert any(cause in str(error) for cause in ("must come before", "already"))
        else:
            assert {entry.word.plain for entry in twice} >= {entry.word.plain for entry in once}
            assert len(set(twice.to_fst("optional").input_symbols)) == len(twice.phones) + 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("final_rhyme", "not among the schemes: bpe, creak"),
        ("bpe:sise=3", "no option 'sise'; it has size"),
        ("bpe:size=big", "bpe:size=big"),
        ("bpe:size=3", "at least"),
        ("stress", "needs the lexicon's language"),
    ],
)
def test_a_scheme_that_cannot_run_says_why(spec, message):
    with pytest.raises(InputError, match=message):
        apply_schemes(Lexicon([Entry(Word("gato"), tuple(map(Phone, "gato")))]), [spec])


def test_japanese_has_no_stress_so_a_prominent_word_is_so_throughout():
    lexicon = Lexicon.from_words(["さくら"], "ja")
    assert tags(schemes.prominence(lexicon).entries[1], "prominent") == ["yes"] * 6
    with pytest.raises(InputError, match="neither the dictionary nor ja"):
        schemes.foot(lexicon)
