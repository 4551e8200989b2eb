"""A weighted transducer held as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import kaldifst
import numpy as np
from numpy.typing import NDArray

EPSILON = "<eps>"
BACKOFF = "#0"
ARC = np.dtype([("src", "i4"), ("dst", "i4"), ("ilabel", "i4"), ("olabel", "i4"), ("cost", "f4")])


@dataclass(frozen=True)
class Fst:
    """State 0 is the start, label 0 is epsilon, and costs are negated natural logs."""

    arcs: NDArray[np.void]  # of dtype ARC
    final: NDArray[np.float32]  # a cost for each state, infinite where it is not final
    input_symbols: Sequence[str]
    output_symbols: Sequence[str]

    def to_openfst(self) -> kaldifst.StdVectorFst:
        """The same machine for OpenFst's algebra and files."""
        fst = kaldifst.StdVectorFst()
        for cost in self.final.tolist():
            fst.set_final(fst.add_state(), cost)
        fst.start = 0
        for src, dst, ilabel, olabel, cost in self.arcs.tolist():
            fst.add_arc(src, kaldifst.StdArc(ilabel, olabel, cost, dst))
        return fst
