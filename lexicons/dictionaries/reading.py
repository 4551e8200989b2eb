"""One reader for all formats: a word, any `[output]`, probability and silence statistics, then phones."""

import csv
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from lexicons.entries import NAME, SILENCE, Entry, Pauses, Phone, Word
from lexicons.errors import InputError
from lexicons.fst import EPSILON, is_reserved
from lexicons.languages.language import Language
from lexicons.languages.pronouncing import IPA_STRESS, pronounce, with_stress_digit
from lexicons.text import AnyPath, numbered_lines

Row = tuple[int, list[str]]  # a line's number and fields

SYLLABLE_MARKS = (".", "-")
_COMMENT = re.compile(r"^(;;;|#+\s|##).*|\s#\s.*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# SAMPA has digits for phones, so a bare integer is not enough to make a probability.
_DECIMAL = re.compile(r"[-+]?(\d*[.,]\d+|\d+\.|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_FIRST_CELL = re.compile(r'("[^"]*"|[^\s,;]+)([,;])')
_HEADING = re.compile(r"words?( prob\w*)?( pron\w*| phone\w*| transcriptions?)", re.IGNORECASE)
_HTK_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|['\"\\])")
_HTK_PAUSE = "sp"


class Dictionary(NamedTuple):
    entries: list[Entry]
    silence: str  # its symbol for silence


def read_dictionary(path: AnyPath, language: Language | None) -> Dictionary:
    """With a language, phones are checked against it, and a bare list of words is pronounced."""
    rows = _rows(path)
    if rows and _HEADING.fullmatch(" ".join(rows[0][1])):
        del rows[0]
    if not rows:
        raise InputError.at(path, None, "the dictionary has no entries")
    if language and all(len(fields) == 1 for _, fields in rows):
        return Dictionary(_pronounced(path, rows, language), SILENCE.base)
    if 2 * sum(fields[-1] == _HTK_PAUSE for _, fields in rows) >= len(rows):
        _drop_htk_pauses(rows)
    symbols = {symbol for _, fields in rows for symbol in fields[1:]}
    numbers = set(filter(_DECIMAL.fullmatch, symbols))
    if all(len(fields) > 2 and (fields[1] == "1" or fields[1] in numbers) for _, fields in rows):
        numbers.add("1")
    special = {s for s in symbols if s in SYLLABLE_MARKS or s[0] in IPA_STRESS or is_reserved(s)}
    phone_of = (
        cache(lambda symbol: with_stress_digit(Phone.parse(symbol), language)) if language else Phone.parse
    )
    if language:
        special |= {symbol for symbol in symbols - numbers if not language.sound(phone_of(symbol).base)}

    entries = []
    for number, fields in rows:
        try:
            word = _word(fields)
            probability, pauses = (
                _statistics(fields, numbers) if fields and fields[0] in numbers else (1.0, None)
            )
            if special.isdisjoint(fields):
                phones, syllables = tuple(map(phone_of, fields)), tuple[int, ...]()
            else:
                phones, syllables = _marked_phones(fields, phone_of, language)
            if not phones:
                raise InputError(f"{str(word)!r} has no phones")
        except InputError as error:
            raise InputError.at(path, number, str(error)) from None
        if word.plain != EPSILON:  # MFA lists it as a silent word
            entries.append(Entry(word, phones, probability, syllables, pauses))
    return Dictionary(entries, max({s for s in symbols if s.upper() == SILENCE.base} or {SILENCE.base}))


def read_words(path: AnyPath) -> list[str]:
    """The words of a dictionary or a list."""
    return [
        word.plain
        for _, fields in _rows(path)
        if not is_reserved(fields[0]) and (word := _word(fields)).plain
    ]


def _rows(path: AnyPath) -> list[Row]:
    """The fields of each line, whether white space or a spreadsheet's separator sets the word off."""
    lines = [(n, _COMMENT.sub("", x) if "#" in x or x[0] == ";" else x) for n, x in numbered_lines(path)]
    lines = [(number, line) for number, line in lines if line.strip(",; \t")]
    marks = [
        cell[2] for _, line in lines if ("," in line or ";" in line) and (cell := _FIRST_CELL.match(line))
    ]
    if 2 * len(marks) > len(lines):
        lines = [(n, " ".join(next(csv.reader([line], delimiter=marks[-1])))) for n, line in lines]
    return [(number, fields) for number, line in lines if (fields := line.split())]


def _pronounced(path: AnyPath, rows: list[Row], language: Language) -> list[Entry]:
    entries = pronounce((fields[0] for _, fields in rows), language)
    known = {entry.word.plain for entry in entries}
    for number, (word,) in rows:
        if word not in known:
            raise InputError.at(path, number, f"{word!r} cannot be pronounced in {language.name}")
    return entries


def _drop_htk_pauses(rows: list[Row]) -> None:
    """HTK ends each pronunciation with `sp`, or again with `sil`. Here pauses belong to the FST."""
    for _, fields in rows:
        if fields[-1] in (_HTK_PAUSE, "sil"):
            spoken = [f for f in fields[1:-1] if f[0] != "[" and not _DECIMAL.fullmatch(f)]
            fields[-1:] = [] if spoken else ["sil"]


def _word(fields: list[str]) -> Word:
    """Takes the word, and any output symbol, off the fields."""
    spelling = fields.pop(0)
    if "\\" in spelling:
        spelling = _unescaped(spelling)
    if spelling[-1] == ")":
        spelling = _VARIANT.sub("", spelling)
    if spelling[0] == "#" and is_reserved(spelling):
        raise InputError(f"{spelling!r} is reserved for disambiguation")
    if len(fields) > 1 and fields[0][0] == "[" and fields[0][-1] == "]":
        word, output = Word.parse(spelling), _unescaped(fields.pop(0)[1:-1])
        return word if output == word.plain else Word(output, word.tags).tagged(**{NAME: word.plain})
    return Word.parse(spelling) if spelling[-1] == "]" else Word(spelling)


def _unescaped(text: str) -> str:
    """HTK puts a backslash before a leading quote, and writes bytes beyond ASCII in octal."""
    data = _HTK_ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1].isdigit() else m[1], text.encode())
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InputError(f"the escaped bytes in {text} are not UTF-8") from None


def _statistics(fields: list[str], numbers: set[str]) -> tuple[float, Pauses | None]:
    """Takes the probability, and any silence statistics, off the fields."""
    count = 1
    if len(fields) > 4 and all(field in numbers or field.isdigit() for field in fields[1:4]):
        count += 3 * any(_DECIMAL.fullmatch(field) for field in fields[1:4])
    elif len(fields) > 1 and _DECIMAL.fullmatch(fields[1]):
        count = 2
    probability, *rest = (float(field.replace(",", ".")) for field in fields[:count])
    del fields[:count]
    if not 0 < probability <= 1:
        raise InputError(f"the probability {probability:g} is not in (0, 1]")
    pauses = Pauses(*rest) if rest else None
    if fields and _DECIMAL.fullmatch(fields[0]):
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
