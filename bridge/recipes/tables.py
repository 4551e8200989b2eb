"""A recipe's nested results as flat tables.

Each mapping that holds figures is a row, named by the keys that lead to it, and rows with much the same
columns share a table. An interval joins its figure, if it is given in one of these ways:

    {"wer": 3.4, "interval": [2.1, 4.7]}
    {"wer": 3.4, "wer_interval": [2.1, 4.7]}
    {"wer": 3.4, "intervals": {"wer": [2.1, 4.7]}}
"""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from bridge.plots.estimates import Estimate

Keys = tuple[str, ...]


class Row(NamedTuple):
    keys: Keys
    cells: dict[str, Any]


class Table(NamedTuple):
    caption: Keys
    """The keys that all its rows share, which they therefore leave out."""
    columns: list[str]
    rows: list[Row]

    def estimates(self) -> dict[str, list[Estimate | None]]:
        """The columns that have intervals."""
        columns = {name: [row.cells.get(name) for row in self.rows] for name in self.columns}
        return {
            name: [_as_estimate(cell) for cell in cells]
            for name, cells in columns.items()
            if any(isinstance(cell, Estimate) for cell in cells)
        }


def tables(results: Any) -> list[Table]:
    groups: list[list[Row]] = []
    for row in _rows((), results):
        if group := next((own for own in groups if _alike(own[0], row)), None):
            group.append(row)
        else:
            groups.append([row])
    return [_table(group) for group in groups]


def is_nested(value: Any) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, list) and any(map(is_nested, value)))


def _rows(keys: Keys, content: Any) -> Iterator[Row]:
    if isinstance(content, list):
        for item in content:
            yield from _rows(keys, item if is_nested(item) else {"value": item})
        return
    cells, nested = {}, {}
    for name, value in _with_estimates(content).items():
        if isinstance(value, Mapping) and len(value) == 2 and len(inner := _with_estimates(value)) == 1:
            # One figure and its interval make a cell, not a row.
            ((measure, estimate),) = inner.items()
            cells[name if measure == "percent" else f"{name} {measure}"] = estimate
        elif is_nested(value):
            nested[name] = value
        elif value != []:
            cells[name] = value
    if cells:
        yield Row(keys, cells)
    for name, value in nested.items():
        yield from _rows((*keys, name), value)


def _with_estimates(content: Mapping[str, Any]) -> dict[str, Any]:
    cells, names = dict(content), list(content)
    owners = {"interval": names[0]} if names[1:2] == ["interval"] else {}
    for key, bounds in content.items():
        if key == "intervals" and isinstance(bounds, Mapping):
            cells[key] = {name: own for name, own in bounds.items() if not _join(cells, name, own)}
        elif _join(cells, owners.get(key, key.removesuffix("_interval")), bounds):
            del cells[key]
    return cells


def _join_far_intervals(rows: list[Row]) -> None:
    """An `interval` further along goes to the one column that always lies within it, if there is one."""
    loose = [row.cells for row in rows if _is_interval(row.cells.get("interval"))]
    inside = [
        {
            name
            for name, x in cells.items()
            if isinstance(x, float) and cells["interval"][0] <= x <= cells["interval"][1]
        }
        for cells in loose
    ]
    if inside and len(owners := set.intersection(*inside)) == 1:
        for cells in loose:
            _join(cells, min(owners), cells.pop("interval"))


def _join(cells: dict[str, Any], name: str, bounds: Any) -> bool:
    if fits := _is_number(cells.get(name)) and _is_interval(bounds):
        cells[name] = Estimate(cells[name], *bounds)
    return fits


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_interval(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_number, value))


def _as_estimate(cell: Any) -> Estimate | None:
    return cell if isinstance(cell, Estimate) else Estimate(cell, cell, cell) if _is_number(cell) else None


def _alike(one: Row, other: Row) -> bool:
    return 2 * len(one.cells.keys() & other.cells.keys()) >= max(len(one.cells), len(other.cells))


def _table(rows: list[Row]) -> Table:
    _join_far_intervals(rows)
    first = _shared([row.keys for row in rows])
    last = _shared([row.keys[len(first) :][::-1] for row in rows])[::-1]
    columns = list(dict.fromkeys(name for row in rows for name in row.cells))
    named = [Row(keys[len(first) : len(keys) - len(last)], cells) for keys, cells in rows]
    return Table(first + last, columns, named)


def _shared(paths: list[Keys]) -> Keys:
    return tuple(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, zip(*paths, strict=False)))
