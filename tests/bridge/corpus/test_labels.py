import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from praatio import textgrid

import bridge
from bridge.cli.label_commands import convert_labels, score_prosody
from bridge.corpus.labelling import read_labels
from bridge.corpus.pronunciations import read_prn
from bridge.corpus.utterance import Recording
from bridge.corpus.writing import write_labels
from bridge.recipes import librispeech
from lexicons.lm.texts import read_labelled
from lexicons.prosody import WordProsody

# Figure 4 of Borys's paper, 29 seconds earlier.
WORDS = ["one", "in", "a", "series", "of", "recent", "anti-tax"]
ENDS = [0.120001, 0.24, 0.309999, 0.85, 1.02, 1.360001, 2.139999]
TABLE = "utterance\tindex\tword\tprominence\tboundary\nx\t0\tTHE\t0\t0\nx\t1\tCAT\t1\t2\nx\t2\tSAT\tNA\t1\n"
LEVELS = ((0, 0), (2, 1), (1, None))


def sound(folder, name="x", text=None, suffix=".wav"):
    path = folder / f"{name}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros(3000), 1000, format="WAV" if suffix == ".wav" else "NIST")
    if text is not None:
        path.with_suffix(".txt").write_text(text)
    return path


def xlabel(path, times, labels, header="signal x\nnfields 1\n#\n"):
    path.write_text(header + "".join(f" {t} 76 {x}\n" for t, x in zip(times, labels, strict=True)))


def grid(path, **tiers):
    made = textgrid.Textgrid(0, 3)
    for name, entries in tiers.items():
        kind = textgrid.IntervalTier if len(entries[0]) == 3 else textgrid.PointTier
        made.addTier(kind(name, entries, 0, 3))
    made.save(str(path), "short_textgrid", includeBlankSpaces=True)


def only(*arguments, **options):
    corpus = bridge.read_corpus(*arguments, **options)
    assert not corpus.failures
    (utterance,) = corpus
    return utterance


def reason(*arguments, **options):
    (failure,) = bridge.read_corpus(*arguments, **options).failures
    return failure.reason


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode(),
        TABLE.replace("\t", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        ("My labels;;;;\n;;;;\n" + TABLE.replace("\t", ";").replace("NA", "") + ";;;;\n").encode("utf-16"),
        TABLE.title().replace("X", "x").replace("\t", "  ").replace("\n", "\r\r").encode(),
        b'"utterance","word","boundary","prominence"\n"x","the",0,0.0\nx,"cat,",2,1.0\nx,",",,\nx,sat,1,\n',
        b'word\tindex\tboundary\tutterance\tprominence\nsat\t2\t1\tx\n"The\t0\t0\tx\t0\ncat\t1\t2\tx\t1\n',
        (TABLE + TABLE.replace("x\t", "other\t").replace("indeother", "index")).encode(),
    ],
)
def test_a_table_however_it_was_saved(tmp_path, saved):
    (tmp_path / "labels").write_bytes(saved)
    corpus = bridge.read_corpus(sound(tmp_path, text="The cat, sat."))
    assert only(corpus, labels=tmp_path / "labels").prosody == LEVELS


def test_language_models_read_the_same_tables(tmp_path):
    (tmp_path / "a").write_text(
        "Labels\n\nUtterance;Word;Boundary;Prominence\nx;The;0;0\nx;cat;2;1\ny;it;;1\n"
    )
    assert read_labelled(tmp_path / "a") == [["the[initial=yes]", "cat[final=yes][prominent=yes]"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("1\t2", "1\t4"), "t:3: expected a word, then levels"),
        (TABLE.replace("x\t2", "x\t1"), "t:4: word 1 of x is already at .*t:3"),
        (TABLE.replace("x\t2", "x\ttwo"), "t:4: expected an utterance, a whole number"),
        (TABLE.replace("\t", ",").replace("CAT", "CAT,"), "t:3: this row has 6 cells"),
        (TABLE.replace("utterance", "file"), "t:1: the table needs a column `utterance`"),
        (TABLE.replace("\nx", "\ny"), "labels none of the corpus's utterances, such as 'x'"),
        ("the cat sat\n", "found no heading"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(bridge.InputError, match=message):
        bridge.read_corpus(sound(tmp_path, text="the cat sat"), labels=tmp_path / "t")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("the dog sat", "t:3 has 'CAT' where word 2 of the transcript is 'dog'"),
        ("the cat", "t:4 has 'SAT' where the transcript has ended"),
        ("the cat sat down", "t:4 ends where word 4 of the transcript is 'down'"),
    ],
)
def test_labels_for_other_words_fail_one_utterance(tmp_path, text, message):
    sound(tmp_path, text=text), sound(tmp_path, "y", "unlabelled"), (tmp_path / "t").write_text(TABLE)
    corpus = bridge.read_corpus(tmp_path, labels=tmp_path / "t")
    assert [(u.id, u.prosody) for u in corpus] == [("y", None)]
    assert corpus.failures[0].reason.endswith(message)
    assert corpus.transcripts["x"] == text


def test_librispeech_takes_the_table_in_its_folder(tmp_path):
    sound(tmp_path, "260-1-0"), sound(tmp_path, "7-1-0")
    for name in ("260-1", "7-1"):
        (tmp_path / f"{name}.trans.txt").write_text(f"{name}-0 THE CAT SAT\n")
    (tmp_path / "lexicon.txt").touch(), (tmp_path / "bigram-20k.arpa.gz").touch()
    (tmp_path / "prosody.tsv").write_text(TABLE.replace("\nx", "\n260-1-0"))
    data = librispeech(tmp_path, tmp_path)
    assert [[u.prosody for u in corpus] for corpus in data[:3]] == [[None], [LEVELS], []]


def test_tobi_files_as_in_the_paper(tmp_path):
    sound(tmp_path, text="One brth in a series", suffix=".spn")
    xlabel(tmp_path / "x.wrd", ENDS, WORDS, header="")
    xlabel(tmp_path / "x.brk", ENDS, "1014124")
    assert only(tmp_path).text == " ".join(WORDS)
    assert only(tmp_path).prosody == tuple((level, None) for level in (0, 0, 0, 2, 0, 0, 2))
    assert only(tmp_path).word_times[3] == (0.309999, 0.85)

    xlabel(
        tmp_path / "x.brk",
        [*np.add(ENDS, 0.02), "nan"],
        ["1p", "X", "3-", "4-", "2p", "4?", "4p ; sure", "1"],
    )
    xlabel(
        tmp_path / "x.ton",
        [0.1, 0.5, 0.6, 0.85, 1.0, 1.2, 2.2],
        ["H*", "L+H*", "*?", "L-L%", "HiF0", "*?", "!H*"],
    )
    assert only(tmp_path).prosody == ((0, 2), (None, 0), (1, 0), (2, 2), (0, 0), (2, 1), (2, 2))


@pytest.mark.parametrize(
    ("suffix", "times", "labels", "parts"),
    [
        (".brk", ENDS[:3] + ENDS[4:], "101124", ["x.brk:7 is at 1.02 s", "'series'", "x.wrd:7"]),
        (".brk", ENDS[:-1], "101412", ["x.wrd:10: 'anti-tax' has no break index", "x.brk"]),
        (".brk", [*ENDS, 2.5], "10141244", ["x.brk:11", "x.wrd:10"]),
        (".brk", ENDS, "101H124", ["x.brk:7: expected a break index"]),
        (".ton", [2.9], ["H*"], ["x.ton:4: 'H*' is in no word", "x.wrd:10"]),
        (".wrd", ["0,12"], ["one"], ["x.wrd:4: expected TIME"]),
        (".wrd", [0.5, 0.2], ["one", "in"], ["x.wrd:5: this word ends before"]),
    ],
)
def test_tobi_files_that_disagree(tmp_path, suffix, times, labels, parts):
    sound(tmp_path), sound(tmp_path, "y", "fine")
    xlabel(tmp_path / "x.wrd", ENDS, WORDS), xlabel(tmp_path / "x.brk", ENDS, "1014124")
    xlabel(tmp_path / f"x{suffix}", times, labels)
    assert all(part in reason(tmp_path) for part in parts)
    assert only(bridge.read_corpus(tmp_path).utterances).id == "y"


def test_timits_word_files_and_plain_lab_files_are_not_labels(tmp_path):
    sound(tmp_path, text="john's brother").with_suffix(".wrd").write_text("2569 8772 john's\n")
    assert only(tmp_path).text == "john's brother"
    for text in ("555 1234567 please", "1 2 3\n4 5 6", "their own4 BRK what"):
        (tmp_path / "x.lab").write_text(text)
        assert (only(tmp_path).text, only(tmp_path).prosody) == (text.replace("\n", " "), None)


def test_pronunciations(tmp_path):
    (tmp_path / "a.prn").write_text("Center\ts eh+1 n * t er\r\n\nbrth\nbottle B AA+1 * T EL\n")
    (tmp_path / "b.prn").write_text("signal b\n#\ncenter s eh+1 n * t er\n")
    lexicon = read_prn(sorted(tmp_path.iterdir()))
    assert [(e.word.plain, " ".join(map(str, e.phones)), e.syllables) for e in lexicon] == [
        ("bottle", "b aa1 t el", (0, 2)),
        ("center", "s eh1 n t er0", (0, 3)),
    ]
    (tmp_path / "b.prn").write_text("center s eh n\nof 76 0.5\n")
    with pytest.raises(bridge.InputError, match=r"b\.prn:2: expected a word and its phones"):
        read_prn([tmp_path / "b.prn"])


@pytest.mark.parametrize(
    ("transcription", "tokens"),
    [
        ("plain", "their own BRK what do"),
        ("pre-boundary", "their own4 BRK what do"),
        ("post-boundary", "their4 own BRK what4 do"),
    ],
)
def test_the_three_htk_transcriptions(tmp_path, transcription, tokens):
    times = [
        "23650000 23820000",
        "23820000 24150000",
        "24150000 24150000",
        "24150000 24710001",
        "24710001 24790001",
    ]
    rows = "".join(f"{time} {token}\n" for time, token in zip(times, tokens.split(), strict=True))
    sound(tmp_path / "in").with_suffix(".lab").write_text(rows.replace("their4", "their"))
    utterance = only(tmp_path / "in")
    assert (utterance.text, [word.boundary for word in utterance.prosody]) == (
        "their own what do",
        [0, 2, 0, 0],
    )
    write_labels(utterance, tmp_path / "out", "mlf", transcription=transcription)
    assert (tmp_path / "out/words.mlf").read_text() == f'#!MLF!#\n"*/x.lab"\n{rows}.\n'


def test_an_mlf_from_a_recogniser(tmp_path):
    path = tmp_path / "out.MLF"
    path.write_text(
        '#!MLF!#\r\n"/data/x.rec"\r\n0 1000000 sil -5.0\n1000000 2000000 mp4 -9.1\n2000000 2000000 BRK -0.1\n'
        '2000000 3000000 \\\'em -3.0\n///\n0 3000000 no\n.\n\n"*/y.lab"\ncaf\\303\\251\nBRK\n1984\n.\n'
    )
    labels = {
        id: [(w.word, w.prosody.boundary, w.span) for w in own] for id, own in read_labels(path).items()
    }
    assert labels == {
        "x": [("mp4", 2, (0.1, 0.2)), ("'em", 0, (0.2, 0.3))],
        "y": [("café", 2, None), ("1984", 0, None)],
    }
    assert only(sound(tmp_path), labels=path).text == "mp4 'em"
    for text, message in {
        '"*/x.lab"\n': "1: a master label file begins",
        '#!MLF!#\n"*/x.lab"\n0.1 0.2 one\n.\n': "3: expected START END WORD",
        '#!MLF!#\n"*/x.lab"\none\n"*/y.lab"\n': "4: the labels of 'x' should have ended",
        '#!MLF!#\n"*/x.lab"\n.\n"*/x.rec"\n.\n': "4: 'x' has labels above",
        '#!MLF!#\n"*.lab" -> "labels"\n': "2: expected a name in quotes",
    }.items():
        path.write_text(text)
        with pytest.raises(bridge.InputError, match=message):
            read_labels(path)


def test_textgrids_of_levels_and_of_tobi(tmp_path):
    path, words = (
        sound(tmp_path).with_suffix(".TextGrid"),
        [(0.2, 0.5, "the"), (0.5, 1, "cat"), (1.5, 2, "sat")],
    )
    grid(
        path,
        breaks=[(0.51, "0"), (1.2, "2"), (1.75, "1")],
        words=words,
        Prominence=[(0.2, 0.5, "0"), (0.6, 0.8, "1")],
    )
    assert only(tmp_path).prosody == LEVELS
    grid(path, words=words, breaks=[(0.5, "1"), (1, "2"), (2, "2")])
    assert [word.boundary for word in only(tmp_path).prosody] == [1, 2, 2]
    grid(path, words=words, breaks=[(0.5, "1"), (1, "2"), (2, "2")], tones=[(0.7, "H*"), (2, "L-L%")])
    assert only(tmp_path).prosody == ((0, 0), (0, 2), (0, 0))
    grid(path, words=[*words, (2, 3, "<SIL>")], breaks=[(0, 0.5, "2"), (0.5, 1, "3-"), (1, 2, "4")])
    assert (only(tmp_path).text, [word.boundary for word in only(tmp_path).prosody]) == (
        "the cat sat",
        [0, 1, 2],
    )

    path.with_suffix(".txt").write_text("The cat sat.")
    assert (only(tmp_path).text, only(tmp_path).prosody[2].boundary) == ("The cat sat.", 2)
    path.with_suffix(".txt").write_text("The dog sat.")
    assert "tier words at 0.5 s has 'cat' where word 2" in reason(tmp_path)
    path.with_suffix(".txt").unlink()
    grid(path, words=words, breaks=[(1, "4")], prominence=[(0.7, "1")])
    assert "tier breaks at 1 s: expected a level" in reason(tmp_path)
    grid(path, words=words, breaks=[(0.9, "1"), (1, "2")])
    assert "both label 'cat'" in reason(tmp_path)


def made_up(folder, seed):
    """Two speakers who overlap in one recording, and one utterance in another, with awkward ids."""
    dice, audio = random.Random(seed), bridge.Utterance.from_file(sound(folder)).recording.audio
    utterances = []
    for id, speaker, recording, start in [
        ("a-1", "ann", "../talk", 0.0),
        ("a/2", "ann", "../talk", 1.5),
        ("b.1", "bob", "../talk", 0.25),
        ("../c", "cy", "solo.1", 1.0),
    ]:
        words = dice.choices(["The", "cat,", "mp4", "'em", "1984", '"é"', "a\\b"], k=dice.randint(2, 5))
        ends = [start + 0.2 * n for n in range(1, len(words) + 1)]
        times = tuple((round(end - dice.choice([0.2, 0.15, 0.03]), 6), round(end, 6)) for end in ends)
        prosody = [WordProsody(dice.choice([0, 1, 2, None]), dice.choice([0, 1, 2, None])) for _ in words]
        utterance = bridge.Utterance(id, speaker, Recording(recording, audio), start, 1.25, " ".join(words))
        utterances.append(replace(utterance, prosody=(WordProsody(2, 1), *prosody[1:]), word_times=times))
    return utterances


def labels_of(corpus):
    return {u.id: (u.prosody, u.word_times) for u in corpus}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("format", ["table", "textgrid", "tobi", "mlf", "lhotse"])
def test_round_trips(tmp_path, format, seed):
    utterances = made_up(tmp_path / "audio", seed)
    if format == "mlf":  # it has only strong boundaries
        strong = [tuple(WordProsody(2 * (word.boundary == 2)) for word in u.prosody) for u in utterances]
        utterances = [replace(u, prosody=own) for u, own in zip(utterances, strong, strict=True)]
    transcription = ["pre-boundary", "post-boundary"][seed % 2] if format == "mlf" else None
    outcome = write_labels(utterances, tmp_path / "out", format, transcription=transcription)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audio", "out"]
    lost = [failure.utterance for failure in outcome.failures]
    assert (lost, outcome.succeeded) == ((["b.1"], 3) if format == "tobi" else ([], 4))
    kept = [u for u in utterances if u.id not in lost]
    bare = [replace(u, prosody=None, word_times=u.word_times if format == "table" else None) for u in kept]
    assert labels_of(bridge.read_corpus(bare, labels=tmp_path / "out")) == labels_of(kept)


def test_cuts_carry_labels_with_or_without_times(tmp_path):
    import lhotse

    first, *others = made_up(tmp_path, 0)
    corpus = bridge.Corpus([replace(first, word_times=None), *others])
    cuts = corpus.to_cuts()
    lhotse.validate(cuts)
    cuts.to_file(tmp_path / "cuts.jsonl")
    assert labels_of(bridge.read_corpus(tmp_path / "cuts.jsonl")) == labels_of(corpus)
    cut = cuts["a/2"]
    mixed = only(cut.pad(duration=2, direction="left"))
    assert (mixed.prosody, mixed.word_times) == (others[0].prosody, None)
    cut.supervisions[0].alignment["break"].pop()
    assert "`break` has" in reason(cut)


def test_a_bad_supervision_fails_alone(tmp_path):
    sound(tmp_path / "in", "x", "one two"), sound(tmp_path / "in", "y", "one two")
    with (tmp_path / "s.jsonl").open("w") as file:
        for id, symbols in {"x": "02", "y": "04"}.items():
            alignment = {"break": [[symbol, 0, 0, 0.9] for symbol in symbols]}
            print(
                json.dumps({"id": id, "recording_id": id, "text": "one two", "alignment": alignment}),
                file=file,
            )
    corpus = bridge.read_corpus(tmp_path / "in", labels=tmp_path / "s.jsonl")
    assert labels_of(corpus) == {"x": (((0, None), (2, None)), None)}
    assert "s.jsonl:2, break: expected a level" in corpus.failures[0].reason


def test_what_a_format_cannot_hold_is_a_failure(tmp_path):
    (tmp_path / "t").write_text(TABLE.replace("0\t0\n", "0\tNA\n"))
    corpus = bridge.read_corpus(sound(tmp_path, text="the cat sat"), labels=tmp_path / "t")
    for format, why in {"tobi": "no times", "textgrid": "no times", "mlf": "boundaries are unknown"}.items():
        assert why in write_labels(corpus, tmp_path / format, format).failures[0].reason
        assert why in (tmp_path / format / "failures.tsv").read_text()
    for options, message in [
        ({"format": "praat"}, "not among"),
        ({"transcription": "plain"}, "only the format"),
    ]:
        with pytest.raises(bridge.InputError, match=message):
            write_labels(corpus, tmp_path / "out", **options)
    with pytest.raises(bridge.InputError, match="no prosodic labels"):
        write_labels(tmp_path / "x.wav", tmp_path / "out")


def test_the_commands_join_times_and_labels_and_score_them(tmp_path):
    sound(tmp_path / "in/ann", text="the cat sat"), (tmp_path / "t").write_text(TABLE)
    (tmp_path / "aligned").mkdir()
    grid(tmp_path / "aligned/x.TextGrid", words=[(0.2, 0.5, "the"), (0.5, 1, "cat"), (1.5, 2, "sat")])

    def run(command, line):
        result = CliRunner().invoke(command, [word.replace("@", f"{tmp_path}/") for word in line.split()])
        assert result.exit_code == 0, result.exception
        return result.output

    assert "Wrote 1 of 1" in run(convert_labels, "@in @out --labels @t --labels @aligned --format tobi")
    assert (tmp_path / "out/ann/x.brk").read_text().split()[-9::3] == ["0.500000", "1.000000", "2.000000"]
    assert json.loads(run(score_prosody, "@t @out --json"))["boundary"]["f1"] == 100
    assert "100.00% Corr" in run(score_prosody, "@in @out --labels @t")

    check = "import bridge, sys; bridge.read_corpus('in', labels='out'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path, text=True) == "False\n"
