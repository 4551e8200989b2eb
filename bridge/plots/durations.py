"""A model's explicit durations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bridge.acoustic.tying import PhoneTying
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.plots.spectrogram import require_matplotlib
from bridge.recognition.model import Model
from lexicons import InputError
from lexicons.text import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONTEXTS, _FRAMES, _MOST_PHONES = 500, 40, 12


def plot_durations(model: Model, names: Sequence[str]) -> "Figure":
    """A panel for each of these phones, within a phrase and at its end, averaged over contexts."""
    durations, tying, phones = model.acoustic.durations, model.tying, model.lexicon.phones
    if not durations:
        raise InputError("the model has no explicit durations: train it with --prosody or [durations]")
    bases = {name.lower() for phone in phones[1:] for name in (phone.base, phone.spelling)}
    if not 0 < len(names) <= _MOST_PHONES or any(name.lower() not in bases for name in names):
        raise InputError(f"name up to {_MOST_PHONES} of the model's phones: {listed(sorted(bases))}")
    require_matplotlib()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 1 + 1.6 * len(names)), layout="constrained")
    tied, random = PhoneTying(tying, phones), np.random.default_rng(0)
    windows = random.integers(len(phones), size=(_CONTEXTS, tying.left + 1 + tying.right))
    milliseconds = np.arange(1, _FRAMES + 1) * 1000 / FRAMES_PER_SECOND
    for axes, name in zip(figure.subplots(len(names), sharex=True, squeeze=False)[:, 0], names, strict=True):
        own = [
            n
            for n, phone in enumerate(phones)
            if name.lower() in (phone.base.lower(), phone.spelling.lower())
        ]
        for place, final in (("medial", False), ("phrase-final", True)):
            if centres := [n for n in own if bool(phones[n].tag("final")) == final]:
                windows[:, tying.left], states = random.choice(centres, _CONTEXTS), tied.states[centres[0]]
                for state in range(states) if durations.unit == "state" else [states - 1]:
                    leaves = tied.leaves(windows, np.full(_CONTEXTS, state))[:, -1]
                    label = place + f", state {state + 1}" * (durations.unit == "state")
                    axes.plot(
                        milliseconds, np.exp(durations.table[leaves, :_FRAMES]).mean(axis=0), label=label
                    )
        axes.set_ylabel(name, parse_math=False)
        axes.legend(fontsize=8)
    axes.set_xlabel("milliseconds")
    return figure
