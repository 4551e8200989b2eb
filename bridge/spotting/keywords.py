"""What is searched for: words and phrases, and the ways of saying each."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridge.recognition.model import SpeechModel
from bridge.recognition.scripts import Scripts
from lexicons import SILENCE, InputError, Lexicon, Phone
from lexicons.lm.binding import words_of
from lexicons.lm.grammar import Grammar, as_language_model, is_language_model
from lexicons.lookup import comparable, tokenize
from lexicons.text import AnyPath, listed, numbered_lines

MOST_KEYWORDS, MOST_WORDS = 20_000, 12  # in a list, and in a phrase
DECOY_PHONES = 6
_DECOYS, _MOST_WAYS = 32, 32
# Lines may hold several keywords, parted as a spreadsheet would. A comma between digits parts nothing.
_CELL = re.compile(r'"[^"]*"|(?:[^,;\t"]|(?<=\d),(?=\d))+')

Way = tuple[tuple[Phone, ...], ...]  # the phones of each word
KeywordsLike = Iterable["str | Keyword"] | Grammar | AnyPath


class Keyword(NamedTuple):
    text: str
    ways: tuple[Way, ...]
    readings: tuple[tuple[str, ...], ...] = ()  # the words that it is read as

    def phones(self, lexicon: Lexicon) -> float:
        """Its length. A larger unit counts as the phones that it spans."""
        return sum(_length(phone, lexicon) for phone in chain.from_iterable(self.ways[0]))


def pronounced(
    source: KeywordsLike, model: SpeechModel, lexicon: Lexicon, guess: bool
) -> tuple[list[Keyword], Lexicon]:
    """In order and each once, with a lexicon of their words. Any that cannot be said are refused."""
    places: dict[object, tuple[str | Keyword, str]] = {}
    for item, place in _listed(source):
        key = item if isinstance(item, Keyword) else tuple(map(comparable, tokenize(item))) or item
        places.setdefault(key, (item, place))
    if not 0 < len(places) <= MOST_KEYWORDS:
        raise InputError(f"expected 1 to {MOST_KEYWORDS} keywords, not {len(places)}")
    texts = [item for item, _ in places.values() if isinstance(item, str)]
    for item, place in places.values():
        if isinstance(item, str) and len(tokenize(item)) > MOST_WORDS:
            raise InputError(f"{item!r}{place} has over {MOST_WORDS} words; give one keyword to a line")
    scripts = Scripts(model, lexicon, model.silence, {t for text in texts for t in tokenize(text)}, guess)
    keywords = [item if isinstance(item, Keyword) else _keyword(item, scripts) for item, _ in places.values()]
    pairs = zip(keywords, places.values(), strict=True)
    if unsaid := [f"{keyword.text!r}{place}" for keyword, (_, place) in pairs if not keyword.ways]:
        raise InputError(f"cannot pronounce {listed(unsaid)}; give a lexicon that has the words")
    return keywords, scripts.lexicon


def unit_keywords(model: SpeechModel) -> list[Keyword]:
    """Each of a model's larger units, such as its demisyllables, as a keyword of its own."""
    units = model.lexicon.background.units or {}
    return [Keyword(unit, (((Phone(unit),),),)) for unit in units if unit in model.tying.topologies]


def decoys(lexicon: Lexicon, keywords: Sequence[Keyword]) -> list[Keyword]:
    """Runs of phones across the joins of random words: they sound like the language, but are seldom said."""
    words = [e.phones for e in lexicon.entries[:: len(lexicon) // 2000 + 1] if SILENCE not in e.phones]
    words = words or [word for keyword in keywords for word in keyword.ways[0]]
    random = np.random.RandomState(0)  # a frozen algorithm

    def half(side: int) -> tuple[Phone, ...]:
        phones = list[Phone]()
        while (lengths := np.cumsum([0, *(_length(p, lexicon) for p in phones)]))[-1] < DECOY_PHONES / 2:
            phones += words[random.randint(len(words))][::side]
        return tuple(phones[: lengths.searchsorted(DECOY_PHONES / 2)][::side])

    return [Keyword("", ((half(-1) + half(1),),)) for _ in range(_DECOYS)]


def _length(phone: Phone, lexicon: Lexicon) -> float:
    return (lexicon.background.units or {}).get(phone.base, 1.0)


def _listed(source: KeywordsLike) -> Iterator[tuple[str | Keyword, str]]:
    """With the place of each, for messages."""
    if isinstance(source, str | os.PathLike) and not is_language_model(Path(source)):
        for number, line in numbered_lines(source):
            cells = (" ".join(cell.strip('" ').split()) for cell in _CELL.findall(line))
            yield from ((cell, f" ({source}:{number})") for cell in cells if cell)
    elif isinstance(source, str | os.PathLike | Grammar):
        yield from ((word, "") for word in sorted(words_of(as_language_model(source).vocabulary)))
    else:
        yield from ((item if isinstance(item, Keyword) else " ".join(item.split()), "") for item in source)


def _keyword(text: str, scripts: Scripts) -> Keyword:
    choices = product(*(scripts.readings[token] for token in tokenize(text)))
    readings = tuple(tuple(chain.from_iterable(choice)) for choice in islice(choices, _MOST_WAYS))

    def variants(word: str) -> Iterable[tuple[Phone, ...]]:
        entries = sorted(scripts.lexicon[word], key=lambda entry: -entry.probability)
        return dict.fromkeys(entry.phones for entry in entries if not entry.is_silent)

    share = _MOST_WAYS // max(len(readings), 1)
    ways = (way for words in readings if words for way in islice(product(*map(variants, words)), share))
    return Keyword(text, tuple(dict.fromkeys(ways)), readings)
