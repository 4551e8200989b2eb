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
from bridge.recognition.model import ModelLike
from bridge.recognition.parts import checkpoints_for
from bridge.recognition.results import write_alignments
from bridge.runtime.failures import Failure, Outcome
from bridge.runtime.progress import progress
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
        results = list(analyzer.analyze_all(corpus, checkpoints))
        found = {result.alignment.utterance.id: result for result in results if isinstance(result, Prosody)}
        rows = (
            (id, index, token.label, WordProsody(word.boundary, word.prominence), _cells(word))
            if word
            else (id, index, token.label, UNLABELLED, [None] * len(_COLUMNS))
            for id in sorted(found)
            for index, (token, word) in enumerate(found[id].by_token())
        )
        write_prosody_table(folder / PROSODY_FILE, rows, _COLUMNS)
        if plot:
            _write_plots(folder / "plots", list(found.values()), plot)
        aligned = (result if isinstance(result, Failure) else result.alignment for result in results)
        return write_alignments(
            folder, aligned, analyzer.model.lexicon, lambda alignment: found[alignment.utterance.id].tiers()
        )


def _cells(word: ProsodicWord) -> list[str | None]:
    values = [word.start, word.end, *word.boundary_probabilities, *word.prominence_probabilities]
    measures = ((getattr(word, name), decimals) for name, decimals in _MEASURES.items())
    return [*(f"{value:.3f}" for value in values), *(x if x is None else f"{x:z.{n}f}" for x, n in measures)]


def _write_plots(folder: Path, results: list[Prosody], plot: Plot) -> None:
    folder.mkdir()
    with progress("Drawing", len(results)) as advance:
        for result in results:
            try:
                plot(result).savefig(folder / f"{file_name(result.alignment.utterance.id)}.png", dpi=100)
            except InputError as error:
                logger.warning("Not drawn: %s", error)
            advance(1)
