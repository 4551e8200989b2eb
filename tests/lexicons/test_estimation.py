"""Estimated language models, against the formulas written out with dictionaries."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicons import ClassBigram, InputError, NgramModel, SemiFactoredBigram, kneser_ney, prosodic_bigram
from lexicons.lm.prosodic import TAGS
from lexicons.lm.semi_factored import english_tagger
from lexicons.lm.texts import read_labelled, read_sentences

texts = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), min_size=1, max_size=30)


def zipf_text(seed, count=300):
    dice, words = random.Random(seed), [f"w{n}" for n in range(200)]
    return [
        dice.choices(words, [1 / (n + 1) for n in range(200)], k=dice.randint(1, 9)) for _ in range(count)
    ]


def textbook_kneser_ney(text, order):
    padded = [["<s>", *words, "</s>"] for words in text]
    raw = Counter(
        tuple(s[i : i + n]) for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1)
    )
    preceded = Counter(gram[1:] for gram in raw)
    counts = {g: raw[g] if len(g) == order or g[0] == "<s>" else preceded[g] for g in raw if g != ("<s>",)}
    size, discounts, following = len({word for words in text for word in words}) + 2, {}, {}
    for n in range(1, order + 1):
        t = Counter(count for gram, count in counts.items() if len(gram) == n)
        d = [
            k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] if t[1] * t[2] * t[3] else 0
            for k in (1, 2, 3)
        ]
        discounts[n] = [0, *d] if min(d) > 0 else [0, 0.5, 1, 1.5]
    for gram, count in counts.items():
        following.setdefault(gram[:-1], []).append(count)

    def probability(gram):
        lower = probability(gram[1:]) if len(gram) > 1 else 1 / size
        if gram[:-1] not in following:
            return lower
        others, own, d = following[gram[:-1]], counts.get(gram, 0), discounts[len(gram)]
        return (own - d[min(own, 3)] + sum(d[min(count, 3)] for count in others) * lower) / sum(others)

    return probability


def check_against_textbook(text, order, test):
    lm, probability = kneser_ney(text, order), textbook_kneser_ney(text, order)
    for words in test:
        padded = ("<s>", *words, "</s>")
        grams = [
            padded[max(n - order + 1, 0) : n + 1] for n in range(1, len(padded)) if padded[n] in lm.vocabulary
        ]
        expected = math.exp(-np.mean([math.log(probability(gram)) for gram in grams]))
        assert lm.perplexity([words]) == pytest.approx(
            (expected, len(words) + 1, len(words) + 1 - len(grams))
        )


def totals(lm):
    """The sum over all words after each history of two."""
    ids = range(len(lm.vocabulary))
    rows = np.array(list(itertools.product(*[ids] * min(len(lm.orders), 3))))
    return np.exp(-lm.costs(rows)).reshape(-1, len(ids)).sum(axis=1)


@given(texts, st.integers(1, 4), texts)
def test_kneser_ney_on_tiny_texts(text, order, test):
    check_against_textbook(text, order, test[:3])
    assert totals(kneser_ney(text, order)) == pytest.approx(1)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_kneser_ney_with_estimated_discounts(order):
    check_against_textbook(zipf_text(0), order, zipf_text(1, 30))


def test_a_vocabulary_turns_other_words_unknown_and_gives_its_unseen_ones_a_share():
    lm = kneser_ney(["a b a", "c a"], 2, ["a", "z"])
    assert lm.vocabulary == ["<unk>", "<s>", "</s>", "a", "z"]
    assert totals(lm) == pytest.approx(1)
    assert lm.perplexity(["z b"])[1:] == (3, 1)
    assert kneser_ney(["a b a", "c a"], 2, 1).vocabulary[3:] == ["a"]
    with pytest.raises(InputError, match="none of the text's words"):
        kneser_ney(["a b"], 2, ["A"])


def test_text_is_read_as_people_write_it(tmp_path):
    (tmp_path / "text").write_text("<s> “Well,” she said — well. </s>\r\n\r\n***\n", "utf-16")
    assert read_sentences(tmp_path / "text")[0] == ["well", "she", "said", "well"]
    assert read_sentences(["A B, <unk>"]) == [["A", "B", "<unk>"]]
    assert read_sentences(["<s> A b, </s>"], verbatim=True) == [["A", "b,"]]


def labelled(seed, count=200):
    """Nouns end phrases and take accents; determiners do neither."""
    dice = random.Random(seed)

    def phrase():
        noun = dice.choice(["cat", "dog", "house", "table"])
        return f"{dice.choice(['the', 'a'])} {noun}{'4' * (dice.random() < 0.8)}[prominent=yes]"

    return [" ".join(phrase() for _ in range(dice.randint(1, 3))) for _ in range(count)]


def test_labels_come_from_text_or_either_table(tmp_path):
    expected = [["the[initial=yes]", "cat[final=yes][prominent=yes]", "sat[initial=yes]"]]
    assert read_labelled(["The cat4[prominent=yes], BRK sat."]) == expected
    (tmp_path / "a").write_text(
        "<file>\tx\nThe\t0\t0\t.1\ncat\t1\t2\t.1\n,\tNA\tNA\tNA\nsat\t0\t1\t.1\n<file>\ty\nIt\tNA\tNA\n"
    )
    (tmp_path / "b").write_text(
        "utterance\tword\tboundary\tprominence\nx\tTHE\t0\t0\nx\tCAT\t2\t2\nx\tSAT\t0\t0\n"
    )
    assert read_labelled(tmp_path / "a") == read_labelled(tmp_path / "b") == expected
    (tmp_path / "b").write_text("utterance word boundary prominence\nx THE 0 0\nx CAT 4 2\n")
    with pytest.raises(InputError, match="b:3: expected a word, then levels"):
        read_labelled(tmp_path / "b")
    with pytest.raises(InputError, match="marks no boundaries"):
        read_labelled(["the cat sat"])


def test_the_bigram_of_h4_has_every_word_in_eight_tags():
    lm = prosodic_bigram(labelled(0))
    assert len(lm.vocabulary) == 3 + 6 * 8
    assert totals(lm) == pytest.approx(1)
    likely, unlikely = (lm.perplexity(read_labelled([s])) for s in ("a dog4[prominent=yes]", "a4 dog"))
    assert likely.perplexity * 5 < unlikely.perplexity < math.inf


def test_the_bigram_of_h5_sums_to_one_and_carries_prosody_over_to_unlabelled_words():
    assert english_tagger(["the", "garden", "grew"]) == ["DT", "NN", "VBD"]
    model = SemiFactoredBigram(
        labelled(0), base=kneser_ney(["THE CAT A DOG THE HOUSE A TABLE THE GARDEN"], 2)
    )
    words, tags = range(len(model.base.vocabulary)), range(len(TAGS))
    events = np.array(list(itertools.product(words, tags, words, tags))).T
    assert model.probabilities(*events).reshape(len(words) * len(tags), -1).sum(axis=1) == pytest.approx(1)
    likely, unlikely = (model.perplexity([s]) for s in ("the garden4[prominent=yes]", "the4 garden"))
    assert likely.perplexity * 5 < unlikely.perplexity

    model = SemiFactoredBigram(labelled(0))
    lm, test = model.to_ngram(), read_labelled(labelled(1, 20))
    assert totals(lm) == pytest.approx(1)
    assert lm.perplexity(test).perplexity == pytest.approx(model.perplexity(test).perplexity)
    assert len(model.to_ngram(40).orders[1].cost) == 40
    assert totals(model.to_ngram(40)) == pytest.approx(1)


def test_predecessor_and_successor_classes_are_found_separately():
    # `a` and `an` follow the same words, but lead to different ones.
    dice, nouns = random.Random(0), {"a": ["cat", "dog", "hen"], "an": ["owl", "eel", "ant"]}
    text = [
        [dice.choice(["see", "hear"]), x, dice.choice(nouns[x])] for x in dice.choices(["a", "an"], k=600)
    ]
    model = ClassBigram(text, classes=6, composites=0)

    def same(classes, *words):
        return len({classes[model.vocabulary.index(word)] for word in words}) == 1

    assert [same(model.to_classes, "a", "an"), same(model.from_classes, "a", "an")] == [True, False]
    assert [same(model.to_classes, "cat", "owl"), same(model.from_classes, "cat", "owl")] == [False, True]
    assert model.perplexity(text).perplexity == pytest.approx(12 ** (1 / 4), rel=0.02)


def test_the_class_model_as_arpa_is_exact_or_pruned_and_still_sums_to_one(tmp_path):
    text = [[*words, "of", "the", "end"] for words in zipf_text(0, 100)]
    model = ClassBigram(text, classes=12, composites=6)
    assert "of+the+end" in model.vocabulary
    model.to_ngram().write(tmp_path / "lm.arpa")
    test = [[*words, "of", "the", "end"] for words in zipf_text(0, 20)]
    assert NgramModel.read(tmp_path / "lm.arpa").perplexity(test) == pytest.approx(
        model.perplexity(test), rel=1e-4
    )
    pruned = model.to_ngram(500)
    assert 400 < len(pruned.orders[1].cost) <= 500
    assert totals(pruned) == pytest.approx(1)
