"""The commands that analyse speaking styles, and that write prompts to elicit them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import bridge
from bridge.cli.options import PATH, corpus_options, engine_options, given, guess_option, overwrite_option
from bridge.cli.reports import finish, table

if TYPE_CHECKING:
    from bridge.analysis.tables import Analysis

A = TypeVar("A", bound="Analysis")

plots_option = click.option(
    "--plots",
    metavar="FORMAT",
    type=click.Choice(["png", "svg", "pdf", "none"]),
    help="png, svg, pdf or none.  [default: png]",
)
language_option = click.option("--language", help="en, es, ja, de or a TOML file.  [default: MODEL's own]")
reference_option = click.option(
    "--reference",
    metavar="VALUE",
    help="The style to compare with.  [default: neutral, normal, 1 or the commonest]",
)


@click.group()
def analyze() -> None:
    """Tables and plots of how speaking styles differ, and of what they do to a model."""


@analyze.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--by", required=True, metavar="LABEL", help="The label that gives each utterance's style.")
@reference_option
@click.option("--ceiling", type=float, help="The top of the band for formants, in Hz.  [default: 5500]")
@language_option
@plots_option
@guess_option
@engine_options
@corpus_options
@overwrite_option
def styles(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Vowel formants, and durations by phone class, with t-tests."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    result = _written(bridge.analyze_styles, model, utterances, out=out, resumable=True, **options)
    rows = (row for row in result.durations if row.kind in ("all", "manner"))
    _print(rows, "style", "name", "reference_mean", "mean", "increase", "low", "high")
    click.echo(f"Durations are in ms, and increases in percent over {result.reference}.")
    for style in dict.fromkeys(row.style for row in result.formants):
        differing = [f"{x.name} {x.measure}" for x in result.formants if x.style == style and x.differs]
        click.echo(f"Formants that differ in {style}: {', '.join(differing) or 'none'}")
    finish("Analysed", result.outcome, out)


@analyze.command()
@click.argument("model", type=PATH)
@click.argument("out", type=PATH)
@click.option("--tag", help="Any tag of the model's phones, such as stress.  [default: mode]")
@language_option
@plots_option
@overwrite_option
def splits(model: Path, out: Path, **options: Any) -> None:
    """The share of the trees' splits that ask about a tag, by manner and place."""
    result = _written(bridge.analyze_splits, model, out=out, **options)
    rows = (row for row in result.counts if row.kind != "phone")
    _print(rows, "tree", "name", "splits", "tag_splits", "split_share", "leaves", "tag_leaves", "leaf_share")


@analyze.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--by", metavar="LABEL", help="A label whose reference value marks first attempts.")
@reference_option
@click.option("--threshold", type=float, help="The loss that counts, in percent.  [default: 20]")
@plots_option
@guess_option
@engine_options
@corpus_options
@overwrite_option
def repeats(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """The likelihood that is lost when a speaker says the same text again."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    result = _written(bridge.analyze_repeats, model, utterances, out=out, resumable=True, **options)
    _print(result.losses, "kind", "name", "repeats", "deteriorated", "share", "loss", "loss_low", "loss_high")
    click.echo(f"Losses are in percent. A repeat has deteriorated if it loses over {result.threshold:g}.")
    finish("Analysed", result.outcome, out)


@click.command()
@click.argument("ref", type=PATH)
@click.argument("hyp", type=PATH)
@click.argument("out", type=PATH)
@click.option("--protocol", help="pairs, or rejections of single words.  [default: pairs]")
@click.option("--speakers", metavar="N|NAME,...", help="How many lists, or for whom.  [default: 1]")
@click.option("--size", type=int, help="Pairs or words in a list.  [default: 50 pairs or 210 words]")
@click.option("--seed", type=int, help="Another gives other orders and errors.  [default: 0]")
@click.option("--lexicon", type=PATH, help="A dictionary, whose homophones are left out.")
@click.option("--wording", help="The request to repeat, with {word} and, for pairs, {other}.")
@plots_option
@overwrite_option
def prompts(ref: Path, hyp: Path, out: Path, speakers: str | None, **options: Any) -> None:
    """Prompts that elicit over-articulated repeats, from a recogniser's confusions.

    REF and HYP are as for score.
    """
    if speakers is not None:
        options["speakers"] = int(speakers) if speakers.isdecimal() else speakers.split(",")
    result = _written(bridge.make_prompts, ref, hyp, out=out, **options)
    total, count = sum(map(len, result.lists.values())), len(result.lists)
    click.echo(f"Wrote {total} prompts for {count} speaker{'s' * (count > 1)}, into {out}")


def _written(
    analysis: Callable[..., A],
    *inputs: Any,
    out: Path,
    plots: str | None,
    overwrite: bool,
    resumable: bool = False,
    **options: Any,
) -> A:
    """The inputs of a `resumable` analysis are a model and a corpus."""
    from lexicons.storage import output_folder

    with output_folder(out, overwrite) as folder:  # refused before the work, not after it
        if resumable:
            from bridge.recognition.parts import checkpoints_for

            options["checkpoints"] = checkpoints_for(folder, analysis.__name__, inputs[0], inputs[1], options)
        result = analysis(*inputs, **given(options))
        bridge.write_analysis(result, folder, **given({"plots": plots}))
    return result


def _print(rows: Iterable[Any], *columns: str) -> None:
    values = ([getattr(row, name) for name in columns] for row in rows)
    cells = ([f"{x:.1f}".replace("nan", "-") if isinstance(x, float) else x for x in row] for row in values)
    click.echo(table([columns, *cells], numeric=True))
