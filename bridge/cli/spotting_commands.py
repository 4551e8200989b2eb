"""The commands that search for words."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bridge
from bridge.cli import reports
from bridge.cli.options import (
    PATH,
    corpus_options,
    given,
    guess_option,
    json_option,
    options_of,
    overwrite_option,
)

if TYPE_CHECKING:
    from bridge import Settings

keyword_options = options_of(
    click.option("--words", type=PATH, required=True, help="A word or phrase to a line, or a grammar."),
    click.option("--false-alarms", type=float, help="To allow for each keyword in an hour.  [default: 2]"),
    click.option("--lm", type=PATH, help="An n-gram model that verifies hits.  [default: MODEL's own]"),
    click.option("--verify/--no-verify", default=None, help="Ask that model.  [default: verify]"),
    click.option("--device", help="For neural models: cpu, cuda or cuda:N.  [default: cpu]"),
    guess_option,
)

training_options = options_of(
    click.option(
        "--demisyllables", is_flag=True, help="Model these, sized by their lengths, and not phones."
    ),
    click.option("--segmentation", help="A CTM file or a folder of TextGrids, to cut them from."),
    click.option("--discrete", is_flag=True, help="Use three codebooks in place of Gaussian mixtures."),
)


def with_options(settings: "Settings", options: dict[str, Any]) -> "Settings":
    """Takes those of `training_options` out of `options`."""
    settings = settings.changed(**given({"segmentation": options.pop("segmentation")}))
    settings = settings.with_demisyllables() if options.pop("demisyllables") else settings
    return settings.with_codebooks() if options.pop("discrete") else settings


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@keyword_options
@click.option("--lattices", is_flag=True, help="Also write lattices of the keywords, for rescore.")
@corpus_options
@overwrite_option
def spot(model: Path, corpus: Path, out: Path, **options: Any) -> None:
    """Find words and phrases in recordings. They need no transcripts."""
    reports.finish("Searched", bridge.spot(model, corpus, out, **given(options)), out)


@click.command()
@click.argument("model", type=PATH)
@keyword_options
@click.option("--lexicon", type=PATH, help="A pronouncing dictionary, a lang directory, or a model.")
@click.option("--rate", type=int, default=16000, show_default=True, help="Samples a second.")
def listen(model: Path, rate: int, **options: Any) -> None:
    """Print hits in live audio: raw, mono, 16-bit little-endian samples on standard input."""
    import numpy as np

    blocks = iter(lambda: sys.stdin.buffer.read(2 * (rate // 10)), b"")
    chunks = (np.frombuffer(block, "<i2", len(block) // 2) / 32768 for block in blocks)
    for word, start, end, score in bridge.Spotter(model, **given(options)).listen(chunks, rate):
        click.echo(f"{word}\t{start:.2f}\t{end:.2f}\t{score:.3f}")


@click.command("score-hits")
@click.argument("ref", type=PATH)
@click.argument("spotted", type=PATH)
@click.option("--plot", type=PATH, help="Draw the DET curve into this PNG, SVG or PDF file.")
@json_option
@overwrite_option
def score_hits(ref: Path, spotted: Path, plot: Path | None, as_json: bool, overwrite: bool) -> None:
    """Misses, false alarms, term-weighted value and ranks.

    REF is a CTM file of words or a folder from align, and SPOTTED a folder from spot.
    """
    score = bridge.score_hits(ref, spotted)
    if plot:
        from bridge.plots.show import save_plot
        from lexicons.storage import check_free

        check_free(plot, overwrite)
        save_plot(lambda: bridge.plot_det({spotted.name: score}), plot)
    click.echo(json.dumps(score.to_dict(), indent=1) if as_json else _report(score.to_dict()))


def _report(score: dict[str, Any]) -> str:
    def percent(share: dict[str, Any]) -> str:
        return "{:.1f}% [{:.1f}, {:.1f}]".format(share["percent"], *share["interval"])

    rows = [
        ("searched", "{keywords} keywords, said {occurrences} times in {hours} hours".format(**score)),
        ("false alarms", f"{score['false_alarms_per_hour']} per keyword and hour"),
        ("missed", percent(score["missed"])),
        *((f"  at {rate} per hour", percent(share)) for rate, share in score["missed_at"].items()),
        ("term-weighted value", "{actual_twv}; at the best threshold, {maximum_twv}".format(**score)),
        *((f"within rank {rank}", percent(share)) for rank, share in score["ranks"].items() if rank != "any"),
    ]
    return reports.table(rows)
