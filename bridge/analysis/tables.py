"""What every analysis gives: named tables, for files and for JSON."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bridge.runtime.tables import write_table


class Table(NamedTuple):
    heading: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, kind: Any, rows: Iterable[Sequence[Any]]) -> "Table":
        """From named tuples of that kind."""
        return cls(kind._fields, list(rows))

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.heading, map(_plain, row), strict=True)) for row in self.rows]

    def write(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        write_table(path, self.heading, ([_cell(value) for value in row] for row in self.rows))


class Analysis(ABC):
    @abstractmethod
    def tables(self) -> dict[str, Table]:
        """Its findings, by the names of their files."""

    def details(self) -> dict[str, Table]:
        """The measurements behind them, which only files get."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        return {name: table.records() for name, table in self.tables().items()}


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else math.nan


def _plain(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    return round(float(value), 3) if abs(value) >= 1 else float(f"{value:.3g}")


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _plain(value)
