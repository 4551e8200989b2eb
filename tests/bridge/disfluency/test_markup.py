import gzip

import pytest

from bridge.disfluency.markup import read_markup
from bridge.disfluency.repairs import Repair
from lexicons import InputError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "marked.txt").write_text(text)
        return read_markup(tmp_path / "marked.txt")

    return read


def test_the_example_of_h18_has_two_reparanda(read):
    [[turn]] = read("[ [ I, + I, ] + one of the things I ] like")
    assert [[turn.words[n] for n in repair.reparandum] for repair in turn.repairs] == [["I,"], ["I,", "I,"]]
    assert " ".join(turn.labels) == "REP REP ALT ALT ALT ALT ALT O"


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            "{F Uh, } {D well, } [ a, + {D you know, } {E I mean } the ] end",
            "EDT O REP EDT EDT EDT EDT ALT O",
        ),
        ("[ {D well, } + {D well } ] {C and } [ wh-, + ] so -/", "REP ALT O REP O"),
        ("[ a {F uh } UNI[QUE] + a rare ] one", "REP EDT REP ALT ALT O"),
        ("[the + {F um} the] [noise] end", "REP EDT ALT O"),
        ("<Laughter>. <<a dog [ barks>> # (( yes )) # -- </static> ... no /", "O O"),
    ],
)
def test_labels(read, text, labels):
    assert " ".join(read(text)[0][0].labels) == labels


def test_repairs_span_turns_turns_span_lines_and_calls_start_again(read):
    first, second = read("A.1: so [ we,\nB.2: Yes. / A.3: + {F\nuh } we ] left\n\nA.1: Hello\nB.2: <noise>\n")
    assert [" ".join(turn.labels) for turn in first] == ["O REP", "O", "EDT ALT O"]
    assert [turn.repairs for turn in first] == [(Repair(1, 2, 2, 2),), (), (Repair(0, 0, 1, 2),)]
    assert [turn.words for turn in second] == [("Hello",)]


def test_the_way_a_file_is_saved_does_not_matter(read, tmp_path):
    text = "A.1: [ a, + a ] café /\nB.2: {F Uh } /\n"
    saved = text.replace("\n", "\r\n\r\n").replace(" ", "\t ").replace("é", "e\N{COMBINING ACUTE ACCENT}")
    (tmp_path / "saved.gz").write_bytes(gzip.compress(saved.encode("utf-16")))
    assert read_markup(tmp_path / "saved.gz") == read(text)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("[ a + a", "never closed"),
        ("{F uh", "never closed"),
        ("a + a ]", "has no \\["),
        ("<noise so", "not closed"),
        ("uh }", "has no {"),
        ("[ a a ]", "has no \\+"),
        ("[ a + a + a ]", "second"),
        ("{X uh }", "expected one of"),
    ],
)
@pytest.mark.parametrize("layout", ["fine\n\n{}\nfine", "A.1: fine\nB.2: fine\nA.3: {}\nB.4: fine"])
def test_malformed_markup_is_placed(read, layout, line, problem):
    with pytest.raises(InputError, match=f"marked.txt:3: .*{problem}"):
        read(layout.format(line))


def test_the_switchboard_sample_loads(shared):
    path = shared / "text/switchboard-disfluency.txt.gz"
    calls = read_markup(path)
    interruptions = sum(0 < r.interruption < r.end for call in calls for turn in call for r in turn.repairs)
    assert len(calls) == 36
    assert 0.8 < interruptions / gzip.decompress(path.read_bytes()).count(b"+") <= 1
