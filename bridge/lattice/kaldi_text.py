"""Kaldi's text archives of lattices.

An arc has two costs, graph first, and a transition id for each frame. Words, costs and frames agree only
over whole paths, unless `lattice-align-words` has been run.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from bridge.corpus.utterance import identifier
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.lattice.assembly import NO_WORD, assemble, token_of
from bridge.lattice.lattice import Lattice
from bridge.runtime.failures import Failure
from lexicons import InputError

LM_WEIGHT = 10.0  # the file holds none, and this is the usual acoustic scale of 0.1
_ANY_FRAME = "1"  # the transition id that we write for every frame
_END = -1

Lines = list[tuple[int, list[str]]]


def parse_kaldi(
    path: Path, text: str, words: Mapping[str, str] | None, frame_shift: float | None
) -> Iterator[Lattice | Failure]:
    """A `frame_shift` in seconds says that the lattices are word-aligned."""
    for id, lines, closed in _records(text):
        try:
            if not closed and {row[1] for _, row in lines if row[2:]} - {row[0] for _, row in lines}:
                raise InputError.at(path, lines[-1][0], "the file ends inside this lattice: is it cut short?")
            yield _lattice(path, id, lines, words, frame_shift)
        except InputError as error:
            yield Failure(id, str(error))


def _records(text: str) -> Iterator[tuple[str, Lines, bool]]:
    """Each id, its lines, and whether a blank line ends them."""
    id, lines = None, Lines()
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        if not (fields := line.split()):
            if id is not None:
                yield id, lines, True
            id, lines = None, []
        elif id is None:
            id = identifier(line)
        else:
            lines.append((number, fields))
    if id is not None:
        yield id, lines, False


def _lattice(
    path: Path, id: str, lines: Lines, words: Mapping[str, str] | None, frame_shift: float | None
) -> Lattice:
    arcs, tokens, ids = [], [], set[str]()
    for number, fields in lines:
        try:
            weight = fields.pop() if len(fields) in (2, 5) or "," in fields[-1] else "0,0"
            graph, acoustic, frames, *_ = *weight.split(","), ""
            if len(fields) == 4:  # not compact: a transition id, or 0, precedes the word
                frames = fields.pop(2).lstrip("0")
            src, dst, word = (fields[0], _END, "0") if len(fields) == 1 else fields
            ids.add(frames.replace(f"{_ANY_FRAME}_", ""))
            arcs.append(
                (int(src), int(dst), -float(graph), -float(acoustic), frames.count("_") + bool(frames))
            )
            tokens.append(NO_WORD if word == "0" else words[word] if words and word.isdecimal() else word)
        except ValueError:
            raise InputError.at(
                path, number, "expected FROM TO WORD GRAPH,ACOUSTIC,IDS or a final state"
            ) from None
        except KeyError:
            raise InputError.at(path, number, f"word {word} is not in the table of words") from None
    src, dst, lm, acoustic, frames = np.array(arcs, float).reshape(-1, 5).T
    try:
        lattice = assemble(
            *(id, src, dst, tokens, {"acoustic": acoustic, "lm": lm}, {"acoustic": 1.0, "lm": LM_WEIGHT}),
            start=arcs[0][0] if arcs else 0,
            end=_END,
            durations=frames * (frame_shift or 1 / FRAMES_PER_SECOND),
        )
    except InputError as error:
        raise InputError.at(path, lines[0][0] - 1 if lines else None, str(error)) from None
    ours = ids <= {"", _ANY_FRAME}
    return replace(lattice, word_aligned=lattice.word_aligned and (ours or frame_shift is not None))


def kaldi_lines(lattice: Lattice, ids: Mapping[str, int]) -> Iterable[str]:
    """The graph cost is every score but the acoustic one, weighted as they are against the `lm` column."""
    acoustic = lattice.scores.get("acoustic", np.zeros(len(lattice)))
    others = lattice.total() - acoustic * lattice.weights.get("acoustic", 0.0)
    graph = 0 - others / (lattice.weights.get("lm") or 1.0)
    frames = np.rint(np.nan_to_num(lattice.times) * FRAMES_PER_SECOND).astype(int)
    # Id 2 marks frames that do not belong to the arc's word.
    frame = f"{_ANY_FRAME}_" if lattice.word_aligned else "2_"
    labels = [ids[token_of(word, NO_WORD)] for word in lattice.symbols]
    columns = lattice.src, lattice.dst, lattice.labels, graph, 0 - acoustic
    lengths = frames[lattice.dst] - frames[lattice.src] * (lattice.src > 0)
    yield identifier(lattice.id)
    for src, dst, label, cost, heard, length in zip(*(c.tolist() for c in (*columns, lengths)), strict=True):
        yield f"{src}\t{dst}\t{labels[label]}\t{cost:.9g},{heard:.9g},{(frame * length)[:-1]}"
    yield f"{len(frames) - 1}\n"
