"""Decoding or aligning a corpus into a folder of results."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from bridge.corpus.labels import Interval, ctm_text, file_name
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.state import corpus_state
from bridge.corpus.supervisions import write_supervisions
from bridge.corpus.textgrids import write_textgrids
from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.video import write_without_video
from bridge.lattice.lattice import Lattice
from bridge.lattice.outputs import Transcript, write_transcripts
from bridge.recognition import passes
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import ModelLike, SpeechModel
from bridge.recognition.recognizer import Recognizer
from bridge.recognition.review import flag_tier, write_review
from bridge.runtime.builtin import model_folder
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.failures import Failure, Outcome, write_failures
from bridge.runtime.model_folders import language_model_for
from lexicons import Lexicon
from lexicons.lm.grammar import LanguageModelLike
from lexicons.storage import PARTIAL, output_folder, work_folder
from lexicons.text import AnyPath, write_text

Tiers = dict[str, list[Interval]]  # named as Lhotse names them


def decode(
    model: ModelLike,
    corpus: CorpusLike,
    out: AnyPath,
    lm: LanguageModelLike | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """Write `text`, `words.ctm`, `lattices/` and `failures.tsv`. The options are `Recognizer`'s.

    The language model defaults to the one in the model's folder.
    """
    lm = language_model_for(model, lm)
    with output_folder(out, overwrite, outdates="lattices/*.npz") as folder:
        corpus = read_corpus(corpus)
        inputs = resumable_inputs("decode", model, corpus, options | {"lm": lm})
        recognizer, checkpoints = Recognizer(model, lm, **options), Checkpoints(work_folder(folder), inputs)
        lattices = checkpoints.folder / "lattices"
        lattices.mkdir(exist_ok=True)
        if recognizer.model.is_audiovisual:
            write_without_video(folder, corpus)

        def keep(_: Utterance, lattice: Lattice) -> Transcript:
            lattice.save(lattices / f"{file_name(lattice.id)}.npz")
            return Transcript.of(lattice, lattice.best())

        outcome = write_transcripts(folder, recognizer.map(corpus, keep, checkpoints))
        for abandoned in lattices.glob(f"{PARTIAL}*"):  # by a process that was killed
            abandoned.unlink()
        checkpoints.forget()
        lattices.rename(folder / "lattices")
        return outcome


def align(
    model: ModelLike, corpus: CorpusLike, out: AnyPath, *, overwrite: bool = False, **options: Any
) -> Outcome:
    """Write TextGrids, two CTM files, Lhotse supervisions and three tables. The options are `Aligner`'s."""
    with output_folder(out, overwrite) as folder:
        corpus = read_corpus(corpus)
        inputs = resumable_inputs("align", model, corpus, options)
        aligner, checkpoints = Aligner(model, **options), Checkpoints(work_folder(folder), inputs)
        if aligner.model.is_audiovisual:
            write_without_video(folder, corpus)
        return write_alignments(folder, aligner.align_all(corpus, checkpoints), aligner.model.lexicon)


def resumable_inputs(task: str, model: ModelLike, corpus: Corpus, options: dict[str, Any]) -> object:
    """All that the results depend on; None for a corpus of one part, which has nothing to resume."""
    if corpus.duration < passes.BATCH_SECONDS:
        return None
    settings = {name: value for name, value in sorted(options.items()) if name not in ("jobs", "executor")}
    files = [Path(name) for name in (options.get("lm"), options.get("lexicon")) if isinstance(name, str)]
    if not isinstance(model, SpeechModel):
        # As in `ctc:FOLDER,blank=1`, a plug-in's argument may be a folder too.
        files += [model_folder(model), *map(Path, re.findall(":([^,]+)", model := os.fspath(model)))]
    return task, model, settings, files, corpus_state(corpus)


def write_alignments(
    folder: Path,
    results: Iterable[Alignment | Failure],
    lexicon: Lexicon,
    more_tiers: Callable[[Alignment], Tiers] = lambda _: {},
) -> Outcome:
    """All that `align` writes. Further tiers are timed from the start of the utterance, as its own are."""
    results = list(results)
    failures = sorted(result for result in results if isinstance(result, Failure))
    aligned = sorted((r for r in results if isinstance(r, Alignment)), key=lambda result: result.utterance.id)
    names = ["word", *["syllable"] * any(alignment.syllables for alignment in aligned), "phone"]
    timed = [(x.utterance, _tiers(x, names, more_tiers(x))) for x in aligned]
    lexicon.rewritten(e for x in aligned for e in x.entries if e.guessed).write_guesses(folder)
    for tier in ("word", "phone"):
        rows = ((u.origin, interval) for u, tiers in timed for interval in tiers[tier])
        write_text(folder / f"{tier}s.ctm", ctm_text(rows))
    write_supervisions(folder, timed)
    write_textgrids(folder, timed)
    write_review(folder, aligned)
    write_failures(folder, failures)
    return Outcome(len(aligned), failures)


def _tiers(alignment: Alignment, names: list[str], more: Tiers) -> Tiers:
    """Timed from the start of the recording."""
    tiers = {name: getattr(alignment, f"{name}s") for name in names} | more
    if flags := flag_tier(alignment):
        tiers["flag"] = flags
    start = alignment.utterance.start
    return {name: [i.shifted(start) for i in own] for name, own in tiers.items()} if start else tiers
