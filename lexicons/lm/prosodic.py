"""The bigram over words and their prosodic tags (H4)."""

from functools import cache
from itertools import product

from lexicons.entries import YES, Word
from lexicons.lm.kneser_ney import SPECIAL, Vocabulary, choose_vocabulary, kneser_ney
from lexicons.lm.ngram import NgramModel
from lexicons.lm.texts import PROSODIC_TAGS, Sentences, TextLike, read_labelled

# The eight tags, as sets of marks. Sentence marks and `<unk>` have only the first.
TAGS = [
    {name: YES for name, on in zip(PROSODIC_TAGS, flags, strict=True) if on}
    for flags in product([False, True], repeat=len(PROSODIC_TAGS))
]


def prosodic_bigram(text: TextLike, vocabulary: Vocabulary = None) -> NgramModel:
    """H4: every word in all eight tags, backing off to the unigram and then to a uniform distribution."""
    sentences = read_labelled(text)
    plain = list(choose_vocabulary(without_tags(sentences), vocabulary))[len(SPECIAL) :]
    return kneser_ney(sentences, 2, [str(Word(word).tagged(**tags)) for word in plain for tags in TAGS])


def without_tags(sentences: Sentences) -> list[list[str]]:
    plain = cache(lambda token: Word.parse(token).plain)
    return [list(map(plain, words)) for words in sentences]
