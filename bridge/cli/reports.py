"""What the commands print."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from bridge.corpus.check import CorpusReport
    from bridge.evaluation.boundaries import BoundaryScore
    from bridge.evaluation.errors import Errors, Score
    from bridge.runtime.failures import Failure, Outcome
    from lexicons.lang import Lang

SOME_FAILED, COULD_NOT_START = 1, 2
_MOST_LISTED = 10


class ErrorStreamHandler(logging.Handler):
    """Looks standard error up for each message, because a progress bar swaps it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


def table(rows: Sequence[Sequence[object]], numeric: bool = False) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    fit = str.rjust if numeric else str.ljust
    lines = ([name.ljust(widths[0]), *map(fit, rest, widths[1:])] for name, *rest in cells)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def finish(verb: str, result: "Outcome", out: Path) -> None:
    summary = f"{verb} {result.succeeded} of {result.succeeded + len(result.failures)} utterances, into {out}"
    click.echo(summary + _failures(result.failures, f"see {out / 'failures.tsv'}"))
    sys.exit(SOME_FAILED if result.failures else 0)


def corpus(report: "CorpusReport") -> str:
    unknown = [f"{word} ({count})" for word, count in report.unknown_words.items()]
    rows = [
        ("Utterances", report.utterances),
        ("Speakers", report.speakers),
        ("Hours", f"{report.hours:.3f}"),
        (
            "Sampling rates",
            ", ".join(f"{rate} Hz ({count})" for rate, count in report.sampling_rates.items()),
        ),
        ("Words", report.words),
        ("Unknown words", " ".join([f"{len(unknown)}{':' * bool(unknown)}", *unknown[:_MOST_LISTED]])),
        ("Unusable", len(report.failures)),
    ]
    return table(rows) + _failures(report.failures, "--json lists them all")


def score(result: "Score") -> str:
    def row(name: str, errors: "Errors") -> list[object]:
        rates = (f"{rate:.2f}" for rate in (errors.wer, errors.correct, errors.accuracy))
        return [name, errors.words, errors.substitutions, errors.deletions, errors.insertions, *rates]

    rows = [row(*speaker) for speaker in result.speakers.items()] + [row("all", result.total)]
    text = table([["speaker", "words", "sub", "del", "ins", "%WER", "%Corr", "%Acc"], *rows], numeric=True)
    text += f"\n\nWER {result.wer:.2f}%, 95% interval {result.interval[0]:.2f} to {result.interval[1]:.2f}"
    if result.missing:
        text += f"\n{len(result.missing)} utterances have no hypothesis; their words count as deleted"
    return text


def boundaries(result: "BoundaryScore") -> str:
    low, high = result.interval
    rows = [
        ("Matched", f"{result.matched} of {result.labels} labels"),
        ("Mean error", f"{result.mean_ms:.1f} ms, 95% interval {low:.1f} to {high:.1f}"),
        ("Median error", f"{result.median_ms:.1f} ms"),
    ]
    return table([*rows, *((f"Within {ms} ms", f"{share:.1f}%") for ms, share in result.within.items())])


def lang(made: "Lang", out: Path) -> str:
    lexicon = made.lexicon
    rows: list[tuple[str, object]] = [
        ("Words", len({entry.word for entry in lexicon})),
        ("Pronunciations", f"{len(lexicon)}, {sum(entry.guessed for entry in lexicon)} of them guessed"),
        ("Tokens", len(lexicon.phones)),
        ("Language", lexicon.language.name if lexicon.language else "not given"),
        ("Schemes", " ".join(lexicon.background.schemes) or "none"),
    ]
    return table(
        [*rows, *((name, f"{states} states") for name, states in made.sizes.items()), ("Folder", out)]
    )


def language_model(facts: dict[str, Any], out: Path) -> str:
    text = f"Wrote {', '.join(f'{count} {n}-grams' for n, count in enumerate(facts['ngrams'], 1))} to {out}"
    if "perplexity" in facts:
        text += (
            "\nPerplexity {perplexity:.2f} on {words} words, of which {unknown} unknown are left out".format(
                **facts
            )
        )
    return text


def _failures(failures: Sequence["Failure"], rest: str) -> str:
    lines = [f"\n  {failure.error()}" for failure in failures[:_MOST_LISTED]]
    return "".join(lines) + f"\n  and {len(failures) - len(lines)} more; {rest}" * (
        len(failures) > len(lines)
    )
