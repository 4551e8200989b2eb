import math
from dataclasses import replace

import pytest

import bridge
from bridge.demo.synthesis import WORDS
from bridge.recognition import large_models
from lexicons import Lexicon, NgramModel, kneser_ney
from lexicons.plugins import plugin_names
from lexicons.schemes import apply_schemes


@pytest.fixture(scope="module")
def trigram(spoken):
    return kneser_ney(bridge.read_corpus(spoken / "train").transcripts.values(), 3)


def test_a_large_model_is_pruned_for_the_search_and_scores_the_result_whole(
    model, spoken, trigram, tmp_path, monkeypatch
):
    corpus = bridge.read_corpus(spoken / "test").utterances[:3]
    trigram.write(tmp_path / "lm.arpa")
    whole = bridge.Recognizer(model, tmp_path / "lm.arpa")
    monkeypatch.setattr(large_models, "MOST_WHOLE_NGRAMS", 20)
    monkeypatch.setattr(large_models, "LEAST_SEARCHED", 10)
    bridge.Recognizer(model, tmp_path / "lm.arpa")
    monkeypatch.setattr(NgramModel, "parse", None)  # the second start finds everything in the cache
    pruned = bridge.Recognizer(model, tmp_path / "lm.arpa")
    assert len(pruned.space.graph) < len(whole.space.graph) / 2
    for own, other in zip(pruned.decode_all(corpus), whole.decode_all(corpus), strict=True):
        best = own.best()
        assert best.text == other.best().text
        perplexity, words, _ = trigram.perplexity([best.text])
        assert own.scores["lm"][best.arcs].sum() == pytest.approx(-words * math.log(perplexity), abs=1e-3)


def test_a_graph_past_the_limit_is_refused(model, trigram, monkeypatch):
    monkeypatch.setattr("bridge.graph.compiler.MOST_WORD_ARCS", 100)
    with pytest.raises(bridge.InputError, match="decode with a smaller one"):
        bridge.Recognizer(model, trigram)


@pytest.mark.parametrize("scheme", plugin_names("schemes"))
def test_words_that_the_language_model_lacks_may_go_before_any_scheme(scheme, model, spoken):
    given = Lexicon.read(spoken / "lexicon.txt")
    own = replace(model, lexicon=apply_schemes(given.with_counts(dict.fromkeys(WORDS, 3)), [scheme]))
    tokens = [str(entry.word) for entry in own.lexicon if entry.word.plain in WORDS[:5]]
    narrow, whole = own.lexicon_within(given, tokens), own.lexicon_for(given)
    assert len(narrow) < len(whole)
    assert [narrow[token] for token in tokens] == [whole[token] for token in tokens]
