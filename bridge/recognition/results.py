"""Decoding or aligning a corpus into a folder of results."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from bridge.corpus.labels import Interval, ctm_text
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.supervisions import write_supervisions
from bridge.corpus.textgrids import write_textgrids
from bridge.corpus.utterance import Utterance
from bridge.corpus.video import write_without_video
from bridge.lattice.files import write_lattices
from bridge.lattice.lattice import Lattice
from bridge.lattice.outputs import Transcript, write_transcripts
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import ModelLike
from bridge.recognition.parts import checkpoints_for
from bridge.recognition.recognizer import Recognizer
from bridge.recognition.review import flag_tier, write_review
from bridge.runtime.failures import Failure, Outcome, write_failures
from bridge.runtime.model_folders import language_model_for
from lexicons import Lexicon
from lexicons.lm.grammar import LanguageModelLike
from lexicons.storage import output_folder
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
        corpus, recognizer = read_corpus(corpus), Recognizer(model, lm, **options)
        checkpoints = checkpoints_for(folder, "decode", model, corpus, options | {"lm": lm})
        if recognizer.model.is_audiovisual:
            write_without_video(folder, corpus)

        def keep(_: Utterance, lattice: Lattice) -> Transcript:
            write_lattices([lattice], lattices)
            return Transcript.of(lattice, lattice.best())

        with checkpoints.growing(folder / "lattices") as lattices:
            return write_transcripts(folder, recognizer.map(corpus, keep, checkpoints))


def align(
    model: ModelLike, corpus: CorpusLike, out: AnyPath, *, overwrite: bool = False, **options: Any
) -> Outcome:
    """Write TextGrids, two CTM files, Lhotse supervisions and three tables. The options are `Aligner`'s."""
    with output_folder(out, overwrite) as folder:
        corpus, aligner = read_corpus(corpus), Aligner(model, **options)
        checkpoints = checkpoints_for(folder, "align", model, corpus, options)
        if aligner.model.is_audiovisual:
            write_without_video(folder, corpus)
        return write_alignments(folder, aligner.align_all(corpus, checkpoints), aligner.model.lexicon)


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
