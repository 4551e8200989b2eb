"""Words and prosody together, on synthetic speech whose boundaries and accents are known."""

import json
import runpy
import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bridge
from bridge import DurationSettings, Settings, StreamSettings
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.strengthening import scaled
from bridge.acoustic.tying import PhoneTying
from bridge.recipes import radio_news, with_helsinki_labels
from bridge.runtime.executors import Workers
from bridge.training.tagging import Tagger
from lexicons import Lexicon, SemiFactoredBigram, prosodic_bigram, schemes
from lexicons.forms import with_form_priors
from lexicons.lm.texts import tagged_sentences
from lexicons.prosody import WordProsody
from tests.radio_news import write_radio_news

QUICK = Settings(stages=("mono", "tri"), speeds=())


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    write_radio_news(folder / "corpus")
    return radio_news(folder / "corpus", folder)


@pytest.fixture(scope="module")
def h3(news, tmp_path_factory):
    """A third of its utterances have no labels."""
    partly = [replace(u, prosody=None) if n % 3 == 0 else u for n, u in enumerate(news.train)]
    bridge.train(partly, news.lexicon, QUICK.with_prosody()).save(folder := tmp_path_factory.mktemp("h3"))
    return bridge.Model.load(folder)


def sentences(news):
    return tagged_sentences(utterance.labelled_words() for utterance in news.train)


def recognised(model, lm, corpus, **options):
    best = {x.id: x.best() for x in bridge.Recognizer(model, lm, **options).decode_all(corpus)}
    prosody = bridge.score_prosody(corpus, {id: path.tagged_words for id, path in best.items()})
    return bridge.score(corpus, {id: path.text for id, path in best.items()}).wer, prosody


def test_the_ties_of_h3_survive_training(h3):
    phones, random = h3.lexicon.phones, np.random.default_rng(0)
    windows, states = random.integers(1, len(phones), (3000, 3)), random.integers(3, size=3000)

    def leaves(*tags):
        bare = [phone._replace(tags=tuple(t for t in phone.tags if t[0] not in tags)) for phone in phones]
        return PhoneTying(h3.tying, bare).leaves(windows, states)

    # For the spectra, the pitch and the durations: whether the tag changes any leaf.
    assert (leaves() != leaves("prominent")).any(axis=0).tolist() == [False, True, False]
    assert (leaves() != leaves("final")).any(axis=0).tolist() == [False, False, True]


@pytest.mark.parametrize("kind", ["plain", "H4", "H5"])
def test_one_decoding_gives_words_boundaries_and_accents(h3, news, flat_lm, engine, kind):
    lms = {"plain": lambda _: flat_lm, "H4": prosodic_bigram, "H5": SemiFactoredBigram}
    wer, prosody = recognised(h3, lms[kind](sentences(news)), news.test, engine=engine)
    assert wer < 10
    assert prosody.prominence.f1 > 85
    assert prosody.boundary.f1 > (80 if kind == "H5" else 40)


@pytest.mark.parametrize("estimate", [prosodic_bigram, SemiFactoredBigram])
def test_a_prosodic_language_model_gives_tags_to_a_plain_acoustic_model(model, news, estimate):
    _, prosody = recognised(model, estimate(sentences(news)), news.test)
    assert prosody.boundary.counts.hits >= len(news.test)


def test_a_replacement_dictionary_gets_the_learned_pauses_and_priors(h3, news, tmp_path):
    (tmp_path / "more.txt").write_text(news.lexicon.read_text() + "fine f ay1 n\n")
    lexicon = h3.lexicon_for(tmp_path / "more.txt")
    assert [e.pauses for e in lexicon["six"]] == [e.pauses for e in h3.lexicon["six"]]
    assert [e.probability for e in lexicon["six"]] == pytest.approx(
        [e.probability for e in h3.lexicon["six"]]
    )
    medial, final = lexicon["fine"][:2]
    assert (medial.pauses.after < final.pauses.after, medial.probability > final.probability) == (True, True)


@pytest.mark.parametrize("scheme", ["disfluency", "final-syllable", "syllable-units"])
def test_prosody_combines_with_other_schemes(news, scheme):
    lexicon = schemes.apply_schemes(
        Lexicon.read(news.lexicon), QUICK.with_schemes(scheme).with_prosody().schemes
    )
    assert lexicon.index.tags == {"final", "prominent"}


def test_alignment_finds_the_boundaries_on_either_engine(h3, news, engine):
    aligned = bridge.Aligner(h3, engine=engine).align_all(news.test)
    found = {x.utterance.id: [entry.word for entry in x.entries] for x in aligned}
    assert bridge.score_prosody(news.test, found).boundary.f1 > 50


def test_the_commands_train_decode_score_and_draw(pbridge, news, tmp_path):
    def run(*arguments):
        status, output, _ = pbridge(*arguments)
        assert not status
        return output

    speaker, model = tmp_path / "f2b", tmp_path / "model"
    shutil.copytree(news.lexicon.parent / "corpus/f2b", speaker, ignore=shutil.ignore_patterns("s99"))
    (tmp_path / "quick.toml").write_text(
        'stages = ["mono", "tri"]\nspeeds = []\n[durations]\nfamily = "gamma"'
    )
    run("train", speaker, model, "--lexicon", news.lexicon, "--prosody", "--config", tmp_path / "quick.toml")
    assert {"model.npz", "prosody.npz", "lm.arpa.gz"} < {path.name for path in model.iterdir()}
    run("labels", speaker, tmp_path / "labels")
    run("lm", tmp_path / "labels/prosody.tsv", tmp_path / "lm.npz", "--kind", "semi-factored")
    run("decode", model, speaker, tmp_path / "out", "--lm", tmp_path / "lm.npz")
    assert json.loads(run("score-prosody", speaker, tmp_path / "out", "--json"))["ber"] < 15
    run("show", model, "ay", "--view", "durations", "-o", tmp_path / "ay.svg")
    assert "phrase-final" in (tmp_path / "ay.svg").read_text()


def test_a_corpus_without_labels_is_bootstrapped_from_its_pauses(news, flat_lm):
    settings = QUICK.with_prosody().changed(method="baum-welch", durations=DurationSettings(unit="state"))
    model = bridge.train([replace(u, prosody=None) for u in news.train], news.lexicon, settings)
    assert recognised(model, flat_lm, news.test)[1].boundary.f1 > 50


def tokens(text, labels, spans, *names):
    lexicon = schemes.apply_schemes(Lexicon.from_words(["their", "own", "what", "do"], "en"), names)
    utterance = replace(bridge.Utterance.from_samples(np.zeros(9), 16000, text), prosody=labels)
    tagger = Tagger(bridge.Corpus([utterance]), lexicon, 16000)
    return " ".join(tagger.transcripts({"audio": np.array(spans)}, Workers())["audio"])


def test_labels_become_the_transcripts_of_b4_and_unknown_ones_stay_hidden():
    fluent, text = [(0, 9), (9, 20), (20, 30), (30, 40)], "their own what do"
    labels = tuple(map(WordProsody, [0, 2, 1, 0]))
    assert tokens(text, labels, fluent, "final-rhyme") == "their own[final=yes] what do"
    assert tokens(text, labels, fluent, "initial-rhyme") == "their[initial=yes] own what[initial=yes] do"
    labels = (WordProsody(), WordProsody(), WordProsody(0, 2), WordProsody(2, 0))
    assert tokens(text, labels, [(0, 9), (39, 50), (50, 60), (60, 70)], "final-rhyme", "prominence") == (
        "their[final=yes][prominent=?] own[final=?][prominent=?] what[prominent=yes] do[final=yes]"
    )
    assert (
        tokens("their own, what do", None, fluent, "final-rhyme")
        == "their own,[final=yes] what do[final=yes]"
    )
    assert (
        tokens("their own — what do", None, fluent, "final-rhyme")
        == "their own[final=yes] what do[final=yes]"
    )


def test_form_priors_follow_the_labels_and_unseen_words_follow_the_rare_ones():
    lexicon = schemes.prominence(Lexicon.from_words(["the", "cat", "dog", "owl"], "en"))
    counts = Counter({("the", None): 96, ("cat", "yes"): 2, ("dog", "yes"): 2})
    weighted = with_form_priors(lexicon, {"prominent": counts})
    priors = {str(entry.word): entry.probability for entry in weighted}
    assert priors["the[prominent=yes]"] < 0.05 < priors["cat"] < priors["owl"] < 1
    assert priors["the"] == priors["owl[prominent=yes]"] == 1


def test_strengthening_recovers_planted_factors():
    means = np.tile([[3.0, 1], [-3, -1]], (2, 1)) + 5
    gmm, groups = Gmm(np.arange(5), np.ones(4), means, np.ones((4, 2))), [np.arange(4) < 2, np.arange(4) >= 2]
    observed = 5 + (means - 5) * np.array([0.9, 0.9, 1.3, 1.3])[:, None]
    fitted, factors = scaled(gmm, 1e4 * np.column_stack([np.ones(4), observed, observed**2 + 1]), groups)
    assert factors == pytest.approx([0.9, 1.3], abs=1e-3)
    np.testing.assert_allclose(fitted.means, observed, atol=1e-2)


def test_strengthening_needs_prominence(news):
    with pytest.raises(bridge.InputError, match="needs the scheme `prominence`"):
        bridge.train(news.train, news.lexicon, QUICK.changed(streams=(StreamSettings(strengthening=True),)))


def test_helsinki_labels_are_matched_to_utterances_by_their_text(tmp_path):
    words = ["Well", ",", "the", "sea", "was", "calm", ".", "No", "land", "was", "near"]
    rows = "".join(f"{word}\t{n % 3}\t{2 * (n == 5)}\t0\t0\n" for n, word in enumerate(words))
    (tmp_path / "helsinki-prosody-test.txt").write_text("<file>\t7_21_000001_000000.txt\n" + rows)
    said = bridge.Utterance.from_samples(np.zeros(9), 16000, "OH THE SEA WAS CALM NO", "7-21-0003")
    (labelled,) = with_helsinki_labels(bridge.Corpus([said]), tmp_path)
    assert labelled.prosody == ((None, None), (0, 2), (0, 0), (0, 1), (2, 2), (0, 1))


@pytest.mark.slow
def test_the_radio_news_recipe_gives_every_table(tmp_path, monkeypatch, half_stages):
    write_radio_news(tmp_path / "corpus", stories=1, paragraphs=1, phrases=2)
    (tmp_path / "quick.toml").write_text('stages = ["mono", "tri"]\nspeeds = []')
    flags = ["--corpus", tmp_path / "corpus", "--out", tmp_path / "out", "--config", tmp_path / "quick.toml"]
    monkeypatch.setattr(sys, "argv", ["run.py", *map(str, flags), "--jobs", "1"])
    runpy.run_path(str(Path(__file__).parents[3] / "egs/bu_radio/run.py"), run_name="__main__")
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert [len(results[table]) for table in ("joint", "lexicons", "variants")] == [5, 10, 6]
    assert results["joint"]["H3, H5"]["ber"] < results["joint"]["plain, plain"]["ber"]
    assert not any(step["failures"] for step in results["steps"].values())
