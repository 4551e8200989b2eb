"""Schemes by name, as in `bpe:size=300`. A lexicon records those that made it, to treat new words alike."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol

from lexicons.lexicon import Lexicon
from lexicons.memory import collector_paused
from lexicons.plugins import load_plugin, parse_options

P = ParamSpec("P")


class Scheme(Protocol):
    def __call__(self, lexicon: Lexicon, /) -> Lexicon: ...


def recorded(
    scheme: Callable[Concatenate[Lexicon, P], Lexicon],
) -> Callable[Concatenate[Lexicon, P], Lexicon]:
    """For a scheme that is installed under its function's name, with hyphens. Its options are keywords."""

    @wraps(scheme)
    def run(lexicon: Lexicon, /, *args: P.args, **options: P.kwargs) -> Lexicon:
        name = scheme.__name__.replace("_", "-")
        written = ",".join(f"{key}={value}" for key, value in options.items())
        spec = f"{name}:{written}" if written else name
        parse_scheme(spec)
        return _run(lambda given: scheme(given, *args, **options), lexicon, spec)

    return run


def parse_scheme(spec: str) -> Scheme:
    name, _, written = spec.partition(":")
    scheme = load_plugin("schemes", name)
    options = parse_options(name, scheme, written.split(","))
    return lambda lexicon: scheme(lexicon, **options)


def apply_schemes(lexicon: Lexicon, specs: Iterable[str]) -> Lexicon:
    """Each in turn, unless the lexicon has had it already."""
    for spec in specs:
        lexicon = _run(parse_scheme(spec), lexicon, spec)
    return lexicon


def applied(lexicon: Lexicon) -> list[str]:
    """The names of its schemes, without their options."""
    return [spec.partition(":")[0] for spec in lexicon.background.schemes]


@collector_paused()
def _run(scheme: Scheme, lexicon: Lexicon, spec: str) -> Lexicon:
    if spec.partition(":")[0] in applied(lexicon):
        return lexicon
    return scheme(lexicon).changed(schemes=(*lexicon.background.schemes, spec))
