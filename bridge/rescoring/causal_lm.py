"""Rescoring n-best lists with a causal language model from Hugging Face."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import torch

from bridge.lattice.hypothesis import Hypothesis
from bridge.rescoring.hypotheses import NBEST, ListScorer
from bridge.runtime.devices import torch_device
from bridge.runtime.failures import UtteranceError
from bridge.runtime.pretrained import load_pretrained

_TOKENS_AT_ONCE = 512


def as_prose(text: str) -> str:
    """A transcript that is all in one case, written as such models are used to reading."""
    if text.isupper() or text.islower():
        text = re.sub(r"\bi\b", "I", text.capitalize())
    return text + "." * text[-1:].isalnum()


class CausalLmScorer(ListScorer):
    """The log probability of each hypothesis, once `prepare` has made it text."""

    def __init__(
        self, model: str, nbest: int = NBEST, device: str = "cpu", prepare: Callable[[str], str] = as_prose
    ) -> None:
        super().__init__(self._score, nbest)
        self._device, self._prepare = torch_device(device), prepare
        self._tokenizer = tokenizer = load_pretrained("AutoTokenizer", model)
        self._model = load_pretrained("AutoModelForCausalLM", model).to(self._device)
        self._start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        # Not every architecture heeds a mask and positions, and those that do not must read lines singly.
        trial, self._packed = [[7, 8, 9, 10], [7, 11, 12], [13, 14]], False
        with suppress(TypeError, ValueError, RuntimeError):
            alone = [self._read([line])[0] for line in trial]
            self._packed = bool(np.allclose(self._read(trial), alone, atol=1e-2))

    def log_probabilities(self, texts: Sequence[str]) -> list[float]:
        lines = self._tokenizer([self._prepare(text) or "\n" for text in texts], add_special_tokens=False)
        lines = [tuple(line) for line in lines["input_ids"]]
        most = getattr(self._model.config, "max_position_embeddings", np.inf)
        if max(map(len, lines)) >= most:
            raise UtteranceError(f"it is longer than the {most} tokens that the language model can read")
        groups: list[list[Sequence[int]]] = []
        size, before = 0, tuple[int, ...]()
        for line in sorted(set(lines)):
            size += len(line) - next(
                (n for n, (a, b) in enumerate(zip(before, line, strict=False)) if a != b), 0
            )
            if not groups or not self._packed or size > _TOKENS_AT_ONCE:
                groups, size = [*groups, []], len(line)
            groups[-1].append(before := line)
        scores = {line: x for group in groups for line, x in zip(group, self._read(group), strict=True)}
        return [scores[line] for line in lines]

    def _score(self, hypotheses: list[Hypothesis]) -> list[float]:
        return self.log_probabilities([hypothesis.text for hypothesis in hypotheses])

    @torch.inference_mode()
    def _read(self, lines: Sequence[Sequence[int]]) -> list[float]:
        """All at once, as a tree: a prefix that several share is read only once."""
        nodes, ends = {(0, -1): 0}, []  # by parent and token
        for line in lines:
            node = 0
            for token in line:
                node = nodes.setdefault((node, token), len(nodes))
            ends.append(node)
        sees = np.eye(len(nodes), dtype=bool)
        for (parent, _), node in nodes.items():
            sees[node] |= sees[parent]
        parents, tokens = torch.tensor(list(nodes), device=self._device).T
        tokens[0], seen = self._start, torch.as_tensor(sees, device=self._device)
        mask = torch.zeros_like(seen, dtype=self._model.dtype).masked_fill(~seen, -torch.inf)
        tree = {"attention_mask": mask[None, None], "position_ids": seen.sum(dim=1)[None] - 1}
        logits = (
            self._model(tokens[None], use_cache=False, **(tree if len(lines) > 1 else {})).logits[0].float()
        )
        scores = logits[parents, tokens] - logits.logsumexp(dim=1)[parents]
        return (seen[ends, 1:].float() @ scores[1:]).tolist()
