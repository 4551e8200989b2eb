"""The k2 engine: densities scored by torch and batches searched by k2, both on one device."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from bridge.acoustic.densities import Densities
from bridge.acoustic.torch_densities import TorchDensities
from bridge.runtime.devices import torch_device
from bridge.search.engine import Query
from bridge.search.k2_graph import K2Graph
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.k2_install import import_k2

# k2 wants beams that are positive and finite, and rounds costs to float32 over a whole utterance.
_NARROWEST, _WIDEST = 0.05, 1e6


def k2_device(name: str) -> torch.device:
    k2, device = import_k2(), torch_device(name)
    if device.type != "cpu" and not k2.with_cuda:
        raise InputError(f"this k2 cannot use {name!r}; `pbridge doctor` says how to install one that can")
    return device


class K2Engine:
    threaded = False

    def __init__(self, device: str = "cpu") -> None:
        self._k2, self._device = import_k2(), k2_device(device)
        self.batch_frames = 4_000 if self._device.type == "cpu" else 60_000
        self._kept: dict[SearchSpace, tuple[K2Graph, Any]] = {}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Another process puts its own graphs on its own device."""
        return K2Engine, (str(self._device),)

    def search(
        self, space: SearchSpace, densities: Densities | None, queries: Sequence[Query], beams: Beams
    ) -> list[Trellis | None]:
        k2 = self._k2
        graphs, fsas = self._graphs(space, queries)
        score = self._scorer(space, densities)
        likelihoods = torch.nn.utils.rnn.pad_sequence(
            [score(query.frames) for query in queries], batch_first=True
        )
        if likelihoods.shape[2] != len(space.graph.columns):  # k2 itself does not check labels
            raise InputError(f"the search needs {len(space.graph.columns)} scores for each frame")
        # Taking off each frame's best score changes no comparison, and keeps k2's float32 sums small.
        relative = (likelihoods - likelihoods.amax(dim=2, keepdim=True)) / space.lm_weight
        segments = torch.tensor(
            [[n, 0, len(query.frames)] for n, query in enumerate(queries)], dtype=torch.int32
        )
        lattices = k2.intersect_dense_pruned(
            fsas,
            k2.DenseFsaVec(torch.nn.functional.pad(relative, (1, 0)), segments),  # no arc has label 0
            search_beam=min(beams.beam, _WIDEST),
            output_beam=min(max(beams.lattice_beam, _NARROWEST), _WIDEST),
            min_active_states=beams.min_active,
            max_active_states=beams.max_active,
            frame_idx_name="frame",
        )
        return _trellises(lattices, graphs, likelihoods)

    def _scorer(self, space: SearchSpace, densities: Densities | None) -> Callable[[Floats], torch.Tensor]:
        if densities is None:
            return lambda frames: torch.as_tensor(frames, dtype=torch.float32, device=self._device)
        return TorchDensities(densities, space.graph.columns, self._device)

    def _graphs(self, space: SearchSpace, queries: Sequence[Query]) -> tuple[list[K2Graph], Any]:
        """A decoding graph is shared by the batch and stays on the device. Transcripts have one each."""
        if len(space.graph.starts) > 1:
            graphs = [K2Graph.of(space, query.start) for query in queries]
            return graphs, self._fsas(graphs)
        if space not in self._kept:
            graph = K2Graph.of(space, 0)
            # The one before stays too: it is the same graph, with or without an open end.
            self._kept = dict([*list(self._kept.items())[-1:], (space, (graph, self._fsas([graph])))])
        graph, fsas = self._kept[space]
        return [graph] * len(queries), fsas

    def _fsas(self, graphs: list[K2Graph]) -> Any:
        fsas = [self._k2.Fsa(torch.from_numpy(graph.table)) for graph in graphs]
        for fsa in fsas:
            fsa.row = torch.arange(fsa.num_arcs, dtype=torch.int32)
        return self._k2.arc_sort(self._k2.create_fsa_vec(fsas)).to(self._device)


def _trellises(lattices: Any, graphs: list[K2Graph], likelihoods: torch.Tensor) -> list[Trellis | None]:
    utterances = lattices.arcs.row_ids(1).long()[lattices.arcs.row_ids(2).long()]
    kept = lattices.labels != -1  # k2's own final arcs
    # A search that dies on the way leaves arcs too, but no final one.
    finished = set(utterances[~kept].tolist())
    utterances, frames = utterances[kept], lattices.frame[kept]
    emissions = likelihoods[utterances, frames.long(), lattices.labels[kept].long() - 1]
    states = lattices.arcs.values()[kept]
    columns = [t.cpu().numpy() for t in (states[:, 0], states[:, 1], lattices.row[kept], frames, emissions)]
    bounds = np.searchsorted(utterances.cpu().numpy(), np.arange(len(graphs) + 1))
    return [
        graph.trellis(*(column[first:stop] for column in columns)) if n in finished and stop > first else None
        for n, (graph, (first, stop)) in enumerate(zip(graphs, pairwise(bounds), strict=True))
    ]
