"""Commands that bring Kaldi's and HTK's models in, and send corpora out to them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bridge
from bridge.cli import reports
from bridge.cli.options import PATH, allow_commands_option, given, language_option, overwrite_option

if TYPE_CHECKING:
    from bridge.recognition.model import Model

_lexicon_option = click.option("--lexicon", type=PATH, required=True, help="The model's dictionary.")


@click.group("import")
def import_model() -> None:
    """Make a model of a GMM-HMM that Kaldi or HTK trained."""


@import_model.command()
@click.argument("folder", type=PATH)
@click.argument("model", type=PATH)
@_lexicon_option
@click.option("--config", type=PATH, required=True, help="The mfcc.conf or plp.conf of its training.")
@click.option("--phones", type=PATH, help="The phones' numbers.  [default: FOLDER/phones.txt]")
@language_option
@overwrite_option
def kaldi(folder: Path, model: Path, overwrite: bool, **options: Any) -> None:
    """From a FOLDER with final.mdl and tree, such as exp/tri3."""
    _save(lambda: bridge.import_kaldi(folder, **given(options)), model, overwrite)


@import_model.command()
@click.argument("definitions", type=PATH, nargs=-1, required=True)
@click.argument("model", type=PATH)
@_lexicon_option
@click.option("--config", type=PATH, required=True, help="The configuration that made its features.")
@click.option("--hmm-list", type=PATH, help="Such as tiedlist.  [default: every model defined]")
@click.option("--sampling-rate", type=int, help="Of its training audio.  [default: by SOURCERATE]")
@language_option
@overwrite_option
def htk(definitions: tuple[Path, ...], model: Path, overwrite: bool, **options: Any) -> None:
    """From text files such as macros and hmmdefs, in that order."""
    _save(lambda: bridge.import_htk(definitions, **given(options)), model, overwrite)


@click.command()
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--format", metavar="NAME", help="kaldi or htk.  [default: kaldi]")
@click.option("--alignments", type=PATH, help="For htk: a folder from align, for timed words and phones.")
@allow_commands_option
@overwrite_option
def export(corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Write a corpus as a Kaldi data directory, or as HTK's audio and master label files."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    reports.finish("Exported", bridge.export_corpus(utterances, out, **given(options)), out)


def _save(imported: Callable[[], "Model"], out: Path, overwrite: bool) -> None:
    from lexicons.storage import output_folder

    with output_folder(out, overwrite) as folder:
        (model := imported()).save(folder)
    click.echo(f"Imported {len(model.tying.topologies)} phones and {len(model.lexicon)} entries, into {out}")
