"""The commands for lattices and landmarks."""

from pathlib import Path
from typing import Any

import click

import bridge
from bridge.cli.options import PATH, engine_options, given, overwrite_option, reading_options
from bridge.cli.reports import finish

_device_option = click.option("--device", help="cpu, cuda or cuda:N.  [default: cpu]")


def _weights(_: click.Context, __: click.Parameter, written: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(value) for name, _, value in (pair.partition("=") for pair in written)}
    except ValueError:
        raise click.BadParameter("expected COLUMN=NUMBER") from None


@click.command()
@click.argument("lattices", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--scorer",
    "scorers",
    multiple=True,
    metavar="[COLUMN=]KIND:ARGUMENT",
    help="arpa:FILE, grammar:FILE, hf:NAME, landmarks:FOLDER, durations:ALIGNED,lexicon=F or "
    "python:FILE:NAME. Repeatable.",
)
@click.option("--weight", "weights", multiple=True, callback=_weights, metavar="COLUMN=W", help="Repeatable.")
@click.option(
    "--tune", type=PATH, nargs=2, metavar="LATTICES CORPUS", help="Choose the other weights on these."
)
@click.option("--corpus", type=PATH, help="The audio, for scorers that listen.")
@click.option("--model", type=PATH, help="Recover missing word times with this model.")
@click.option("--old-lm", type=PATH, help="The ARPA model in Kaldi's graph costs, to be taken out of them.")
@click.option("--words", type=PATH, help="Kaldi's table of words.  [default: words.txt beside LATTICES]")
@click.option("--frame-shift", type=float, help="In seconds: says that Kaldi's lattices are word-aligned.")
@click.option("--beam", type=float, help="Prune the lattices first.")
@click.option("--mbr", is_flag=True, help="Give the words with the fewest expected errors.")
@click.option("--nbest", type=click.IntRange(min=1), help="Also list this many strings in nbest.tsv.")
@click.option("--format", help="Of the new lattices: npz, kaldi, slf or pocketsphinx.  [default: npz]")
@engine_options
@reading_options
@overwrite_option
def rescore(lattices: Path, out: Path, **options: Any) -> None:
    """Add scores to lattices, weigh them, and write what decode does.

    LATTICES is a folder from decode, or a file or folder in Kaldi's text format or in SLF.
    """
    finish("Rescored", bridge.rescore(lattices, out, **given(options)), out)


@click.group()
def landmarks() -> None:
    """Train detectors of closures, releases, peaks and glides, and find those."""


@landmarks.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--kind", help="network or svm.  [default: network]")
@click.option("--size", type=int, help="Hidden units in a layer, or support vectors.")
@click.option("--epochs", type=float, help="Passes over the corpus and its copies.")
@_device_option
@reading_options
@overwrite_option
def train(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Train a bank of classifiers on MODEL's alignments of CORPUS."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Trained on", bridge.train_landmarks_into(model, utterances, out, **given(options)), out)


@landmarks.command()
@click.argument("bank", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@_device_option
@reading_options
@overwrite_option
def detect(bank: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Write the landmarks of CORPUS as TextGrids and a table. It needs no transcripts."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Searched", bridge.detect_landmarks(bank, utterances, out, **given(options)), out)
