"""Plug-ins by name, and their options. Built-ins are entry points like anyone's."""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

import msgspec

from lexicons.errors import InputError

KINDS = ("front_ends", "schemes", "languages", "engines", "acoustic_models", "scorers")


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


def parse_options(name: str, plugin: Callable[..., Any], written: Iterable[str]) -> dict[str, Any]:
    """Each `KEY=VALUE` as a keyword argument, converted to the type of the plug-in's parameter."""
    parameters = list(inspect.signature(plugin, eval_str=True).parameters.values())[1:]
    known, options = {p.name: str if p.annotation is p.empty else p.annotation for p in parameters}, {}
    for key, _, value in (option.partition("=") for option in written if option):
        if key not in known:
            raise InputError(f"{name} has no option {key!r}; it has {', '.join(known) or 'none'}")
        try:
            options[key] = msgspec.convert(value, known[key], strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{name}:{key}={value}: {error}") from None
    return options


def open_plugin(kind: str, spec: str) -> Any:
    """What a plug-in makes of `NAME:ARGUMENT[,KEY=VALUE]...`."""
    name, _, rest = spec.partition(":")
    factory, (argument, *written) = load_plugin(kind, name), re.split(r",(?=\w+=)", rest)
    options, arguments = parse_options(name, factory, written), [argument] if argument else []
    try:
        inspect.signature(factory).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"{spec}: {error}") from None
    return factory(*arguments, **options)
