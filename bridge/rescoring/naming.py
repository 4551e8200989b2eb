"""Scorers by name, as in `mine=python:score.py:bonus,nbest=20`, and the built-in ones' entry points."""

import re
import runpy
from pathlib import Path

from bridge.lattice.lattice import ScorerLike
from bridge.rescoring.hypotheses import NBEST, per_hypothesis
from lexicons import InputError
from lexicons.plugins import open_plugin

_SPEC = re.compile(r"(?:(\w+)=)?(([^:]*).*)", re.DOTALL)
_USUAL_COLUMNS = {"arpa": "lm"}  # a new n-gram model takes the old one's place


def open_scorer(spec: str) -> tuple[str, ScorerLike]:
    """The column and the scorer for `[COLUMN=]KIND:ARGUMENT[,KEY=VALUE]...`."""
    column, rest, kind = _SPEC.findall(spec)[0]
    return column or _USUAL_COLUMNS.get(kind, kind.replace("-", "_")), open_plugin("scorers", rest)


def is_built_in(spec: str) -> bool:
    """Whether its scores depend on nothing but the files that it names. A user's code may read anything."""
    return _SPEC.findall(spec)[0][2] in ("arpa", "grammar", "hf", "durations", "landmarks")


def arpa(file: str) -> ScorerLike:
    from bridge.lattice.ngram import NgramScorer

    return NgramScorer(file)


def grammar(file: str) -> ScorerLike:
    from bridge.lattice.ngram import GrammarScorer

    return GrammarScorer(file)


def hf(model: str, nbest: int = NBEST, device: str = "cpu") -> ScorerLike:
    from bridge.rescoring.causal_lm import CausalLmScorer

    return CausalLmScorer(model, nbest, device)


def durations(aligned: str, lexicon: str) -> ScorerLike:
    from bridge.rescoring.durations import DurationScorer

    return DurationScorer(aligned, lexicon)


def python(function: str, nbest: int = 0) -> ScorerLike:
    """`FILE.py:NAME`: a scorer, a function of an arc or, given `nbest`, a function of a hypothesis."""
    file, _, name = function.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"expected python:FILE.py:FUNCTION, but {file or function!r} is not a file")
    if (found := runpy.run_path(file).get(name)) is None:
        raise InputError.at(file, None, f"it defines no {name!r}")
    return per_hypothesis(found, nbest) if nbest else found
