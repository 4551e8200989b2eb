import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lexicons import InputError, Language, Lexicon, schemes
from lexicons.entries import Entry, Phone, Word
from lexicons.lookup import tokenize
from lexicons.readings import MOST_READINGS, readings

WORDS = "a a. and cafe don't dr laughs no or th the u.s u.s. us well-known word yes <unk> [noise]"


def lexicon_of(language, words=""):
    return Lexicon((Entry(Word(word), (Phone("x"),)) for word in words.split()), language)


ENGLISH = lexicon_of("en", WORDS)
OTHERS = [lexicon_of(language) for language in ("de", "es", "ja", None)]


def said(token, lexicon=ENGLISH):
    return [" ".join(reading) for reading in readings(token, lexicon)]


def rows(table):
    """A token, its likeliest reading, then some of its others."""
    return [(token, *rest.split(" | ")) for token, rest in (row.split(None, 1) for row in table.splitlines())]


SAID = """\
105 one hundred and five | one hundred five | a hundred and five | one oh five | one zero five
1984, nineteen eighty four | one thousand nine hundred and eighty four | one nine eight four
2005 two thousand and five | twenty oh five
1,500 one thousand five hundred | fifteen hundred
007 oh oh seven | zero zero seven
5 five | fifth
21st twenty first | the twenty first
1990s nineteen nineties
’80s eighties
3.14 three point one four
(.5) point five | zero point five
2/3 two thirds | february third
1½ one and a half
−5 minus five | negative five
1914–18 nineteen fourteen to eighteen
2.5% two point five percent | two and a half percent
$43,000. forty three thousand dollars
£3.50 three pounds and fifty pence | three fifty
$1.01 one dollar and one cent
$5 five dollars | five
$2bn two billion dollars
10:05pm ten oh five p. m.
9:00 nine | nine o'clock
12/25/1999 december twenty fifth nineteen ninety nine
1999-01-05 january fifth nineteen ninety nine
555-0123 five five five oh one two three
5kg five kilograms | five kilo
1ft one foot
km/h kilometers per hour
20°C twenty degrees celsius
5'10" five foot ten
XIV fourteen | the fourteenth
& and
R&D r. and d.
bob@x.com bob at x dot com
https://www.ab.org/c-d w. w. w. dot ab dot org slash c dash d
CBS c. b. s.
U.S.A. u. s. a.
U.S.-led u. s. led
U.S U.S | u. s.
H2O h. two o.
[T]he the
NASA nasa | n. a. s. a.
MP3 m. p. three
B2B b. two b.
DVDs d. v. d.'s
Dr. Dr. | doctor | drive
US US | u. s.
No. No. | number
e.g., e. g. | for example
and/or and or | and slash or
yes—no yes no
one,two one two
5-year-old five year old
Zorblax’s zorblax's
Café cafe
*word* word
_word_ word
<i>word</i> word
yes😀 yes
iPhone iphone | i phone
th- th- | th~
uni[que] uni~ | uni
th-the th~ the
zorp[final=yes], zorp[final=yes],"""


def test_english_tokens():
    for token, first, *others in rows(SAID):
        found = said(token)
        assert found[:1] == [first] and set(others) <= set(found), token


def test_other_languages():
    tables = (
        "1984 neunzehn hundert vierundachtzig\n3,5% drei komma fünf prozent\n3. drei | dritte | dritten",
        "21 veintiuno | veintiún | veintiuna\n1.200 mil doscientos | mil doscientas\n2ª segunda\nTV te uve",
        "１４ じゅうよん | じゅうし\n3こ さん こ",
        "yes—no yes no\nB2B b 2 b\n*Word*, word",
    )
    for lexicon, table in zip(OTHERS, tables, strict=True):
        for token, first, *others in rows(table):
            found = said(token, lexicon)
            assert found[:1] == [first] and set(others) <= set(found), token
    assert said("papá", lexicon_of("es", "papa")) == ["papá"]


def test_an_ordinary_word_is_its_only_reading():
    for token in ["word", "“Don’t,", "THE", "no.", "well-known", "(laughs)", "[noise]", "<unk>"]:
        assert readings(token, ENGLISH) == [(token,)]


def test_initials_keep_their_last_stop():
    assert [entry.word.plain for entry in ENGLISH["(U.S.),"]] == ["u.s."]


def test_tags_are_not_read_aloud(read):
    lexicon = schemes.final_rhyme(read("own OW1 N"))
    assert [said(token, lexicon) for token in ("own4", "zone4,")] == [["own4"], ["zone4,"]]


def test_noises_and_absurd_tokens_have_no_reading():
    noises = ["[door slams],", "<noise>", "{cough}", "(chortles)", "xxx", "***", "f**k", "❤️", "😀", ""]
    for token in [*noises, "9" * 500, "a-" * 5000]:
        assert readings(token, ENGLISH) == [], token
    assert said("1" * 30) == [" ".join(["one"] * 30)]


BITS = [*"0129.,:/-'$%&+@#^*_[]()<>AIVXasmé½²°—", "00", "19", "st", "km", "www.", ".com", "'s", "Dr"]
TOKENS = st.text() | st.lists(st.sampled_from(BITS), max_size=12).map("".join)


@given(TOKENS)
@example("a-" * 99 + "ab")
@example("1'" * 100)
@example("1" + "'s" * 99)
@example("\N{ARABIC LIGATURE SALLALLAHOU ALAYHE WASALLAM}" * 200)
def test_any_token_has_a_few_distinct_readings_of_words(token):
    for lexicon in (ENGLISH, *OTHERS):
        found = readings(token, lexicon)
        assert len(set(found)) == len(found) <= MOST_READINGS
        assert all(0 < len(reading) <= 20 * len(token) for reading in found)
        assert found[:1] == [(token,)] or all(tokenize(word) == [word] for own in found for word in own)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("so [door  slams], <far\noff> {lip smack}", "so|[door slams],|<far off>|{lip smack}"),
        ("[door slams and [noise] on", "[door|slams|and|[noise]|on"),
        ("[so " + "on " * 30 + "and]", "[so|" + "on|" * 30 + "and]"),
        ("own[final=yes] a < b or c > d", "own[final=yes]|a|b|or|c|d"),
        ("* ... -- ' “ >> [ ] / & % $ + *** [?]", "&|%|$|+|***|[?]"),
    ],
)
def test_tokens(text, expected):
    assert tokenize(text) == expected.split("|")


@given(st.text() | st.text("ab[]<>{} \n.*"))
def test_tokens_keep_every_letter_and_stay_tokens(text):
    tokens = tokenize(text)
    assert [c for c in "".join(tokens) if c.isalnum()] == [c for c in text if c.isalnum()]
    assert all(tokenize(token) == [token] for token in tokens)


@pytest.mark.parametrize(
    ("writing", "message"),
    [
        ("patterns = { '(' = 'a' }", "not a regular expression"),
        ("patterns = { '1' = '{1}' }", "no group"),
        ("patterns = { '1' = '{0:months}' }", "names no way"),
        ("num2words = { lang = 'tok' }", "num2words has no"),
    ],
)
def test_faulty_writing_is_refused(tmp_path, writing, message):
    (tmp_path / "tok.toml").write_text(f"name = 'tok'\n[phones]\n[writing]\n{writing}\n")
    with pytest.raises(InputError, match=message):
        readings("1", lexicon_of(Language.load(tmp_path / "tok.toml")))
