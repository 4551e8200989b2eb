"""Searching a corpus into a folder of results, and scoring that folder."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.evaluation.boundaries import Timed
from bridge.evaluation.hits import Hit, HitScore, compare_hits
from bridge.lattice.files import write_lattices
from bridge.recognition.model import ModelLike
from bridge.recognition.parts import checkpoints_for
from bridge.runtime.failures import Failure, Outcome, write_failures
from bridge.runtime.tables import write_table
from bridge.spotting.keywords import KeywordsLike
from bridge.spotting.spotter import Spotter
from lexicons import InputError
from lexicons.storage import output_folder
from lexicons.tables import as_text
from lexicons.text import AnyPath, read_text

HITS_FILE, SEARCH_FILE = "hits.tsv", "search.json"
_COLUMNS = ("recording", "word", "start", "end", "score")


class _Searched(msgspec.Struct):
    """What scoring needs besides the hits."""

    keywords: Annotated[list[str], msgspec.Meta(min_length=1)]
    recordings: list[str]
    seconds: Annotated[float, msgspec.Meta(ge=0.001)]


def spot(
    model: ModelLike,
    corpus: CorpusLike,
    out: AnyPath,
    words: KeywordsLike,
    *,
    allow_commands: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """Write `hits.tsv`, `search.json`, `failures.tsv` and any `lattices/`. The options are `Spotter`'s."""
    with output_folder(out, overwrite, outdates="lattices/*.npz") as folder:
        spotter = Spotter(model, words, **options)
        corpus = read_corpus(corpus, allow_commands=allow_commands)
        checkpoints = checkpoints_for(folder, "spot", model, corpus, options | {"words": spotter.keywords})
        rows, failures, searched = [], [], []
        for result in spotter.spot_all(corpus, checkpoints):
            if isinstance(result, Failure):
                failures.append(result)
                continue
            searched.append(utterance := result.utterance)
            name, offset = utterance.recording.id, utterance.start
            rows += [
                (name, offset + start, word, offset + end, score) for word, start, end, score in result.hits
            ]
            if result.lattice:
                write_lattices([result.lattice], folder / "lattices")
        cells = (
            (name, word, f"{start:.2f}", f"{end:.2f}", f"{score:.3f}")
            for name, start, word, end, score in sorted(rows)
        )
        write_table(folder / HITS_FILE, _COLUMNS, cells)
        facts = _Searched(
            [keyword.text for keyword in spotter.keywords],
            sorted({utterance.recording.id for utterance in searched}),
            round(sum(utterance.duration for utterance in searched), 3),
        )
        (folder / SEARCH_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(facts)) + b"\n")
        spotter.lexicon.write_guesses(folder)
        write_failures(folder, failures)
        return Outcome(len(searched), sorted(failures))


def score_hits(reference: Timed | AnyPath, spotted: AnyPath) -> HitScore:
    """A folder from `spot`, against timed words by recording, a CTM file, or a folder from `align`."""
    path = Path(spotted, SEARCH_FILE)
    try:
        searched = msgspec.json.decode(read_text(path), type=_Searched)
    except msgspec.DecodeError as error:
        raise InputError.at(path, None, str(error)) from None
    hits: dict[str, list[Hit]] = {name: [] for name in searched.recordings}
    for name, hit in _read_hits(Path(spotted, HITS_FILE), searched):
        hits[name].append(hit)
    if isinstance(reference, str | Path) and Path(reference).is_dir():
        reference = Path(reference, "words.ctm")
    return compare_hits(reference, hits, searched.keywords, searched.seconds)


def _read_hits(path: Path, searched: _Searched) -> Iterator[tuple[str, Hit]]:
    names, words = ({as_text(x): x for x in own} for own in (searched.recordings, searched.keywords))
    table = csv.reader(read_text(path).split("\n"), delimiter="\t")
    try:
        for row in table:
            if any(cell.strip() for cell in row) and tuple(row[:5]) != _COLUMNS:
                hit = Hit(words[row[1]], float(row[2]), float(row[3]), float(row[4]))
                if not (0 <= hit.start <= hit.end < math.inf and math.isfinite(hit.score)):
                    raise ValueError
                yield names[row[0]], hit
    except (LookupError, ValueError, csv.Error):
        expected = f"{', '.join(_COLUMNS)}, parted by tabs, and a recording and word of {SEARCH_FILE}"
        raise InputError.at(path, table.line_num, f"expected {expected}") from None
