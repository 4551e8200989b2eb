"""Phones for filled pauses, and entries for word fragments (H18)."""

import heapq
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

from lexicons.entries import Entry, Phone, Word
from lexicons.errors import InputError
from lexicons.lexicon import Lexicon
from lexicons.lookup import comparable
from lexicons.schemes.naming import applied, recorded
from lexicons.schemes.tagging import language_of

_BRACKETED = re.compile(r"([^\][]+)\[([^\][=]+)\]")
_CUT_OFF = re.compile(r"[^\W\d]-(?!-)\W*$")  # two hyphens are a dash
_CONSONANTS = re.compile("[b-df-hj-np-tv-xz]+")
_COMPLETIONS = 3


def fragment(token: str) -> tuple[str, str] | None:
    """The letters said and unsaid, for `UNI[QUE]` or `uni-`. None for a whole word."""
    bare = comparable(token)
    if match := _BRACKETED.fullmatch(bare):
        return match[1], match[2]
    return (bare, "") if _CUT_OFF.search(token) else None


@recorded
def disfluency(lexicon: Lexicon) -> Lexicon:
    """`UH` becomes `PV`, and `UM` `PV PN`. Each `fragment` in `lexicon.counts` gets entries."""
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
    meant = _meant(lexicon)
    whole_words = lexicon.with_guesses(whole for _, _, whole in meant)
    for token, said, whole in meant:
        for phones in (whole_words.entries[n].phones for n in whole_words.find(whole)):
            likeliest = max(round(len(phones) * len(said) / len(whole)), 1)
            for length in (likeliest, likeliest - 1, likeliest + 1):
                if 0 < length <= len(phones):
                    yield Entry(
                        Word(cased(token)), phones[:length], 1 if length == likeliest else 0.5, guessed=True
                    )


def _meant(lexicon: Lexicon) -> list[tuple[str, str, str]]:
    """Each fragment that has no entry, the letters said, and a word that the speaker may have begun."""
    if not (fragments := sorted(set(filter(None, map(fragment, lexicon.counts))))):
        return []
    listed = {entry.word.plain.lower() for entry in lexicon if not entry.guessed}
    words, counts = sorted(filter(str.isalpha, listed)), Counter[str]()
    for token, count in lexicon.counts.items():
        counts[comparable(token)] += 0 if fragment(token) else count

    def completions(said: str) -> list[str]:
        longer = words[bisect_left(words, said + "\0") : bisect_left(words, said + "\U0010ffff")]
        commonest = heapq.nlargest(_COMPLETIONS, longer, counts.__getitem__)
        if _CONSONANTS.fullmatch(said):  # alone, `wh` would be read as the names of two letters
            return commonest or [f"{said}en"]
        return [*commonest, said]

    return [
        (token, said, whole)
        for said, unsaid in fragments
        if (token := f"{said}[{unsaid}]" if unsaid else f"{said}-") not in listed
        for whole in ([said + unsaid] if unsaid else completions(said))
    ]
