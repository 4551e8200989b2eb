"""The two kinds of bank, as torch modules from observations [batch, frames, WIDTH] to margins.

Each takes `context` more frames on either side than it scores.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bridge.landmarks.inventory import CLASSIFIERS
from bridge.landmarks.observations import WIDTH


def stacked(frames: Tensor, offsets: Sequence[int]) -> Tensor:
    """Each frame that has all these neighbours, as the neighbours side by side."""
    reach, length = max(offsets), frames.shape[-2]
    return torch.cat([frames[..., reach + offset : length - reach + offset, :] for offset in offsets], dim=-1)


class Classifiers(nn.Module):
    context: int
    output: nn.Linear


class SupportVectorMachines(Classifiers):
    """Gaussian-kernel SVMs that share a fixed set of support vectors, so that all cost little more than one.

    Distances are measured after a discriminant projection of the stacked frames.
    """

    OFFSETS = (-9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9)
    context = max(OFFSETS)
    projection: Tensor
    vectors: Tensor

    def __init__(self, size: int, dimension: int = 96) -> None:
        super().__init__()
        self.register_buffer("projection", torch.zeros(len(self.OFFSETS) * WIDTH, dimension))
        self.register_buffer("vectors", torch.zeros(size, dimension))
        self.output = nn.Linear(size, len(CLASSIFIERS))

    def kernel(self, points: Tensor) -> Tensor:
        """exp(-|x - v|^2 / 2) for each support vector; the kernel's width is part of the projection."""
        halves = (points.square().sum(dim=-1, keepdim=True), self.vectors.square().sum(dim=-1))
        return (points @ self.vectors.T).sub_(halves[0] / 2).sub_(halves[1] / 2).exp_()

    def project(self, observed: Tensor) -> Tensor:
        return stacked(observed, self.OFFSETS) @ self.projection

    def forward(self, observed: Tensor) -> Tensor:
        return self.output(self.kernel(self.project(observed)))


class Network(Classifiers):
    """A time-delay network."""

    LAYERS = ((-2, -1, 0, 1, 2), (-1, 0, 1), (-3, 0, 3), (-3, 0, 3), (-6, 0, 6))
    context = sum(map(max, LAYERS))

    def __init__(self, size: int) -> None:
        super().__init__()
        inputs = [WIDTH, *[size] * len(self.LAYERS)]
        self.layers = nn.ModuleList(
            nn.Linear(len(o) * n, size) for o, n in zip(self.LAYERS, inputs, strict=False)
        )
        self.output = nn.Linear(size, len(CLASSIFIERS))

    def hidden(self, observed: Tensor) -> Tensor:
        state = observed
        for depth, (layer, offsets) in enumerate(zip(self.layers, self.LAYERS, strict=True)):
            new = nn.functional.layer_norm(layer(stacked(state, offsets)).relu(), (self.output.in_features,))
            state = new + state[..., max(offsets) : -max(offsets), :] if depth else new
        return state

    def forward(self, observed: Tensor) -> Tensor:
        return self.output(self.hidden(observed))


KINDS: dict[str, type[SupportVectorMachines | Network]] = {"svm": SupportVectorMachines, "network": Network}
