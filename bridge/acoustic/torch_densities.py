"""Scoring mixtures with torch, on any device."""

import numpy as np
import torch

from bridge.acoustic.densities import Densities
from lexicons.arrays import Floats, Ints, ranges

_SCORES_AT_ONCE = 1 << 23  # frames times Gaussians


class TorchDensities:
    """Scores every column on every frame: one matrix product per stream, then sums within leaves."""

    def __init__(self, densities: Densities, columns: Ints, device: torch.device) -> None:
        self._device = device
        self._streams = [_Stream(densities, n, leaves, device) for n, leaves in enumerate(columns.T)]

    def __call__(self, features: Floats) -> torch.Tensor:
        """Log likelihoods of shape [frames, columns]."""
        frames = torch.as_tensor(features, device=self._device)
        return torch.stack([stream(frames) for stream in self._streams]).sum(dim=0)


class _Stream:
    def __init__(self, densities: Densities, stream: int, leaves: Ints, device: torch.device) -> None:
        first, last = densities.first_dimension[stream : stream + 2].tolist()
        self._dimensions, self._weight = slice(first, last), float(densities.stream_weights[stream])
        used, column_leaves = np.unique(leaves + densities.first_leaf[stream], return_inverse=True)
        # Leaves of one size lie together, so each such run is summed by a reshape, with no padding.
        sizes = np.diff(densities.components)[used]
        by_size = np.argsort(sizes, kind="stable")
        self._runs = np.stack(np.unique(sizes, return_counts=True), axis=1).tolist()
        self._columns = torch.as_tensor(np.argsort(by_size)[column_leaves], device=device)
        gaussians = ranges(densities.bounds[densities.owners[used[by_size]]], sizes[by_size])
        self._components, self._lent = len(gaussians), None
        if len(densities.ratios):  # each Gaussian is scored once, and lent to its components
            ratios = densities.ratios[ranges(densities.components[used[by_size]], sizes[by_size])]
            gaussians, rows = np.unique(gaussians, return_inverse=True)
            self._lent = [torch.as_tensor(array, device=device) for array in (rows, np.log(ratios)[:, None])]
        terms = densities.terms[gaussians, : 2 * (last - first)].astype(float)
        scale, shift = terms[:, ::2], terms[:, 1::2]
        constant = densities.constants[gaussians] - (shift**2).sum(axis=1)
        matrix = np.column_stack([-(scale**2), -2 * scale * shift, constant])
        self._matrix = torch.as_tensor(matrix, dtype=torch.float32, device=device)

    def __call__(self, frames: torch.Tensor) -> torch.Tensor:
        parts = []
        for x in frames[:, self._dimensions].split(max(_SCORES_AT_ONCE // self._components, 1)):
            scores = self._matrix @ torch.cat([x * x, x, x.new_ones(len(x), 1)], dim=1).T
            if self._lent:
                scores = scores[self._lent[0]].add_(self._lent[1])
            runs = zip(scores.split([size * count for size, count in self._runs]), self._runs, strict=True)
            leaves = [run.reshape(count, size, len(x)).logsumexp(dim=1) for run, (size, count) in runs]
            parts.append(torch.cat(leaves)[self._columns].T)
        return self._weight * torch.cat(parts)
