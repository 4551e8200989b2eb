"""How far the chains of a coupled or articulatory model are out of step, over one utterance."""

from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from bridge.corpus.labels import Interval
from bridge.corpus.reading import CorpusLike
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.plots.spectrogram import draw_tier, spectrogram
from bridge.recognition.aligner import Aligner
from bridge.recognition.model import ModelLike, as_model
from lexicons import InputError
from lexicons.arrays import Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = (("#dbe7f3", "#0369a1"), ("#fde4d0", "#c2410c"), ("#d9f0df", "#15803d"))  # of a tier and a line
_MARGIN = 0.25  # seconds of the silence at either end


def plot_asynchrony(model: ModelLike, utterance: CorpusLike) -> "Figure":
    """The phones of its transcript as each chain times them, and the lead of the others over the first."""
    model = as_model(model)
    if not (coupling := model.tying.coupling) or not coupling.slack:
        raise InputError("this model's streams move in step: train one with --asynchrony")
    alignment = Aligner(model, refine=False).align(utterance)
    places, names = alignment.places, coupling.names
    figure, (sound, words, *tiers, leads) = spectrogram(alignment.utterance, [1] * (1 + len(names)) + [3])
    draw_tier(words, "words", alignment.spoken().words, repeat("#eeeeee"))
    times = np.arange(len(places) + 1) / FRAMES_PER_SECOND
    for chain, (axes, name, (fill, line)) in enumerate(zip(tiers, names, _COLOURS, strict=False)):
        draw_tier(axes, name, [_retimed(phone, places, chain) for phone in alignment.phones], repeat(fill))
        if chain:  # drawn a little apart, or one line would hide the other
            ahead = places[:, chain] - places[:, 0] + 0.08 * (len(names) / 2 - chain)
            leads.stairs(ahead, times, baseline=None, color=line, linewidth=1.5, label=name)
    for axes in (words, *tiers):
        axes.set_ylabel(axes.get_ylabel(), rotation=0, ha="right", va="center")
    reach = coupling.slack
    leads.set(ylabel=f"states ahead\nof {names[0]}", yticks=range(-reach, reach + 1))
    leads.set_ylim(-reach - 0.5, reach + 0.5)
    leads.grid(axis="y", color="#e2e8f0")
    leads.legend(fontsize=8, loc="upper left")
    if phones := alignment.phones:
        sound.set_xlim(max(phones[0].start - _MARGIN, 0), min(phones[-1].end + _MARGIN, times[-1]))
    return figure


def _retimed(phone: Interval, places: Ints, chain: int) -> Interval:
    """From when that chain reaches the first chain's states."""
    reached = np.append(places[:, 0], places[-1, 0] + 1)
    edges = reached[[round(time * FRAMES_PER_SECOND) for time in (phone.start, phone.end)]]
    return Interval(phone.label, *np.searchsorted(places[:, chain], edges) / FRAMES_PER_SECOND)
