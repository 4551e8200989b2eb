"""The commands that read no audio."""

import json
from pathlib import Path
from typing import Any

import click

import bridge
from bridge.cli import reports
from bridge.cli.options import PATH, given, json_option, overwrite_option, scheme_options, silence_option


@click.command()
@click.argument("lexicon", type=PATH)
@click.argument("out", type=PATH)
@scheme_options
@silence_option
@click.option("--silence-probability", type=float, help="Of a pause between words.  [default: 0.5]")
@click.option("--lm", type=PATH, help="An ARPA model, a grammar or a list of sentences: also write G and LG.")
@click.option("--determinize/--no-determinize", default=None, help="Of LG.  [default: do]")
@click.option("--text", type=PATH, help="Sentences, for the schemes that choose units by frequency.")
@click.option("--guess", is_flag=True, help="Add the words of --text and --lm that LEXICON lacks.")
@click.option("--format", "formats", multiple=True, help="Also write an mfa, cmudict or sphinx dictionary.")
@overwrite_option
def lang(lexicon: Path, out: Path, silence: Any, silence_probability: float | None, **options: Any) -> None:
    """Build a lang directory for k2, icefall, Kaldi and HTK.

    LEXICON is a dictionary in any format, a list of words (with --language), a model or a lang directory.
    """
    from lexicons import Silence, make_lang

    pauses = Silence(**given({"kind": silence, "probability": silence_probability}))
    made = make_lang(bridge.lexicon_of(lexicon, options["language"]), out, silence=pauses, **given(options))
    click.echo(reports.lang(made, out))


@click.command()
@click.argument("text", type=PATH)
@click.argument("out", type=PATH)
@click.option("--kind", help="ngram, prosodic, semi-factored or class.  [default: ngram]")
@click.option("--order", type=int, help="Of an ngram model.  [default: 3]")
@click.option("--vocabulary", type=PATH, help="Keep to the words of this list or dictionary.")
@click.option("--vocabulary-size", type=int, help="Keep to this many of the commonest words.")
@click.option("--classes", type=int, help="Of a class model.  [default: 700]")
@click.option("--composites", type=int, help="Runs of words that a class model merges.  [default: 300]")
@click.option("--base", type=PATH, help="A plain ARPA model for a semi-factored one to build on.")
@click.option("--test", type=PATH, help="Print the perplexity of this text.")
@click.option("--verbatim", is_flag=True, help="Keep case and punctuation.")
@json_option
@overwrite_option
def lm(
    text: Path, out: Path, vocabulary: Path | None, vocabulary_size: int | None, as_json: bool, **options: Any
) -> None:
    """Estimate a language model from TEXT, one sentence a line, and write it as ARPA.

    A semi-factored model is kept whole, as decode needs it, if OUT ends in .npz.
    """
    from lexicons import make_lm

    if vocabulary and vocabulary_size is not None:
        raise click.UsageError("give --vocabulary or --vocabulary-size, not both")
    made = make_lm(text, out, vocabulary=vocabulary or vocabulary_size, **given(options))
    facts = {"ngrams": made.ngrams} | (made.test._asdict() if made.test else {})
    click.echo(json.dumps(facts) if as_json else reports.language_model(facts, out))


@click.command()
@click.argument("thing", type=PATH)
@click.argument("words", nargs=-1)
@click.option("--out", "-o", type=PATH, help="An .svg, .png, .pdf or .dot file.  [default: NAME.svg]")
@click.option(
    "--view", help="For a lexicon: paths, tree or network. For a model's phones: durations.  [default: paths]"
)
@click.option("--landmarks", type=PATH, help="For audio: the bank whose landmarks to draw.")
@click.option("--asynchrony", type=PATH, help="For a transcribed recording: the model whose chains to draw.")
@scheme_options
@silence_option
@overwrite_option
def show(thing: Path, words: tuple[str, ...], **options: Any) -> None:
    """Draw an FST, a grammar, a lattice, a recording's landmarks, or the WORDS of a lexicon or model.

    For a file of several lattices, WORDS is the id of one.
    """
    click.echo(f"Drew {bridge.show(thing, words, **given(options))}")
