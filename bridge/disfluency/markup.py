"""Switchboard's disfluency mark-up: `[ reparandum + {F edit } alteration ]`."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from bridge.disfluency.repairs import Labelled, Repair, is_word
from lexicons import InputError
from lexicons.lookup import comparable
from lexicons.text import AnyPath, numbered_lines

_TOKEN = re.compile(
    r"""(?P<speaker>[A-Z])\.(?P<turn>\d{1,9}):
    | (?P<unsaid><<[^<>]*>> | <[^<>]*> | \[[^\][+\s]+\] | [/\#@])  # comments, noises, slash units, overlap
    | \{[A-Z]? | [\][+}<]
    | (?:[^\][{}+<\s] | \[[^\][+\s]+\])+""",
    re.VERBOSE,
)
_FILLER, _MARKER = {"{F", "{E"}, {"{D"}
_BRACES = ("{A", "{C", "{D", "{E", "{F")


def read_markup(path: AnyPath) -> list[list[Labelled]]:
    """The turns of each call. A call begins where the numbers in `A.1:`, `B.2:`... start again.

    Before any such label, each line is a turn.
    """
    calls = [_turns(path, call) for call in _calls(path)]
    if not any(calls):
        raise InputError.at(path, None, "there are no words")
    return [call for call in calls if call]


# A speaker, and the tokens of one turn with their line numbers.
_Turn = tuple[str, list[tuple[int, str]]]


def _calls(path: AnyPath) -> Iterator[list[_Turn]]:
    call: list[_Turn] = []
    latest = None
    for line, text in numbered_lines(path):
        if latest is None:
            call.append((str(line), []))  # a speaker of its own, so that its brackets must balance
        for token in _TOKEN.finditer(text):
            if token["speaker"]:
                if latest is not None and int(token["turn"]) <= latest:
                    yield call
                    call = []
                latest = int(token["turn"])
                call.append((token["speaker"], []))
            elif not token["unsaid"] and token[0] != "-/":
                call[-1][1].append((line, token[0]))
    yield call


def _turns(path: AnyPath, call: list[_Turn]) -> list[Labelled]:
    sides = defaultdict[str, _Side](lambda: _Side(path))
    for speaker, tokens in call:
        sides[speaker].add_turn(tokens)
    turns = {speaker: side.turns() for speaker, side in sides.items()}
    return [turn for speaker, _ in call if (turn := next(turns[speaker])).words]


class _Side:
    """All that one speaker says, because a repair may go on after the other has spoken."""

    def __init__(self, path: AnyPath) -> None:
        self._path = path
        self._words: list[str] = []
        self._within: list[str] = []  # each word's innermost brace
        self._bounds = [0]  # of the turns
        self._repairs: list[Repair] = []
        # Whatever is still open, with its line. Braces and brackets need not nest within each other.
        self._braces: list[tuple[int, str]] = []
        self._brackets: list[tuple[int, list[int]]] = []  # the start, then the interruption

    def add_turn(self, tokens: list[tuple[int, str]]) -> None:
        for line, token in tokens:
            if problem := self._add(line, token):
                raise InputError.at(self._path, line, problem)
        self._bounds.append(len(self._words))

    def turns(self) -> Iterator[Labelled]:
        """Each gets its own part of a repair that spans several."""
        for mark, unclosed in (("[", self._brackets), ("{", self._braces)):
            if unclosed:
                raise InputError.at(self._path, unclosed[-1][0], f"a {mark} is never closed")
        touching = defaultdict(list)
        for repair in sorted(self._repairs, key=lambda repair: repair.interruption):
            first, last = (bisect_right(self._bounds, n) for n in (repair.start, repair.end - 1))
            for turn in range(first - 1, last):
                touching[turn].append(repair)
        for turn, (start, end) in enumerate(pairwise(self._bounds)):
            repairs = (Repair(*(min(max(n, start), end) - start for n in whole)) for whole in touching[turn])
            fillers, markers = (
                frozenset(n - start for n in range(start, end) if self._within[n] in braces)
                for braces in (_FILLER, _MARKER)
            )
            yield Labelled(tuple(self._words[start:end]), tuple(repairs), fillers, markers)

    def _add(self, line: int, token: str) -> str | None:
        """What is wrong with the token here, if anything."""
        here, marks = len(self._words), self._brackets[-1][1] if self._brackets else []
        match token:
            case "[":
                self._brackets.append((line, [here]))
            case "+" | "]" if not marks:
                return f"a {token} has no [ before it"
            case "+" if len(marks) == 2:
                return "a repair has a second +; nest them, as in [ [ a + a ] + a ]"
            case "+":
                marks.append(here)
            case "]" if len(marks) == 1:
                return "a repair has no + after its reparandum"
            case "]":
                self._close(*self._brackets.pop()[1])
            case "<":
                return "a < is not closed on its line"
            case "}" if not self._braces:
                return "a } has no { before it"
            case "}":
                self._braces.pop()
            case _ if token in _BRACES:
                self._braces.append((line, token))
            case _ if token.startswith("{"):
                return f"expected one of {' '.join(_BRACES)}, not {token}"
            case _ if is_word(token):
                self._words.append(token)
                self._within.append(self._braces[-1][1] if self._braces else "")
        return None

    def _close(self, start: int, interruption: int) -> None:
        """The mark-up leaves the edit's end open: it is at the first word that is no filler or marker."""
        resumption, end = interruption, len(self._words)
        while (
            resumption < end
            and self._within[resumption] in _FILLER | _MARKER
            and comparable(self._words[resumption]) != comparable(self._words[start])  # [ well + well ]
        ):
            resumption += 1
        self._repairs.append(Repair(start, interruption, resumption, end))
