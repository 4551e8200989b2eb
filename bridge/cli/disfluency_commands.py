"""The commands for reparanda, edits and alterations."""

import json
from pathlib import Path
from typing import Any

import click

import bridge
from bridge.cli import reports
from bridge.cli.options import PATH, given, json_option, overwrite_option

_model_option = click.option("--model", type=PATH, help="A file from `train`.  [default: rules]")
_language_option = click.option("--language", help="en, es, ja, de or a TOML file.  [default: en]")


@click.group()
def disfluency() -> None:
    """Find repairs and filled pauses in text, and take them out."""


@disfluency.command()
@click.argument("markup", type=PATH)
@click.argument("model", type=PATH)
@_language_option
@click.option("--threshold", type=float, help="Higher gives fewer, surer reparanda.  [default: 0.2]")
@click.option("--penalty", type=float, help="On the squares of the weights.  [default: 4.5]")
@overwrite_option
def train(markup: Path, model: Path, **options: Any) -> None:
    """Train a labeller on Switchboard's mark-up: [ reparandum + {F edit } alteration ]."""
    bridge.train_disfluency_into(markup, model, **given(options))
    click.echo(f"Wrote {model}")


@disfluency.command()
@click.argument("text", type=PATH)
@click.argument("out", type=PATH)
@_model_option
@_language_option
@click.option("--ids", is_flag=True, help="Each line begins with an id, as in the text that decode writes.")
@click.option("--fluent", is_flag=True, help="Write the text without its reparanda and edits.")
@overwrite_option
def label(text: Path, out: Path, **options: Any) -> None:
    """Label each word of TEXT, one utterance a line, as REP, EDT, ALT or O."""
    counts = bridge.label_disfluency(text, out, **options)
    found = ", ".join(f"{counts[name]} {name}" for name in ("REP", "EDT", "ALT"))
    click.echo(f"Found {found} among {counts.total()} words, and wrote {out}")


@disfluency.command()
@click.argument("markup", type=PATH)
@_model_option
@_language_option
@json_option
def score(markup: Path, as_json: bool, **options: Any) -> None:
    """Label the words of MARKUP, and compare with its marks."""
    scores = bridge.score_disfluency(markup, **options)
    click.echo(json.dumps(scores, indent=1) if as_json else _report(**scores))


def _report(words: int, **labels: dict[str, Any]) -> str:
    cell = "{percent:.1f} ({interval[0]:.1f} to {interval[1]:.1f})".format_map
    rows = [[name, *map(cell, measures.values())] for name, measures in labels.items()]
    table = reports.table([["label", *labels["REP"]], *rows], numeric=True)
    return f"{table}\n\nPercentages with 95% intervals, on {words} words"
