"""Unseen units back off to phones, so training must hear phones that only common units contain."""

from collections import Counter
from dataclasses import replace

from bridge.corpus.utterance import Corpus, Utterance
from lexicons import Entry, Lexicon, Word

_FEWEST_EXAMPLES = 10  # of a phone
_EVERY = 3  # of a word's tokens, at most one in so many is given up
_ALIAS = "\N{DOTTED CIRCLE}"  # marks a word that is spelled in phones


def with_phones_heard(corpus: Corpus, units: Lexicon, phones: Lexicon) -> tuple[Corpus, Lexicon]:
    """With a few tokens respelled, as words that are only for training."""
    tokens = corpus.token_counts()
    heard, passed, added = Counter[str](), Counter[str](), list[Entry]()
    for token in filter(units.__contains__, tokens):
        heard.update(dict.fromkeys((phone.base for phone in units[token][0].phones), tokens[token]))

    def respelled(token: str) -> str:
        bases = [phone.base for phone in phones[token][0].phones] if token in phones else []
        passed[token] += 1
        if passed[token] % _EVERY or all(heard[base] >= _FEWEST_EXAMPLES for base in bases):
            return token
        heard.update(bases)
        alias = Word(_ALIAS + phones[token][0].word.plain)
        added.extend(entry._replace(word=alias) for entry in phones[token])
        return alias.plain

    def rewritten(utterance: Utterance) -> Utterance:
        return (
            utterance
            if utterance.prosody
            else replace(utterance, text=" ".join(map(respelled, utterance.words(units))))
        )

    return Corpus(map(rewritten, corpus), corpus.failures), units.rewritten([*units, *added])


def without_aliases(lexicon: Lexicon) -> Lexicon:
    return lexicon.rewritten(entry for entry in lexicon if not entry.word.plain.startswith(_ALIAS))
