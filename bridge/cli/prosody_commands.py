"""The command that labels prosody."""

from pathlib import Path
from typing import Any

import click

import bridge
from bridge.cli.options import (
    PATH,
    corpus_options,
    engine_options,
    given,
    guess_option,
    overwrite_option,
    silence_option,
)
from bridge.cli.reports import finish


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--lm", type=PATH, help="Recognise what has no transcript with this.  [default: MODEL's own]")
@click.option("--plot", is_flag=True, help="Draw each utterance, into OUT/plots.")
@silence_option
@guess_option
@engine_options
@corpus_options
@overwrite_option
def prosody(model: Path, corpus: Path, out: Path, plot: bool, allow_commands: bool, **options: Any) -> None:
    """Label phrase boundaries and prominence: what align writes, two more tiers, and a table of words."""
    from bridge.prosody.results import label_prosody

    if plot:
        from bridge.plots.prosody import plot_prosody
        from bridge.plots.spectrogram import require_matplotlib

        require_matplotlib()
        options["plot"] = plot_prosody
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Labelled", label_prosody(model, utterances, out, **given(options)), out)
