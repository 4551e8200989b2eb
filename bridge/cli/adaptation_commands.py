"""The command that adapts a model."""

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
    multipath_options,
    overwrite_option,
    silence_option,
    strict_option,
)
from bridge.cli.reports import finish
from bridge.cli.style_options import mode_option


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--method", help="combined, map, map-vfs, mllr, transitions or vtln.  [default: combined]")
@click.option("--unsupervised", is_flag=True, help="Ignore the transcripts, and recognise everything.")
@click.option("--lm", type=PATH, help="Recognise what has no transcript with this.  [default: MODEL's own]")
@click.option("--prior", type=float, help="The frames that each old mean counts for, in MAP.")
@click.option("--classes", type=int, help="The most regression classes, in MLLR.")
@click.option("--iterations", type=int, help="Times to align and estimate.")
@strict_option
@silence_option
@multipath_options
@guess_option
@engine_options
@corpus_options
@overwrite_option
@mode_option
def adapt(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Adapt a model to a speaker, a style or a channel, with or without transcripts."""
    changes = given({name: options.pop(name) for name in ("prior", "classes", "iterations")})
    options["settings"] = bridge.AdaptationSettings(**changes)
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Adapted to", bridge.adapt_into(model, utterances, out, **given(options)), out)
