"""Labelling the prosody of a corpus, into a folder of results."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.corpus.labels import file_name
from bridge.corpus.prosody_tables import PROSODY_FILE, write_prosody_table
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.prosody.analyzer import ProsodyAnalyzer
from bridge.prosody.words import ProsodicWord, Prosody
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import ModelLike
from bridge.recognition.parts import checkpoints_for
from bridge.recognition.results import Tiers, write_alignments
from bridge.runtime.failures import Failure, Outcome
from bridge.runtime.spool import Spool
from lexicons import InputError
from lexicons.prosody import LEVELS, UNLABELLED, WordProsody
from lexicons.storage import output_folder
from lexicons.text import AnyPath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

Plot = Callable[[Prosody], "Figure"]

_MEASURES = {"f0": 1, "f0_z": 2, "energy": 1, "lengthening": 2, "pause": 3, "creak": 2}  # and their decimals
_COLUMNS = ["start", "end", *(f"p_{kind}_{n}" for kind in WordProsody._fields for n in LEVELS), *_MEASURES]


def label_prosody(
    model: ModelLike,
    corpus: CorpusLike,
    out: AnyPath,
    *,
    plot: Plot | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """Write what `align` does, with tiers of breaks and prominence, and `prosody.tsv`.

    The options are `ProsodyAnalyzer`'s, such as `lm`. `plot=bridge.plot_prosody` adds pictures.
    """
    with output_folder(out, overwrite) as folder:
        analyzer, corpus = ProsodyAnalyzer(model, **options), read_corpus(corpus)
        checkpoints = checkpoints_for(
            folder, "prosody", model, corpus, options | {"labeller": analyzer.labeller}
        )
        with Spool[list[Any]].within(folder) as table:

            def recorded(result: Prosody) -> tuple[Alignment, Tiers]:
                table[result.alignment.utterance.id] = _rows(result)
                if plot:
                    _write_plot(folder / "plots", result, plot)
                return result.alignment, result.tiers()

            results = analyzer.analyze_all(corpus, checkpoints)
            aligned = (result if isinstance(result, Failure) else recorded(result) for result in results)
            outcome = write_alignments(folder, aligned, analyzer.model.lexicon)
            write_prosody_table(folder / PROSODY_FILE, (row for id in table for row in table[id]), _COLUMNS)
        return outcome


def _rows(result: Prosody) -> list[Any]:
    id = result.alignment.utterance.id
    return [
        (id, index, token.label, WordProsody(word.boundary, word.prominence), _cells(word))
        if word
        else (id, index, token.label, UNLABELLED, [None] * len(_COLUMNS))
        for index, (token, word) in enumerate(result.by_token())
    ]


def _cells(word: ProsodicWord) -> list[str | None]:
    values = [word.start, word.end, *word.boundary_probabilities, *word.prominence_probabilities]
    measures = ((getattr(word, name), decimals) for name, decimals in _MEASURES.items())
    return [*(f"{value:.3f}" for value in values), *(x if x is None else f"{x:z.{n}f}" for x, n in measures)]


def _write_plot(folder: Path, result: Prosody, plot: Plot) -> None:
    folder.mkdir(exist_ok=True)
    try:
        plot(result).savefig(folder / f"{file_name(result.alignment.utterance.id)}.png", dpi=100)
    except InputError as error:
        logger.warning("Not drawn: %s", error)
