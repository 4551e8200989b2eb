"""Rescoring a batch of lattices on k2's device: weighing columns, intersecting, and finding best paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse

from bridge.lattice.histories import END, SILENT, steps
from bridge.lattice.hypothesis import Hypothesis, Weighing
from bridge.lattice.k2_fsa import SUFFIX, arc_tensors
from bridge.lattice.lattice import Lattice
from bridge.lattice.ngram import NgramScorer
from bridge.search.k2_engine import k2_device
from lexicons import InputError
from lexicons.arrays import Ints, ranges
from lexicons.k2_install import import_k2


@dataclass(frozen=True, eq=False)
class K2Batch:
    """`fsas` is an FsaVec with an attribute `x_scores` for each column `x`."""

    fsas: Any
    weights: Mapping[str, float]
    originals: Sequence[Lattice]  # the attribute `origin` numbers their arcs

    @classmethod
    def of(cls, lattices: Sequence[Lattice], device: str = "cpu") -> "K2Batch":
        k2, fsas = import_k2(), []
        if not lattices or any(lattice.weights != lattices[0].weights for lattice in lattices):
            raise InputError("a batch needs lattices that have the same columns and weights")
        for lattice in lattices:
            fsas.append(k2.Fsa.from_dict(arc_tensors(lattice, lattice.labels)))
            fsas[-1].origin = torch.arange(len(lattice) + 1, dtype=torch.int32)
        return cls(k2.create_fsa_vec(fsas).to(k2_device(device)), lattices[0].weights, lattices)

    def rescore(self, /, **scorers: NgramScorer) -> "K2Batch":
        """As `Lattice.rescore` does."""
        k2, fsas, device = import_k2(), self.fsas, self.fsas.device
        for name, scorer in scorers.items():
            models = k2.create_fsa_vec([k2.Fsa(_acceptor(scorer, lattice)) for lattice in self.originals])
            models = k2.arc_sort(models.to(device))
            models.new_scores = models.scores.clone()
            own = torch.arange(len(self.originals), dtype=torch.int32, device=device)
            fsas = k2.top_sort(k2.connect(k2.intersect_device(models, fsas, own, sorted_match_a=True)))
            setattr(fsas, name + SUFFIX, fsas.new_scores)
            del fsas.new_scores
        return replace(self, fsas=fsas, weights=dict.fromkeys(scorers, 1.0) | {**self.weights})

    def weighted(self, /, **weights: float) -> Any:
        """The FsaVec, with the weighted sum of its columns as its scores."""
        if unknown := weights.keys() - self.weights.keys():
            raise InputError(f"the lattices have no score {min(unknown)!r}, only {', '.join(self.weights)}")
        fsas, weights = self.fsas.clone(), {**self.weights, **weights}
        fsas.scores = sum(weight * getattr(fsas, name + SUFFIX) for name, weight in weights.items())
        return fsas

    def best(self, /, **weights: float) -> list[Hypothesis]:
        """Found on the device, as paths of `lattices()`."""
        fsas = self.weighted(**weights)
        # An arc's number within its lattice, which has none for k2's final arcs.
        counted = torch.cumsum(torch.nn.functional.pad(fsas.labels != -1, (1, 0)), 0)
        firsts = fsas.arcs.row_splits(2)[fsas.arcs.row_splits(1).long()].long()
        fsas.number = counted[:-1].int()
        paths = import_k2().shortest_path(fsas, use_double_scores=True).to("cpu")
        bounds = pairwise(paths.arcs.row_splits(2)[paths.arcs.row_splits(1).long()].tolist())
        return [
            Hypothesis(Weighing(lattice, weights), paths.number[first : stop - 1].numpy() - before)
            for lattice, (first, stop), before in zip(
                self.lattices(), bounds, counted[firsts].tolist(), strict=False
            )
        ]

    def lattices(self) -> list[Lattice]:
        fsas, lattices = self.fsas.to("cpu"), []
        bounds = fsas.arcs.row_splits(2)[fsas.arcs.row_splits(1).long()].tolist()
        (src, dst, labels, _), origins = fsas.arcs.values().numpy().T, fsas.origin.numpy()
        columns = {name: getattr(fsas, name + SUFFIX).numpy() for name in self.weights}
        for original, (first, stop) in zip(self.originals, pairwise(bounds), strict=True):
            # The arcs into k2's final state are folded into the arcs before them.
            own = np.arange(first, stop)
            arcs, finals = own[labels[own] != -1], own[labels[own] == -1]
            final_arc = np.full(dst[own].max() + 1, -1)
            final_arc[src[finals]] = finals
            closing = final_arc[dst[arcs]]
            ends = np.append(src[arcs], np.where(closing < 0, dst[arcs], len(final_arc)))
            lattice = original.rewired(origins[arcs], *np.unique(ends, return_inverse=True)[1].reshape(2, -1))
            scores = {name: c[arcs] + c[closing] * (closing >= 0) for name, c in columns.items()}
            lattices.append(replace(lattice, scores=scores, weights=self.weights))
        return lattices


def _acceptor(scorer: NgramScorer, lattice: Lattice) -> torch.Tensor:
    """The part of the model that the lattice's pairs of words can need, as k2's table of arcs.

    k2 could back off only by epsilons, which would let a path back off from an n-gram that is listed.
    So this has no backing off: a state is one of the model's plus the last word, with an arc to each next.
    """
    size, meaning = len(lattice.symbols), np.full(len(lattice.symbols) + 1, END)
    meaning[lattice.labels], meaning[0] = scorer.labels(lattice), SILENT
    follows = _successors(lattice)
    known = fresh = np.zeros(1, np.int64)  # each is state * size + last word
    parts = []
    while len(fresh):
        counts = np.diff(follows.indptr)[fresh % size]
        words = follows.indices[ranges(follows.indptr[fresh % size], counts)].astype(np.int64)
        sources = np.repeat(fresh, counts)
        states, costs = steps(scorer.automaton, sources // size, meaning[words])
        ending = words == size
        targets = np.where(ending, -1, states * size + words)
        parts += [
            (sources, targets, np.where(ending, -1, words), costs),
            (fresh, fresh, 0 * fresh, 0.0 * fresh),
        ]
        fresh = np.setdiff1d(targets[~ending], known)
        known = np.union1d(known, fresh)
    sources, targets, labels, costs = map(np.concatenate, zip(*parts, strict=True))
    targets = np.where(targets < 0, len(known), np.searchsorted(known, targets))
    scores = (0 - costs).astype(np.float32).view(np.int32)
    table: Ints = np.column_stack([np.searchsorted(known, sources), targets, labels, scores]).astype(np.int32)
    return torch.from_numpy(table[np.argsort(sources, kind="stable")])


def _successors(lattice: Lattice) -> sparse.csr_matrix:
    """Which label follows which, across silences. Row 0 is the start, and the last column the end."""
    nodes, size, spoken = len(lattice.times), len(lattice.symbols), lattice.labels > 0

    def matrix(rows: Ints, columns: Ints, *shape: int) -> sparse.csr_matrix:
        return sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape)

    src, dst, labels = lattice.src[spoken], lattice.dst[spoken], lattice.labels[spoken]
    reached = front = matrix(np.append(labels, 0), np.append(dst, 0), size, nodes)
    silences = matrix(lattice.src[~spoken], lattice.dst[~spoken], nodes, nodes)
    while (front := (front @ silences) > reached).nnz:
        reached = reached + front
    return reached @ matrix(np.append(src, nodes - 1), np.append(labels, size), nodes, size + 1)
