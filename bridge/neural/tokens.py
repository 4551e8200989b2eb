"""A network's output symbols, and lexicons written in them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bridge.lattice.files import read_words
from bridge.neural.topologies import LAST, base_of
from lexicons import SILENCE, Entry, InputError, Lexicon, Phone, Word
from lexicons.fst import BACKOFF
from lexicons.lexicon import Background
from lexicons.lookup import comparable
from lexicons.text import AnyPath, listed


@dataclass(frozen=True)
class Tokens:
    symbols: list[str]
    quiet: int  # the blank, or silence
    delimiter: str | None

    @classmethod
    def of(cls, source: Sequence[str] | AnyPath, quiet: int | str, delimiter: str | None) -> "Tokens":
        """From a list, or from a table such as icefall's `tokens.txt`, less its `#N` marks."""
        if isinstance(source, str | os.PathLike):
            table = read_words(source)
            symbols = sorted(table, key=table.__getitem__)[: table.get(BACKOFF)]
            if [table[symbol] for symbol in symbols] != list(range(len(symbols))):
                raise InputError.at(source, None, "the tokens must be numbered from 0, without gaps")
        else:
            symbols = list(source)
        if len(set(symbols)) < len(symbols):
            raise InputError("the tokens must all differ")
        for needed in (quiet, delimiter):
            if needed is not None and needed not in (*symbols, *range(len(symbols))):
                raise InputError(f"{needed!r} is not among the {len(symbols)} tokens")
        return cls(symbols, symbols.index(quiet) if isinstance(quiet, str) else quiet, delimiter)

    def written(self, lexicon: Lexicon) -> Lexicon:
        """A phone stands for the token of that name, with its stress digit or else without."""
        tokens = {}
        for phone in lexicon.phones:
            tokens[phone] = self._phones.get(phone.spelling) or self._phones.get(phone.base)
            if tokens[phone] is None:
                word = next(entry.word for entry in lexicon if phone in entry.phones)
                raise InputError(f"the network has no output {phone.spelling!r}, which {str(word)!r} needs")
        entries = (e.spoken_as(self._closed([tokens[p] or SILENCE for p in e.phones])) for e in lexicon)
        return Lexicon(entries, background=Background())

    def with_spellings(self, lexicon: Lexicon, words: Iterable[str]) -> Lexicon:
        """With the missing words whose letters, in either case, are all tokens."""
        added, odd = [], []
        for word in sorted({word for word in words if word not in lexicon}):
            letters = [self._letters.get(letter) for letter in comparable(word)]
            if letters and all(letters):
                added.append(Entry(Word(word), self._closed(list(filter(None, letters)))))
            else:
                odd.append(word)
        if odd and not added and not len(lexicon):
            raise InputError(
                f"the network's tokens cannot spell words such as {listed(odd, 3)}: give a lexicon"
            )
        return lexicon.rewritten([*lexicon, *added]) if added else lexicon

    def _closed(self, phones: list[Phone]) -> tuple[Phone, ...]:
        if self.delimiter and phones[-1] not in (SILENCE, self._phones[self.delimiter]):
            phones.append(self._phones[self.delimiter])
        return (*phones[:-1], phones[-1] if phones[-1] == SILENCE else phones[-1].tagged(**LAST))

    @cached_property
    def _phones(self) -> dict[str, Phone]:
        phones = {symbol: Phone(base_of(symbol)) for symbol in self.symbols}
        return {SILENCE.base: SILENCE} | phones | {self.symbols[self.quiet]: SILENCE}

    @cached_property
    def _letters(self) -> dict[str, Phone]:
        if any(symbol.startswith("▁") and len(symbol) > 1 for symbol in self.symbols):
            return {}  # a network trained on pieces of words does not spell them out
        return {symbol.lower(): phone for symbol, phone in self._phones.items()} | self._phones
