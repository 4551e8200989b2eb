"""A recipe's results and pictures as one HTML page, which needs no other file."""

import base64
import io
import logging
from collections.abc import Iterable, Mapping
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2

from bridge.doctor import PLOTS_HINT
from bridge.plots.estimates import Estimate, plot_estimates
from bridge.recipes.tables import Table, is_nested, tables

logger = logging.getLogger(__name__)

_MOST_PANELS, _MOST_LINES = 4, 60


def report(title: str, results: Mapping[str, Any], pictures: Iterable[Path] = ()) -> str:
    """`results` is the content of a `results.json`, and `pictures` are PNG files."""
    sections = {name: tables(content) for name, content in results.items() if is_nested(content)}
    facts = tables({name: content for name, content in results.items() if name not in sections})
    summary, steps = sections.pop("headline", []) + facts, sections.pop("steps", [])
    if not (drawing := find_spec("matplotlib") is not None):
        logger.warning("The report has no plots of its tables: %s", PLOTS_HINT)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"words": _words, "plot": _plot if drawing else lambda table: None}
    pages.tests["estimate"] = lambda cell: isinstance(cell, Estimate)
    return pages.get_template("report.html").render(
        title=title,
        summary=summary,
        pictures={path.stem: _embedded(path.read_bytes()) for path in pictures},
        sections={name: own for name, own in sections.items() if own},
        steps=steps,
        version=metadata.version("prosody-bridge"),
    )


def _words(keys: str | Iterable[str]) -> str:
    return (keys if isinstance(keys, str) else " / ".join(keys)).replace("_", " ")


def _plot(table: Table) -> str | None:
    measures = {_words(name): own for name, own in list(table.estimates().items())[:_MOST_PANELS]}
    if not measures or not 1 < len(table.rows) <= _MOST_LINES:
        return None
    names = [_words(row.keys) or str(row.cells.get("name", "all")) for row in table.rows]
    png = io.BytesIO()
    plot_estimates(names, measures).savefig(png, format="png", dpi=110)
    return _embedded(png.getvalue())


def _embedded(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
