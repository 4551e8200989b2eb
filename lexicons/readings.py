"""The ways in which a written token may be said. The language's facts are in its `Writing`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from lexicons.languages import GRAPHONES
from lexicons.languages.numerals import number_words
from lexicons.languages.pronouncing import UNFINISHED
from lexicons.languages.writing import OR, SLOT, Writing
from lexicons.lexicon import Lexicon
from lexicons.lookup import NOISE, comparable, is_punctuation
from lexicons.schemes.disfluencies import fragment
from lexicons.text import without_accents

Reading = tuple[str, ...]

MOST_READINGS = 12
LONGEST_TOKEN = 200  # characters
_LONGEST_INITIALS = 3  # a longer word in capitals is more likely said than spelled
_LONGEST_ACRONYM = 8
_UNSAID: list[Reading] = [()]
_NO_WRITING = Writing()

_ORDINARY = re.compile(r"\W*([^\W\d_]+)\W*")
_UNINTELLIGIBLE = re.compile(r"\W*[xX]{3,}\W*|[^\w*]*[^\W\d_]+(\*+[a-z]+|\*{3,})[^\w*]*")
_ASIDE = re.compile(r"\(+([^\W\d_]+)\)+\W*")
_RECASED = re.compile(r"\[([^\W\d_])\](?=[^\W\d_])")  # as in a quotation: `[T]he`
_STUTTER = re.compile(r"([^\W\d_]{1,3})-(\1.+)", re.IGNORECASE)
_INITIALS = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# A token that cannot be read whole is cut at the first of these that it has.
_JOINTS = tuple(
    map(
        re.compile,
        (
            r"(--+|\.\.+|[\s\N{EM DASH};!?\"()\[\]{}<>*_|])",
            r"([&+=@])",
            r"(/)",
            r"(-)",
            r"((?<!\d)[,:]|[,:](?!\d))",
            r"(\d+(?:[.,:]\d+)*)",
            r"([^\w'])",
        ),
    )
)
_PLAINER = str.maketrans(
    {
        **dict.fromkeys("\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}", "'"),
        **dict.fromkeys("\N{MODIFIER LETTER APOSTROPHE}\N{PRIME}\N{ACUTE ACCENT}`", "'"),
        **dict.fromkeys("\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{FIGURE DASH}\N{EN DASH}\N{MINUS SIGN}", "-"),
        **dict.fromkeys("“”„\N{DOUBLE PRIME}", '"'),
        # Composition would join these to the digits before them.
        **{c: " " + unicodedata.normalize("NFKC", c) for c in "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"},
        "²": "^2",
        "³": "^3",
        "™": "",
    }
)


def readings(token: str, lexicon: Lexicon) -> list[Reading]:
    """Sequences of words, the likeliest first. None for a noise, or for what cannot be said.

    A token that the lexicon has is its own first reading. Other words may need guessing.
    """
    writing = lexicon.language.writing if lexicon.language else _NO_WRITING
    if token in lexicon:
        word, dotted, others = _ORDINARY.fullmatch(token), "." in token, []
        if word and (cut := fragment(token)):
            others = _unfinished(cut[0], lexicon)
        elif word and (word[1].isupper() or _abbreviated(word[1], dotted, writing)):
            others = _Reader(lexicon, writing).besides(word[1], dotted)
        elif dotted and not word and _INITIALS.fullmatch(comparable(token)):
            others = [own for own in _Reader(lexicon, writing).read(token) if len(own) > 1]
        return [(token,), *others][:MOST_READINGS]
    if len(token) > LONGEST_TOKEN or _is_noise(token):
        return []
    if (plain := lexicon.index.untagged(token)).isalpha() and comparable(plain) != comparable(token):
        return [(token,)]  # which keeps its tags
    if len(text := _normalized(token)) > LONGEST_TOKEN:
        return []
    found = _Reader(lexicon, writing).read(NOISE.sub(" ", _RECASED.sub(r"\1", text)))
    if cut := fragment(text):
        found = _either(_unfinished(cut[0], lexicon), found)
    return [reading for reading in found if reading]


def _unfinished(letters: str, lexicon: Lexicon) -> list[Reading]:
    """The start of a word, if the lexicon can guess how that sounds."""
    language, background = lexicon.language, lexicon.background
    guesses = language and language.name in GRAPHONES and not (background.letters or background.bpe_model)
    return [(letters.lower() + UNFINISHED,)] if guesses and letters.isalpha() else []


def _is_noise(token: str) -> bool:
    aside = _ASIDE.fullmatch(token)
    return bool(_UNINTELLIGIBLE.fullmatch(token) or (aside and aside[1].islower()))


def _normalized(token: str) -> str:
    """With one form of each digit, apostrophe and hyphen, and nothing invisible."""
    text = unicodedata.normalize("NFKC", token.translate(_PLAINER)).replace("\N{FRACTION SLASH}", "/")
    return "".join(str(unicodedata.decimal(c, c)) for c in text if unicodedata.category(c) != "Cf")


def _trimmed(text: str, kept: str = "") -> str:
    """Without the punctuation around it. A sign or a point before a digit is part of the number."""
    marks = "".join(c for c in set(text) if c not in kept and (c.isspace() or is_punctuation(c)))
    rest = text.lstrip(marks)
    before = text[: len(text) - len(rest)]
    sign = re.search(r"((?<!-)-)?((?<!\.)\.)?$", before) if re.match(r"\W?\d", rest) else None
    return (sign[0] if sign else "") + rest.rstrip(marks)


def _abbreviated(text: str, dotted: bool, writing: Writing) -> str | None:
    """A key in lower case stands for any case, and one with a full stop needs it."""
    table = writing.abbreviations
    dotted_form = dotted and (table.get(f"{text}.") or table.get(f"{text.lower()}."))
    return dotted_form or table.get(text) or table.get(text.lower())


def _listed(alternatives: str | None) -> list[Reading]:
    return [] if alternatives is None else [tuple(words.split()) for words in alternatives.split(OR)]


def _best(ranked: Iterable[tuple[int, Reading]]) -> dict[Reading, int]:
    best: dict[Reading, int] = {}
    for rank, reading in sorted(ranked, key=lambda pair: pair[0]):
        if len(best) < MOST_READINGS:
            best.setdefault(reading, rank)
    return best


def _either(*choices: list[Reading]) -> list[Reading]:
    """Interleaved, so that a choice with many variants does not crowd out the next."""
    return list(_best((m + n, reading) for m, own in enumerate(choices) for n, reading in enumerate(own)))


def _joined(parts: Iterable[list[Reading]]) -> list[Reading]:
    """One reading of each part in turn, by the sum of their ranks."""
    best: dict[Reading, int] = {(): 0}
    for part in parts:
        best = _best((rank + n, head + tail) for head, rank in best.items() for n, tail in enumerate(part))
    return list(best)


class _Reader:
    """Reads one token. It remembers the pieces, which many templates share."""

    def __init__(self, lexicon: Lexicon, writing: Writing) -> None:
        self._lexicon, self._writing = lexicon, writing
        self._function_words = lexicon.language.function_words.split() if lexicon.language else []
        self.read = cache(self._read)

    def besides(self, word: str, dotted: bool) -> list[Reading]:
        """The other readings of a word that the lexicon has."""
        others = _listed(_abbreviated(word, dotted, self._writing))
        if word.isupper() and word.lower() not in self._function_words:
            initials = self._letters(word) if len(word) <= _LONGEST_INITIALS else []
            others = _either(others, self._by_pattern(word), initials)
        own = self._lexicon.find(word)
        return [other for other in others if len(other) > 1 or self._lexicon.find(other[0]) != own]

    def _read(self, written: str) -> list[Reading]:
        if written in self._writing.symbols:
            return _listed(self._writing.symbols[written])
        if not (text := _trimmed(written)):
            return _UNSAID
        dotted = f"{text}." in written
        if len(text) == 1 and text.isupper() and (named := self._letters(text)):
            return _either(named, self._word(text) if text.lower() in self._function_words else [])
        if _INITIALS.fullmatch(text):
            abbreviated = _listed(_abbreviated(text, dotted, self._writing))
            if spelled := _either(abbreviated, self._letters(text)):
                return spelled
        if text[0].isalnum() and text in self._lexicon:
            return [(text.lower(),), *(self.besides(text, dotted) if text.isalpha() else [])][:MOST_READINGS]
        return (
            _listed(_abbreviated(text, dotted, self._writing))
            or self._by_pattern(text)
            or self._whole(text)
            or self._in_pieces(text)
        )

    def _whole(self, text: str) -> list[Reading]:
        """One number, or one word that the lexicon lacks."""
        if text.isdecimal():
            return _either(self._number(text, "cardinal"), self._digits(text)) or [(text,)]
        if not all(c == "'" or unicodedata.category(c)[0] in "LM" for c in text):
            return []
        if not any(map(str.isalpha, text)):  # as after an emoji, which may have a mark that selects its style
            return _UNSAID
        said = self._word(text)
        if len(humps := _HUMPS.split(text)) > 1:
            return _either(said, _joined(map(self.read, humps)))
        spelled = self._letters(text) if text.isupper() and len(text) <= _LONGEST_ACRONYM else []
        return _either(spelled, said) if len(text) <= _LONGEST_INITIALS else _either(said, spelled)

    def _in_pieces(self, text: str) -> list[Reading]:
        if stutter := _STUTTER.fullmatch(text):
            start = _either(_unfinished(stutter[1], self._lexicon), self.read(stutter[1]))
            return _joined([start, self.read(stutter[2])])
        for joint in _JOINTS:
            if len(pieces := [piece for piece in joint.split(text) if piece]) > 1:
                return _joined(map(self._part, pieces))
        return _listed(self._writing.symbols.get(text)) or _UNSAID

    def _by_pattern(self, text: str) -> list[Reading]:
        """By the first pattern that has a template which can be filled."""
        for pattern, templates in self._writing.patterns.items():
            match = re.fullmatch(pattern, text)
            if match and (found := _either(*(self._filled(own, match) for own in templates.split(OR)))):
                return found
        return []

    def _filled(self, template: str, match: re.Match[str]) -> list[Reading]:
        parts, one = list[list[Reading]](), False
        for item in template.split():
            if not (slot := SLOT.fullmatch(item)):
                parts.append([(item,)])
                continue
            text, way = match[int(slot[1])] or "", slot[2] or ""
            if way in self._writing.names:
                part = self._named(text, way, one)
            else:
                # The whole match, read in the usual way, would come back here.
                part = self._said(text, way or ("word" if text == match[0] else ""))
                one = text.lstrip("0") == "1"
            parts.append([self._inflected(own, slot[3]) for own in part] if slot[3] else part)
        return _joined(parts)

    def _said(self, text: str, way: str) -> list[Reading]:
        if not text:
            return _UNSAID
        if way in ("cardinal", "ordinal"):
            return self._number(text, way)
        ways = {
            "word": self._word,
            "digits": self._digits,
            "letters": self._letters,
            "address": self._address,
        }
        return ways.get(way, self._part)(text)

    def _part(self, text: str) -> list[Reading]:
        """A number within a larger whole has fewer readings: `1905` is not "nineteen five"."""
        if not text.isdecimal():
            return self.read(text)
        one_by_one = self._digits(text)
        if one_by_one and text.startswith("0"):
            return one_by_one
        if one_by_one and len(text) <= 2:
            return self._number(text, "cardinal") or one_by_one
        return [reading for reading in self.read(text) if reading not in one_by_one] or one_by_one

    def _named(self, key: str, table: str, one: bool) -> list[Reading]:
        """`foot/feet` agrees with the number before it."""
        names = self._writing.names[table]
        found = names.get(key, names.get(key.lower()))
        return _listed(found and OR.join(own.split("/")[0 if one else -1] for own in found.split(OR)))

    def _inflected(self, reading: Reading, inflection: str) -> Reading:
        words = " ".join(reading)
        rewrites = self._writing.inflections[inflection]
        changed = (re.sub(old, new, words, count=1) for old, new in rewrites if re.search(old, words))
        return tuple(next(changed, words).split()) if reading else ()

    def _word(self, text: str) -> list[Reading]:
        word = text.lower()
        if word not in self._lexicon and (self._writing.optional_accents or not self._lexicon.language):
            word = plain if (plain := without_accents(word)) in self._lexicon else word
        return [(word,)]

    def _number(self, numeral: str, kind: str) -> list[Reading]:
        return [tuple(words.split()) for words in number_words(numeral, self._writing, kind)]

    def _digits(self, text: str) -> list[Reading]:
        """One at a time. A speaker keeps to one name for a digit."""
        digits = re.findall(r"\d", text)
        names = {
            digit: _listed(self._writing.letters.get(digit)) or self._number(digit, "cardinal")[:1]
            for digit in set(digits)
        }
        if not all(names.values()):
            return []
        choices = range(max(map(len, names.values()), default=1))
        return [tuple(word for d in digits for word in names[d][n % len(names[d])]) for n in choices]

    def _letters(self, text: str) -> list[Reading]:
        return _joined(_listed(self._writing.letters.get(c)) for c in text.lower() if c.isalpha())

    def _address(self, text: str) -> list[Reading]:
        """Every symbol is said, by its name in the table `addresses`."""
        names, pieces = self._writing.names.get("addresses", {}), re.findall(r"[^\W_]+|.", text)
        if len(pieces) == 1:
            return self._whole(text) or _UNSAID
        return _joined(_listed(names.get(piece)) or self.read(piece) for piece in pieces)
