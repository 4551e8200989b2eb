"""Phones for filled pauses, and entries for word fragments (H18)."""

import re
from collections.abc import Iterator

from lexicons.entries import Entry, Phone, Word
from lexicons.errors import InputError
from lexicons.lexicon import Lexicon
from lexicons.lookup import comparable
from lexicons.schemes.naming import applied, recorded
from lexicons.schemes.tagging import language_of

_FRAGMENT = re.compile(r"([^\][]+)\[([^\][=]+)\]")


@recorded
def disfluency(lexicon: Lexicon) -> Lexicon:
    """`UH` becomes `PV`, and `UM` `PV PN`. Each fragment in `lexicon.counts`, as `UNI[QUE]`, gets entries."""
    language = language_of(lexicon, "disfluency")
    if earlier := applied(lexicon):
        raise InputError(f"disfluency adds entries, so it must come before {earlier[0]}")
    cased = str.upper if lexicon.is_upper_case else str
    pauses = [
        Entry(Word(cased(word)), tuple(Phone(lexicon.symbol_for(name)) for name in phones.split()))
        for word, phones in language.filled_pauses.items()
    ]
    fluent = (entry for entry in lexicon if entry.word.plain.lower() not in language.filled_pauses)
    return lexicon.rewritten([*fluent, *pauses, *_fragments(lexicon)])


def _fragments(lexicon: Lexicon) -> Iterator[Entry]:
    """Spelling tells only roughly where the speaker broke off, so a phone more or fewer is allowed."""
    cased = str.upper if lexicon.is_upper_case else str
    tokens = sorted(
        {comparable(token) for token in lexicon.counts if token.count("[") and token not in lexicon}
    )
    found = [(match[0], match[1], match[1] + match[2]) for match in map(_FRAGMENT.fullmatch, tokens) if match]
    whole_words = lexicon.with_guesses(whole for _, _, whole in found)
    for token, said, whole in found:
        for phones in (whole_words.entries[n].phones for n in whole_words.find(whole)):
            likeliest = max(round(len(phones) * len(said) / len(whole)), 1)
            for length in (likeliest, likeliest - 1, likeliest + 1):
                if 0 < length <= len(phones):
                    yield Entry(
                        Word(cased(token)), phones[:length], 1 if length == likeliest else 0.5, guessed=True
                    )
