"""Faults that cost one utterance and let the others go on."""

import csv
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bridge.runtime.tables import write_table
from lexicons import InputError
from lexicons.tables import from_text
from lexicons.text import listed, read_text

FAILURES_FILE = "failures.tsv"


class UtteranceError(InputError):
    """This utterance cannot be processed."""


@dataclass(frozen=True, order=True)
class Failure:
    utterance: str
    reason: str

    def error(self) -> UtteranceError:
        return UtteranceError(f"{self.utterance}: {self.reason}")


class Outcome(NamedTuple):
    """How a run over a corpus went: every utterance either succeeded or has a failure."""

    succeeded: int
    failures: list[Failure]


def first_reasons(failures: Iterable[Failure]) -> str:
    return listed([str(failure.error()) for failure in failures], most=3)


def log_left_out(logger: logging.Logger, failures: list[Failure]) -> None:
    """For calls that have no folder to write the failures in."""
    if failures:
        logger.warning("Left out %d utterances: %s", len(failures), first_reasons(failures))


def read_failures(folder: Path) -> list[Failure]:
    """Those that `write_failures` left there, if any."""
    if not (folder / FAILURES_FILE).is_file():
        return []
    rows = csv.reader(read_text(folder / FAILURES_FILE).split("\n")[1:], delimiter="\t")
    return [Failure(from_text(row[0]), from_text(" ".join(row[1:]))) for row in rows if row]


def write_failures(folder: Path, failures: Iterable[Failure]) -> None:
    rows = ([x.utterance, " ".join(x.reason.split())] for x in sorted(failures))
    write_table(folder / FAILURES_FILE, ["utterance", "reason"], rows)
