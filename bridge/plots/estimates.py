"""Figures with their intervals, for comparing systems."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import TYPE_CHECKING, NamedTuple

from bridge.plots.spectrogram import require_matplotlib

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_LABEL = 60


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def plot_estimates(names: Sequence[str], measures: Mapping[str, Sequence[Estimate | None]]) -> "Figure":
    """A panel for each measure, and in it a line for each name."""
    require_matplotlib()
    from matplotlib.figure import Figure

    labels = [shorten(name, _LONGEST_LABEL) for name in names]
    width = 0.07 * max(map(len, labels)) + 2.2 * len(measures) + 1
    figure = Figure(figsize=(width, 0.7 + 0.2 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, (measure, estimates) in zip(panels, measures.items(), strict=True):
        lines = [n for n, estimate in enumerate(estimates) if estimate]
        values, lows, highs = zip(*filter(None, estimates), strict=True)
        axes.hlines(lines, lows, highs, color="#94a3b8", linewidth=2)
        axes.plot(values, lines, "o", color="#0369a1", markersize=4)
        axes.set_title(measure, fontsize=9, parse_math=False)
        axes.tick_params(labelsize=8, left=False)
        axes.grid(color="#e2e8f0")
        axes.set_axisbelow(True)
    panels[0].set_yticks(range(len(names)), labels, parse_math=False)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    return figure
