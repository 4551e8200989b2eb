"""Finding the tokens of running text among a lexicon's words."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from lexicons.entries import BREAK, EDGES, NAME, YES, Word
from lexicons.memory import collector_paused

SENTENCE_MARKS = ("<s>", "</s>")
UNKNOWN = "<unk>"
HIDDEN = "?"  # the value of a tag that a text leaves open
_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
_PUNCTUATION = '.,;:!?"«»“”„…—\N{EN DASH}-()¿¡。、'
_SAID = "&%@#§‰"  # punctuation to Unicode, but words to a reader
_UNSAID = "<>|~^`\N{ACUTE ACCENT}"  # and the reverse
_BLEEP = "***"
_PHRASE_MARKS, _CLOSERS = tuple(".,;:!?…—。、"), f"\"')]»”{_APOSTROPHE}"
# Short, so that a bracket left open takes no text with it. `a < b` opens nothing.
_INSIDE = r"[^][<>{}]{0,80}"
NOISE = re.compile(rf"\[{_INSIDE}\]|\{{{_INSIDE}\}}|<(?=[^\W\d]|/){_INSIDE}(?<!\s)>")
_PIECE = re.compile(rf"(?:{NOISE.pattern}|\S)+")


def _folded(token: str) -> str:
    return token.lower().replace(_APOSTROPHE, "'")


def comparable(token: str) -> str:
    """Without case or surrounding punctuation."""
    return _folded(token).strip(_PUNCTUATION)


def bare(token: str) -> str:
    """Without case, tags, punctuation or single quotes, in which label files and transcripts may differ."""
    return comparable(Word.parse(comparable(token)).plain.strip("'")).strip("'")


def is_punctuation(character: str) -> bool:
    """Or invisible."""
    category = unicodedata.category(character)
    return character in _UNSAID or (
        character not in _SAID and (category[0] == "P" or category in ("Cc", "Cf"))
    )


def phrase_ends(text: str) -> list[bool]:
    """For each token, whether a mark that may end a phrase follows it, joined to it or not."""
    marks: list[bool] = []
    for piece in pieces(text):
        marks += [False] * len(tokenize(piece))
        if marks and piece.rstrip(_CLOSERS).endswith(_PHRASE_MARKS):
            marks[-1] = True
    return marks


def pieces(text: str) -> list[str]:
    """What white space parts, except that a bracketed noise such as `[door slams]` stays whole."""
    if "[" in text or "<" in text or "{" in text:
        return [" ".join(piece.split()) for piece in _PIECE.findall(text)]
    return text.split()


def tokenize(text: str) -> list[str]:
    """The words and noises of a transcript as written, less sentence marks and free-standing punctuation."""
    return [piece for piece in pieces(text) if piece.isalnum() or _is_token(piece)]


def _is_token(piece: str) -> bool:
    if piece.lower() in SENTENCE_MARKS:
        return False
    # Stars stand for a word that was bleeped, and `[?]` for one that was not made out.
    marks_a_word = _BLEEP in piece or ("?" in piece and bool(NOISE.search(piece)))
    return marks_a_word or not all(c == " " or is_punctuation(c) for c in piece)


def _meaning(name: str, value: str | None) -> str | None:
    return YES if value == BREAK and name in EDGES else value


class WordIndex:
    """Case, and then punctuation around a token, count only where some word has that very spelling."""

    @collector_paused()
    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words
        self._exact: dict[str, list[int]] = {}
        for number, word in enumerate(words):
            for spelling in {word.plain, word.tag(NAME) or word.plain} if word.tags else (word.plain,):
                self._exact.setdefault(spelling, []).append(number)
        tags = {tag for word in words for tag in word.tags}
        self.tags = frozenset(name for name, _ in tags)
        self._suffix = next((edge for edge in EDGES if (edge, BREAK) in tags), None)

    def stated(self, tokens: Iterable[str]) -> frozenset[str]:
        """The tags that a text writes out. Its other words are then known to lack them."""
        return (
            frozenset(name for token in tokens for name in self._read(token)[1]) if self.tags else self.tags
        )

    def find(self, token: str, stated: Collection[str] = ()) -> list[int]:
        """The numbers of the words that agree with the token in its own tags and the `stated` ones."""
        numbers, tags = self._read(token)
        if not (tags or stated):
            return numbers
        wanted = [
            (name, _meaning(name, tags.get(name))) for name in {*tags, *stated} if tags.get(name) != HIDDEN
        ]
        agreeing = [
            n for n in numbers if all(_meaning(k, self._words[n].tag(k)) == value for k, value in wanted)
        ]
        return agreeing if agreeing or tags else numbers

    def untagged(self, token: str) -> str:
        """What is left of an unknown token without its tags."""
        plain = Word.parse(token.strip(_PUNCTUATION)).plain
        return plain.removesuffix(BREAK) if self._suffix and not plain.isdigit() else plain

    def _read(self, token: str) -> tuple[list[int], dict[str, str]]:
        """The words that have the token's spelling, and those of its tags that any word has."""
        spelling, tags = token, {}
        if not (numbers := self._spelled(token)):
            spelling, written = Word.parse(token.strip(_PUNCTUATION))
            numbers, tags = self._spelled(spelling), {k: value for k, value in written if k in self.tags}
        if not numbers and self._suffix and spelling.endswith(BREAK):
            spelling = spelling.removesuffix(BREAK)
            numbers, tags[self._suffix] = self._spelled(spelling), YES
        if NAME in self.tags:
            names = (self._words[n].tag(NAME) for n in numbers)
            if own := [name for name in names if name and comparable(name) == comparable(spelling)]:
                tags[NAME] = own[0]
        return numbers, tags

    def _spelled(self, token: str) -> list[int]:
        if found := self._exact.get(token):
            return found
        loose, bare = self._loose, comparable(token)
        folded = _folded(token)
        # `U.S.,` is `u.s.` rather than `u.s`, the plural of a letter.
        initials = f"{bare}." if "." in bare and f"{bare}." in folded else folded
        fragment = folded.strip(_PUNCTUATION.replace("-", ""))
        spellings = folded, initials, fragment, bare, bare.strip("'" + _PUNCTUATION)
        return next(filter(None, map(loose.get, spellings)), [])

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for spelling, numbers in self._exact.items():
            if spelling:
                index.setdefault(_folded(spelling), []).extend(numbers)
        return index
