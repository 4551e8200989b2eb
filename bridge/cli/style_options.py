"""The options for speaking modes and VTLN."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

import bridge

Command = Callable[..., None]

SETTINGS = ("modes", "separate", "vtln")  # that `training_options` give


def training_options(command: Command) -> Command:
    modes = click.option(
        "--modes", metavar="LABEL", help="Let the trees ask about this label, such as emotion or gender."
    )
    separate = click.option(
        "--separate", is_flag=True, default=None, help="With --modes: separate models for each value."
    )
    vtln = click.option("--vtln", is_flag=True, default=None, help="Normalise each speaker's vocal tract.")
    return modes(separate(vtln(command)))


def mode_option(command: Command) -> Command:
    """For a command that has `model`, `corpus` and `allow_commands`."""

    @wraps(command)
    def run(model: Path, corpus: Any, mode: str | None, **options: Any) -> None:
        if mode is not None:
            from bridge.recognition.model import as_model

            corpus = bridge.read_corpus(corpus, allow_commands=options["allow_commands"])
            corpus = bridge.with_mode(corpus, as_model(model).lexicon, mode)
        command(model=model, corpus=corpus, **options)

    help = "One of MODEL's modes for all, or auto for the likeliest.  [default: the label's, or else auto]"
    return click.option("--mode", metavar="VALUE", help=help)(run)
