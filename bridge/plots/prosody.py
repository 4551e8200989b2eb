"""An utterance's F0, energy, prominences and boundaries."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bridge.features.frames import FRAMES_PER_SECOND
from bridge.features.pitch import track_pitch
from bridge.plots.spectrogram import draw_tier, spectrogram
from bridge.prosody.measures import DECIBELS, SAMPLING_RATE
from bridge.prosody.words import Prosody

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROMINENCES = "#f1f5f9", "#fed7aa", "#fb923c"
_BOUNDARIES: dict[int, dict[str, Any]] = {1: {"linewidth": 1.2, "linestyle": "--"}, 2: {"linewidth": 2.5}}
_BOUNDARY_COLOUR = "#7e22ce"


def plot_prosody(prosody: Prosody) -> "Figure":
    """Darker words are more prominent, and a line through all the panels is a boundary."""
    utterance = prosody.alignment.utterance
    figure, panels = spectrogram(utterance, [3, 2, 1])
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    _, f0, energy, words = panels
    pitch = track_pitch(utterance.load(SAMPLING_RATE), SAMPLING_RATE)
    times = (np.arange(len(pitch.f0)) + 0.5) / FRAMES_PER_SECOND
    f0.plot(times, pitch.f0, ".", markersize=3, color="#0369a1")
    f0.set(ylabel="F0, Hz")
    energy.plot(times, DECIBELS * pitch.energy, linewidth=1, color="#15803d")
    energy.set(ylabel="dB")
    spoken = prosody.alignment.spoken().words
    draw_tier(words, "words", spoken, (_PROMINENCES[word.prominence] for word in prosody.words))
    for word in prosody.words:
        for axes in panels if word.boundary else ():
            axes.axvline(word.end, color=_BOUNDARY_COLOUR, **_BOUNDARIES[word.boundary])
    key = [
        *(Patch(color=_PROMINENCES[n], label=f"prominence {n}") for n in (1, 2)),
        *(Line2D([], [], color=_BOUNDARY_COLOUR, label=f"boundary {n}", **_BOUNDARIES[n]) for n in (1, 2)),
    ]
    figure.legend(handles=key, loc="outside lower left", ncols=len(key), fontsize=8, frameon=False)
    return figure
