"""Where a neural model's scores come from: a torch module, or arrays that were stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bridge.corpus.labels import file_name
from bridge.corpus.utterance import Utterance
from bridge.runtime.failures import UtteranceError
from bridge.runtime.mapped import map_array
from lexicons.arrays import Floats

# A torch module or function from samples [1, N] to scores [1, frames, outputs]; arrays by utterance id;
# or a folder of ID.npy files.
EmissionsLike = Any
Emissions = Callable[[Utterance, str], Any]  # of an utterance, on a device

_LOWEST = -1e4  # stands for the impossible, so that sums stay finite


def as_emissions(source: EmissionsLike, sampling_rate: int) -> Emissions:
    def listened(utterance: Utterance, device: str) -> Any:
        import torch

        if isinstance(source, torch.nn.Module):
            source.to(device).eval()
        samples = torch.as_tensor(utterance.load(sampling_rate), device=device)
        try:
            with torch.no_grad():
                return source(samples[None]).float().cpu()
        except RuntimeError as error:
            raise UtteranceError(f"the network failed on its {len(samples)} samples: {error}") from error

    return listened if callable(source) else StoredEmissions(source)


@dataclass(frozen=True)
class StoredEmissions:
    source: EmissionsLike

    def __call__(self, utterance: Utterance, _: str) -> Any:
        if not isinstance(self.source, Mapping):
            return np.array(map_array(Path(self.source, f"{file_name(utterance.id)}.npy")))
        if utterance.id not in self.source:
            raise UtteranceError("its stored emissions are missing")
        return self.source[utterance.id]


def log_posteriors(scores: Any, outputs: int) -> Floats:
    """From logits, log posteriors or log likelihoods: a frame's own offset changes no comparison."""
    scores = np.asarray(scores, np.float32)
    scores = scores[0] if scores.ndim == 3 and len(scores) == 1 else scores
    if scores.ndim != 2 or scores.shape[1] != outputs or not len(scores):
        raise UtteranceError(f"expected emissions of shape [frames, {outputs}], not {list(scores.shape)}")
    if not (scores < np.inf).all():
        raise UtteranceError("its emissions hold NaN or infinity")
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-2):
        scores = np.log(np.maximum(scores, 1e-30))  # they were probabilities
    scores = np.maximum(scores, _LOWEST)
    scores -= scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
