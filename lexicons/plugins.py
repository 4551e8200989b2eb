"""Front ends, schemes, languages and engines by name. Built-ins are entry points like anyone's plug-in."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from lexicons.errors import InputError

KINDS = ("front_ends", "schemes", "languages", "engines")


@cache
def _installed() -> EntryPoints:
    points = entry_points()
    return EntryPoints(point for kind in KINDS for point in points.select(group=f"prosody_bridge.{kind}"))


def plugin_names(kind: str) -> list[str]:
    return sorted(_installed().select(group=f"prosody_bridge.{kind}").names)


@cache
def load_plugin(kind: str, name: str) -> Any:
    for point in _installed().select(group=f"prosody_bridge.{kind}", name=name):
        return point.load()
    raise InputError(f"{name!r} is not among the {kind.replace('_', ' ')}: {', '.join(plugin_names(kind))}")
