"""The Radio News corpus's `.prn` files, as a lexicon."""

from collections.abc import Iterable
from pathlib import Path

from bridge.corpus.tiers import is_spoken
from bridge.corpus.tobi import below_header
from lexicons import Entry, InputError, Lexicon, Phone, Word
from lexicons.dictionaries.reading import SYLLABLE_MARKS
from lexicons.lookup import comparable
from lexicons.text import AnyPath


def read_prn(paths: Iterable[AnyPath]) -> Lexicon:
    """Lines like `center s eh+1 n * t er`, where any `+1` is stress and any `*` parts syllables."""
    rows = []
    for path in paths:
        for number, line in below_header(Path(path)):
            word, *symbols = line.split()
            if is_spoken(word):
                rows.append((path, number, comparable(word), symbols))
    has_stress = any("+" in symbol for *_, symbols in rows for symbol in symbols)
    entries = []
    for path, number, word, symbols in rows:
        phones: list[Phone] = []
        starts = {0}
        for symbol in symbols:
            if symbol in ("*", *SYLLABLE_MARKS):
                starts.add(len(phones))
            else:
                phones.append(_phone(symbol, has_stress))
        if not phones or not all(phone.base[:1].isalpha() for phone in phones):
            raise InputError.at(path, number, "expected a word and its phones, like: center s eh+1 n * t er")
        syllables = tuple(sorted(starts - {len(phones)}))
        entries.append(Entry(Word(word), tuple(phones), syllables=syllables if len(syllables) > 1 else ()))
    if not entries:
        raise InputError("found no pronunciations in any .prn file")
    return Lexicon(sorted(entries, key=lambda entry: entry.word), "en")


def _phone(symbol: str, has_stress: bool) -> Phone:
    base, _, stress = symbol.lower().partition("+")
    vowel = Phone.parse(base + (stress or "0"))
    return vowel if has_stress and vowel.tag("stress") else Phone.parse(base)
