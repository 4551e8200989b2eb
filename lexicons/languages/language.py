"""What a language's data file holds, and how a dictionary's symbols are found in it."""

import unicodedata
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from lexicons.entries import SILENCE
from lexicons.errors import InputError
from lexicons.languages.writing import Writing, check_rewrite, compiled
from lexicons.plugins import load_plugin
from lexicons.text import AnyPath, read_toml

Manner = Literal[
    "vowel", "glide", "approximant", "lateral", "trill", "tap", "nasal", "fricative", "affricate", "stop",
    "closure", "silence",
]  # fmt: skip
REPEAT = "="  # in a spelling rule, the phone before once more
_SYLLABIC_MARK = "\N{COMBINING VERTICAL LINE BELOW}"


class Sound(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One phone of a language."""

    manner: Manner
    place: str = ""
    voiced: bool = True
    height: str = ""
    rounded: bool = False
    tense: bool = False
    rhotic: bool = False  # of a vowel
    offglide: Literal["", "front", "back"] = ""  # where a diphthong ends
    syllabic: bool = False  # a consonant that is the nucleus of a syllable
    reduced: bool = False  # a vowel that never takes stress
    weak: bool = False  # a vowel that, unmarked for stress and beside another, is part of a diphthong
    also: str = ""  # its symbols in other notations
    otherwise: str = ""  # the phones that a guess uses where the dictionary has no symbol for this one

    @property
    def is_nucleus(self) -> bool:
        return self.manner == "vowel" or self.syllabic


class Variant(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A regular expression over phones that are joined by spaces, and what it may become."""

    pattern: str
    becomes: str
    probability: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0


class Language(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, dict=True):
    name: str
    phones: dict[str, Sound]
    onsets: tuple[str, ...] = ()  # the clusters that may begin a syllable
    never_initial: tuple[str, ...] = ()  # the single consonants that may not
    free_glides: bool = False  # any onset may take a glide after it
    # (pattern of the spelling, index of the stressed syllable), for words that have no marks.
    stress: tuple[tuple[str, int], ...] = ()
    function_words: str = ""
    filled_pauses: dict[str, str] = {}
    reduced_vowels: dict[str, str] = {}
    flaps: dict[str, str] = {}
    same_letters: tuple[str, str] = ("", "")
    spelling: dict[str, str] = {}  # patterns of letters, tried in order, and their phones
    variants: tuple[Variant, ...] = ()
    espeak_voice: str = ""
    espeak_symbols: dict[str, str] = {}  # where espeak-ng's differ from those under `phones`
    writing: Writing = Writing()

    def __post_init__(self) -> None:
        named = [*self.onsets, *self.never_initial, *(sound.otherwise for sound in self.phones.values())]
        for table in (self.filled_pauses, self.spelling, self.espeak_symbols):
            named += table.values()
        named += [
            name for table in (self.reduced_vowels, self.flaps) for row in table.items() for name in row
        ]
        for symbol in " ".join(named).split():
            if symbol not in self.phones and symbol.rstrip("012") not in (*self.phones, REPEAT):
                raise InputError(f"{symbol!r} is not under [phones]")
        if len(self.same_letters[0]) != len(self.same_letters[1]):
            raise InputError("the two strings of `same_letters` differ in length")
        for pattern in [*self.spelling, *(p for p, _ in self.stress)]:
            compiled(pattern)
        for variant in self.variants:
            check_rewrite(variant.pattern, variant.becomes)

    @staticmethod
    def load(source: "LanguageLike") -> "Language":
        """An installed language by name, or a TOML file."""
        if isinstance(source, Language):
            return source
        return _read(source) if Path(source).suffix.lower() == ".toml" else _installed(str(source))

    def sound(self, symbol: str) -> Sound | None:
        return self.phones.get(self.name_of(symbol) or "", _SILENT if symbol == SILENCE.base else None)

    @cached_property
    def symbols(self) -> dict[str, str]:
        """Every listed symbol, and the name of its phone."""
        others = {other: name for name, sound in self.phones.items() for other in sound.also.split()}
        return others | {name: name for name in self.phones}

    @cached_property
    def name_of(self) -> Callable[[str], str | None]:
        """The phone that a symbol stands for. Case and diacritics count only where they are listed."""

        @cache
        def name_of(symbol: str) -> str | None:
            bare = "".join(
                c for c in symbol if unicodedata.category(c) not in ("Lm", "Mn") or c == _SYLLABIC_MARK
            )
            return next(
                (self.symbols[s] for s in (symbol, symbol.upper(), bare, bare.upper()) if s in self.symbols),
                None,
            )

        return name_of

    def __repr__(self) -> str:
        return f"Language({self.name!r})"


LanguageLike = Language | AnyPath
_SILENT = Sound("silence", voiced=False)


@cache
def _installed(name: str) -> Language:
    return _read(load_plugin("languages", name))


def _read(path: AnyPath) -> Language:
    table = read_toml(path)
    try:
        return msgspec.convert(table, Language)
    except msgspec.ValidationError as error:
        raise InputError.at(path, None, str(error)) from None
