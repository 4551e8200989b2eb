"""A plug-in that adds a scheme and a scorer. Its pyproject.toml gives them their names."""

from collections.abc import Callable
from itertools import pairwise

from bridge.lattice.lattice import Arc
from lexicons import Entry, Lexicon, Phone
from lexicons.schemes import language_of, recorded


@recorded  # so that a model applies it to words that are added later, too
def clipping(lexicon: Lexicon) -> Lexicon:
    """`--scheme clipping` tags each vowel before a voiceless consonant, which shortens it."""
    language = language_of(lexicon, "clipping")

    def said(phone: Phone, following: Phone) -> Phone:
        this, after = language.sound(phone.base), language.sound(following.base)
        return (
            phone.tagged(clipped="yes") if this and after and this.is_nucleus and not after.voiced else phone
        )

    def clipped(entry: Entry) -> Entry:
        return entry.spoken_as((*(said(*pair) for pair in pairwise(entry.phones)), entry.phones[-1]))

    return lexicon.rewritten(map(clipped, lexicon))


def boost(words: str, bonus: float = 50.0) -> Callable[[Arc], float]:
    """`--scorer boost:WORD+WORD,bonus=50` favours those words."""
    favoured = set(words.lower().split("+"))
    return lambda arc: bonus if arc.word.plain.lower() in favoured else 0.0
