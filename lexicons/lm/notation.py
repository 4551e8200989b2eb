"""The text notation of grammars, which is that of HTK's HParse.

$digit = one | two | three;      /* a name, defined before it is used */
dial <$digit> [please] {now}     /* one or more, optional, any number */
"""

import re
from typing import NamedTuple

from lexicons.errors import InputError
from lexicons.text import AnyPath

MOST_ARCS = 2_000_000
MOST_NESTING = 100
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_TOKEN = re.compile(r'/\*.*?\*/|\#[^\n]*|("[^"\s]+"|/\*|[^\s=;|()[\]{}<>"]+|\S)', re.DOTALL)
_END = ""


class Expression(NamedTuple):
    """A word, a sequence (" "), alternatives ("|"), or one part in brackets (the opening one)."""

    kind: str
    word: str
    parts: list["Expression"]
    arcs: int


def parse_notation(text: str, path: AnyPath) -> Expression:
    return _Parser(text, path).grammar()


def as_arcs(expression: Expression) -> list[tuple[int, int, str]]:
    """(source, destination, word or nothing), for paths from state 0 to state 1."""
    arcs, states, work = [], 2, [(expression, 0, 1)]
    while work:
        (kind, word, parts, _), src, dst = work.pop()
        if kind == "word":
            arcs.append((src, dst, word))
        elif kind == " ":
            between = [src, *range(states, states + len(parts) - 1), dst]
            work += zip(parts, between, between[1:], strict=False)
            states += len(parts) - 1
        elif kind in "{<":
            arcs += [(src, states, ""), (states + 1, states, ""), (states + 1, dst, "")]
            work.append((parts[0], states, states + 1))
            states += 2
        else:
            work += [(part, src, dst) for part in parts]
        if kind in "[{":
            arcs.append((src, dst, ""))
    return arcs


class _Parser:
    def __init__(self, text: str, path: AnyPath) -> None:
        self._text, self._path, self._at = text, path, 0
        self._tokens = [(m[1], m.start()) for m in _TOKEN.finditer(text) if m[1]]
        self._tokens += [(_END, len(text.rstrip()))] * 2
        self._names: dict[str, Expression] = {}

    def grammar(self) -> Expression:
        while self._peek().startswith("$") and self._peek(1) == "=":
            if (name := self._peek()) in self._names:
                raise self._error(f"{name} is defined twice")
            self._at += 2
            self._names[name] = self._alternatives(0)
            self._expect(";")
        whole = self._alternatives(0)
        self._at += self._peek() == ";"
        self._expect(_END)
        return whole

    def _alternatives(self, depth: int) -> Expression:
        options = [self._sequence(depth)]
        while self._peek() == "|":
            self._at += 1
            options.append(self._sequence(depth))
        return self._joined("|", options)

    def _sequence(self, depth: int) -> Expression:
        items = [self._item(depth)]
        while self._peek() not in ("|", ";", _END, *_CLOSERS.values()) and self._peek(1) != "=":
            items.append(self._item(depth))
        return self._joined(" ", items)

    def _item(self, depth: int) -> Expression:
        token = self._peek()
        if token in ("|", ";", "=", '"', "/*", _END, *_CLOSERS.values()):
            raise self._error(f"expected a word, not {token or 'the end'}")
        if token.startswith("$") and token not in self._names:
            raise self._error(f"{token} is not defined above this line")
        if depth > MOST_NESTING:
            raise self._error(f"brackets nest more than {MOST_NESTING} deep")
        self._at += 1
        if token not in _CLOSERS:
            return self._names[token] if token[0] == "$" else Expression("word", token.strip('"'), [], 1)
        inner = self._alternatives(depth + 1)
        self._expect(_CLOSERS[token])
        return self._joined(token, [inner])

    def _joined(self, kind: str, parts: list[Expression]) -> Expression:
        if len(parts) == 1 and kind in "|( ":
            return parts[0]
        arcs = sum(part.arcs for part in parts) + 4 * (kind in "[{<")
        if arcs > MOST_ARCS:
            raise self._error(f"the grammar expands to more than {MOST_ARCS} arcs")
        return Expression(kind, "", parts, arcs)

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead][0]

    def _expect(self, token: str) -> None:
        if self._peek() != token:
            raise self._error(f"expected {token or 'the end'}, not {self._peek() or 'the end'}")
        self._at += 1

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._path, self._text.count("\n", 0, self._tokens[self._at][1]) + 1, problem)
