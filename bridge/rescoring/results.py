"""Rescoring lattices into a folder of results."""

import json
import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from bridge.corpus.labels import file_name
from bridge.corpus.reading import CorpusLike, has_audio, read_corpus
from bridge.corpus.state import corpus_state
from bridge.corpus.utterance import Corpus, identifier
from bridge.evaluation.transcripts import TranscriptsLike
from bridge.lattice.files import (
    WORDS_FILE,
    Format,
    LatticesLike,
    lattice_files,
    read_lattices,
    write_lattices,
)
from bridge.lattice.lattice import Lattice
from bridge.lattice.outputs import Transcript, write_transcripts
from bridge.rescoring.naming import is_built_in
from bridge.rescoring.rescorer import Rescorer, Scorers, batches_of
from bridge.runtime.builtin import model_folder
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.executors import Workers
from bridge.runtime.failures import Failure, Outcome, UtteranceError
from bridge.runtime.fingerprints import named_files
from bridge.runtime.progress import progress
from bridge.runtime.tables import write_table
from lexicons.storage import output_folder, work_folder
from lexicons.text import AnyPath, listed, write_text

logger = logging.getLogger(__name__)


class _Finished(NamedTuple):
    """Of a batch."""

    results: list[Transcript | Failure]
    lists: list[list[object]]  # rows of `nbest.tsv`
    weights: dict[str, float]
    ids: list[str]  # of its lattices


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
    scorers = (
        scorers if isinstance(scorers, Mapping) else [scorers] if isinstance(scorers, str) else list(scorers)
    )
    with output_folder(out, overwrite) as folder:
        corpus = None if corpus is None else read_corpus(corpus, allow_commands=allow_commands)
        found, rescorer = read_lattices(lattices, corpus=corpus, **reading), Rescorer(scorers, **options)
        if tune:
            chosen = _tuned(rescorer, *tune, chosen, reading, allow_commands)
        inputs = _resumable_inputs(lattices, scorers, corpus, options | reading)
        checkpoints = Checkpoints(work_folder(folder), inputs and (inputs, chosen, mbr, nbest, format))
        with checkpoints, checkpoints.growing(folder / "lattices") as kept:
            # Kaldi's format has one file for them all, which is made last.
            own: Format = "npz" if format == "kaldi" else format

            def finish(batch: list[Lattice | Failure]) -> _Finished:
                lattices, done = _finished(rescorer, batch, chosen, mbr, nbest)
                write_lattices(lattices, kept, own)
                advance(len(batch))
                return done

            with progress("Rescoring", None) as advance:
                batches = list(checkpoints.map("batch", Workers(), finish, batches_of(found)))
        if format == "kaldi":
            _join_for_kaldi(folder / "lattices", [id for batch in batches for id in batch.ids], words)
        used = {name: weight for batch in batches for name, weight in batch.weights.items()}
        write_text(folder / "weights.json", json.dumps(used, indent=1) + "\n")
        if nbest:
            rows = (row for batch in batches for row in batch.lists)
            write_table(folder / "nbest.tsv", ["utterance", "rank", "score", "text"], rows)
        return write_transcripts(folder, (result for batch in batches for result in batch.results))


def _finished(
    rescorer: Rescorer,
    batch: list[Lattice | Failure],
    weights: dict[str, float],
    mbr: bool,
    nbest: int | None,
) -> tuple[list[Lattice], _Finished]:
    batch = rescorer.rescore_batch(batch)
    lattices, done = [], _Finished([x for x in batch if isinstance(x, Failure)], [], {}, [])
    weighted = [x.weighted(**weights) for x in batch if isinstance(x, Lattice)]
    for lattice, best in zip(weighted, rescorer.best_paths(weighted), strict=True):
        try:
            done.results.append(Transcript.of(lattice, lattice.confusion_network() if mbr else best))
        except UtteranceError as error:
            done.results.append(Failure(lattice.id, str(error)))
            continue
        for rank, path in enumerate(lattice.nbest(nbest) if nbest else (), 1):
            done.lists.append([identifier(lattice.id), rank, f"{path.score:.3f}", path.text])
        done.weights.update(lattice.weights)
        done.ids.append(lattice.id)
        lattices.append(lattice)
    return lattices, done


def _join_for_kaldi(folder: Path, ids: list[str], words: AnyPath | None) -> None:
    files = [folder / f"{file_name(id)}.npz" for id in ids]
    write_lattices(map(Lattice.load, files), folder, "kaldi", words=words)
    for file in files:
        file.unlink()


def _resumable_inputs(
    lattices: LatticesLike, scorers: Scorers, corpus: Corpus | None, options: dict[str, Any]
) -> object:
    """All that the results depend on. None where that cannot be known, as with a scorer of the user's own."""
    specs = list(scorers.values() if isinstance(scorers, Mapping) else scorers)
    if not isinstance(lattices, str | PathLike) or not all(
        isinstance(x, str) and is_built_in(x) for x in specs
    ):
        return None
    sources = lattice_files(Path(lattices))
    named = [file for spec in map(str, specs) for file in named_files(spec)]
    named += [Path(value) for value in options.values() if isinstance(value, str)]
    files = [*sources, sources[0].with_name(WORDS_FILE), *named, *map(model_folder, named)]
    settings = {name: value for name, value in sorted(options.items()) if name != "jobs"}
    return scorers, settings, files, corpus and corpus_state(corpus)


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
