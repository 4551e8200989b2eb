"""The command that labels prosody."""

from pathlib import Path
from typing import Any

import click

import bridge
from bridge.cli.options import PATH, aligning_options, given
from bridge.cli.reports import finish


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--lm", type=PATH, help="Recognise what has no transcript with this.  [default: MODEL's own]")
@click.option("--plot", is_flag=True, help="Draw each utterance, into OUT/plots.")
@aligning_options
def prosody(model: Path, corpus: Path, out: Path, plot: bool, allow_commands: bool, **options: Any) -> None:
    """Label phrase boundaries and prominence: what align writes, two more tiers, and a table of words."""
    if plot:
        from bridge.plots.spectrogram import require_matplotlib

        require_matplotlib()
        options["plot"] = bridge.plot_prosody
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Labelled", bridge.label_prosody(model, utterances, out, **given(options)), out)
