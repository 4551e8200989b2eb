"""Whole numbers in words."""

import re
from itertools import pairwise

from lexicons.errors import InputError
from lexicons.languages.writing import Writing

_MOST_DIGITS = 15  # nobody says a longer one as a number
_ROMAN = re.compile("(?=.)M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def number_words(numeral: str, writing: Writing, kind: str = "cardinal") -> list[str]:
    """The usual way to say a Roman or Arabic numeral, then its variants; none if it is too long."""
    if not writing.num2words or (value := _value(numeral)) is None:
        return []
    from num2words import num2words

    try:
        usual = num2words(value, to=kind, **writing.num2words)
    except (NotImplementedError, TypeError):
        raise InputError(f"num2words has no {kind} numbers with {writing.num2words}") from None
    except (OverflowError, LookupError, ValueError):  # some of its languages stop early
        return []
    ways = [" ".join(re.split(r"[\s,-]+", usual.lower()))]
    for pattern, becomes in writing.number_variants:
        ways += [re.sub(pattern, becomes, way) for way in ways]
    return [way for way in dict.fromkeys(ways) if way]


def _value(numeral: str) -> int | None:
    if _ROMAN.fullmatch(numeral.upper()):
        values = [_ROMAN_VALUES[letter] for letter in numeral.upper()]
        return sum(-value if value < after else value for value, after in pairwise([*values, 0]))
    digits = re.sub(r"\D", "", numeral)  # without whatever groups the thousands
    return int(digits) if 0 < len(digits) <= _MOST_DIGITS else None
