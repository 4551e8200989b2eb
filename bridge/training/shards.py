"""A shard: some speakers' features, graph and alignment, kept in files so that memory stays bounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bridge.acoustic.posteriors import Occupancy
from bridge.corpus.utterance import Utterance
from bridge.features.extraction import FeatureSource, extract
from bridge.runtime.arrays import Floats, Ints, Records, offsets_of
from bridge.runtime.executors import Workers
from bridge.runtime.failures import Failure
from bridge.runtime.storage import map_arrays, save_arrays
from lexicons import Lexicon


@dataclass(frozen=True)
class Shard:
    """Its features come in three kinds: `raw` from the front end, `plain` after projection, and
    `adapted` to their speakers."""

    folder: Path
    ids: list[str]
    transcripts: list[list[str]]
    bounds: Ints  # the first frame of each utterance, and the total
    speaker_bounds: Ints

    def save(self, name: str, arrays: dict[str, Records]) -> None:
        save_arrays(self.folder / name, arrays)

    def load(self, name: str) -> dict[str, Records]:
        return map_arrays(self.folder / name)

    def save_features(self, kind: str, streams: Sequence[Floats]) -> None:
        self.save(kind, {str(n): features for n, features in enumerate(streams)})

    def features(self, kind: str = "current") -> list[Floats]:
        """By stream. The `current` ones are those that the model being trained expects."""
        if kind == "current":
            kind = "adapted" if (self.folder / "adapted").exists() else "plain"
        streams = self.load(kind)
        return [streams[str(n)] for n in range(len(streams))]

    def base_phones(self, lexicon: Lexicon) -> set[str]:
        words = {word for transcript in self.transcripts for word in transcript}
        return {phone.base for word in words for entry in lexicon[word] for phone in entry.phones}

    def occupancy(self) -> Occupancy:
        return Occupancy(**self.load("occupancy"))


def make_shard(
    folder: Path,
    speakers: list[list[Utterance]],
    sources: list[FeatureSource],
    sampling_rate: int,
    lexicon: Lexicon,
) -> tuple[Shard | None, list[Failure]]:
    speeches, failures = extract(speakers, sources, sampling_rate, Workers())
    if not speeches:
        return None, failures
    utterances = [utterance for speech in speeches for utterance in speech.utterances]
    shard = Shard(
        folder,
        [utterance.id for utterance in utterances],
        [utterance.words(lexicon) for utterance in utterances],
        offsets_of(np.concatenate([np.diff(speech.bounds) for speech in speeches])),
        offsets_of([speech.bounds[-1] for speech in speeches]),
    )
    shard.save_features(
        "raw", [np.concatenate([s.streams[n] for s in speeches]) for n in range(len(sources))]
    )
    return shard, failures
