"""A weighted transducer held as arrays, and its forms for OpenFst and k2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lexicons.fst_files import write_tensors, write_vector_fst
from lexicons.storage import replacing
from lexicons.text import AnyPath

if TYPE_CHECKING:
    import graphviz
    import kaldifst

EPSILON = "<eps>"
BACKOFF = "#0"
ARC = np.dtype([("src", "i4"), ("dst", "i4"), ("ilabel", "i4"), ("olabel", "i4"), ("cost", "f4")])

is_reserved = re.compile(rf"{EPSILON}|#\d+").fullmatch


def make_arcs(src: Any, dst: Any, ilabel: Any, olabel: Any, cost: Any) -> NDArray[np.void]:
    """From arrays of one length, or numbers. Arcs of infinite cost are left out."""
    columns = np.broadcast_arrays(np.atleast_1d(src), dst, ilabel, olabel, cost)
    arcs = np.empty(len(columns[0]), ARC)
    for name, column in zip(ARC.names or (), columns, strict=True):
        arcs[name] = column
    return arcs if np.isfinite(cost).all() else arcs[np.isfinite(arcs["cost"])]


@dataclass(frozen=True, eq=False)
class Fst:
    """State 0 is the start, label 0 is epsilon, and costs are negated natural logs."""

    arcs: NDArray[np.void]  # of dtype ARC
    final: NDArray[np.float32]  # a cost for each state, infinite where it is not final
    input_symbols: Sequence[str]
    output_symbols: Sequence[str]

    @classmethod
    def from_openfst(
        cls, fst: "kaldifst.StdFst", input_symbols: Sequence[str], output_symbols: Sequence[str]
    ) -> "Fst":
        import kaldifst

        states = list(range(fst.num_states))
        if not states or fst.start < 0:
            return cls(np.zeros(0, ARC), np.full(1, np.inf, np.float32), input_symbols, output_symbols)
        states[0], states[fst.start] = fst.start, 0
        arcs = [
            (src, states[arc.nextstate], arc.ilabel, arc.olabel, arc.weight.value)
            for src, state in enumerate(states)
            for arc in kaldifst.ArcIterator(fst, state)
        ]
        final = np.array([fst.final(state).value for state in states], np.float32)
        return cls(np.array(arcs, ARC), final, input_symbols, output_symbols)

    def to_openfst(self, sort: str | None = None) -> "kaldifst.StdVectorFst":
        """The same machine for OpenFst's algebra, its arcs sorted by `ilabel` or `olabel` if asked."""
        import kaldifst

        fst = kaldifst.StdVectorFst()
        for cost in self.final.tolist():
            fst.set_final(fst.add_state(), cost)
        fst.start = 0
        for src, dst, ilabel, olabel, cost in self._rows():
            fst.add_arc(src, kaldifst.StdArc(ilabel, olabel, cost, dst))
        if sort:
            kaldifst.arcsort(fst, sort_type=sort)
        return fst

    def to_k2(self, device: str = "cpu") -> Any:
        """A `k2.Fsa`, with the output labels as `aux_labels`."""
        import torch

        from lexicons.k2_install import import_k2

        tensors = {name: torch.from_numpy(array) for name, array in self._k2_arrays().items()}
        return import_k2().Fsa.from_dict(tensors).to(device)

    def write(self, path: AnyPath, sort: str | None = None) -> None:
        """By its suffix: `.pt` for k2 (which need not be installed), `.txt` text, else OpenFst's own."""
        with replacing(Path(path)) as partial:
            if Path(path).suffix == ".pt":
                write_tensors(partial, self._k2_arrays())
            elif Path(path).suffix == ".txt":
                with partial.open("w", newline="\n") as file:
                    file.writelines(self._lines())
            else:
                write_vector_fst(partial, self.arcs, self.final, sort)

    def draw(self) -> "graphviz.Digraph":
        from lexicons.drawing import draw_fst

        return draw_fst(self)

    def _rows(self) -> Iterator[tuple[int, int, int, int, float]]:
        """In order of source. A list of them all would take ten times the memory of the array."""
        arcs = self.arcs[np.argsort(self.arcs["src"], kind="stable")]
        for first in range(0, len(arcs), 1 << 16):
            yield from arcs[first : first + (1 << 16)].tolist()

    def _lines(self) -> Iterator[str]:
        for src, dst, ilabel, olabel, cost in self._rows():
            yield f"{src}\t{dst}\t{ilabel}\t{olabel}\t{cost:.7g}\n"
        for state in np.flatnonzero(np.isfinite(self.final)).tolist():
            yield f"{state}\t{self.final[state]:.7g}\n"

    def _k2_arrays(self) -> dict[str, Any]:
        """What `k2.Fsa.as_dict` gives: one last state, entered by label -1, and scores in place of costs."""
        ends = make_arcs(np.arange(len(self.final)), len(self.final), -1, -1, self.final)
        arcs = np.concatenate([self.arcs, ends])
        # k2 compares labels as unsigned numbers.
        arcs = arcs[np.lexsort((arcs["dst"], arcs["ilabel"].astype(np.uint32), arcs["src"]))]
        table = np.column_stack([arcs["src"], arcs["dst"], arcs["ilabel"], (0 - arcs["cost"]).view(np.int32)])
        return {"arcs": table, "aux_labels": arcs["olabel"].copy()}


def write_openfst(fst: "kaldifst.StdFst", path: Path) -> None:
    if not fst.write(str(path.absolute())):
        raise OSError(f"cannot write {path}")
