"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

import bridge

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)


def options_of(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Defaults belong to the Python API alone, so the two cannot disagree."""
    return {name: value for name, value in options.items() if value is not None}


allow_commands_option = click.option(
    "--allow-commands", is_flag=True, help="Run the commands and fetch the URLs that CORPUS names."
)
reading_options = options_of(
    click.option("--jobs", type=click.IntRange(min=1), help="Threads.  [default: one per core]"),
    allow_commands_option,
)
corpus_options = options_of(
    click.option("--lexicon", type=PATH, help="A pronouncing dictionary, a lang directory, or a model."),
    reading_options,
)


def scheduler_option(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command an `executor`, if there is an address."""

    @wraps(command)
    def run(scheduler: str | None, **options: Any) -> None:
        if scheduler is None:
            return command(**options)
        from bridge.runtime.cluster import dask_client

        with dask_client(scheduler) as executor:
            command(executor=executor, **options)

    help = "Work on this Dask cluster: its address, or its scheduler file. --jobs is then its threads."
    return click.option("--scheduler", metavar="ADDRESS", help=help)(run)


engine_options = options_of(
    click.option("--engine", help="native or k2.  [default: native]"),
    click.option("--device", help="For k2 and neural models: cpu, cuda or cuda:N.  [default: cpu]"),
)
language_option = click.option("--language", help="en, es, ja, de or a TOML file.  [default: en for ARPAbet]")
scheme_options = options_of(
    language_option,
    click.option(
        "--scheme",
        "schemes",
        multiple=True,
        metavar="NAME[:KEY=VALUE,...]",
        help="Repeatable, and applied in order. `pbridge doctor` lists the names.",
    ),
)
silence_option = click.option(
    "--silence", metavar="KIND", help="none, optional, learned, phrasal or multipath."
)


def _leave_out(context: click.Context, _: click.Parameter, parts: tuple[str, ...]) -> None:
    context.meta[__name__] = parts


def _multipath(context: click.Context, _: click.Parameter, wanted: bool) -> Any:
    if parts := context.meta[__name__]:
        return bridge.Multipath(**{part.replace("-", "_"): False for part in parts})
    return wanted or None


multipath_options = options_of(
    click.option(
        "--multipath", is_flag=True, callback=_multipath, help="Also follow speech said syllable by syllable."
    ),
    click.option(
        "--multipath-without",
        type=click.Choice(["silence-branch", "biphone-branch", "pause"]),
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_leave_out,
        help="The same, less this part. Repeatable.",
    ),
)
guess_option = click.option(
    "--guess/--no-guess", default=None, help="Guess how unknown words are pronounced.  [default: guess]"
)
strict_option = click.option(
    "--strict", is_flag=True, default=None, help="Take every word to be said, and nothing else."
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the output's files if they exist.")
aligning_options = options_of(
    strict_option,
    click.option(
        "--refine/--no-refine", default=None, help="Place boundaries between frames.  [default: refine]"
    ),
    silence_option,
    multipath_options,
    guess_option,
    engine_options,
    corpus_options,
    overwrite_option,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
