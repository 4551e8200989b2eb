"""Decoding or aligning a corpus into a folder of results."""

import gzip
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from bridge.corpus.labels import Interval, ctm_text, file_name, supervision
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.textgrids import textgrid_path, write_textgrid
from bridge.corpus.utterance import Utterance
from bridge.lattice.lattice import Lattice
from bridge.lattice.outputs import Transcript, write_transcripts
from bridge.recognition.aligner import Aligner, Alignment
from bridge.recognition.model import ModelLike
from bridge.recognition.recognizer import Recognizer
from bridge.runtime.failures import Failure, Outcome, write_failures
from lexicons.lm.grammar import LanguageModelLike
from lexicons.storage import output_folder
from lexicons.text import AnyPath, write_text

SUPERVISIONS_FILE = "supervisions.jsonl.gz"


def decode(
    model: ModelLike,
    corpus: CorpusLike,
    out: AnyPath,
    lm: LanguageModelLike,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """Write `text`, `words.ctm`, `lattices/` and `failures.tsv`. The options are `Recognizer`'s."""
    with output_folder(out, overwrite) as folder:
        corpus, recognizer = read_corpus(corpus), Recognizer(model, lm, **options)
        (folder / "lattices").mkdir()

        def keep(_: Utterance, lattice: Lattice) -> Transcript:
            lattice.save(folder / "lattices" / f"{file_name(lattice.id)}.npz")
            return Transcript.of(lattice, lattice.best())

        return write_transcripts(folder, recognizer.map(corpus, keep))


def align(
    model: ModelLike, corpus: CorpusLike, out: AnyPath, *, overwrite: bool = False, **options: Any
) -> Outcome:
    """Write TextGrids, two CTM files, Lhotse supervisions and `failures.tsv`. The options are `Aligner`'s."""
    with output_folder(out, overwrite) as folder:
        aligner = Aligner(model, **options)
        results, lexicon = list(aligner.align_all(corpus)), aligner.model.lexicon
        failures = sorted(result for result in results if isinstance(result, Failure))
        aligned = sorted(
            (r for r in results if isinstance(r, Alignment)), key=lambda result: result.utterance.id
        )
        names = ["word", *["syllable"] * any(alignment.syllables for alignment in aligned), "phone"]
        timed = [(alignment.utterance, _tiers(alignment, names)) for alignment in aligned]
        lexicon.rewritten(e for x in aligned for e in x.entries if e.guessed).write_guesses(folder)
        for tier in ("word", "phone"):
            write_text(
                folder / f"{tier}s.ctm",
                ctm_text((u.origin, interval) for u, tiers in timed for interval in tiers[tier]),
            )
        lines = "".join(json.dumps(supervision(*pair), ensure_ascii=False) + "\n" for pair in timed)
        (folder / SUPERVISIONS_FILE).write_bytes(gzip.compress(lines.encode(), compresslevel=3, mtime=0))
        by_recording = defaultdict(list)
        for pair in timed:
            by_recording[pair[0].recording.id].append(pair)
        for pairs in by_recording.values():
            _write_textgrid(folder, pairs)
        write_failures(folder, failures)
    return Outcome(len(aligned), failures)


def _tiers(alignment: Alignment, names: list[str]) -> dict[str, list[Interval]]:
    """Timed from the start of the recording, and named as Lhotse names them."""
    start = alignment.utterance.start
    return {name: [i.shifted(start) for i in getattr(alignment, f"{name}s")] for name in names}


def _write_textgrid(folder: Path, pairs: list[tuple[Utterance, dict[str, list[Interval]]]]) -> None:
    """One recording's. Each speaker has their own tiers, and more where their utterances overlap."""
    recording, several = pairs[0][0].recording, len({utterance.speaker for utterance, _ in pairs}) > 1
    grid: dict[str, list[Interval]] = defaultdict(list)
    for utterance, tiers in sorted(
        pairs, key=lambda pair: pair[1]["word"][0].start if pair[1]["word"] else 0
    ):
        prefix, layer = f"{utterance.speaker} - " * several, 1
        while tiers["word"] and (used := grid[f"{prefix}words"]) and used[-1].end > tiers["word"][0].start:
            layer += 1
            prefix = f"{utterance.speaker} ({layer}) - "
        for name, intervals in tiers.items():
            grid[f"{prefix}{name}s"] += intervals
    write_textgrid(textgrid_path(folder, recording), grid, recording.audio.duration)
