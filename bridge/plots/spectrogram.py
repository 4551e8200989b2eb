"""Labels and landmarks drawn with a spectrogram."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from bridge.corpus.labels import Interval
from bridge.corpus.utterance import Utterance
from bridge.doctor import PLOTS_HINT
from bridge.landmarks.detection import TYPES, Landmark
from bridge.recognition.alignment import Alignment
from lexicons import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_SECONDS = 60.0
_COLOURS = dict(zip(TYPES, ("#c2410c", "#0369a1", "#15803d", "#7e22ce"), strict=True))


def plot_alignment(alignment: Alignment) -> "Figure":
    tiers: Mapping[str, Sequence[Interval]] = {"phones": alignment.phones, "words": alignment.spoken().words}
    figure, (_, *panels) = spectrogram(alignment.utterance, [1] * len(tiers))
    for axes, (name, intervals) in zip(panels, tiers.items(), strict=True):
        draw_tier(axes, name, intervals, repeat("#dbe7f3"))
    return figure


def plot_landmarks(utterance: Utterance, landmarks: Sequence[Landmark]) -> "Figure":
    """A row for each type, where a closure or release has the first letter of its manner."""
    figure, (sound, rows) = spectrogram(utterance, [2])
    rows.set(yticks=range(len(TYPES)), yticklabels=TYPES, ylim=(len(TYPES) - 0.4, -0.6))
    for time, type, manner, confidence in landmarks:
        style: dict[str, Any] = {"color": _COLOURS[type], "alpha": 0.3 + 0.7 * confidence}
        sound.axvline(time, linewidth=1, linestyle="-" if manner else ":", **style)
        rows.text(time, TYPES.index(type), manner[:1].upper() or "•", ha="center", va="center", **style)
    return figure


def draw_tier(axes: "Axes", name: str, intervals: Sequence[Interval], colours: Iterable[str]) -> None:
    axes.set(yticks=[], ylabel=name)
    for (label, start, end, _), colour in zip(intervals, colours, strict=False):
        axes.axvspan(start, end, facecolor=colour, edgecolor="#33566e")
        axes.text((start + end) / 2, 0.5, label, ha="center", va="center", fontsize=8, parse_math=False)


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError(PLOTS_HINT)


def spectrogram(utterance: Utterance, heights: list[int]) -> tuple["Figure", list["Axes"]]:
    """With panels of these heights below it."""
    require_matplotlib()
    if utterance.duration > MOST_SECONDS:
        raise InputError(f"a picture holds at most {MOST_SECONDS:g} s, and {utterance.id} is longer")
    from matplotlib.figure import Figure

    rate = min(utterance.recording.audio.sampling_rate, 16000)
    size = min(2 + 4 * utterance.duration, 40), max(4, 2 + sum(heights) / 2)
    figure = Figure(figsize=size, layout="constrained")
    sound, *panels = figure.subplots(1 + len(heights), sharex=True, height_ratios=[5, *heights])
    samples = utterance.load(rate)
    dither = np.random.default_rng(0).normal(0, 1e-6, len(samples))  # the log of silence must be finite
    *_, image = sound.specgram(
        samples + dither, NFFT=rate // 125, noverlap=rate // 150, pad_to=512, Fs=rate, cmap="Greys"
    )
    image.set_clim(-95, max(image.get_clim()[1], -75))
    sound.set(ylabel="Hz", xlim=(0, utterance.duration))
    sound.set_title(utterance.id, parse_math=False)
    panels[-1].set_xlabel("seconds")
    return figure, [sound, *panels]
