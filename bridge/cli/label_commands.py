"""Commands that convert prosodic labels and score them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bridge
from bridge.cli import reports
from bridge.cli.options import PATH, allow_commands_option, given, json_option, overwrite_option

if TYPE_CHECKING:
    from bridge.corpus.utterance import Corpus
    from bridge.evaluation.prosody import Detection, ProsodyScore

labels_option = click.option(
    "--labels",
    type=PATH,
    multiple=True,
    help="Prosodic labels: a table, an MLF, supervisions or a folder of label files. Repeatable.",
)


def labelled_corpus(corpus: Path, labels: Sequence[Path], allow_commands: bool = False) -> "Corpus":
    """For a command that has `labels_option`."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    for source in labels:
        utterances = bridge.read_corpus(utterances, labels=source)
    return utterances


@click.command("labels")
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@labels_option
@click.option("--format", metavar="NAME", help="table, textgrid, tobi, mlf or lhotse.  [default: table]")
@click.option(
    "--transcription",
    metavar="KIND",
    help="For mlf: plain, pre-boundary or post-boundary.  [default: pre-boundary]",
)
@allow_commands_option
@overwrite_option
def convert_labels(corpus: Path, out: Path, labels: list[Path], allow_commands: bool, **options: Any) -> None:
    """Write a corpus's boundary and prominence labels in another format."""
    utterances = labelled_corpus(corpus, labels, allow_commands)
    reports.finish("Wrote", bridge.write_labels(utterances, out, **given(options)), out)


@click.command("score-prosody")
@click.argument("ref", type=PATH)
@click.argument("hyp", type=PATH)
@labels_option
@json_option
def score_prosody(ref: Path, hyp: Path, labels: list[Path], as_json: bool) -> None:
    """Accuracy of boundaries and prominence. REF and HYP are labelled corpora or label files.

    With --labels, REF is a corpus, and only its utterances are scored.
    """
    result = bridge.score_prosody(labelled_corpus(ref, labels) if labels else ref, hyp)
    click.echo(json.dumps(result.to_dict(), indent=1, ensure_ascii=False) if as_json else _report(result))


def _report(result: "ProsodyScore") -> str:
    def row(name: str, own: "Detection") -> list[object]:
        rates = (own.baseline, own.precision, own.recall, own.f1, own.error_rate)
        interval = "{:.2f} to {:.2f}".format(*own.intervals["accuracy"])
        return [name, own.counts.words, f"{own.accuracy:.2f}", interval, *(f"{rate:.2f}" for rate in rates)]

    heading = ["", "words", "accuracy", "95% interval", "majority", "precision", "recall", "F1", "BER/PER"]
    parts = {"boundary": result.boundary, "prominence": result.prominence}
    text = reports.table([heading, *(row(name, own) for name, own in parts.items() if own)], numeric=True)
    if strings := result.breaks:
        text += f"\n\nB0/B4 strings: {strings.correct:.2f}% Corr, {strings.accuracy:.2f}% Acc"
        text += f"; always B0 gives {strings.baseline:.2f}%"
    if result.missing:
        text += f"\n{len(result.missing)} utterances have no hypothesis; their words count as deleted"
    if result.failures:
        example = result.failures[0].error()
        text += f"\n{len(result.failures)} reference utterances failed and are left out, such as {example}"
    return text
