import itertools
import math

import numpy as np
import pytest
import torch

import bridge
from bridge import Beams, InputError, NeuralModel, Utterance
from lexicons import Entry, Lexicon, NgramModel, Phone, Word
from tests.oracles import best_by_key

WIDE = Beams(1000, 1000, 10**6, 10**6)
WORDS = ["a", "aa", "ab", "b"]


def silent(id="x", text=None):
    return Utterance.from_samples(np.zeros(1600), 16000, text, id)


def readings(letters):
    """Every way to cut the letters into words."""
    if not letters:
        yield ()
    for word in (word for word in WORDS if letters.startswith(word)):
        yield from ((word, *rest) for rest in readings(letters[len(word) :]))


@pytest.mark.parametrize("delimiter", [None, "|"])
@pytest.mark.parametrize("seed", range(3))
def test_ctc_gives_each_string_the_score_of_its_best_labelling(seed, delimiter, engine):
    tokens = ["_", "a", "b", "|"][: 3 + bool(delimiter)]
    emissions = np.log(np.random.default_rng(seed).dirichlet(np.ones(len(tokens)), 6))
    model = NeuralModel.ctc({"x": emissions}, tokens, frames_per_second=50, delimiter=delimiter)
    lattice = bridge.Recognizer(model, NgramModel.flat(WORDS), engine=engine, beams=WIDE).decode(silent())

    def strings(labels):
        letters = "".join(tokens[label] for label, _ in itertools.groupby(labels) if label)
        if not delimiter:
            return readings(letters)
        words = tuple(filter(None, letters.split("|")))
        return [words] * (labels[0] != 3 and letters[-1:] in "|" and set(words) <= set(WORDS))

    every = itertools.product(range(len(tokens)), repeat=6)
    expected = best_by_key((words, emissions[range(6), x].sum()) for x in every for words in strings(x))
    assert {tuple(x.words): x.scores["acoustic"] for x in lattice.nbest(10_000)} == pytest.approx(
        expected, abs=1e-3
    )
    assert lattice.times[-1] == pytest.approx(0.12)


def test_ctc_aligns_and_leaves_pauses_out_of_words(engine):
    frames = "__aa_a___b__"
    emissions = np.where(np.array(list(frames))[:, None] == list("_ab"), 0.98, 0.01)
    model = NeuralModel.ctc({"x": emissions}, ["_", "a", "b"], frames_per_second=120)
    alignment = bridge.Aligner(model, engine=engine).align(silent(text="AA, b"))
    assert [(x.label, round(x.start * 120), round(x.end * 120)) for x in alignment.words] == [
        ("AA,", 2, 6),
        ("b", 9, 10),
    ]


def test_stored_emissions_decode_from_the_command_line_and_fail_singly(pbridge, spoken, tmp_path):
    corpus, folder = bridge.read_corpus(spoken / "test"), tmp_path / "emissions"
    tokens = ["<blk>", *sorted({letter for u in corpus for letter in u.text.lower().replace(" ", "|")})]
    folder.mkdir()
    (folder / "tokens.txt").write_text(
        "".join(f"{token} {n}\n" for n, token in enumerate([*tokens, "#0", "#1"]))
    )
    first, second, *rest = corpus
    np.save(folder / f"{first.id}.npy", np.full((9, len(tokens)), np.nan))
    for u in rest:
        labels = [n for letter in f"{u.text.lower()} ".replace(" ", "|") for n in (tokens.index(letter), 0)]
        np.save(folder / f"{u.id}.npy", 20 * np.eye(len(tokens))[labels])
    model = f"ctc:{folder},frames_per_second=25,delimiter=|"
    status, out, _ = pbridge("decode", model, spoken / "test", tmp_path / "out", "--lm", spoken / "flat.arpa")
    assert (status, "hold NaN" in out, "cannot read" in out) == (1, True, True)
    assert bridge.score(corpus, tmp_path / "out").total.errors == len(f"{first.text} {second.text}".split())
    assert "frames_per_second" in pbridge("align", f"ctc:{folder}", spoken / "test", tmp_path / "aligned")[2]


def test_a_hybrid_network_on_a_models_leaves_decodes_through_its_graph(model, spoken, flat_lm, engine):
    alignments = list(bridge.Aligner(model).align_all(spoken / "test"))
    leaves = model.tying.streams[0].leaves
    by_length = {len(x.utterance.load(16000)): x.leaves for x in alignments}

    class Cheat(torch.nn.Module):
        def forward(self, samples):
            return (
                30.0
                * torch.nn.functional.one_hot(torch.as_tensor(by_length[samples.shape[1]]).long(), leaves)[
                    None
                ]
            )

    hybrid = NeuralModel.hybrid(Cheat(), model, log_priors=np.full(leaves, -math.log(leaves)))
    lattices = bridge.Recognizer(hybrid, flat_lm, engine=engine).decode_all(spoken / "test")
    assert [x.best().text for x in lattices] == [x.utterance.text for x in alignments]


def test_a_hybrid_network_of_phones_falls_back_on_unstressed_ones():
    lexicon = Lexicon(
        Entry(Word(w), tuple(map(Phone.parse, p.split()))) for w, p in [("no", "N OW1"), ("own", "OW1 N")]
    )
    emissions = 20 * np.eye(3)[np.repeat([1, 0, 2, 0, 1], 4)]
    model = NeuralModel.hybrid({"x": emissions}, ["N", "sil", "OW"], lexicon=lexicon, silence="sil", states=2)
    best = bridge.Recognizer(model, NgramModel.flat(["no", "own"])).decode(silent()).best()
    assert [x[:3] for x in best.intervals] == [("no", 0.04, 0.1), ("own", 0.1, 0.16)]
    with pytest.raises(InputError, match="no output 'OW1', which 'no' needs"):
        NeuralModel.hybrid({}, ["N", "SIL"], lexicon=lexicon)


@pytest.mark.slow
def test_wav2vec2_decodes_real_speech_and_long_audio_in_windows(shared, monkeypatch):
    pytest.importorskip("transformers")
    from bridge.runtime import pretrained

    utterance = Utterance.from_file(shared / "timit/dr1-fvmh0/sa2.flac")
    text = "don't ask me to carry an oily rag like that"
    recognizer = bridge.Recognizer(
        "hf:facebook/wav2vec2-base-960h", NgramModel.flat([*text.split(), "rack", "oil"])
    )
    whole = recognizer.decode(utterance)
    monkeypatch.setattr(pretrained, "WINDOW_FRAMES", 60)
    monkeypatch.setattr(pretrained, "MARGIN_FRAMES", 40)
    pieced = recognizer.decode(utterance)
    assert (whole.best().text, pieced.best().text, pieced.times[-1]) == (text, text, whole.times[-1])
