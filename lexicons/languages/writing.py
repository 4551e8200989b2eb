"""The part of a language's file that tells how numerals, symbols and abbreviations are said."""

import re

import msgspec

from lexicons.errors import InputError

# In a template: a group of the pattern, then perhaps how it is read, then perhaps an inflection.
SLOT = re.compile(r"\{(\d+)(?::(\w*))?(?::(\w+))?\}")
WAYS = ("", "word", "cardinal", "ordinal", "digits", "letters", "address")
OR = "|"  # parts alternatives, the likeliest first

Rewrites = tuple[tuple[str, str], ...]  # a regular expression, and what it becomes


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        re.compile(f"(?:{pattern})")  # as it may be one of several
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None


def check_rewrite(pattern: str, becomes: str) -> None:
    try:
        compiled(pattern).sub(becomes, "")
    except (re.error, IndexError) as error:
        raise InputError(f"{pattern!r} cannot become {becomes!r}: {error}") from None


class Writing(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    num2words: dict[str, str | bool] = {}  # its arguments
    number_variants: Rewrites = ()
    optional_accents: bool = False  # a word is the same without them
    abbreviations: dict[str, str] = {}
    symbols: dict[str, str] = {}
    letters: dict[str, str] = {}  # and digits, where they have names besides their cardinals
    patterns: dict[str, str] = {}  # of whole tokens, tried in order, and their templates
    names: dict[str, dict[str, str]] = {}  # tables for templates, such as months and units
    inflections: dict[str, Rewrites] = {}

    def __post_init__(self) -> None:
        for rewrites in (self.number_variants, *self.inflections.values()):
            for rewrite in rewrites:
                check_rewrite(*rewrite)
        for pattern, templates in self.patterns.items():
            groups = compiled(pattern).groups
            for slot in SLOT.finditer(templates):
                if int(slot[1]) > groups:
                    raise InputError(f"{pattern!r} has no group for {slot[0]}")
                if (slot[2] or "") not in (*WAYS, *self.names) or slot[3] not in (None, *self.inflections):
                    raise InputError(f"{slot[0]} names no way of reading, table or inflection")
