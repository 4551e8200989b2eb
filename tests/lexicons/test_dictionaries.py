import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import Entry, InputError, Lexicon, Pauses, Phone, Word, schemes
from lexicons.lookup import tokenize

CLEAN = "café K AE0 F EY1\nto T UW1\nto T AH0\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        ";;; a title\n\ncafé\tK AE0  F EY1 # French\nto T UW1\nto(2) T\N{NO-BREAK SPACE}AH0\nto T UW1",
        'word,pronunciation\ncafé,K AE0 F EY1\n,\nto,T UW1\n"to","T AH0"\n',
        "café;K AE0 F EY1\nto;T UW1\nto;T AH0\n",
    ],
)
def test_a_dictionary_reads_alike_however_it_was_saved(read, content):
    assert read(content).entries == read(CLEAN).entries


def test_probabilities_are_not_taken_for_phones_nor_digits_for_probabilities(read):
    weighted = read("to 0.7 T UW\ntwo 1 T UW\ntoo 0.5 0.1 1.2 0.9 T UW\n")
    assert [(len(entry.phones), entry.probability) for entry in weighted] == [(2, 0.7), (2, 1), (2, 0.5)]
    sampa = read("oel 2 l\ny 1 j\n")
    assert [[phone.base for phone in entry.phones] for entry in sampa] == [["2", "l"], ["1", "j"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a AH\nlonely\n", r"words.dict:2: 'lonely' has no phones"),
        ("a 1.5 AH\n", r"words.dict:1: the probability"),
        ("a AH\ncafé K\n".encode("latin-1"), r"words.dict:2: this is not UTF-8"),
        ("\n", "no entries"),
        ("a AH\nb 0.5 0.1 1.0 B\n", "words.dict:2: expected a probability, then"),
        ("a 0.5 1.5 1.0 1.0 AH\n", "words.dict:1: expected a probability of silence"),
        ("a AH #1\n", "words.dict:1: '#1' is reserved"),
        ("a AH\n#0 B\n", "words.dict:2: '#0' is reserved"),
        ("caf\\351 K\n", "words.dict:1: the escaped bytes"),
    ],
)
def test_bad_dictionaries_are_refused_with_file_and_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.text(' \t\n,;"#()01.eab\0[]\\-ˈ', max_size=30))
def test_any_text_is_read_or_refused_cleanly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "words.dict"
    path.write_text(text)
    try:
        assert all(entry.phones for entry in Lexicon.read(path))
    except InputError as error:
        assert "words.dict" in str(error)


def test_real_dictionaries(shared):
    turtle = Lexicon.read(shared / "formats/pocketsphinx/turtle.dic")
    assert [" ".join(map(str, entry.phones)) for entry in turtle["a"]] == ["AH", "EY"]
    for path in (shared / "formats/Montreal-Forced-Aligner").glob("*dict*"):
        lexicon, lines = (
            Lexicon.read(path, "en" if "mfa" in path.name else None),
            path.read_text().strip().split("\n"),
        )
        spelled = [[f for f in line.split() if not f.replace(".", "").isdigit()] for line in lines]
        assert {(e.word.plain, lexicon.spell(e)) for e in lexicon} == {(w, " ".join(p)) for w, *p in spelled}
        if "mixed" in path.name:
            assert lexicon["this"][0].pauses == Pauses(0.43, 1.23, 0.85)
    for name, count in [
        ("an4/etc/an4.dic", 130),
        ("an4/etc/an4.filler", 3),
        ("librispeech/lexicon.txt", 25296),
    ]:
        assert len(Lexicon.read(shared / name)) == count


def test_tokens_match_exactly_before_they_match_loosely(read):
    lexicon = read("us AH S\nUS Y UW EH S\ndon't D OW N T\n")
    assert [lexicon.find(token) for token in ("us", "US", "Us", "them")] == [[0], [1], [0, 1], []]
    assert lexicon.find("“Don\N{RIGHT SINGLE QUOTATION MARK}t!”") == [2]
    assert tokenize("<s> well - us, </s>") == ["well", "us,"]


def test_a_plain_word_stands_for_its_tagged_forms():
    final = Word("own").tagged(boundary="4")
    lexicon = Lexicon([Entry(Word("own"), (Phone("n"),)), Entry(final, (Phone("n").tagged(final="1"),))])
    assert lexicon.find("own") == [0, 1]
    assert lexicon.find(str(final)) == [1]


HTK = """\
\\'EM         ah m sp
\\'EM         ah m sil
SENT-END []  sil
caf\\303\\251 0.5 k ae f ey sp
center       s eh n t er sp
center4 [center] 0.25 s eh n t er4 sp
"""


def test_htk_output_symbols_escapes_and_short_pauses(read):
    lexicon = read(HTK)
    assert [(str(e.word), e.word.plain, e.probability, lexicon.spell(e)) for e in lexicon] == [
        ("'EM", "'EM", 1, "ah m"),
        ("SENT-END", "", 1, "sil"),
        ("café", "café", 0.5, "k ae f ey"),
        ("center", "center", 1, "s eh n t er"),
        ("center4", "center", 0.25, "s eh n t er4"),
    ]
    stated = lexicon.index.stated(["center4"])
    assert [lexicon.find("center"), lexicon.find("center", stated), lexicon.find("center4")] == [
        [3, 4],
        [3],
        [4],
    ]


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("kaldi", "to T UW1\nto T AH0\n'em AH0 M\n"),
        ("lexiconp", "to 1.0 T UW1\nto 0.25 T AH0\n'em 1.0 AH0 M\n"),
        ("mfa", "to\t1.0\t0.1\t1.2\t0.9\tT UW1\nto\t0.25\tT AH0\n'em\t1.0\tAH0 M\n"),
        ("htk", "\\'em 1.0 AH0 M\nto 1.0 T UW1\nto 0.25 T AH0\n"),
        ("cmudict", "to  T UW1\nto(2)  T AH0\n'em  AH0 M\n"),
        ("sphinx", "to T UW1\nto(2) T AH0\n'em AH0 M\n"),
    ],
)
def test_each_format_is_written_and_read_back_without_a_flag(read, tmp_path, format, expected):
    plain = read("to 1.0 0.1 1.2 0.9 T UW1\nto 0.25 T AH0\n'em AH0 M\n")
    for lexicon in (schemes.prominence(schemes.word_position(plain)), plain):
        lexicon.write(tmp_path / "out", format)
        again = Lexicon.read(tmp_path / "out")
        kept = 5 if format == "mfa" else 3 if format in ("lexiconp", "htk") else 2
        assert {entry[:kept] for entry in again} == {entry[:kept] for entry in lexicon}
    assert (tmp_path / "out").read_text() == expected


def test_by_default_no_number_is_lost(read, tmp_path):
    for text in ("a AH\n", "a 1e-7 AH\n", "a 0.5 0.2 1 1.1 AH\n"):
        read(text).write(tmp_path / "out")
        assert Lexicon.read(tmp_path / "out").entries == read(text).entries
