"""Front ends, schemes and engines by name. Built-ins are entry points like anyone's plug-in."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from lexicons import InputError

KINDS = ("front_ends", "schemes", "engines")


@cache
def _installed() -> EntryPoints:
    return EntryPoints(point for kind in KINDS for point in entry_points(group=f"prosody_bridge.{kind}"))


def plugin_names(kind: str) -> list[str]:
    return sorted(_installed().select(group=f"prosody_bridge.{kind}").names)


@cache
def load_plugin(kind: str, name: str) -> Any:
    for point in _installed().select(group=f"prosody_bridge.{kind}", name=name):
        return point.load()
    raise InputError(f"{name!r} is not among the {kind.replace('_', ' ')}: {', '.join(plugin_names(kind))}")
