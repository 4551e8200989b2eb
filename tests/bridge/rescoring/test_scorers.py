import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest

import bridge
from bridge import InputError, NgramScorer
from lexicons import NgramModel
from tests.lattices import SYMBOLS, assert_same_paths, contents, every_path, random_lattice
from tests.oracles import arpa_text, random_ngrams


def random_model(seed, order, words=("no", "go", "'em", "né")):
    ngrams = random_ngrams(random.Random(seed), words, order)
    return ngrams, NgramModel.parse("lm", arpa_text(ngrams, order))


def log_probability(ngrams, order, words):
    def backed_off(gram):
        return ngrams[gram][0] if gram in ngrams else ngrams.get(gram[:-1], (0, 0))[1] + backed_off(gram[1:])

    words = ("<s>", *words, "</s>")
    return math.log(10) * sum(backed_off(words[max(n + 1 - order, 0) : n + 1]) for n in range(1, len(words)))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_an_ngram_model_gives_every_path_its_exact_score(seed, order):
    lattice, (ngrams, model) = random_lattice(seed), random_model(seed, order)
    rescored = lattice.rescore(new=NgramScorer(model))
    assert_same_paths(rescored, lattice)
    for words, path, _ in every_path(rescored):
        assert rescored.scores["new"][path].sum() == pytest.approx(
            log_probability(ngrams, order, words), abs=1e-4
        )
    assert rescored.best(new=0).intervals == [pytest.approx(x) for x in lattice.best().intervals]


@pytest.mark.k2
@pytest.mark.parametrize("order", [1, 2, 4])
def test_k2_rescores_a_batch_as_the_native_engine_does(order):
    lattices, scorer = (
        [random_lattice(seed) for seed in range(8)],
        NgramScorer(random_model(0, order, ("no", "go"))[1]),
    )
    batch = bridge.K2Batch.of(lattices).rescore(lm=scorer, again=scorer)
    for lattice, found, best in zip(lattices, batch.lattices(), batch.best(lm=5), strict=True):
        expected = lattice.rescore(lm=scorer, again=scorer)
        assert_same_paths(found, expected, columns=list(expected.scores))
        assert best.intervals == [pytest.approx(x, abs=1e-4) for x in expected.best(lm=5).intervals]


def test_a_word_that_the_model_lacks_is_unk_or_else_its_rarest_word(caplog):
    lattice = random_lattice(1)
    ngrams, model = random_model(0, 2, ("NO", "'EM", "NÉ", "<unk>"))
    for words, path, _ in every_path(rescored := lattice.rescore(lm=NgramScorer(model))):
        words = ["<unk>" if word == "go" else word.upper() for word in words]
        assert rescored.scores["lm"][path].sum() == pytest.approx(log_probability(ngrams, 2, words), abs=1e-4)
    assert "scored as <unk>: go" in caplog.text
    rescored = lattice.rescore(lm=NgramScorer(NgramModel.flat(["no", "so", "to"])))
    for words, path, _ in every_path(rescored):
        assert rescored.scores["lm"][path].sum() == pytest.approx(-math.log(4) * (len(words) + 1), abs=1e-4)


def test_a_function_of_a_hypothesis_reorders_the_best_strings():
    lattice = random_lattice(4)
    rescored = lattice.rescore(long=bridge.per_hypothesis(lambda x: 100.0 * len(x.words), nbest=6))
    assert rescored.best(long=0).text == lattice.best().text
    assert (
        len(rescored.best().words) == max(len(x.words) for x in lattice.nbest(6)) > len(lattice.best().words)
    )


def test_a_causal_model_scores_a_tree_of_hypotheses_as_it_does_each_alone():
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    name, texts = (
        "distilbert/distilgpt2",
        ["I KNOW THE WAY", "I NO THE WAY", "I KNOW THE WEIGH", "I KNOW", ""],
    )
    scorer, model = bridge.CausalLmScorer(name), transformers.AutoModelForCausalLM.from_pretrained(name)
    found = scorer.log_probabilities(texts)
    for text, score in zip(texts[:-1], found, strict=False):
        ids = torch.tensor([[50256, *scorer._tokenizer(f"{text.capitalize()}.")["input_ids"]]])
        assert score == pytest.approx(-model(ids, labels=ids).loss.item() * (ids.shape[1] - 1), abs=1e-2)
    assert scorer._packed
    assert found[0] > max(found[1:3])
    lattice = random_lattice(0)
    assert lattice.rescore(gpt=scorer).best(gpt=0).text == lattice.best().text


def test_durations_prefer_the_lengths_that_were_spoken(model, spoken, flat_lm):
    scorer = bridge.DurationScorer(bridge.Aligner(model).align_all(spoken / "train"), model.lexicon)
    lattice = next(bridge.Recognizer(model, flat_lm).decode_all(spoken / "test"))
    lattice = lattice.of_paths([lattice.best()])
    scores = [
        replace(lattice, times=lattice.times * k).rescore(d=scorer).best().scores["d"] for k in (0.3, 1, 3)
    ]
    assert scores[0] < 2 * scores[1] > scores[2]
    with pytest.raises(InputError, match="duration scorer needs word times"):
        replace(lattice, word_aligned=False).rescore(d=scorer)


def test_tuning_finds_the_hidden_weights_and_ignores_noise():
    lattices, references, noise = [], {}, np.random.default_rng(0)
    for seed in range(150):
        lattice = random_lattice(seed, 7).rescore(
            good=lambda _: noise.normal(), wild=lambda _: 1e4 * noise.normal()
        )
        references[lattice.id] = lattice.best(lm=1, good=4, wild=0).text
        lattices.append(lattice)
    tuned = bridge.tune(lattices, references)
    assert tuned.wer < 5 < 40 < tuned.wer_before
    assert tuned.weights["good"] / tuned.weights["lm"] == pytest.approx(4, rel=0.25)
    assert (tuned.weights["acoustic"], bridge.tune(lattices, references, fixed=["lm"]).weights["lm"]) == (
        1,
        2,
    )


def test_a_paired_interval_sees_a_small_steady_gain():
    references = {str(n): "a " * 20 for n in range(60)}
    worse, better = ({str(n): "a " * (n % 15 + more) for n in range(60)} for more in (0, 1))
    before, after = bridge.score(references, worse), bridge.score(references, better)
    assert after.interval[1] > before.interval[0]
    gain = bridge.compare(before, after)
    assert gain.change == pytest.approx((-5, -5))
    assert gain.interval[0] < gain.reduction == pytest.approx(100 / 13)


def test_the_old_model_comes_out_of_kaldis_graph_costs(tmp_path):
    (_, old), (_, new), lattice = random_model(0, 2), random_model(1, 3), random_lattice(0)
    lattice = lattice.with_scores("pronunciation", lattice.scores["lm"]).weighted(pronunciation=2.0)
    bridge.write_lattices([lattice.rescore(lm=NgramScorer(old))], tmp_path, "kaldi")
    (found,) = bridge.Rescorer({"lm": NgramScorer(new)}, old_lm=old).rescore_all(tmp_path)
    assert_same_paths(found, lattice.rescore(lm=NgramScorer(new)), columns=list(lattice.scores))


def test_a_model_recovers_word_times_and_keeps_the_scores(model, spoken):
    lexicon = model.lexicon.with_guesses(["too", "won", "ate"])
    lm = NgramModel.flat(entry.word.plain for entry in lexicon)
    lattices = list(bridge.Recognizer(model, lm, lexicon=lexicon).decode_all(spoken / "test"))
    untimed = [replace(x, times=x.times * np.nan) for x in lattices]
    untimed[0] = replace(untimed[0], utterance=None)
    failure, *timed = bridge.Rescorer(model=model).rescore_all(untimed)
    assert "needs its audio" in failure.reason
    for found, lattice in zip(timed, lattices[1:], strict=True):
        assert found.best().scores == pytest.approx(lattice.best().scores)
        assert [x[1:3] for x in found.best().intervals] == [
            pytest.approx(x[1:3], abs=0.04) for x in lattice.best().intervals
        ]
    assert max(len(contents(x)) for x in timed) > 1


def test_the_command_rescores_tunes_and_lets_the_other_lattices_go_on(pbridge, tmp_path, engine):
    lattices, (ngrams, model) = [random_lattice(seed) for seed in range(30)], random_model(0, 3)
    bridge.write_lattices(lattices, tmp_path / "in", "slf")
    (tmp_path / "in/cut.slf").write_text("VERSION=1.0\nN=4 L=9\nI=0")
    (tmp_path / "lm.arpa").write_text(arpa_text(ngrams, 3), encoding="utf-8")
    (tmp_path / "mine.py").write_text(
        "def go(arc):\n"
        "    sound = float('nan') if arc.utterance == 'id2' else 1 / (arc.utterance != 'id1')\n"
        "    return sound * (arc.word.plain == 'go')"
    )
    expected = {
        x.id: x.rescore(lm=NgramScorer(model), mine=lambda arc: arc.word == SYMBOLS[3]) for x in lattices
    }
    (tmp_path / "ref").write_text(
        "".join(f"{id} {x.best(mine=9).text}\n" for id, x in expected.items()), encoding="utf-8"
    )
    scorers = "--scorer", f"mine=python:{tmp_path}/mine.py:go", "--scorer", f"arpa:{tmp_path}/lm.arpa"
    command = "rescore", tmp_path / "in", tmp_path / "out", *scorers, "--engine", engine, "--overwrite"

    status, out, _ = pbridge(*command, "--weight", "mine=9", "--nbest", 3)
    assert (status, "28 of 31" in out) == (1, True)
    assert all(reason in out for reason in ("cut short", "raised ZeroDivisionError", "not one finite number"))
    text = (tmp_path / "out/text").read_text(encoding="utf-8").splitlines()
    assert text == sorted(
        " ".join([id, *x.best(mine=9).words]) for id, x in expected.items() if id not in ("id1", "id2")
    )
    assert len((tmp_path / "out/nbest.tsv").read_text(encoding="utf-8").splitlines()) == 1 + 3 * 28
    pbridge(*command, "--tune", tmp_path / "in", tmp_path / "ref", "--weight", "lm=2", "--mbr")
    weights = json.loads((tmp_path / "out/weights.json").read_text())
    assert (weights["lm"], weights["mine"] > 4) == (2, True)
    status, _, error = pbridge(*command, "--weight", "mien=1")
    assert (status, "no score 'mien'" in error) == (2, True)


def test_rescoring_with_nothing_repeats_the_decoding(model, spoken, tmp_path, pbridge, dot):
    utterances = [
        replace(u, id=f"{u.id}-part", start=0.05, duration=u.duration - 0.05)
        for u in bridge.read_corpus(spoken / "test")
    ]
    bridge.decode(model, utterances, tmp_path / "first", spoken / "flat.arpa")
    assert pbridge("rescore", tmp_path / "first", tmp_path / "second")[0] == 0
    for name in ("text", "words.ctm"):
        assert (tmp_path / "second" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()
    assert pbridge("show", min((tmp_path / "second/lattices").iterdir()), "-o", tmp_path / "a.svg")[0] == 0
    assert utterances[0].text.split()[0] in (tmp_path / "a.svg").read_text()
