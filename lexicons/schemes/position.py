"""Schemes that tag a phone with its place in a larger unit (H2)."""

from collections.abc import Iterator
from functools import cache

from lexicons.entries import Entry
from lexicons.languages.syllables import Syllable
from lexicons.lexicon import Lexicon
from lexicons.schemes.naming import recorded
from lexicons.schemes.tagging import Phones, language_of, tagged_as, tagged_span, with_variants

WORD_POSITION, SYLLABLE_POSITION, UTTERANCE = "word_position", "syllable_position", "utterance"


@cache
def _positions(length: int) -> list[str]:
    return ["single"] if length == 1 else ["initial", *["medial"] * (length - 2), "final"]


def placed_in_word(phones: Phones) -> Phones:
    return tagged_as(phones, WORD_POSITION, _positions(len(phones)))


@recorded
def word_position(lexicon: Lexicon) -> Lexicon:
    """Tag `word_position` as `initial`, `medial`, `final` or `single`."""
    return lexicon.rewritten(entry.spoken_as(placed_in_word(entry.phones)) for entry in lexicon)


@recorded
def syllable_position(lexicon: Lexicon) -> Lexicon:
    """Tag `syllable_position` as `onset`, `nucleus`, `coda` or, between two nuclei, `glide`."""
    language = language_of(lexicon, "syllable-position")
    glides = {p for p in lexicon.phones if (sound := language.sound(p.base)) and sound.manner == "glide"}

    def placed(phones: Phones, syllables: list[Syllable]) -> Phones:
        values, last = list[str](), -3
        for start, nucleus, stop, _ in syllables:
            values += [*["onset"] * (nucleus - start), "nucleus", *["coda"] * (stop - nucleus - 1)]
            if nucleus == last + 2 and phones[last + 1] in glides:
                values[last + 1] = "glide"
            last = nucleus
        return tagged_as(phones, SYLLABLE_POSITION, values) if values else phones

    return lexicon.rewritten(e.spoken_as(placed(e.phones, lexicon.syllables(e))) for e in lexicon)


@recorded
def utterance_position(lexicon: Lexicon) -> Lexicon:
    """Add forms for an utterance's `initial`, `final` and `single` word. Graphs allow each only there."""

    def variants(entry: Entry) -> Iterator[tuple[str, Phones]]:
        for place in ("initial", "final", "single"):
            yield place, tagged_span(entry.phones, 0, len(entry.phones), UTTERANCE, place)

    return with_variants(lexicon, UTTERANCE, variants)
