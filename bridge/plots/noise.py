"""Error against noise, for several systems."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

from bridge.plots.spectrogram import require_matplotlib

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100)


def plot_errors(systems: Mapping[str, Mapping[str, float]]) -> "Figure":
    """From each system's word error rate in each condition, the quietest first."""
    require_matplotlib()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    for (name, rates), marker in zip(systems.items(), cycle("osD^v<>PX*")):
        axes.plot(list(rates), list(rates.values()), marker=marker, markersize=4, linewidth=1.2, label=name)
    axes.set_yscale("symlog", linthresh=1, linscale=0.2)  # no errors at all must have a place too
    axes.set_yticks(_TICKS, map(str, _TICKS))
    axes.set(xlabel="ratio of speech to noise", ylabel="word error, %", ylim=(0, 100))
    axes.grid(color="#e2e8f0")
    figure.legend(loc="outside right upper", fontsize=8, frameon=False)
    return figure
