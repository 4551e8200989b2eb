"""Kaldi's GMM models, trees and matrices, in text or binary form."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.acoustic.topology import EXIT, Topology
from bridge.importing.assembly import Mixture, joined
from bridge.importing.scanner import Scanner
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.text import read_bytes, read_text

PDF_CLASS = -1  # a tree's key for the state; the others are places in the window of phones
_BINARY = b"\0B"
_DEEPEST = 200  # real trees reach about 50, and Python's stack is finite
_WIDEST = 9  # phones in a window
_TOKEN = re.compile(rb"\s*(\S+)\s?")
_INTEGER = re.compile(rb"\s*(-?\d{1,9})(?!\S)")
_INTEGERS = re.compile(rb"(?:\s+\d{1,9}(?!\S))*+")
_BRACKETED = re.compile(rb"\s*\[([^\]]*)\]")
_INTEGER_SIZE = re.compile(rb"[\x04\xfc]")  # signed or not
_FLOAT_SIZE = re.compile(rb"[\x04\x08]")
_ARRAY = re.compile(rb"([FD])([VM]) ")


class Choice(NamedTuple):
    """A node of a tree. A leaf is the number of a pdf, or None where no window should lead."""

    key: int
    values: frozenset[int]
    yes: "EventMap"
    no: "EventMap"


EventMap = Choice | int | None


class Hmm(NamedTuple):
    topology: Topology
    pdf_classes: tuple[int, ...]


class KaldiTree(NamedTuple):
    width: int
    centre: int
    top: EventMap


class KaldiModel(NamedTuple):
    hmms: dict[int, Hmm]  # by phone
    transitions: dict[tuple[int, int, int], tuple[float, ...]]  # log probabilities, by phone, state and pdf
    gmm: Gmm


def read_model(path: Path) -> KaldiModel:
    file = _File(path)
    file.expect("<TransitionModel>", "<Topology>")
    hmms = dict(_binary_hmms(file) if file.binary else _text_hmms(file))
    file.expect("</Topology>", "<Triples>")
    triples = [(file.integer(), file.integer(), file.integer()) for _ in range(file.integer())]
    file.expect("</Triples>", "<LogProbs>")
    scores, transitions, first = file.array(1).tolist(), {}, 1
    for phone, state, pdf in triples:
        if phone not in hmms or not 0 <= state < hmms[phone].topology.states:
            raise file.error(f"there are transitions for state {state} of phone {phone}, but no such state")
        stop = first + len(hmms[phone].topology.moves[state])
        transitions[phone, state, pdf], first = tuple(scores[first:stop]), stop
    if first != len(scores):
        raise file.error(f"expected {first} log probabilities, not {len(scores)}")
    file.expect("</LogProbs>", "</TransitionModel>")
    if not file.accept("<DIMENSION>"):
        raise file.unexpected("Gaussians (neural models cannot be imported)")
    dimension = file.integer()
    file.expect("<NUMPDFS>")
    if not (mixtures := [_mixture(file, dimension) for _ in range(file.integer())]):
        raise file.error("it has no Gaussians")
    return KaldiModel(hmms, transitions, joined(mixtures))


def read_tree(path: Path) -> KaldiTree:
    file = _File(path)
    file.expect("ContextDependency")
    width, centre = file.integer(), file.integer()
    if not 0 <= centre < width <= _WIDEST:
        raise file.error(f"a window of {width} phones, centred on number {centre}, cannot be imported")
    file.expect("ToPdf")
    top = _event_map(file, width, 0)
    file.expect("EndContextDependency")
    return KaldiTree(width, centre, top)


def read_matrix(path: Path) -> Floats:
    return _File(path).array(2)


class _File(Scanner):
    def __init__(self, path: Path) -> None:
        data = read_bytes(path)
        if data.startswith(_BINARY):
            super().__init__(path, data[len(_BINARY) :], binary=True)
        else:
            super().__init__(path, read_text(path).encode())

    def accept(self, token: str) -> bool:
        found = _TOKEN.match(self.data, self.at)
        if found and found[1] == token.encode():
            self.at = found.end() if self.binary else found.end(1)
            return True
        return False

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.unexpected(token)

    def integer(self) -> int:
        if not self.binary:
            return int(self.take(_INTEGER, "an integer")[1])
        self.take(_INTEGER_SIZE, "an integer")
        return int(self._raw("<i4", 1)[0])

    def number(self) -> float:
        if not self.binary:
            return float(self.numbers(self.take(_TOKEN, "a number")[1])[0])
        return float(self._raw(f"<f{self.take(_FLOAT_SIZE, 'a number')[0][0]}", 1)[0])

    def integers(self, opening: str = "[", closing: str = "]") -> list[int]:
        if self.binary:
            return self._raw("<i4", self.integer()).tolist()
        self.expect(opening)
        found = self.take(_INTEGERS, "integers")[0]
        self.expect(closing)
        return list(map(int, found.split()))

    def array(self, dimensions: int) -> Floats:
        wanted = "a vector" if dimensions == 1 else "a matrix"
        if self.binary:
            kind = self.take(_ARRAY, wanted)
            shape = [self.integer() for _ in range(dimensions)]
            count = int(np.prod(shape)) if min(shape) > 0 else -1
            return self._raw("<f4" if kind[1] == b"F" else "<f8", count).astype(float).reshape(shape)
        text = self.take(_BRACKETED, wanted)[1]
        numbers, lines = self.numbers(text), [line for line in text.split(b"\n") if line.strip()]
        if dimensions == 1:
            return numbers
        if not lines or len(lines) * len(lines[0].split()) != len(numbers):
            raise self.error("the rows of this matrix differ in length")
        return numbers.reshape(len(lines), -1)

    def _raw(self, dtype: str, count: int) -> Floats:
        if not 0 <= count <= (len(self.data) - self.at) // np.dtype(dtype).itemsize:
            raise self.error("it is cut short, or damaged")
        numbers = np.frombuffer(self.data, dtype, count, self.at)
        self.at += numbers.nbytes
        return self.finite(numbers)


_State = tuple[int, list[tuple[int, float]]]  # its pdf class, and its moves
_NOT_GMM = "its topology is that of a chain model, and only GMMs can be imported"


def _text_hmms(file: _File) -> Iterator[tuple[int, Hmm]]:
    while file.accept("<TopologyEntry>"):
        phones, states = file.integers("<ForPhones>", "</ForPhones>"), list[_State]()
        while file.accept("<State>"):
            file.expect(str(len(states)))
            if file.accept("<ForwardPdfClass>"):
                raise file.error(_NOT_GMM)
            states.append((file.integer() if file.accept("<PdfClass>") else -1, []))
            while file.accept("<Transition>"):
                states[-1][1].append((file.integer(), file.number()))
            file.expect("</State>")
        file.expect("</TopologyEntry>")
        yield from dict.fromkeys(phones, _hmm(file, states)).items()


def _binary_hmms(file: _File) -> Iterator[tuple[int, Hmm]]:
    _, entries, count = file.integers(), file.integers(), file.integer()
    if count == -1:
        raise file.error(_NOT_GMM)

    def state() -> _State:
        return file.integer(), [(file.integer(), file.number()) for _ in range(file.integer())]

    hmms = [_hmm(file, [state() for _ in range(file.integer())]) for _ in range(count)]
    return ((phone, hmms[entry]) for phone, entry in enumerate(entries) if 0 <= entry < count)


def _hmm(file: _File, states: list[_State]) -> Hmm:
    emitting = states[:-1]
    if not emitting or any(pdf_class < 0 or not moves for pdf_class, moves in emitting):
        raise file.error("every state of a topology but the last must have a pdf and transitions")
    moves = [[(EXIT if to == len(emitting) else to, p) for to, p in own] for _, own in emitting]
    try:
        return Hmm(Topology.normalized(moves), tuple(pdf_class for pdf_class, _ in emitting))
    except InputError as error:
        raise file.error(str(error)) from None


def _mixture(file: _File, dimension: int) -> Mixture:
    file.expect("<DiagGMM>")
    if file.accept("<GCONSTS>"):
        file.array(1)
    arrays = []
    for name, dimensions in (("<WEIGHTS>", 1), ("<MEANS_INVVARS>", 2), ("<INV_VARS>", 2)):
        file.expect(name)
        arrays.append(file.array(dimensions))
    weights, scaled_means, precisions = arrays
    if not scaled_means.shape == precisions.shape == (len(weights), dimension):
        raise file.error(f"expected {len(weights)} Gaussians of {dimension} dimensions")
    if precisions.min() < 1e-30 or weights.min() < 0 or not weights.any():
        raise file.error("variances and weights must be positive")
    file.expect("</DiagGMM>")
    return Mixture(weights, scaled_means / precisions, 1 / precisions)


def _event_map(file: _File, width: int, depth: int) -> EventMap:
    if depth > _DEEPEST:
        raise file.error(f"the tree is more than {_DEEPEST} questions deep")
    if file.accept("CE"):
        return file.integer()
    if file.accept("NULL"):
        return None
    if not (is_table := file.accept("TE")) and not file.accept("SE"):
        raise file.unexpected("CE, SE, TE or NULL")
    if not PDF_CLASS <= (key := file.integer()) < width:
        raise file.error(f"a window of {width} phones has no number {key}")
    if is_table:
        count = file.integer()
        file.expect("(")
        table = [_event_map(file, width, depth + 1) for _ in range(count)]
        file.expect(")")
        return _bisected(key, [(value, node) for value, node in enumerate(table) if node is not None])
    values = frozenset(file.integers())
    file.expect("{")
    choice = Choice(key, values, _event_map(file, width, depth + 1), _event_map(file, width, depth + 1))
    file.expect("}")
    return choice


def _bisected(key: int, table: list[tuple[int, EventMap]]) -> EventMap:
    if len(table) < 2:
        return table[0][1] if table else None
    yes, no = table[: len(table) // 2], table[len(table) // 2 :]
    return Choice(key, frozenset(value for value, _ in yes), _bisected(key, yes), _bisected(key, no))
