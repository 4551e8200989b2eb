"""Schemes for how a word is said: with creak (H19), or in another speaking mode (S6)."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from lexicons.entries import YES, Entry
from lexicons.lexicon import Lexicon
from lexicons.schemes.naming import recorded
from lexicons.schemes.tagging import Phones, language_of, tagged, tagged_span, with_variants

MODE = "mode"
_SONORANTS = ("vowel", "glide", "approximant", "lateral", "trill", "tap", "nasal")


@recorded
def creak(lexicon: Lexicon) -> Lexicon:
    """Add forms whose sonorants are `creaky`: in the `whole` word, or its `initial` or `final` syllable."""
    language = language_of(lexicon, "creak")
    creaky = {
        phone: tagged(phone, "creaky", YES)
        for phone in lexicon.phones
        if (sound := language.sound(phone.base)) and sound.voiced and sound.manner in _SONORANTS
    }

    def variants(entry: Entry) -> Iterator[tuple[str, Phones]]:
        phones, syllables = entry.phones, lexicon.syllables(entry)
        spans = {"whole": (0, len(phones))}
        if len(syllables) > 1:
            spans |= {"initial": (0, syllables[0].stop), "final": (syllables[-1].start, len(phones))}
        for place, (start, stop) in spans.items():
            said = (*phones[:start], *[creaky.get(p, p) for p in phones[start:stop]], *phones[stop:])
            if said != phones:
                yield place, said

    return with_variants(lexicon, "creak", variants)


@recorded
def speaking_mode(
    lexicon: Lexicon,
    *,
    modes: Annotated[str, Meta(pattern=r"^\w+(\+\w+)*$")] = "hyper",
    label: str = "",
    normal: str = "normal",
) -> Lexicon:
    """Add a form in each `mode` besides the normal one, as in `modes=hyper+whisper`.

    Graphs keep to one mode in an utterance. With a `label`, they can also be held to the mode that an
    utterance's label of that name gives; the value `normal` stands for the plain form.
    """

    def variants(entry: Entry) -> Iterator[tuple[str, Phones]]:
        for mode in modes.split("+"):
            yield mode, tagged_span(entry.phones, 0, len(entry.phones), MODE, mode)

    return with_variants(lexicon, MODE, variants)
