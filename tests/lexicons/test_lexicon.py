import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import SILENCE, Entry, InputError, Lexicon, Phone, Word, schemes
from lexicons.lexicon import tokenize

CLEAN = "café K AE0 F EY1\nto T UW1\nto T AH0\n"


def read(tmp_path, content):
    (tmp_path / "words.dict").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Lexicon.read(tmp_path / "words.dict")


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
def test_a_dictionary_reads_alike_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content).entries == read(tmp_path, CLEAN).entries


def test_probabilities_are_not_taken_for_phones_nor_digits_for_probabilities(tmp_path):
    weighted = read(tmp_path, "to 0.7 T UW\ntwo 1 T UW\ntoo 0.5 0.1 1.2 0.9 T UW\n")
    assert [(len(entry.phones), entry.probability) for entry in weighted] == [(2, 0.7), (2, 1), (2, 0.5)]
    sampa = read(tmp_path, "oel 2 l\ny 1 j\n")
    assert [[phone.base for phone in entry.phones] for entry in sampa] == [["2", "l"], ["1", "j"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a AH\nlonely\n", r"words.dict:2: 'lonely' has no phones"),
        ("a 1.5 AH\n", r"words.dict:1: the probability"),
        ("a AH\ncafé K\n".encode("latin-1"), r"words.dict:2: this is not UTF-8"),
        ("\n", "no entries"),
    ],
)
def test_bad_dictionaries_are_refused_with_file_and_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@given(st.text(' \t\n,;"#()01.eab\0', max_size=30))
def test_any_text_is_read_or_refused_cleanly(tmp_path_factory, text):
    try:
        assert all(entry.phones for entry in read(tmp_path_factory.getbasetemp(), text))
    except InputError as error:
        assert "words.dict" in str(error)


def test_real_dictionaries(shared):
    turtle = Lexicon.read(shared / "formats/pocketsphinx/turtle.dic")
    assert [" ".join(map(str, entry.phones)) for entry in turtle["a"]] == ["AH", "EY"]
    for path in (shared / "formats/Montreal-Forced-Aligner").glob("*dict*"):
        assert not [phone for phone in Lexicon.read(path).phones if "." in phone.base]


def test_tokens_match_exactly_before_they_match_loosely(tmp_path):
    lexicon = read(tmp_path, "us AH S\nUS Y UW EH S\ndon't D OW N T\n")
    assert [lexicon.find(token) for token in ("us", "US", "Us", "them")] == [[0], [1], [0, 1], []]
    assert lexicon.find("“Don\N{RIGHT SINGLE QUOTATION MARK}t!”") == [2]
    assert tokenize("<s> well - us, </s>") == ["well", "us,"]


def test_a_plain_word_stands_for_its_tagged_forms():
    final = Word("own").tagged(boundary="4")
    lexicon = Lexicon([Entry(Word("own"), (Phone("n"),)), Entry(final, (Phone("n").tagged(final="1"),))])
    assert lexicon.find("own") == [0, 1]
    assert lexicon.find(str(final)) == [1]


def test_word_position_keeps_other_tags_and_leaves_silence_alone(tmp_path):
    lexicon = schemes.word_position(read(tmp_path, "cat K AE1 T\na AH0\n!sil sil\n"))
    cat, a, silence = (entry.phones for entry in lexicon)
    assert [phone.tag("word_position") for phone in cat + a] == ["initial", "medial", "final", "single"]
    assert (cat[1].base, cat[1].tag("stress"), silence) == ("AE", "1", (SILENCE,))
    assert schemes.word_position(lexicon).entries == lexicon.entries
