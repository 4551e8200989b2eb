"""One reader for all formats: a word, any `[output]`, probability and silence statistics, then phones."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from lexicons.entries import NAME, SILENCE, Entry, Pauses, Phone, Word
from lexicons.errors import InputError
from lexicons.fst import EPSILON, is_reserved
from lexicons.languages.language import Language
from lexicons.languages.pronouncing import IPA_STRESS, pronounce, with_stress_digit
from lexicons.tables import cells
from lexicons.text import AnyPath, read_text

SYLLABLE_MARKS = (".", "-")
_COMMENT = re.compile(r"^(;;;|#+\s|##).*|\s#\s.*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# SAMPA has digits for phones, so a bare integer is not enough to make a probability.
_DECIMAL = re.compile(r"[-+]?(\d*[.,]\d+|\d+\.|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_FIRST_CELL = re.compile(r'("[^"]*"|[^\s,;]+)([,;])')
_HEADING = re.compile(r"words?( prob\w*)?( pron\w*| phone\w*| transcriptions?)", re.IGNORECASE)
_HTK_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|['\"\\])")
_is_decimal = lru_cache(4096)(_DECIMAL.fullmatch)


class Dictionary(NamedTuple):
    entries: list[Entry]
    silence: str  # its symbol for silence


def read_dictionary(path: AnyPath, language: Language | None) -> Dictionary:
    """With a language, phones are checked against it, and a bare list of words is pronounced."""
    lines = _lines(path)
    if language and all(len(line.split()) <= 1 for line in lines):
        return Dictionary(_pronounced(path, lines, language), SILENCE.base)
    filled = list(filter(None, lines))
    is_htk = 2 * sum(line[-3:].lstrip() == "sp" for line in filled) >= len(filled)
    weighted = all(len(row) > 2 and (row[1] == "1" or _is_decimal(row[1])) for row in map(str.split, filled))

    @cache
    def phone_of(symbol: str) -> Phone:
        return with_stress_digit(Phone.parse(symbol), language) if language else Phone.parse(symbol)

    entries, known = [], dict[str, Phone]()
    syllables: tuple[int, ...]
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        fields = line.split()
        try:
            if is_htk:
                _drop_htk_pause(fields)
            word, syllables = _word(fields), ()
            has_numbers = fields and (weighted or _is_decimal(fields[0]))
            probability, pauses = _statistics(fields) if has_numbers else (1.0, None)
            try:
                phones = tuple(map(known.__getitem__, fields))
            except KeyError:
                phones, syllables = _marked_phones(fields, phone_of, language)
                known |= {s: phone_of(s) for s in fields if _is_plain(s, phone_of(s), language)}
            if not phones:
                raise InputError(f"{str(word)!r} has no phones")
        except InputError as error:
            raise InputError.at(path, number, str(error)) from None
        if word.plain != EPSILON:  # MFA lists it as a silent word
            entries.append(Entry(word, phones, probability, syllables, pauses))
    return Dictionary(entries, max({s for s in known if known[s] == SILENCE} or {SILENCE.base}))


def read_words(path: AnyPath) -> list[str]:
    """The words of a dictionary or a list."""
    rows = (line.split() for line in _lines(path) if line)
    return [word.plain for row in rows if not is_reserved(row[0]) and (word := _word(row)).plain]


def _lines(path: AnyPath) -> list[str]:
    """Each line, stripped, with spaces for a spreadsheet's separators; empty if it holds no entry."""
    lines = list(map(str.strip, read_text(path).split("\n")))
    odd = [n for n, line in enumerate(lines) if "#" in line or ";" in line or "," in line]
    for n in odd:
        line = _COMMENT.sub("", lines[n]).strip()
        lines[n] = line if line.strip(",; \t") else ""
    marks = [cell[2] for n in odd if (cell := _FIRST_CELL.match(lines[n]))]
    if 2 * len(marks) > len(lines) - lines.count(""):
        lines = [" ".join(cells(line, marks[-1])).strip() for line in lines]
    first = next((n for n, line in enumerate(lines) if line), 0)
    if _HEADING.fullmatch(" ".join(lines[first].split())):
        lines[first] = ""
    if not any(lines):
        raise InputError.at(path, None, "the dictionary has no entries")
    return lines


def _pronounced(path: AnyPath, words: list[str], language: Language) -> list[Entry]:
    entries = pronounce(words, language)
    known = {"", *(entry.word.plain for entry in entries)}
    for number, word in enumerate(words, 1):
        if word not in known:
            raise InputError.at(path, number, f"{word!r} cannot be pronounced in {language.name}")
    return entries


def _drop_htk_pause(fields: list[str]) -> None:
    """HTK ends each pronunciation with `sp`, or again with `sil`. Here pauses belong to the FST."""
    if len(fields) > 1 and fields[-1] in ("sp", "sil"):
        spoken = [field for field in fields[1:-1] if field[0] != "[" and not _is_decimal(field)]
        fields[-1:] = [] if spoken else ["sil"]


def _is_plain(symbol: str, phone: Phone, language: Language | None) -> bool:
    """Whether it means that phone wherever it stands."""
    is_mark = symbol in SYLLABLE_MARKS or symbol[0] in IPA_STRESS
    return not is_mark and (not language or language.sound(phone.base) is not None)


def _word(fields: list[str]) -> Word:
    """Takes the word, and any output symbol, off the fields."""
    spelling = fields.pop(0)
    if "\\" in spelling:
        spelling = htk_unescaped(spelling)
    if spelling[-1] == ")":
        spelling = _VARIANT.sub("", spelling)
    if spelling[0] == "#" and is_reserved(spelling):
        raise InputError(f"{spelling!r} is reserved for disambiguation")
    if len(fields) > 1 and fields[0][0] == "[" and fields[0][-1] == "]":
        word, output = Word.parse(spelling), htk_unescaped(fields.pop(0)[1:-1])
        return word if output == word.plain else Word(output, word.tags).tagged(**{NAME: word.plain})
    return Word.parse(spelling) if spelling[-1] == "]" else Word(spelling)


def htk_unescaped(text: str) -> str:
    """HTK puts a backslash before a leading quote, and writes bytes beyond ASCII in octal."""
    data = _HTK_ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1].isdigit() else m[1], text.encode())
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InputError(f"the escaped bytes in {text} are not UTF-8") from None


def _statistics(fields: list[str]) -> tuple[float, Pauses | None]:
    """Takes the probability, and any silence statistics, off the fields."""
    count = 1
    if len(fields) > 4 and all(_is_decimal(field) or field.isdecimal() for field in fields[1:4]):
        count += 3 * any(_is_decimal(field) for field in fields[1:4])
    elif len(fields) > 1 and _is_decimal(fields[1]):
        count = 2
    probability, *rest = (float(field.replace(",", ".")) for field in fields[:count])
    del fields[:count]
    if not 0 < probability <= 1:
        raise InputError(f"the probability {probability:g} is not in (0, 1]")
    pauses = Pauses(*rest) if rest else None
    if fields and _is_decimal(fields[0]):
        raise InputError("expected a probability, then none, one or three silence statistics")
    if pauses and not (0 <= pauses.after <= 1 and all(0 < factor < 1e30 for factor in pauses[1:])):
        raise InputError("expected a probability of silence in [0, 1], and two positive corrections")
    return probability, pauses


def _marked_phones(
    symbols: list[str], phone_of: Callable[[str], Phone], language: Language | None
) -> tuple[tuple[Phone, ...], tuple[int, ...]]:
    """Phones, and where syllables start. With a language, IPA's stress marks go to the next nucleus."""
    phones: list[Phone] = []
    starts, stress = {0}, "0"
    has_stress = bool(language) and any(symbol[0] in IPA_STRESS for symbol in symbols)
    for symbol in symbols:
        if is_reserved(symbol):
            raise InputError(f"{symbol!r} is reserved, and cannot be a phone")
        marked = has_stress and symbol[0] in IPA_STRESS
        if marked:
            stress, symbol = IPA_STRESS[symbol[0]], symbol[1:]
        if symbol in SYLLABLE_MARKS or not symbol:
            starts.add(len(phones))
            continue
        phone = phone_of(symbol)
        sound = language.sound(phone.base) if language else None
        if language and not sound and len(symbols) > 1:  # alone, it is a noise
            raise InputError(f"{symbol!r} is not a phone of the language {language.name}")
        if has_stress and sound and sound.is_nucleus:
            phone, stress = phone.tagged(stress=stress), "0"
        elif marked:
            starts.add(len(phones))
        phones.append(phone)
    divided = any(symbol in SYLLABLE_MARKS for symbol in symbols)
    return tuple(phones), tuple(sorted(starts - {len(phones)})) if divided else ()
