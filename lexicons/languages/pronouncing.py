"""Pronunciations for words that no dictionary has: by spelling rules, a trained model, or espeak-ng."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import chain
from typing import Any

from lexicons.entries import Entry, Phone, Word
from lexicons.errors import InputError
from lexicons.extras import extra_hint
from lexicons.graphones.model import GraphoneModel
from lexicons.languages import GRAPHONES
from lexicons.languages.language import REPEAT, Language
from lexicons.languages.syllables import Syllabifier
from lexicons.text import without_accents

logger = logging.getLogger(__name__)

G2P_HINT = extra_hint("guessing", "g2p")
IPA_STRESS = {"\N{MODIFIER LETTER VERTICAL LINE}": "1", "\N{MODIFIER LETTER LOW VERTICAL LINE}": "2"}
LONGEST_WORD = 100  # letters
UNFINISHED = "~"  # after the letters that begin some word: `th~` is a sound, and `th` two letters
# Bracketed tokens are noises and fragments, not spellings.
_PRONOUNCEABLE = re.compile(rf"(?=.*[^\W_])[^\][<>{{}}+]{{1,{LONGEST_WORD}}}")


def has_g2p() -> bool:
    return all(map(find_spec, ("phonemizer", "espeakng_loader")))


def pronounce(words: Iterable[str], language: Language, alphabet: Collection[Phone] = ()) -> list[Entry]:
    """Entries for those of the words that can be pronounced. All but the rules' are marked as guessed.

    `alphabet` has the phones of a dictionary, whose notation they are then written in.
    """
    words = [word for word in dict.fromkeys(words) if _PRONOUNCEABLE.fullmatch(word)]
    rules = _SpellingRules(language)
    found = {word: list(rules.entries(word)) for word in words}
    if (rest := [word for word in words if not found[word]]) and (model := graphone_model(language)):
        found |= {word: by_graphones(word, model, language) for word in rest}
    if language.espeak_voice and (rest := [word for word in words if not found[word]]):
        if has_g2p():
            found |= zip(rest, by_espeak(rest, language), strict=True)
        else:
            logger.warning("%d words have no pronunciation, and %s", len(rest), G2P_HINT)
    entries = [entry for variants in found.values() for entry in variants]
    if not alphabet:
        return entries
    notation = Notation(language, alphabet)
    return [e.spoken_as(phones) for e in entries if (phones := notation.write(e.phones))]


def read_phones(symbols: Iterable[str], language: Language) -> tuple[Phone, ...]:
    return tuple(with_stress_digit(Phone(symbol), language) for symbol in symbols)


def with_stress_digit(phone: Phone, language: Language) -> Phone:
    """`a1` is a stressed `a`, unless the language has such a phone."""
    stem, digit = phone.base[:-1], phone.base[-1]
    if digit in "012" and not language.sound(phone.base) and (s := language.sound(stem)) and s.is_nucleus:
        return Phone(stem, phone.tags).tagged(stress=digit)
    return phone


class Notation:
    """Writes a language's phones as one dictionary does."""

    def __init__(self, language: Language, alphabet: Collection[Phone]) -> None:
        self._language, self._stressed = language, any(phone.tag("stress") for phone in alphabet)
        rank = {symbol: n for n, symbol in enumerate(language.symbols)}
        plainest_last = sorted(
            {p.base for p in alphabet}, key=lambda s: (-rank.get(s, len(rank)), -len(s), s)
        )
        self._symbols = {language.name_of(symbol): symbol for symbol in plainest_last}

    def write(self, phones: Sequence[Phone]) -> tuple[Phone, ...]:
        """Empty if the dictionary has nothing like one of them."""
        parts = [self._written(phone.base, phone.tag("stress"), ()) for phone in phones]
        return tuple(phone for part in parts for phone in part) if all(parts) else ()

    def _written(self, name: str, stress: str | None, tried: tuple[str, ...]) -> list[Phone]:
        sound = self._language.phones[name]
        if name in self._symbols:
            phone = Phone(self._symbols[name])
            return [phone.tagged(stress=stress) if stress and self._stressed and sound.is_nucleus else phone]
        others = sound.otherwise.split() if name not in tried else []
        parts = [self._written(other, stress, (*tried, name)) for other in others]
        return [phone for part in parts for phone in part] if all(parts) else []


class _SpellingRules:
    def __init__(self, language: Language) -> None:
        self._language, self._syllabifier = language, Syllabifier(language)
        self._letters = str.maketrans(*language.same_letters)
        self._outputs = [phones.split() for phones in language.spelling.values()]
        self._rules = re.compile("|".join(f"(?P<_{n}>{rule})" for n, rule in enumerate(language.spelling)))

    def entries(self, word: str) -> Iterator[Entry]:
        """The regular pronunciation, then its variants; nothing if no rule reads some letter."""
        letters, at, symbols = word.lower().translate(self._letters), 0, list[str]()
        while at < len(letters):
            match = self._rules.match(letters, at)
            if not match or not match.lastgroup or match.end() == at:
                return
            for symbol in self._outputs[int(match.lastgroup[1:])]:
                symbols += symbols[-1:] if symbol == REPEAT else [symbol]
            at = match.end()
        if not symbols:
            return
        variants = {" ".join(map(str, self._stressed(word, symbols))): 1.0}
        for rule in self._language.variants:
            for phones, probability in list(variants.items()):
                variants.setdefault(
                    re.sub(rule.pattern, rule.becomes, phones), probability * rule.probability
                )
        for phones, probability in variants.items():
            if phones.strip():
                yield Entry(Word(word), read_phones(phones.split(), self._language), probability)

    def _stressed(self, word: str, symbols: list[str]) -> list[Phone]:
        phones = list(read_phones(symbols, self._language))
        for syllable in self._syllabifier(Entry(Word(word), tuple(phones))) if self._language.stress else []:
            if self._language.phones[phones[syllable.nucleus].base].is_nucleus:
                phones[syllable.nucleus] = phones[syllable.nucleus].tagged(stress=syllable.stress)
        return phones


_load_graphones = cache(GraphoneModel.load)


def graphone_model(language: Language) -> GraphoneModel | None:
    """The built-in one of that name, unless the language is somebody's own and lacks its phones."""
    model = _load_graphones(GRAPHONES[language.name]) if language.name in GRAPHONES else None
    return model if model and model.phone_set <= language.phones.keys() else None


def by_graphones(word: str, model: GraphoneModel, language: Language) -> list[Entry]:
    """Compounds are read part by part. Nothing if the model cannot read one of them."""

    def read(part: str) -> tuple[str, ...]:
        if part.endswith(UNFINISHED):
            return model.phones(part.removesuffix(UNFINISHED), whole=False)
        if (phones := model.phones(part)) or "." not in part:
            return phones
        return joined(model.phones(f"{piece}.") or read(piece) for piece in part.split(".") if piece)

    def joined(parts: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
        listed = list(parts)
        return tuple(chain.from_iterable(listed)) if all(listed) else ()

    phones = joined(map(read, re.findall(r"[^-_/\s]+", without_accents(word))))
    return [Entry(Word(word), read_phones(phones, language), guessed=True)] if phones else []


@cache
def _espeak(voice: str) -> Any:
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    try:
        quiet = logging.Logger("phonemizer", logging.ERROR)  # it warns whenever a numeral is several words
        return EspeakBackend(voice, with_stress=True, language_switch="remove-flags", logger=quiet)
    except RuntimeError as error:
        raise InputError(f"espeak-ng cannot use the voice {voice!r}: {error}") from None


def by_espeak(words: list[str], language: Language) -> Iterator[list[Entry]]:
    from phonemizer.separator import Separator

    table = language.symbols | language.espeak_symbols
    symbol = re.compile(
        "|".join(map(re.escape, sorted([*table, *IPA_STRESS], key=len, reverse=True))) + r"|\w"
    )
    backend, separator = _espeak(language.espeak_voice), Separator(phone=" ", word="|")
    for word in words:
        # Lower case, or espeak-ng spells out the words of an upper-case transcript.
        ipa = " ".join(backend.phonemize([word.lower()], separator=separator, strip=True))
        phones, stress, unknown = [], "0", False
        for found in symbol.findall(ipa):
            stress = IPA_STRESS.get(found, stress)
            names = table.get(found) or language.name_of(found) or ""
            unknown |= not names and unicodedata.category(found[0]) != "Lm"  # stress, length and the like
            for name in names.split():
                if language.phones[name].is_nucleus and language.stress:
                    phones.append(Phone(name).tagged(stress=stress))
                    stress = "0"
                else:
                    phones.append(Phone(name))
        yield [Entry(Word(word), tuple(phones), guessed=True)] if phones and not unknown else []
