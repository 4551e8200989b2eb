"""Searching a corpus into a folder of results."""

from typing import Any

import msgspec

from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.lattice.files import write_lattices
from bridge.recognition.model import ModelLike
from bridge.recognition.parts import checkpoints_for
from bridge.runtime.failures import Failure, Outcome, write_failures
from bridge.runtime.tables import write_table
from bridge.spotting.keywords import KeywordsLike
from bridge.spotting.scoring import COLUMNS, HITS_FILE, SEARCH_FILE, Searched
from bridge.spotting.spotter import Spotter
from lexicons.storage import output_folder
from lexicons.text import AnyPath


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
        write_table(folder / HITS_FILE, COLUMNS, cells)
        facts = Searched(
            [keyword.text for keyword in spotter.keywords],
            sorted({utterance.recording.id for utterance in searched}),
            round(sum(utterance.duration for utterance in searched), 3),
        )
        (folder / SEARCH_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(facts)) + b"\n")
        spotter.lexicon.write_guesses(folder)
        write_failures(folder, failures)
        return Outcome(len(searched), sorted(failures))
