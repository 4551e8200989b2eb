"""Schemes of rhythm: stress, feet, prominence (H2, H3), lengthening (H20) and reduction (H13)."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from msgspec import Meta

from lexicons.entries import YES, Entry, Phone
from lexicons.errors import InputError
from lexicons.languages.syllables import Syllable
from lexicons.lexicon import Lexicon
from lexicons.schemes.boundaries import final_rhyme
from lexicons.schemes.naming import recorded
from lexicons.schemes.tagging import Phones, check_stress, language_of, tagged_as, tagged_span, with_variants

SYLLABLE_STRESS, PROMINENT, TO_BOUNDARY = "syllable_stress", "prominent", "to_boundary"
_DEGREES = {"1": "primary", "2": "secondary", "0": "unstressed"}


def _by_syllable(entry: Entry, syllables: list[Syllable], name: str, values: list[str]) -> Entry:
    spread = [value for s, value in zip(syllables, values, strict=True) for _ in range(s.stop - s.start)]
    return entry.spoken_as(tagged_as(entry.phones, name, spread)) if syllables else entry


@recorded
def stress(lexicon: Lexicon) -> Lexicon:
    """Tag every phone's `syllable_stress` as `primary`, `secondary`, `unstressed` or `reduced`."""
    check_stress(lexicon, "stress")
    language = language_of(lexicon, "stress")

    def is_reduced(phone: Phone) -> bool:
        sound = language.sound(phone.base)
        weakens = language.name_of(phone.base) in language.reduced_vowels
        return bool(sound and (sound.reduced or sound.syllabic or weakens))

    reduced = set(filter(is_reduced, lexicon.phones))

    def stressed(entry: Entry) -> Entry:
        syllables = lexicon.syllables(entry)
        values = [
            "reduced" if s.stress == "0" and entry.phones[s.nucleus] in reduced else _DEGREES[s.stress]
            for s in syllables
        ]
        return _by_syllable(entry, syllables, SYLLABLE_STRESS, values)

    return lexicon.rewritten(map(stressed, lexicon))


@recorded
def foot(lexicon: Lexicon) -> Lexicon:
    """Tag `foot` as `head` (a stressed syllable), `tail` (up to the next) or `unfooted`."""
    check_stress(lexicon, "foot")

    def footed(entry: Entry) -> Entry:
        syllables, values, weak = lexicon.syllables(entry), [], "unfooted"
        for syllable in syllables:
            values.append(weak if syllable.stress == "0" else "head")
            weak = weak if syllable.stress == "0" else "tail"
        return _by_syllable(entry, syllables, "foot", values)

    return lexicon.rewritten(map(footed, lexicon))


@recorded
def prominence(lexicon: Lexicon) -> Lexicon:
    """Add an accented form whose stressed syllable is `prominent`; in a word without stress, all of it is."""
    if language_of(lexicon, "prominence").stress:
        check_stress(lexicon, "prominence")

    def variants(entry: Entry) -> Iterator[tuple[str, Phones]]:
        if syllables := lexicon.syllables(entry):
            whole = Syllable(0, 0, len(entry.phones), "0")
            start, _, stop, _ = next((s for degree in "12" for s in syllables if s.stress == degree), whole)
            yield YES, tagged_span(entry.phones, start, stop, PROMINENT, YES)

    return with_variants(lexicon, PROMINENT, variants)


@recorded
def lengthening(lexicon: Lexicon, *, phones: Annotated[int, Meta(ge=1)] = 4) -> Lexicon:
    """Number the last phones of a phrase from its boundary, so that lengthening can grow toward it (H20)."""
    lexicon = lexicon if "final" in lexicon.index.tags else final_rhyme(lexicon)

    def numbered(entry: Entry) -> Entry:
        values = [str(n) * (n <= phones) for n in range(len(entry.phones), 0, -1)]
        return entry.spoken_as(tagged_as(entry.phones, TO_BOUNDARY, values))

    return lexicon.rewritten(numbered(entry) if entry.word.tag("final") else entry for entry in lexicon)


@recorded
def reduction(lexicon: Lexicon) -> Lexicon:
    """Unstressed vowels become schwas (`AX`, `IX`), and stops and nasals before them flaps (`DX`, `NX`)."""
    check_stress(lexicon, "reduction")
    language = language_of(lexicon, "reduction")
    if not (language.reduced_vowels or language.flaps):
        raise InputError(f"the language {language.name} lists no reduced vowels or flaps")

    def replacements(table: Mapping[str, str]) -> dict[Phone, Phone]:
        names = {phone: table.get(language.name_of(phone.base) or "") for phone in lexicon.phones}
        return {
            phone: Phone(lexicon.symbol_for(name), tuple(tag for tag in phone.tags if tag[0] != "stress"))
            for phone, name in names.items()
            if name
        }

    schwas, flaps = replacements(language.reduced_vowels), replacements(language.flaps)
    sounds = {phone: sound for phone in lexicon.phones if (sound := language.sound(phone.base))}
    vowels = {phone for phone, sound in sounds.items() if sound.manner == "vowel"}
    vocalic = vowels | {phone for phone, sound in sounds.items() if sound.manner == "approximant"}

    def reduced(entry: Entry) -> Entry:
        old, new, syllables = entry.phones, list(entry.phones), lexicon.syllables(entry)
        for n, (_, at, _, degree) in enumerate(syllables):
            if degree != "0":
                continue
            new[at] = schwas.get(old[at], old[at])
            if n and at > 1 and old[at - 1] in flaps:
                # A stop flaps after any vowel or /r/, a nasal only straight after a stressed vowel.
                after_stress = old[at - 2] in vowels and syllables[n - 1].stress != "0"
                if after_stress or (old[at - 2] in vocalic and sounds[old[at - 1]].manner != "nasal"):
                    new[at - 1] = flaps[old[at - 1]]
        return entry.spoken_as(tuple(new))

    return lexicon.rewritten(map(reduced, lexicon))
