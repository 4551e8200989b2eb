"""HTK's model definitions in text form: one stream of diagonal Gaussians, with any tying by macros."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bridge.importing.assembly import Mixture
from bridge.importing.scanner import Scanner
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.dictionaries.reading import htk_unescaped
from lexicons.text import read_bytes, read_text

T = TypeVar("T")

_KEYWORD = re.compile(rb"\s*(<[^<>\s]*>|~\w)")
_NAME = re.compile(rb'\s*(?:"((?:[^"\\\n]|\\.)*)"|([^\s<"]+))')
_INTEGER = re.compile(rb"\s*(\d{1,6})(?![^\s<~])")
_NUMBERS = re.compile(rb"[^<~]*")
_END = re.compile(rb"\s*\Z")
_KIND = re.compile(r"<((?:MFCC|PLP|FBANK|MELSPEC|LP\w+?|USER|DISCRETE)(?:_\w)*)>")
_BINARY = re.compile(rb"~\w\s*(\"[^\"]*\")?\s*:[\x00-\x7f]")


class HtkHmm(NamedTuple):
    states: tuple[int, ...]  # the number of each emitting state's mixture
    transitions: Floats  # with the entry and the exit


class HmmSet:
    def __init__(self, paths: Iterable[Path]) -> None:
        """A macro must be defined before it is used, as for HTK's `-H`."""
        self.hmms: dict[str, HtkHmm] = {}
        self.mixtures: list[Mixture] = []
        self.kind: str | None = None  # of the parameters, as in MFCC_0_D_A
        self._dimension: int | None = None
        self._macros: dict[tuple[str, str], Any] = {}
        for path in paths:
            if _BINARY.match(read_bytes(path)):
                raise InputError.at(path, None, "this is binary; HHEd without -B writes it again as text")
            self._file = Scanner(path, read_text(path).encode())
            while not _END.match(self._file.data, self._file.at):
                self._definition()

    def _definition(self) -> None:
        readers: dict[str, Callable[[], Any]] = {
            "~s": self._state,
            "~m": self._gaussian,
            "~u": self._mean,
            "~v": self._variance,
            "~t": self._transitions,
        }
        if self._accept("~o"):
            self._options()
        elif self._peek() == "<BEGINHMM>":  # a file that holds one model is named after it
            self.hmms[self._file.path.name] = self._hmm()
        elif self._accept("~h"):
            if (name := self._name()) in self.hmms:
                raise self._file.error(f"{name!r} is defined twice")
            self.hmms[name] = self._hmm()
        elif self._accept(macro := self._peek(), among=readers):
            name = self._name()
            self._macros[macro, name] = readers[macro]()
        else:
            raise self._file.unexpected("one of the macros that can be imported (~o ~h ~s ~m ~u ~v ~t)")

    def _options(self) -> None:
        while True:
            if self._accept("<STREAMINFO>"):
                if self._integer() != 1:
                    raise self._file.error("models of several streams cannot be imported")
                self._integer()
            elif self._accept("<VECSIZE>"):
                self._integer()
            elif self._accept("<HMMSETID>"):
                self._name()
            elif kind := _KIND.fullmatch(self._peek()):
                self._accept(kind[0])
                self.kind = kind[1]
            elif not self._accept(self._peek(), among=("<NULLD>", "<DIAGC>")):
                return

    def _hmm(self) -> HtkHmm:
        self._expect("<BEGINHMM>")
        self._options()
        self._expect("<NUMSTATES>")
        count = self._integer()
        self._options()
        states = []
        for number in range(2, count):
            self._expect("<STATE>")
            if self._integer() != number:
                raise self._file.error(f"expected state {number}")
            states.append(self._shared("~s", self._state))
        transitions = self._shared("~t", self._transitions)
        if len(transitions) != count:
            raise self._file.error(f"{count} states cannot have the transitions of {len(transitions)}")
        self._expect("<ENDHMM>")
        return HtkHmm(tuple(states), transitions)

    def _state(self) -> int:
        if self._accept("<NUMMIXES>"):
            self._integer()  # HTK leaves out the components whose weights have died
        if self._accept("<STREAM>"):
            self._integer()
        components = []
        while self._accept("<MIXTURE>"):
            self._integer()
            components.append((self._numbers(1)[0], *self._shared("~m", self._gaussian)))
        components = components or [(1.0, *self._shared("~m", self._gaussian))]
        mixture = Mixture(*map(np.array, zip(*components, strict=True)))
        if mixture.weights.min() < 0 or not mixture.weights.any():
            raise self._file.error("weights must be positive")
        self.mixtures.append(mixture)
        return len(self.mixtures) - 1

    def _gaussian(self) -> tuple[Floats, Floats]:
        if self._accept("<RCLASS>"):
            self._integer()
        gaussian = self._shared("~u", self._mean), self._shared("~v", self._variance)
        if self._accept("<GCONST>"):
            self._numbers(1)
        return gaussian

    def _mean(self) -> Floats:
        self._expect("<MEAN>")
        return self._vector()

    def _variance(self) -> Floats:
        self._expect("<VARIANCE>")
        if (variances := self._vector()).min() < 1e-30:
            raise self._file.error("variances must be positive")
        return variances

    def _vector(self) -> Floats:
        size = self._integer()
        self._dimension = self._dimension or size
        if not size or size != self._dimension:
            raise self._file.error(f"this has {size} dimensions, and those above have {self._dimension}")
        return self._numbers(size)

    def _transitions(self) -> Floats:
        self._expect("<TRANSP>")
        size = self._integer()
        matrix = self._numbers(size * size).reshape(size, size)
        if size < 3 or matrix.min() < 0 or not (matrix[0, 1:-1].any() and matrix[1:-1, 1:].any(axis=1).all()):
            raise self._file.error("a model needs an emitting state, and each state a transition")
        return matrix

    def _shared(self, macro: str, read: Callable[[], T]) -> T:
        if not self._accept(macro):
            return read()
        if (macro, name := self._name()) not in self._macros:
            raise self._file.error(f'{macro} "{name}" is not defined above; give the file that has it first')
        return self._macros[macro, name]

    def _peek(self) -> str:
        found = _KEYWORD.match(self._file.data, self._file.at)
        keyword = found[1].decode() if found else ""
        return keyword.upper() if keyword.startswith("<") else keyword

    def _accept(self, keyword: str, among: Iterable[str] | None = None) -> bool:
        if accepted := self._peek() == keyword and (among is None or keyword in among):
            self._file.take(_KEYWORD, keyword)
        return accepted

    def _expect(self, keyword: str) -> None:
        if not self._accept(keyword):
            raise self._file.unexpected(keyword)

    def _name(self) -> str:
        quoted, bare = self._file.take(_NAME, "a name").groups(b"")
        return htk_unescaped((quoted + bare).decode())

    def _integer(self) -> int:
        return int(self._file.take(_INTEGER, "an integer")[1])

    def _numbers(self, count: int) -> Floats:
        start = self._file.at
        text = self._file.take(_NUMBERS, "numbers")[0]
        stop, self._file.at = self._file.at, start  # so that an error has the line on which they begin
        if len(numbers := self._file.numbers(text)) != count:
            raise self._file.error(f"expected {count} numbers, not {len(numbers)}")
        self._file.at = stop
        return numbers
