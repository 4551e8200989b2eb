"""The options and commands for video, stream weights and voting."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import bridge
from bridge.cli.options import PATH, corpus_options, engine_options, given, overwrite_option
from bridge.cli.reports import finish

if TYPE_CHECKING:
    from bridge.training.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])


def training_options(command: F) -> F:
    """Those that `with_options` takes."""
    video = click.option("--video", is_flag=True, help="Also read the lips, in each recording's video.")
    kind = click.option(
        "--asynchrony", "kind", metavar="KIND", help="Let chains go out of step: coupled or articulatory."
    )
    slack = click.option("--slack", type=int, help="The states that a chain may be ahead.  [default: 2]")
    across = click.option(
        "--across",
        help="The word boundaries that chains cross apart: none, silence or words.  [default: none]",
    )
    return video(kind(slack(across(command))))


def with_options(settings: "Settings", options: dict[str, Any]) -> "Settings":
    """Takes its own out of `options`."""
    if options.pop("video"):
        settings = settings.with_video()
    changes = given({name: options.pop(name) for name in ("kind", "slack", "across")})
    return settings.with_asynchrony(**changes) if changes else settings


def _numbers(_: click.Context, __: click.Parameter, written: str | None) -> list[float] | None:
    try:
        return None if written is None else [float(number) for number in written.split(",")]
    except ValueError:
        raise click.BadParameter("expected a number for each stream, as in 0.7,0.3") from None


stream_weights_option = click.option(
    "--stream-weights", callback=_numbers, metavar="W,W", help="One for each stream.  [default: MODEL's own]"
)


@click.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option("--lm", type=PATH, help="As for decode.  [default: MODEL's own]")
@engine_options
@corpus_options
@overwrite_option
def tune_streams(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Copy a model, with the stream weights that suit the noise in a development corpus."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Tuned on", bridge.tune_streams_into(model, utterances, out, **given(options)), out)


@click.command()
@click.argument("decodings", type=PATH, nargs=-1, required=True)
@click.option("--out", "-o", type=PATH, required=True, help="The folder for text and words.ctm.")
@click.option("--trust", type=float, help="From 0 to 1: the share of confidences in a vote.  [default: 0]")
@overwrite_option
def vote(decodings: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Combine several recognisers' words by ROVER. The earlier one wins a tie.

    DECODINGS are folders from decode or rescore, or other toolkits' lattices.
    """
    finish("Voted on", bridge.vote(decodings, out, **given(options)), out)
