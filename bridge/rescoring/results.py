"""Rescoring lattices into a folder of results."""

import json
import logging
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from bridge.corpus.reading import CorpusLike, has_audio, read_corpus
from bridge.corpus.utterance import identifier
from bridge.evaluation.transcripts import TranscriptsLike
from bridge.lattice.files import Format, LatticesLike, read_lattices, write_lattices
from bridge.lattice.lattice import Lattice
from bridge.lattice.outputs import Transcript, write_transcripts
from bridge.rescoring.rescorer import BATCH, Rescorer, Scorers
from bridge.runtime.failures import Failure, Outcome, UtteranceError
from bridge.runtime.tables import as_text, write_table
from lexicons.storage import output_folder
from lexicons.text import AnyPath, listed, write_text

logger = logging.getLogger(__name__)


def rescore(
    lattices: LatticesLike,
    out: AnyPath,
    scorers: Scorers = (),
    *,
    weights: Mapping[str, float] | None = None,
    tune: tuple[LatticesLike, TranscriptsLike] | None = None,
    corpus: CorpusLike | None = None,
    words: AnyPath | None = None,
    frame_shift: float | None = None,
    format: Format = "npz",
    mbr: bool = False,
    nbest: int | None = None,
    allow_commands: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """Write what `decode` does, `weights.json` and any `nbest.tsv`. The other options are `Rescorer`'s.

    `tune` is development lattices and their transcripts, or their corpus if a scorer listens. It sets the
    weights that `weights` leaves open.
    """
    reading: dict[str, Any] = {"words": words, "frame_shift": frame_shift}
    chosen = dict(weights or {})
    with output_folder(out, overwrite) as folder:
        corpus = None if corpus is None else read_corpus(corpus, allow_commands=allow_commands)
        found, rescorer = read_lattices(lattices, corpus=corpus, **reading), Rescorer(scorers, **options)
        if tune:
            chosen = _tuned(rescorer, *tune, chosen, reading, allow_commands)
        results: list[Transcript | Failure] = []
        lists, used = list[list[object]](), dict[str, float]()

        def finished() -> Iterator[Lattice]:
            rescored = rescorer.rescore_all(found)
            while batch := list(islice(rescored, BATCH)):
                results.extend(x for x in batch if isinstance(x, Failure))
                done = [x.weighted(**chosen) for x in batch if isinstance(x, Lattice)]
                for lattice, best in zip(done, rescorer.best_paths(done), strict=True):
                    try:
                        results.append(Transcript.of(lattice, lattice.confusion_network() if mbr else best))
                    except UtteranceError as error:
                        results.append(Failure(lattice.id, str(error)))
                        continue
                    for rank, path in enumerate(lattice.nbest(nbest) if nbest else (), 1):
                        lists.append(
                            [as_text(identifier(lattice.id)), rank, f"{path.score:.3f}", as_text(path.text)]
                        )
                    used.update(lattice.weights)
                    yield lattice

        write_lattices(finished(), folder / "lattices", format, words=words)
        write_text(folder / "weights.json", json.dumps(used, indent=1) + "\n")
        if nbest:
            write_table(folder / "nbest.tsv", ["utterance", "rank", "score", "text"], lists)
        return write_transcripts(folder, results)


def _tuned(
    rescorer: Rescorer,
    lattices: LatticesLike,
    reference: TranscriptsLike,
    fixed: dict[str, float],
    reading: dict[str, Any],
    allow_commands: bool,
) -> dict[str, float]:
    from bridge.rescoring.tuning import tune

    audio = read_corpus(reference, allow_commands=allow_commands) if has_audio(reference) else None
    results = list(rescorer.rescore_all(lattices, corpus=audio, **reading))
    failures = [str(x.error()) for x in results if isinstance(x, Failure)]
    if failures:
        logger.warning("Left out %d development lattices: %s", len(failures), listed(failures, most=2))
    tuned = tune([x.weighted(**fixed) for x in results if isinstance(x, Lattice)], reference, fixed=fixed)
    logger.info("Tuned weights %s: development word error %.2f%%", tuned.weights, tuned.wer)
    return tuned.weights
