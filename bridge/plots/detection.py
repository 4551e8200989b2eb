"""Detection error trade-off."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from bridge.evaluation.hits import HitScore
from bridge.plots.spectrogram import require_matplotlib

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TICKS = (1, 2, 5, 10, 20, 40, 60, 80, 90)  # percent


def plot_det(systems: Mapping[str, HitScore]) -> "Figure":
    """Misses, on the normal deviate scale, against false alarms. Each system has a curve."""
    require_matplotlib()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    curves = [
        axes.step(rates, np.clip(missed, 0.1, 99.9), where="post")[0]
        for missed, rates in (s.curve for s in systems.values())
    ]
    axes.set_xscale("symlog", linthresh=0.1, linscale=0.3)
    axes.set_yscale(
        "function", functions=(lambda x: ndtri(np.clip(x / 100, 1e-4, 1 - 1e-4)), lambda z: 100 * ndtr(z))
    )
    axes.set_yticks(_TICKS, map(str, _TICKS))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(0, None), ylim=(_TICKS[0], _TICKS[-1]))
    axes.set(xlabel="false alarms per keyword and hour", ylabel="missed, %")
    axes.grid(alpha=0.3)
    for text in axes.legend(curves, systems).get_texts():
        text.set_parse_math(False)
    return figure
