import logging

import pytest

from lexicons import InputError, Language, Lexicon, schemes
from lexicons.languages import pronouncing


def divided(lexicon, word):
    """Each pronunciation with dots between syllables and no digits; `'` precedes the primary stress."""
    return [
        " . ".join(
            "'" * (s.stress == "1") + " ".join(phone.base for phone in entry.phones[s.start : s.stop])
            for s in lexicon.syllables(entry)
        )
        for entry in lexicon[word]
    ]


@pytest.mark.parametrize(
    ("language", "phones", "expected"),
    [
        (None, "EH1 K S T R AH0", "'EH K . S T R AH"),
        (None, "S IH1 NG ER0", "'S IH NG . ER"),
        (None, "AH0 T L AE1 N T IH0 K", "AH T . 'L AE N . T IH K"),
        (None, "K EY1 AA0 S", "'K EY . AA S"),
        (None, "b ah tcl t en", "'b ah . tcl t en"),
        (None, "ax kcl s eh pcl t", "ax kcl . 's eh pcl t"),
        (None, "ix s tcl t r iy m", "ix . 's tcl t r iy m"),
        (None, "b ae r . iy", "'b ae r . iy"),
        (None, "B AE1 - T R IY0", "'B AE . T R IY"),
        ("en", "HH M", "'HH M"),
        ("en", "ə ˈb aʊ t", "ə . 'b aʊ t"),
        ("en", "ˌɪ n . f ɚ ˈm eɪ . ʃ n̩", "ɪ n . f ɚ . 'm eɪ . ʃ n̩"),
        ("en", "pʰ ɹ ɪ tʲ iː", "'pʰ ɹ ɪ . tʲ iː"),
        ("de", "g @ S t r I C @ n", "g @ . 'S t r I . C @ n"),
        ("de", "f ɛ1 n s t ɐ0", "'f ɛ n s . t ɐ"),
        ("de", "v I 6 k l I C", "'v I 6 . k l I C"),
        ("es", "b i e n t o", "'b i e n . t o"),
    ],
)
def test_syllables(read, language, phones, expected):
    assert divided(read(f"viento {phones}", language), "viento") == [expected]


@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [
        ("es", "treinta", ["'t ɾ e i n . t a"]),
        ("es", "Cincuenta", ["θ i n . 'k w e n . t a", "s i n . 'k w e n . t a"]),
        ("es", "veintidós", ["b e i n . t i . 'ð o s"]),
        ("es", "día", ["'d i . a"]),
        ("es", "estoy", ["e s . 't o i"]),
        ("es", "guerra", ["'g e . r a"]),
        ("es", "pingüino", ["p i n . 'g w i . n o"]),
        ("es", "honra", ["'o n . r a"]),
        ("es", "verdad", ["b e ɾ . 'ð a ð", "b e ɾ . 'ð a"]),
        ("es", "hablado", ["a . 'β l a . ð o", "a . 'β l a . o"]),
        ("es", "calle", ["'k a . ʎ e", "'k a . ʝ e"]),
        ("es", "muy", ["'m u i"]),
        ("ja", "きって", ["k i . Q . t e"]),
        ("ja", "しんぶん", ["sh i . N . b u . N"]),
        ("ja", "とうきょう", ["t o . u . ky o . u", "t o . o . ky o . o"]),
        ("ja", "パーティー", ["p a . a . t i . i"]),
        ("ja", "きんえん", ["k i . N . e . N"]),
    ],
)
def test_pronunciations_from_spelling(language, word, expected):
    lexicon = Lexicon.from_words([word], language)
    assert divided(lexicon, word) == expected
    assert not lexicon.entries[0].guessed


@pytest.mark.parametrize(
    ("dictionary", "language", "word", "expected"),
    [
        ("A S IH1 K T IY0 TH R AH0 B N", None, "sixty-three", "S IH1 K S T IY0 TH R IY1"),
        ("A S IH1 K T IY0 TH R AH0 B N", None, "button", "B AH1 T AH0 N"),
        ("a b ah t n ax", None, "button", "b ah t ax n"),
        ("a b ɐ tʰ t ə n", "en", "button", "b ɐ t ə n"),
        ("a t UW1", "en", "2", "t UW1"),
        ("a t y: @ n", "de", "Tüten", "t y: t @ n"),
        ("a d1 o1 s", None, "dos", None),
        ("a d o1 s", "es", "2", "d o1 s"),
        ("A B AH1", None, "button", None),
        ("A B AH1", None, "[bub]", None),
    ],
)
def test_guesses_are_marked_and_use_the_dictionarys_own_symbols(read, dictionary, language, word, expected):
    lexicon = read(dictionary, language).with_guesses([word, "a"])
    assert [(lexicon.spell(e), e.guessed) for e in lexicon][1:] == [(expected, True)] * bool(expected)


def test_guesses_go_through_the_lexicons_schemes(read):
    lexicon = schemes.final_rhyme(schemes.reduction(read("A B AH1 T ER0 N"))).with_guesses(["butter4,"])
    assert [(str(e.word), lexicon.spell(e)) for e in lexicon["butter"]] == [
        ("BUTTER", "B AH1 DX ER0"),
        ("BUTTER4", "B AH1 DX ER04"),
    ]


def test_without_the_extra_the_message_says_what_to_install(read, monkeypatch, caplog):
    monkeypatch.setattr(pronouncing, "has_g2p", lambda: False)
    with caplog.at_level(logging.WARNING):
        assert "tat" not in read("at a t", "de").with_guesses(["tat"])
    assert "pip install 'prosody-bridge[g2p]'" in caplog.text


def test_real_words_of_each_language(shared):
    def column(name, n):
        return [row.split("\t")[n] for row in (shared / name / "utterances.tsv").read_text().splitlines()[1:]]

    kana = [word for word in column("japanese-words", 2) if not word.isascii() and "n" not in word]
    lexicon = Lexicon.from_words(kana, "ja")
    for word in kana:
        assert len(lexicon.syllables(lexicon[word][0])) == sum(letter not in "ゃゅょ" for letter in word)

    # The corpus's own syllables, as its makers labelled them.
    texts = dict(zip(column("emodb", 0), column("emodb", 4), strict=True))
    lexicon = Lexicon.from_words(" ".join(texts.values()).split(), "de")
    ours = sum(len(lexicon.syllables(lexicon[word][0])) for word in texts["03a01Nc"].split())
    assert ours == len(next((shared / "emodb/silb").glob("03a01Nc*")).read_text("latin-1").split()) // 2 - 1
    assert all(word in lexicon for text in texts.values() for word in text.split())


TOKI = """\
name = "tok"
stress = [["", 0]]
[phones]
a = { manner = "vowel" }
i = { manner = "vowel" }
n = { manner = "nasal" }
s = { manner = "fricative", voiced = false }
[spelling]
a = "a"
i = "i"
n = "n"
s = "s"
"""


def test_one_file_adds_a_language(read, tmp_path):
    (tmp_path / "tok.toml").write_text(TOKI)
    assert divided(read("insa\nsina\n", tmp_path / "tok.toml"), "insa") == ["'i n . s a"]
    with pytest.raises(InputError, match=r"words.dict:2: 'toki' cannot be pronounced in tok"):
        read("insa\ntoki\n", tmp_path / "tok.toml")
    with pytest.raises(InputError, match=r"words.dict:2: 'z' is not a phone of the language tok"):
        read("<unk> spn\nsina z i n a\n", tmp_path / "tok.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"nasal"', '"nasl"', "nasl"),
        ('s = "s"', 's = "z"', "'z' is not under"),
        ('s = "s"', '"(s" = "s"', "not a regular expression"),
        ("stress =", "stres =", "unknown field `stres`"),
        ("[phones]", "[phones", "line 3"),
    ],
)
def test_a_faulty_language_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "tok.toml").write_text(TOKI.replace(old, new))
    with pytest.raises(InputError, match=f"tok.toml: .*{message}"):
        Language.load(tmp_path / "tok.toml")


def test_only_arpabet_is_taken_for_english(read):
    assert read("<unk> spn\ncat k ae t\n").language.name == "en"
    assert read("gato g a t o\n").language is None
    assert Lexicon.from_words(["by"]).language is None
