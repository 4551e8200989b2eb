"""The lexicon: a set of entries, and what is known of them as a whole."""

import logging
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from copy import copy
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from lexicons.arrays import Ints, offsets_of
from lexicons.dictionaries.reading import read_dictionary
from lexicons.dictionaries.writing import Format, dictionary_lines
from lexicons.entries import SILENCE, Entry, Pauses, Phone, Word
from lexicons.errors import InputError
from lexicons.languages.language import Language, LanguageLike
from lexicons.languages.pronouncing import pronounce
from lexicons.languages.syllables import Syllabifier, Syllable
from lexicons.lookup import SENTENCE_MARKS, WordIndex, comparable
from lexicons.memory import collector_paused
from lexicons.storage import replacing
from lexicons.text import AnyPath, listed

if TYPE_CHECKING:
    from lexicons.fst import Fst
    from lexicons.network import LexicalNetwork
    from lexicons.pauses import SilenceLike


logger = logging.getLogger(__name__)


class Background(msgspec.Struct, frozen=True, kw_only=True):
    """What a lexicon keeps through every scheme. With it, the same schemes treat new words alike."""

    language: Language | None = None
    alphabet: tuple[Phone, ...] = ()  # the dictionary's own phones
    silence: str = SILENCE.base  # and its symbol for silence
    letters: bool = False  # its phones are the letters of its words
    edges: Pauses | None = None  # the silence statistics of the start and the end of an utterance
    schemes: tuple[str, ...] = ()  # that have been applied
    units: dict[str, float] | None = None  # the larger units that a scheme chose, and their lengths in phones
    bpe_model: bytes = b""


class Spellings(NamedTuple):
    """Entry n has `phones[bounds[n] : bounds[n + 1]]`, numbered as in `Lexicon.phones`."""

    bounds: Ints
    phones: Ints


class Lexicon:
    """Pronunciations in a fixed order. An entry given twice is kept once, with its higher probability."""

    @collector_paused()
    def __init__(
        self,
        entries: Iterable[Entry],
        language: LanguageLike | None = None,
        *,
        background: Background | None = None,
    ) -> None:
        """Without a `language`, ARPAbet is taken to be English."""
        distinct: dict[tuple[Word, tuple[Phone, ...]], Entry] = {}
        for entry in entries:
            word, phones, probability = entry[:3]
            if not phones or not 0 < probability <= 1:
                raise InputError(f"{word} needs at least one phone and a probability in (0, 1]")
            if distinct.setdefault((word, phones), entry).probability < probability:
                distinct[word, phones] = entry
        self.entries = tuple(distinct.values())
        self.counts: Mapping[str, int] = {}
        self.background = background or Background(
            language=self._english() if language is None else Language.load(language),
            alphabet=self.phones[1:],
        )

    @classmethod
    def of_sound_entries(cls, entries: Iterable[Entry], background: Background) -> "Lexicon":
        """For entries that are known to be valid and distinct, which takes longer to check than to make."""
        lexicon = cls((), background=background)
        lexicon.entries = tuple(entries)
        return lexicon

    @classmethod
    @collector_paused()
    def read(cls, path: AnyPath, language: LanguageLike | None = None) -> "Lexicon":
        """A dictionary in any format, a lang directory, or (given a language) a list of words."""
        if Path(path).is_dir():
            from lexicons.lang import read_lang

            return read_lang(Path(path))
        loaded = None if language is None else Language.load(language)
        entries, silence = read_dictionary(path, loaded)
        return cls(entries, loaded).changed(silence=silence)

    @classmethod
    def from_words(cls, tokens: Iterable[str], language: LanguageLike | None = None) -> "Lexicon":
        """Those tokens that the language can pronounce. With no language, letters stand for phones."""
        words = _spellings(tokens)
        if language is not None:
            return cls(pronounce(words, Language.load(language)), language)
        entries = (Entry(Word(w), tuple(map(Phone, re.sub(r"['-]", "", w) or w))) for w in words)
        return cls(entries, background=Background(letters=True))

    def pronounce(self, tokens: Iterable[str]) -> list[Entry]:
        """Guesses for the tokens that are not here, in the dictionary's notation and before any scheme."""
        unknown = _spellings(self.index.untagged(token) for token in set(tokens) if token not in self)
        if self.background.letters or self.background.bpe_model:
            return list(Lexicon.from_words(unknown))
        guesses = pronounce(unknown, self.language, self.background.alphabet) if self.language else []
        cased = str.upper if guesses and self.is_upper_case else str
        return [entry._replace(word=Word(cased(entry.word.plain)), guessed=True) for entry in guesses]

    def with_guesses(self, tokens: Iterable[str], bases: Container[str] | None = None) -> "Lexicon":
        """With the unknown tokens that can be pronounced (in these base phones), put through its schemes."""
        unknown = dict.fromkeys(sorted({token for token in tokens if token not in self}), 1)
        if not unknown:
            return self
        new = self.matching(self.rewritten(self.pronounce(unknown), schemes=()).with_counts(unknown))
        usable = (entry for entry in new if bases is None or all(p.base in bases for p in entry.phones))
        added = [entry for entry in usable if entry.word.plain not in self]
        if guessed := list(dict.fromkeys(entry.word.plain for entry in added if entry.guessed)):
            logger.warning("Guessed how to pronounce %d words: %s", len(guessed), listed(guessed))
        return self.rewritten([*self, *added]) if added else self

    def matching(self, other: "Lexicon") -> "Lexicon":
        """Another lexicon, put through this one's schemes and cut into this one's units."""
        from lexicons.schemes import apply_schemes

        own = self.background
        other = other.changed(
            language=other.language or own.language, units=own.units, bpe_model=own.bpe_model
        )
        return apply_schemes(other, own.schemes)

    def restricted(self, tokens: Iterable[str]) -> "Lexicon":
        """With only these tokens' words, in all their forms."""
        sought = {spelling for token in tokens for spelling in (token, self.index.untagged(token))}
        entries = (self.entries[n] for n in sorted({n for word in sought for n in self.find(word)}))
        return Lexicon.of_sound_entries(entries, self.background).with_counts(self.counts)

    def with_counts(self, counts: Mapping[str, int]) -> "Lexicon":
        """With the counts of a text's tokens, for the schemes that suit themselves to one."""
        lexicon = copy(self)
        lexicon.counts = counts
        return lexicon

    def rewritten(self, entries: Iterable[Entry], **changes: Any) -> "Lexicon":
        """Other entries on the same background, or on one with these changes. Schemes end with this."""
        background = msgspec.structs.replace(self.background, **changes)
        return Lexicon(entries, background=background).with_counts(self.counts)

    def changed(self, **changes: Any) -> "Lexicon":
        """The same entries, on a background with these changes."""
        lexicon = copy(self)
        lexicon.background = msgspec.structs.replace(self.background, **changes)
        for cached in ("_symbol", "_syllabifier"):  # the others depend on the entries alone
            vars(lexicon).pop(cached, None)
        return lexicon

    def __getstate__(self) -> dict[str, Any]:
        """Without what it has worked out, so that equal lexicons pickle alike."""
        return {name: vars(self)[name] for name in ("entries", "counts", "background")}

    def __copy__(self) -> "Lexicon":
        lexicon = object.__new__(type(self))
        vars(lexicon).update(vars(self))
        return lexicon

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __contains__(self, token: str) -> bool:
        return bool(self.find(token))

    def __getitem__(self, token: str) -> list[Entry]:
        if token not in self:
            raise KeyError(token)
        return [self.entries[index] for index in self.find(token)]

    @property
    def language(self) -> Language | None:
        return self.background.language

    @property
    def is_upper_case(self) -> bool:
        return 2 * sum(entry.word.plain.isupper() for entry in self) > len(self)

    @cached_property
    def phones(self) -> tuple[Phone, ...]:
        """Silence, then every other phone in sorted order."""
        return (SILENCE, *sorted(set(chain.from_iterable(entry.phones for entry in self)) - {SILENCE}))

    @cached_property
    def spellings(self) -> Spellings:
        numbers = {phone: number for number, phone in enumerate(self.phones)}
        spelled = [entry.phones for entry in self]
        phones = np.fromiter(map(numbers.__getitem__, chain.from_iterable(spelled)), np.int64)
        return Spellings(offsets_of(list(map(len, spelled))), phones)

    @cached_property
    def index(self) -> WordIndex:
        return WordIndex([entry.word for entry in self])

    def find(self, token: str, stated: Collection[str] = ()) -> list[int]:
        """The numbers of the entries that a token stands for. A plain word stands for its tagged forms."""
        return self.index.find(token, stated)

    def syllables(self, entry: Entry) -> list[Syllable]:
        return self._syllabifier(entry)

    def syllable_starts(self, entry: Entry) -> tuple[int, ...]:
        """Empty where neither marks nor a language tell."""
        if entry.syllables or not self.language or self.background.bpe_model:
            return entry.syllables
        return tuple(syllable.start for syllable in self.syllables(entry))

    def symbol(self, phone: Phone) -> str:
        return self._symbol(phone)

    def symbol_for(self, name: str) -> str:
        """A phone of the language, as the dictionary would write it if it had it."""
        lower = all(phone.base == phone.base.lower() for phone in self.background.alphabet)
        return name.lower() if lower and self.background.alphabet else name

    def spell(self, entry: Entry) -> str:
        return " ".join(map(self._symbol, entry.phones))

    def write(self, path: AnyPath, format: Format | None = None) -> None:
        """By default, in the plainest of `kaldi`, `lexiconp` and `mfa` that keeps every number."""
        has_pauses, weighted = any(e.pauses for e in self), any(e.probability < 1 for e in self)
        format = format or ("mfa" if has_pauses else "lexiconp" if weighted else "kaldi")
        with replacing(Path(path)) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(dictionary_lines(self.entries, self.spell, format))

    def write_guesses(self, folder: Path) -> None:
        """The guessed entries, if there are any, as `guessed.txt`."""
        if guessed := [entry for entry in self if entry.guessed]:
            self.rewritten(guessed).write(folder / "guessed.txt", "kaldi")

    def to_fst(self, silence: "SilenceLike" = "optional", *, disambiguate: bool = False) -> "Fst":
        """L, from phones to words. With `disambiguate`, it passes G's `#0` and L∘G can be determinised."""
        from lexicons.lexicon_fst import lexicon_fst

        return lexicon_fst(self, silence, disambiguate)

    def to_network(self) -> "LexicalNetwork":
        from lexicons.network import LexicalNetwork, PronunciationTree

        return LexicalNetwork(PronunciationTree(self))

    @cached_property
    def _symbol(self) -> Any:
        silence = self.background.silence
        return cache(lambda phone: silence if phone == SILENCE else str(phone))

    @cached_property
    def _syllabifier(self) -> Syllabifier:
        if not self.language:
            raise InputError("syllables and stress need the lexicon's language: give it with --language")
        return Syllabifier(self.language)

    def _english(self) -> Language | None:
        """Only ARPAbet gives its language away: IPA and SAMPA symbols are shared among many."""
        english = Language.load("en")
        foreign = {phone for phone in self.phones[1:] if phone.base.upper() not in english.phones}
        if not any(english.phones[p.base.upper()].is_nucleus for p in set(self.phones[1:]) - foreign):
            return None
        only_noises = not foreign or all(foreign.isdisjoint(e.phones) for e in self if len(e.phones) > 1)
        return english if only_noises else None


def _spellings(tokens: Iterable[str]) -> list[str]:
    return sorted({Word.parse(comparable(token)).plain for token in tokens} - {"", *SENTENCE_MARKS})


LexiconLike = Lexicon | AnyPath


def as_lexicon(source: LexiconLike, language: LanguageLike | None = None) -> Lexicon:
    if not isinstance(source, Lexicon):
        return Lexicon.read(source, language)
    if language is None or source.language:
        return source
    return source.changed(language=Language.load(language))
