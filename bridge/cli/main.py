"""The commands. Each imports what it needs when it runs, so that `--help` and `score` start at once."""

import inspect
import json
import logging
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import bridge
from bridge.cli import (
    adaptation_commands,
    analysis_commands,
    audiovisual_commands,
    disfluency_commands,
    exchange_commands,
    label_commands,
    prosody_commands,
    reports,
    rescoring_commands,
    spotting_commands,
    style_options,
    text_commands,
)
from bridge.cli.options import (
    PATH,
    aligning_options,
    corpus_options,
    engine_options,
    given,
    guess_option,
    json_option,
    multipath_options,
    overwrite_option,
    scheduler_option,
    scheme_options,
    silence_option,
)
from bridge.cli.reports import COULD_NOT_START, SOME_FAILED, finish


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="prosody-bridge")
def cli() -> None:
    """Build lexicons and language models; train, decode, rescore, align and score speech.

    MODEL is a folder, or en for the built-in English model. CORPUS is Lhotse manifests, a Kaldi
    data directory, or a folder of audio with .txt, .lab or .TextGrid transcripts beside it. The exit
    status is 0 if every utterance succeeded, 1 if some failed, and 2 if nothing could start.
    """


for command in (text_commands.lang, text_commands.lm, text_commands.show):
    cli.add_command(command)
cli.add_command(adaptation_commands.adapt)
cli.add_command(audiovisual_commands.tune_streams)
cli.add_command(audiovisual_commands.vote)
cli.add_command(rescoring_commands.rescore)
cli.add_command(rescoring_commands.landmarks)
cli.add_command(spotting_commands.spot)
cli.add_command(spotting_commands.listen)
cli.add_command(spotting_commands.score_hits)
cli.add_command(prosody_commands.prosody)
cli.add_command(label_commands.convert_labels)
cli.add_command(label_commands.score_prosody)
cli.add_command(disfluency_commands.disfluency)
cli.add_command(analysis_commands.analyze)
cli.add_command(analysis_commands.prompts)
cli.add_command(exchange_commands.import_model)
cli.add_command(exchange_commands.export)


@cli.command()
@click.argument("corpus", type=PATH)
@corpus_options
@json_option
def check(corpus: Path, allow_commands: bool, as_json: bool, **options: Any) -> None:
    """Report a corpus's size, unreadable files and unknown words."""
    report = bridge.check(bridge.read_corpus(corpus, allow_commands=allow_commands), **options)
    click.echo(
        json.dumps(asdict(report), indent=1, ensure_ascii=False) if as_json else reports.corpus(report)
    )
    sys.exit(SOME_FAILED if report.failures else 0)


@cli.command()
@click.argument("corpus", type=PATH)
@click.argument("model", type=PATH)
@click.option("--features", help="The front end: mfcc, plp, hf:NAME or a plug-in.  [default: mfcc]")
@click.option("--config", type=PATH, help="Settings, in TOML.")
@click.option("--prosody", is_flag=True, help="Model boundaries, accents, pitch and explicit durations.")
@label_commands.labels_option
@click.option("--labelled-text", type=PATH, help="More labelled words, without audio, for the labeller.")
@style_options.training_options
@audiovisual_commands.training_options
@spotting_commands.training_options
@scheme_options
@silence_option
@guess_option
@corpus_options
@scheduler_option
@overwrite_option
def train(
    corpus: Path,
    model: Path,
    features: str | None,
    config: Path | None,
    prosody: bool,
    labels: list[Path],
    labelled_text: Path | None,
    allow_commands: bool,
    **options: Any,
) -> None:
    """Train a model, sized to the data. Without a lexicon or language, letters stand for phones."""
    settings = bridge.Settings.read(config) if config else bridge.Settings()
    changes = given(
        {name: options.pop(name) for name in ("language", "silence", "guess", *style_options.SETTINGS)}
    )
    settings = settings.changed(**changes).with_schemes(*options.pop("schemes"))
    if features:
        settings = settings.with_features(features)
    settings = spotting_commands.with_options(audiovisual_commands.with_options(settings, options), options)
    utterances = label_commands.labelled_corpus(corpus, labels, allow_commands)
    options["settings"] = settings.with_prosody() if prosody else settings
    if prosody or labels or labelled_text:
        outcome = bridge.train_prosody_into(utterances, model, text=labelled_text, **options)
    else:
        outcome = bridge.train_into(utterances, model, **options)
    finish("Trained on", outcome, model)


@cli.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--lm", type=PATH, help="A model from lm, any ARPA file, a grammar or sentences.  [default: MODEL's own]"
)
@click.option("--lm-weight", type=float, help="Its weight against the acoustics.")
@click.option("--word-penalty", type=float, help="Higher gives fewer words.")
@audiovisual_commands.stream_weights_option
@click.option("--beam", type=float, help="Wider is slower and more exact.")
@click.option("--lattice-beam", type=float, help="Wider gives deeper lattices.")
@click.option("--max-active", type=int, help="The most states searched in a frame.")
@silence_option
@multipath_options
@engine_options
@corpus_options
@scheduler_option
@overwrite_option
@style_options.mode_option
def decode(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Recognise speech: text, word times with confidences, and lattices."""
    beams = bridge.Beams(
        **given({name: options.pop(name) for name in ("beam", "lattice_beam", "max_active")})
    )
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Decoded", bridge.decode(model, utterances, out, beams=beams, **given(options)), out)


@cli.command()
@click.argument("model", type=PATH)
@click.argument("corpus", type=PATH)
@click.argument("out", type=PATH)
@aligning_options
@scheduler_option
@style_options.mode_option
def align(model: Path, corpus: Path, out: Path, allow_commands: bool, **options: Any) -> None:
    """Time the words, syllables and phones of transcripts: TextGrids, CTM files and Lhotse supervisions."""
    utterances = bridge.read_corpus(corpus, allow_commands=allow_commands)
    finish("Aligned", bridge.align(model, utterances, out, **given(options)), out)


@cli.command()
@click.argument("ref", type=PATH)
@click.argument("hyp", type=PATH)
@click.option("--same", nargs=2, multiple=True, metavar="WORD OTHER", help="Count WORD as OTHER. Repeatable.")
@json_option
def score(ref: Path, hyp: Path, same: list[tuple[str, str]], as_json: bool) -> None:
    """Word error rate. REF and HYP are Kaldi text or trn files, corpora, or folders from decode.

    If both are CTM files, the error of their boundaries instead.
    """
    if ref.suffix.lower() == hyp.suffix.lower() == ".ctm":
        errors = bridge.score_boundaries(ref, hyp)
        click.echo(json.dumps(errors.to_dict(), indent=1) if as_json else reports.boundaries(errors))
        return
    result = bridge.score(ref, hyp, same=dict(same))
    click.echo(
        json.dumps(result.to_dict(), indent=1, ensure_ascii=False) if as_json else reports.score(result)
    )


@cli.command()
def doctor() -> None:
    """Versions, engines and devices, and how to install what is missing."""
    click.echo(reports.table(list(bridge.diagnose().items())))


@cli.command()
@click.option("--out", type=PATH, help="Where to keep its files.  [default: a new temporary folder]")
def demo(out: Path | None) -> None:
    """Train, decode, rescore, align and plot, on speech that it synthesises."""
    click.echo(reports.table(list(bridge.run_demo(out).items())))


# Left to itself, click cuts each summary off at the end of its line.
for command in cli.commands.values():
    command.short_help = inspect.cleandoc(command.help or "").partition("\n\n")[0]


def main() -> None:
    # Otherwise OpenBLAS starts threads that we never use, and they spin while Python is loading.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s", handlers=[reports.ErrorStreamHandler()])
    logging.getLogger("bridge").setLevel(logging.INFO)
    try:
        cli(prog_name="pbridge")
    except SystemExit:  # merely naming the error below would import NumPy
        raise
    except (bridge.InputError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(COULD_NOT_START)
