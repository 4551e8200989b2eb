"""Lattices as k2's `Fsa`s, with a float attribute for each score column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.lattice.assembly import NO_WORD, assemble, token_of
from bridge.lattice.lattice import Lattice
from lexicons import InputError
from lexicons.arrays import Ints, offsets_of
from lexicons.k2_install import import_k2

SUFFIX = "_scores"  # as in icefall's `lm_scores`
_TICKS = 10_000  # a second. Times are integers, because k2 adds up the float attributes of arcs that it joins


def arc_tensors(lattice: Lattice, labels: Ints) -> dict[str, Any]:
    """Its arcs with these labels, and one more to k2's final state, as `Fsa.from_dict` takes them."""
    import torch

    last, total = len(lattice.times) - 1, lattice.total().astype(np.float32)
    arcs = np.vstack([np.column_stack([lattice.src, lattice.dst, labels, total.view(np.int32)]), np.zeros(4)])
    arcs[-1] = last, last + 1, -1, 0
    arrays = {name + SUFFIX: np.append(c, 0).astype(np.float32) for name, c in lattice.scores.items()}
    ticks = np.nan_to_num(np.rint(lattice.times * _TICKS), nan=-1).astype(np.int32)
    arrays |= {
        "start_tick": ticks[np.append(lattice.src, last)],
        "end_tick": ticks[np.append(lattice.dst, last)],
    }
    return {
        name: torch.from_numpy(array) for name, array in {"arcs": arcs.astype(np.int32), **arrays}.items()
    }


def to_k2(lattice: Lattice, words: Mapping[str, int] | None, device: str) -> Any:
    k2, tokens = import_k2(), [token_of(word, NO_WORD) for word in lattice.symbols]
    ids = {NO_WORD: 0} | {**(words or {token: n for n, token in enumerate(tokens) if token != NO_WORD})}
    if unknown := set(tokens) - ids.keys():
        raise InputError(f"{min(unknown)!r} is not in the table of words")
    fsa = k2.Fsa.from_dict(arc_tensors(lattice, np.array([ids[token] for token in tokens])[lattice.labels]))
    fsa.labels_sym = k2.SymbolTable({ids[t]: t for t in tokens}, {t: ids[t] for t in tokens}, NO_WORD)
    fsa.lattice_facts = {"id": lattice.id, "weights": dict(lattice.weights), "timed": lattice.timed}
    return fsa.to(device)


def from_k2(
    fsa: Any,
    words: Sequence[str] | Mapping[int, str] | None,
    id: str | None,
    weights: Mapping[str, float] | None,
    frame_shift: float | None,
) -> Lattice:
    import torch

    if len(fsa.shape) != 2:
        raise InputError("expected one Fsa; index an FsaVec for each of its lattices")
    fsa, facts = fsa.to("cpu"), getattr(fsa, "lattice_facts", {})
    side = "aux_labels" if hasattr(fsa, "aux_labels") else "labels"
    labels, table = getattr(fsa, side), getattr(fsa, f"{side}_sym", None) if words is None else words
    if table is None:
        raise InputError("the Fsa has no table of words, so give one")
    (src, dst, consumed, _), total = fsa.arcs.values().numpy().T, fsa.scores.detach().numpy()
    scores = {
        name.removesuffix(SUFFIX): values.detach().numpy()
        for name, values in fsa.named_tensor_attr(include_scores=False)
        if isinstance(values, torch.Tensor) and values.is_floating_point() and values.ndim == 1
    }
    weights = {"acoustic": 1.0, "lm": 1.0} | facts.get("weights", {}) | {**(weights or {})}
    if "acoustic" not in scores:  # as in icefall, it is what the language model leaves of the total
        scores["acoustic"] = total - scores.get("lm", 0)

    # An arc with several words becomes a chain, and its last link takes its scores and its frame.
    ragged = not isinstance(labels, torch.Tensor)
    said = (labels.values if ragged else labels).numpy()
    counts = np.diff(labels.shape.row_splits(1).numpy()) if ragged else np.ones(len(said), int)
    said = np.insert(said, offsets_of(counts)[:-1][counts == 0], 0)
    bounds = offsets_of(np.maximum(counts, 1))
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    sources, targets = fsa.shape[0] + np.arange(len(said)), fsa.shape[0] + 1 + np.arange(len(said))
    sources[firsts], targets[lasts] = src, dst

    def spread(values: Any) -> Any:
        wide = np.zeros(len(said))
        wide[lasts] = values
        return wide

    timing: dict[str, Any] = {"durations": spread(consumed >= 0) * (frame_shift or 1 / FRAMES_PER_SECOND)}
    if hasattr(fsa, "end_tick"):
        starts, ends = (
            np.where(t < 0, np.nan, t / _TICKS) for t in (fsa.start_tick.numpy(), fsa.end_tick.numpy())
        )
        timing = {
            "end_times": np.repeat(ends, np.diff(bounds)),
            "start_time": starts[0] if len(starts) else 0,
        }
    elif side == "labels":  # words, not frames
        timing = {}
    try:
        tokens = [table[label] if label > 0 else NO_WORD for label in said.tolist()]
    except LookupError:
        raise InputError("the Fsa has a label that is not in the table of words") from None
    columns = {name: spread(column) for name, column in scores.items()}
    id = id or facts.get("id", "lattice")
    lattice = assemble(
        id, sources, targets, tokens, columns, weights, start=0, end=fsa.shape[0] - 1, **timing
    )
    return replace(
        lattice, word_aligned=hasattr(fsa, "end_tick") and facts.get("timed", lattice.word_aligned)
    )
