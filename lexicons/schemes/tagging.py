"""What the schemes share."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from lexicons.entries import SILENCE, Entry, Phone
from lexicons.errors import InputError
from lexicons.languages.language import Language
from lexicons.lexicon import Lexicon
from lexicons.schemes.naming import applied

logger = logging.getLogger(__name__)

Phones = tuple[Phone, ...]
_UNIT_SCHEMES = ("syllable-units", "demisyllable", "bpe")


@cache
def tagged(phone: Phone, name: str, value: str) -> Phone:
    return phone if phone == SILENCE or not value else phone.tagged(**{name: value})


def tagged_as(phones: Phones, name: str, values: Iterable[str]) -> Phones:
    """A value for each phone; an empty one leaves it as it is."""
    return tuple([tagged(phone, name, value) for phone, value in zip(phones, values, strict=True)])


def tagged_span(phones: Phones, start: int, stop: int, name: str, value: str) -> Phones:
    return (*phones[:start], *[tagged(phone, name, value) for phone in phones[start:stop]], *phones[stop:])


def language_of(lexicon: Lexicon, scheme: str) -> Language:
    """For the schemes that need real phones."""
    if units := [name for name in applied(lexicon) if name in _UNIT_SCHEMES]:
        raise InputError(f"{scheme} works on phones, which {units[0]} has already replaced")
    if not lexicon.language:
        raise InputError(f"{scheme} needs the lexicon's language: give it with --language")
    return lexicon.language


def check_stress(lexicon: Lexicon, scheme: str) -> None:
    language = language_of(lexicon, scheme)
    if lexicon and not any(phone.tag("stress") for phone in lexicon.background.alphabet):
        if not language.stress:
            raise InputError(f"{scheme} needs stress, which neither the dictionary nor {language.name} has")
        logger.warning("The dictionary marks no stress, so %s relies on a rule's guess", scheme)


def with_variants(
    lexicon: Lexicon, name: str, variants: Callable[[Entry], Iterable[tuple[str, Phones]]]
) -> Lexicon:
    """Each entry, then its variants: a value of the word's tag `name`, and the phones that go with it."""
    if any(entry.word.tag(name) for entry in lexicon if entry.word.tags):
        raise InputError(f"the lexicon's words already have the tag `{name}`")

    def entries() -> Iterator[Entry]:
        for entry in lexicon:
            yield entry
            if not entry.is_silent:
                for value, phones in variants(entry):
                    yield entry.spoken_as(phones, entry.word.tagged(**{name: value}))

    return lexicon.rewritten(entries())
