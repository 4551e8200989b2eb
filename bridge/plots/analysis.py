"""The pictures of the analyses, and their folders. No label is read as mathematics."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from bridge.analysis.census import Census
from bridge.analysis.prompts import Prompts
from bridge.analysis.repeats import RepeatAnalysis
from bridge.analysis.styles import Contrast, StyleAnalysis
from bridge.analysis.tables import Analysis
from bridge.doctor import PLOTS_HINT
from bridge.plots.spectrogram import require_matplotlib
from bridge.runtime.failures import write_failures
from lexicons import InputError
from lexicons.storage import output_folder
from lexicons.text import AnyPath

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

FORMATS = ("png", "svg", "pdf", "none")
_BLUE, _ORANGE, _GREY = "#0369a1", "#c2410c", "#94a3b8"
_MOST_CURVES, _MOST_PAIRS, _COLUMNS, _LONGEST_LABEL = 10, 25, 3, 40


def write_analysis(analysis: Analysis, out: AnyPath, *, plots: str = "png", overwrite: bool = False) -> None:
    """Its tables, any `failures.tsv`, and its pictures if matplotlib is installed."""
    if plots not in FORMATS:
        raise InputError(f"{plots!r} is not among the formats of plots: {', '.join(FORMATS)}")
    with output_folder(out, overwrite) as folder:
        for name, table in (analysis.tables() | analysis.details()).items():
            table.write(folder / f"{name}.tsv")
        if isinstance(analysis, StyleAnalysis | RepeatAnalysis):
            write_failures(folder, analysis.outcome.failures)
        if plots != "none" and find_spec("matplotlib") is None:
            logger.warning("Only the tables were written: %s", PLOTS_HINT)
        elif plots != "none":
            for name, figure in plot_analysis(analysis).items():
                figure.savefig(folder / f"{name}.{plots}", dpi=120)


def plot_analysis(analysis: Analysis) -> dict[str, "Figure"]:
    """By the names of the tables that they show."""
    require_matplotlib()
    match analysis:
        case StyleAnalysis():
            return {"formants": _formants(analysis), "durations": _durations(analysis)}
        case Census():
            return {"census": _census(analysis)}
        case RepeatAnalysis():
            return {"losses": _losses(analysis)}
        case Prompts():
            return {"confusions": _confusions(analysis)}
    raise InputError(f"a {type(analysis).__name__} is not an analysis that can be drawn")


def _formants(analysis: StyleAnalysis) -> "Figure":
    styles = list(dict.fromkeys(row.style for row in analysis.formants))
    figure, panels = _panels([f"{analysis.reference} → {style}" for style in styles], 4.8, 4.8)
    for axes, style in zip(panels, styles, strict=False):
        rows = {(row.name, row.measure): row for row in analysis.formants if row.style == style}
        for vowel in (name for name, measure in rows if measure == "F2" and (name, "F1") in rows):
            f1, f2 = rows[vowel, "F1"], rows[vowel, "F2"]
            colour = _ORANGE if f1.differs or f2.differs else _GREY
            start, end = (f2.reference_mean, f1.reference_mean), (f2.mean, f1.mean)
            axes.update_datalim([end])
            axes.plot(*start, "o", color=_BLUE, markersize=3)
            axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": colour, "shrinkB": 0})
            axes.annotate(vowel, start, (3, 3), textcoords="offset points", color=_BLUE, parse_math=False)
        axes.set(xlabel="F2, Hz", ylabel="F1, Hz")
    panels[0].invert_xaxis()
    panels[0].invert_yaxis()
    figure.supxlabel("Orange: F1 or F2 differs at 0.05, after Holm's correction", fontsize=9)
    return figure


def _durations(analysis: StyleAnalysis) -> "Figure":
    rows = [row for row in analysis.durations if row.kind != "phone"]
    styles, names = list(dict.fromkeys(x.style for x in rows)), list(dict.fromkeys(x.name for x in rows))
    figure, panels = _panels([f"{analysis.reference} → {x}" for x in styles], 4.8, 1.5 + 0.25 * len(names))
    for axes, style in zip(panels, styles, strict=False):
        _increases(axes, [row for row in rows if row.style == style], names)
    _name_rows(panels[0], names)
    figure.supxlabel("95% intervals. Orange: differs at 0.05, after Holm's correction", fontsize=9)
    return figure


def _increases(axes: "Axes", rows: Sequence[Contrast], names: list[str]) -> None:
    places, colours = [names.index(x.name) for x in rows], [_ORANGE if x.differs else _GREY for x in rows]
    axes.barh(places, [x.increase for x in rows], color=colours)
    axes.hlines(places, [x.low for x in rows], [x.high for x in rows], color="black", linewidth=1)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel("increase in duration, %")


def _census(census: Census) -> "Figure":
    rows = [row for row in census.counts if row.kind != "phone"]
    trees, names = list(dict.fromkeys(x.tree for x in rows)), list(dict.fromkeys(x.name for x in rows))
    figure, panels = _panels([f"{census.tag}, in {tree}" for tree in trees], 5.5, 1.3 + 0.27 * len(names))
    for axes, tree in zip(panels, trees, strict=False):
        own = [row for row in rows if row.tree == tree]
        colours = [{"manner": _BLUE, "place": _ORANGE}.get(x.kind, _GREY) for x in own]
        bars = axes.barh(range(len(own)), np.nan_to_num([x.split_share for x in own]), color=colours)
        axes.bar_label(bars, [f"{x.tag_splits} of {x.splits}" for x in own], padding=3, fontsize=8)
        axes.set_xlabel("splits that ask about the tag, % of the class's splits")
    panels[0].set_xlim(0, 1.25 * max([1.0, *(x.split_share for x in rows if x.splits)]))
    _name_rows(panels[0], names)
    return figure


def _losses(analysis: RepeatAnalysis) -> "Figure":
    kinds = list(dict.fromkeys(row.kind for row in analysis.losses[1:]))
    figure, panels = _panels([f"by {kind}" for kind in kinds], 5.2, 4.2)
    for axes, kind in zip(panels, kinds, strict=True):
        groups = [row for row in analysis.losses if row.kind == kind]
        shown = [analysis.losses[0], *sorted(groups, key=lambda row: -row.repeats)[:_MOST_CURVES]]
        lines, names = [], []
        for row in (row for row in analysis.losses if row in shown):
            every = row.kind == "all"
            losses = sorted(x.loss for x in analysis.repeats if every or str(getattr(x, kind)) == row.name)
            shares, colour = np.linspace(100, 0, len(losses) + 1), "black" if every else None
            names.append(f"{row.name[:_LONGEST_LABEL]} ({row.repeats})")
            lines += axes.step([losses[0], *losses], shares, where="post", color=colour, linewidth=1 + every)
        # Named afterwards, because a legend drops names that begin with an underscore.
        legend = axes.legend(lines, ["." for _ in lines], fontsize=8, loc="upper right")
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, parse_math=False)
        axes.axvline(analysis.threshold, color=_GREY, linestyle="--")
        axes.set(xlabel="loss of log likelihood per frame, %", ylabel="repeats that lose more, %")
    return figure


def _confusions(prompts: Prompts) -> "Figure":
    rows = prompts.confusions[:_MOST_PAIRS]
    figure, (axes,) = _panels(["The commonest confusions"], 6, 1.5 + 0.24 * len(rows))
    forward = [x.errors - x.reverse for x in rows]
    axes.barh(range(len(rows)), forward, color=_BLUE, label="first taken for second")
    axes.barh(range(len(rows)), [x.reverse for x in rows], left=forward, color=_ORANGE, label="the reverse")
    _name_rows(axes, [f"{x.word} / {x.other}" for x in rows])
    axes.locator_params("x", integer=True)
    axes.set(xlabel="substitutions", xlim=(0, 1.05 * rows[0].errors))
    axes.legend(fontsize=8, loc="lower right")
    return figure


def _panels(titles: Sequence[str], width: float, height: float) -> tuple["Figure", list["Axes"]]:
    """One for each title, on the same scales."""
    from matplotlib.figure import Figure

    titles = titles or ["nothing to compare"]
    columns, rows = min(len(titles), _COLUMNS), -(-len(titles) // _COLUMNS)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(title[: 2 * _LONGEST_LABEL], parse_math=False)
    for spare in panels[len(titles) :]:
        spare.set_visible(False)
    return figure, panels[: len(titles)]


def _name_rows(axes: "Axes", names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [name[:_LONGEST_LABEL] for name in names], parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
