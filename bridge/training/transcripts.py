"""Making a corpus's own transcripts fit to train on."""

from dataclasses import replace
from functools import cache

from bridge.corpus.utterance import Corpus, Utterance
from lexicons import Lexicon
from lexicons.lookup import tokenize
from lexicons.readings import readings


def spelled_out(corpus: Corpus, lexicon: Lexicon) -> Corpus:
    """Noises are left to the silence model, and other unknown tokens take their likeliest known reading.

    A transcript with prosodic labels stays as it is, because those go token by token.
    """

    @cache
    def said(token: str) -> tuple[str, ...]:
        if token in lexicon:
            return (token,)
        ways = readings(token, lexicon)
        return next((way for way in ways if all(word in lexicon for word in way)), (token,)) if ways else ()

    def rewritten(utterance: Utterance) -> Utterance:
        tokens = tokenize(utterance.text or "")
        words = [word for token in tokens for word in said(token)]
        if utterance.prosody or words == tokens:
            return utterance
        return replace(utterance, text=" ".join(words), word_times=None)

    return Corpus(map(rewritten, corpus), corpus.failures, corpus.transcripts)
