"""Faults that users report of similar tools. Those that belong to one module are tested beside it."""

import gzip
import sys

import numpy as np
import pytest
import soundfile
import soxr

import bridge
from bridge import Utterance
from bridge.corpus.textgrids import read_passages
from bridge.demo.synthesis import speak
from lexicons import InputError, Lexicon, NgramModel, kneser_ney, make_lang
from lexicons.lm.texts import read_sentences
from tests.fuzzing.readers import SHORT_GRID


def said(text):
    samples = 0.5 * np.pad(speak(text, "en-us+m2"), 3000)
    return samples + np.random.default_rng(0).normal(0, 0.002, len(samples))


def test_a_k2_for_another_torch_stops_only_its_own_engine(pbridge, model, spoken, tmp_path, monkeypatch):
    (tmp_path / "k2.py").write_text("raise ImportError('undefined symbol: _ZN2at')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "k2", raising=False)
    assert pbridge("lang", spoken / "lexicon.txt", tmp_path / "lang")[0] == 0
    one = ("align", spoken / "model", spoken / "test/m7/m7-00.wav")
    assert pbridge(*one, tmp_path / "aligned")[0] == 0
    status, _, error = pbridge(*one, tmp_path / "out", "--engine", "k2")
    assert status == 2 and all(part in error for part in ("undefined symbol", "torch", "pip install"))


def test_audio_cut_mid_word_and_a_beam_of_one_still_give_a_path(model, tmp_path, engine):
    (tmp_path / "lm.txt").write_text("call seven")
    samples = said("call seven")
    corpus = [Utterance.from_samples(samples[:n], 16000, id=str(n)) for n in (320, 4000, 9000, len(samples))]
    beams = bridge.Beams(beam=1, lattice_beam=0, min_active=0)
    found = bridge.Recognizer(model, tmp_path / "lm.txt", beams=beams, engine=engine).decode_all(corpus)
    lattices = {int(lattice.id): lattice for lattice in found}
    assert (len(lattices), lattices[320].partial, lattices[len(samples)].best().text) == (
        4,
        True,
        "call seven",
    )
    assert all(own.partial or own.best().text == "call seven" for own in lattices.values())


@pytest.mark.k2
def test_k2_searches_batches_of_any_size_alike(model, flat_lm, monkeypatch):
    from bridge.search.k2_engine import K2Engine

    samples, sizes, search = said("two"), [], K2Engine.search
    corpus = [Utterance.from_samples(samples[8 * n :][:8000], 16000, id=str(n)) for n in range(100)]

    def counted(engine, space, densities, queries, beams):
        sizes.append(len(queries))
        return search(engine, space, densities, queries, beams)

    monkeypatch.setattr(K2Engine, "search", counted)
    results = []
    for size in (1, 10, 100):
        monkeypatch.setattr(
            K2Engine, "batch_frames", property(lambda _, n=size: 50 * n, lambda *_: None), False
        )
        lattices = bridge.Recognizer(model, flat_lm, engine="k2").decode_all(corpus[:size])
        results.append({x.id: [word[:3] for word in x.best().intervals] for x in lattices})
        assert max(sizes) == size
    assert results[0].items() <= results[1].items() <= results[2].items()


@pytest.mark.parametrize("extra", ["<unk> SPN\n+BREATH+ SPN", "!SIL SIL\n<sil> SIL"])
def test_noises_and_silent_words_leave_lg_determinisable(tmp_path, extra):
    import kaldifst

    (tmp_path / "dict").write_text(f"to 0.7 T UW\ntwo 1.0 T UW\n{extra.replace(' ', ' 1.0 ')}")
    first, second = (line.split()[0] for line in extra.splitlines())
    lm = kneser_ney([["to", first, "two"], [second, first, first], ["two", second]], 2)
    make_lang(tmp_path / "dict", tmp_path / "lang", lm=lm)
    fst = kaldifst.StdVectorFst.read(str(tmp_path / "lang/LG.fst"))
    labels = [[arc.ilabel for arc in kaldifst.ArcIterator(fst, state)] for state in range(fst.num_states)]
    assert fst.num_states > 3 and all(len(set(own)) == len(own) for own in labels)


@pytest.mark.parametrize("space", ["\u3000", "\xa0", "\v"])
def test_every_reader_takes_odd_white_space_for_a_space(tmp_path, space):
    (tmp_path / "file").write_text(f"to{space}T{space}UW\n")
    assert Lexicon.read(tmp_path / "file").spell(Lexicon.read(tmp_path / "file")["to"][0]) == "T UW"
    assert read_sentences(tmp_path / "file") == [["to", "t", "uw"]]
    assert bridge.score(tmp_path / "file", {"to": "T UW"}).wer == 0
    (tmp_path / "lm").write_text(f"\\data\\\nngram 1=2\n\\1-grams:\n-1 </s>\n-1 a{space}b\n\\end\\\n")
    with pytest.raises(InputError, match=rf"lm:5: .*U\+{ord(space):04X}"):
        NgramModel.read(tmp_path / "lm")


def test_a_language_model_decodes_alike_in_capitals_gzipped_and_cached(model, spoken, tmp_path):
    text, utterance = (spoken / "flat.arpa").read_text(), Utterance.from_samples(said("call two"), 16000)
    (tmp_path / "lm.arpa.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "upper.arpa").write_text(text.upper())
    files = [spoken / "flat.arpa", tmp_path / "lm.arpa.gz", tmp_path / "lm.arpa.gz", tmp_path / "upper.arpa"]
    first, *others = (list(bridge.Recognizer(model, lm).decode(utterance)) for lm in files)
    assert others == [first] * 3
    for name, content in (
        ("lm.binary", b"mmap lm http\n\0\0"),
        ("lm.bin", b"Trie Language Model\x03\xff\xfe"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}.* is not"):
            bridge.Recognizer(model, tmp_path / name)


def test_a_repeated_word_has_a_ctm_row_each_time(model, spoken, tmp_path):
    samples = np.tile(said("nine"), 3)
    bridge.decode(model, Utterance.from_samples(samples, 16000), tmp_path, spoken / "flat.arpa")
    rows = [line.split() for line in (tmp_path / "words.ctm").read_text().splitlines()]
    assert [(row[4], int(float(row[2]) * 48000 / len(samples))) for row in rows] == [
        ("nine", n) for n in range(3)
    ]
    assert all(0 <= float(row[5]) <= 1 for row in rows)


def test_any_rate_aligns_and_a_replaced_file_is_heard_afresh(model, tmp_path, caplog):
    samples, aligner = said("dial zero nine"), bridge.Aligner(model)  # a closure would blur a word's start
    (tmp_path / "a.txt").write_text("dial zero nine")

    def starts(rate, lead):
        soundfile.write(
            tmp_path / "a.wav", soxr.resample(np.append(samples[:lead], samples), 16000, rate), rate
        )
        return np.array([word.start for word in aligner.align(tmp_path).words]) - lead / 16000

    expected = starts(16000, 0)
    for rate, lead in ((16000, 2400), (44100, 0), (48000, 2400), (8000, 0)):
        assert "sampled below" not in caplog.text
        np.testing.assert_allclose(starts(rate, lead), expected, atol=0.05)
    assert "sampled below the model's 16000 Hz" in caplog.text


def test_unknown_words_and_numerals_keep_their_spelling_and_are_timed_or_flagged(model, tmp_path):
    text = "$43,000 on CBS 11 ninetwo"
    utterance = Utterance.from_samples(said("43000 dollars on CBS 11 nine two"), 16000, text)
    alignment = bridge.Aligner(model).align(utterance)
    flagged = {flag.word for flag in alignment.flags}
    assert [word.label for word in alignment.words] == text.split()
    assert all(word.end > word.start or n in flagged for n, word in enumerate(alignment.words))
    bridge.align(model, Utterance.from_samples(said("call nine two"), 16000, "call ninetwo"), tmp_path)
    assert Lexicon.read(tmp_path / "guessed.txt")["ninetwo"][0].phones[0].base == "N"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "heading", ['"ooTextFile"\nObject class = "TextGrid"', '"ooTextFile short"\n"TextGrid"']
)
def test_short_textgrids_old_and_new(tmp_path, heading, encoding):
    text = SHORT_GRID.replace('"ooTextFile"\nObject class = "TextGrid"', heading)
    (tmp_path / "a.TextGrid").write_text(text, encoding=encoding, newline="\r\n")
    assert [own[:4] for own in read_passages(tmp_path / "a.TextGrid")] == [
        ('say "ʃ"', None, 0, 0.5),
        ("no", None, 0.5, 1),
    ]


@pytest.mark.parametrize(
    "table",
    [
        'Session 1\n\nID\tSpeaker\tText\tGender\n\t\t\t\na\tann\t"call,\ntwo"\tf\n',
        '\ufeffid,speaker,text,gender\r\na,ann,"call, two",f\r\n,,,\r\n',
        "id;speaker;text;gender\n\ufeffa; ann ;call, two;f",
    ],
)
def test_a_table_of_utterances_reads_alike_however_it_was_saved(tmp_path, table):
    soundfile.write(tmp_path / "a.wav", np.zeros(1600), 16000)
    (tmp_path / "utterances.tsv").write_bytes(table.encode())
    (utterance,) = bridge.read_corpus(tmp_path)
    assert (utterance.speaker, utterance.text, utterance.labels) == ("ann", "call, two", {"gender": "f"})


def test_a_model_serves_as_a_lexicon(model, spoken):
    assert bridge.lexicon_of(spoken / "model").entries == model.lexicon.entries
    report = bridge.check(Utterance.from_samples(np.zeros(1600), 16000, "garden xqzt"), "en")
    assert report.unknown_words == {"xqzt": 1}
