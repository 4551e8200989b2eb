"""Decoding or aligning a corpus into a folder of results."""

from collections import defaultdict
from collections.abc import Iterable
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
from bridge.recognition.review import Review, flag_tier
from bridge.runtime.failures import Failure, Outcome, write_failures
from bridge.runtime.model_folders import language_model_for
from bridge.runtime.spool import Spool
from lexicons import Entry, Lexicon
from lexicons.lm.grammar import LanguageModelLike
from lexicons.storage import output_folder
from lexicons.text import AnyPath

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
        results = (
            x if isinstance(x, Failure) else (x, Tiers()) for x in aligner.align_all(corpus, checkpoints)
        )
        return write_alignments(folder, results, aligner.model.lexicon)


def write_alignments(
    folder: Path, results: Iterable[tuple[Alignment, Tiers] | Failure], lexicon: Lexicon
) -> Outcome:
    """All that `align` writes. Further tiers are timed from the start of the utterance, as its own are."""
    failures, review, guesses = list[Failure](), Review(), dict[str, list[Entry]]()
    utterances, by_recording, has_syllables = dict[str, Utterance](), defaultdict[str, list[str]](list), False
    with Spool[Tiers].within(folder) as spool:
        for result in results:
            if isinstance(result, Failure):
                failures.append(result)
                continue
            alignment, utterance = result[0], result[0].utterance
            utterances[utterance.id], spool[utterance.id] = utterance, _tiers(*result)
            by_recording[utterance.recording.id].append(utterance.id)
            has_syllables |= bool(alignment.syllables)
            review.add(alignment)
            if guessed := [entry for entry in alignment.entries if entry.guessed]:
                guesses[utterance.id] = guessed

        def timed(id: str) -> tuple[Utterance, Tiers]:
            return utterances[id], {
                k: own for k, own in spool[id].items() if has_syllables or k != "syllable"
            }

        write_supervisions(folder, map(timed, spool))
        _write_recordings(folder, ([*map(timed, sorted(ids))] for _, ids in sorted(by_recording.items())))
    lexicon.rewritten(entry for id in sorted(guesses) for entry in guesses[id]).write_guesses(folder)
    review.write(folder)
    write_failures(folder, failures)
    return Outcome(len(utterances), sorted(failures))


def _write_recordings(folder: Path, recordings: Iterable[list[tuple[Utterance, Tiers]]]) -> None:
    with (
        (folder / "words.ctm").open("w", encoding="utf-8", newline="\n") as words,
        (folder / "phones.ctm").open("w", encoding="utf-8", newline="\n") as phones,
    ):
        for timed in recordings:
            for tier, file in (("word", words), ("phone", phones)):
                file.write(ctm_text((u.origin, interval) for u, tiers in timed for interval in tiers[tier]))
            write_textgrids(folder, timed)


def _tiers(alignment: Alignment, more: Tiers) -> Tiers:
    """Timed from the start of the recording."""
    tiers = {"word": alignment.words, "syllable": alignment.syllables, "phone": alignment.phones} | more
    if flags := flag_tier(alignment):
        tiers["flag"] = flags
    start = alignment.utterance.start
    return {name: [i.shifted(start) for i in own] for name, own in tiers.items()} if start else tiers
