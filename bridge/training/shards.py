"""A shard: some speakers' words, features, graph and alignment, in files so that memory stays bounded."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import msgspec
import numpy as np

from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy
from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.video import parted_by_video
from bridge.features.extraction import BLANK, FeatureSource, Speech, extract, is_video
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.executors import Workers
from bridge.runtime.failures import Failure
from bridge.runtime.mapped import map_arrays, save_arrays
from bridge.runtime.progress import progress
from lexicons import Lexicon
from lexicons.arrays import Floats, Ints, Records, offsets_of

# Small enough to share among threads, and large enough to outweigh their statistics.
SHARD_SECONDS = (300.0, 1200.0)

_Part = tuple[list[list[Utterance]], tuple[int, ...]]  # speakers, and their blank streams


@dataclass(frozen=True)
class Shard:
    """Its features come in three kinds: `raw` from the front end, `plain` after projection, and
    `adapted` to their speakers."""

    folder: Path
    ids: list[str]
    bounds: Ints  # the first frame of each utterance, and the total
    speaker_bounds: Ints
    speed: float  # 1 for the recordings as they are
    speakers: list[list[Utterance]]
    blank: tuple[int, ...] = ()  # the streams of video, if its utterances have none
    files: dict[str, str] = field(default_factory=dict)  # the subfolder with the latest of each kind

    def view(self, model: AcousticModel) -> AcousticModel:
        """The model as it applies here. Streams that move in step are aligned by ear, which is sharper."""
        if self.blank:
            return model.by_ear
        if model.is_audiovisual and not model.tying.coupling:
            return model.weighted([stream.weight for stream in model.by_ear.streams])
        return model

    def save(self, name: str, arrays: dict[str, Records]) -> None:
        """Under a new name each time, so a task that is cut short or run twice harms nothing."""
        version = f"{name}.{uuid.uuid4().hex}"
        save_arrays(self.folder / version, arrays)
        self.files[name] = version

    def load(self, name: str) -> dict[str, Records]:
        return map_arrays(self.folder / self.files[name])

    def save_features(self, kind: str, streams: Sequence[Floats]) -> None:
        self.save(kind, {str(n): features for n, features in enumerate(streams)})

    def features(self, kind: str = "current") -> list[Floats]:
        """By stream. The `current` ones are those that the model being trained expects."""
        if kind == "current":
            kind = "adapted" if "adapted" in self.files else "plain"
        streams = self.load(kind)
        return [streams[str(n)] for n in range(len(streams))]

    def save_transcripts(self, transcripts: list[list[str]]) -> None:
        self.save("transcripts", {"json": np.frombuffer(msgspec.json.encode(transcripts), np.uint8)})

    def transcripts(self) -> list[list[str]]:
        return msgspec.json.decode(self.load("transcripts")["json"].tobytes())

    def base_phones(self, lexicon: Lexicon) -> set[str]:
        words = {word for transcript in self.transcripts() for word in transcript}
        return {phone.base for word in words for entry in lexicon[word] for phone in entry.phones}

    def occupancy(self) -> Occupancy:
        return Occupancy(**self.load("occupancy"))


def with_stream(shards: list[Shard], stream: int | None) -> list[Shard]:
    """Those that have something to say of it."""
    return [shard for shard in shards if stream not in shard.blank]


def make_shards(
    checkpoints: Checkpoints,
    corpus: Corpus,
    sources: list[FeatureSource],
    sampling_rate: int,
    speeds: Sequence[float],
    lexicon: Lexicon,
    pool: Workers,
) -> tuple[list[Shard], list[Failure]]:
    """The corpus at its own speed and at each of the others. How it is divided depends on it alone."""
    seconds = min(max(corpus.duration / 8, SHARD_SECONDS[0]), SHARD_SECONDS[1])
    watched = tuple(n for n, source in enumerate(sources) if is_video(source.front_end))
    seen, unseen = parted_by_video(corpus) if 0 < len(watched) < len(sources) else (corpus, Corpus([]))
    parts = [
        (batch, blank) for own, blank in ((seen, ()), (unseen, watched)) for batch in own.batches(seconds)
    ]
    plan, folder = list(enumerate(product(parts, [1.0, *speeds]))), checkpoints.folder

    def make(item: tuple[int, tuple[_Part, float]]) -> tuple[list[Shard], list[Failure]]:
        number, ((speakers, blank), speed) = item
        own = [BLANK if n in blank else source for n, source in enumerate(sources)]
        speeches, failures = extract(speakers, own, sampling_rate, Workers(), speed)
        made = [_shard(folder / str(number), speeches, speed, lexicon, blank)] if speeches else []
        return made, failures if speed == 1 else []

    shards, failures = [], []
    with progress("Computing features", len(plan)) as advance:
        for made, failed in checkpoints.map("shard", pool, make, plan):
            shards += made
            failures += failed
            advance(1)
    return shards, failures


def _shard(
    folder: Path, speeches: list[Speech], speed: float, lexicon: Lexicon, blank: tuple[int, ...]
) -> Shard:
    utterances = [utterance for speech in speeches for utterance in speech.utterances]
    shard = Shard(
        folder,
        [utterance.id for utterance in utterances],
        offsets_of(np.concatenate([np.diff(speech.bounds) for speech in speeches])),
        offsets_of([speech.bounds[-1] for speech in speeches]),
        speed,
        [speech.utterances for speech in speeches],
        blank,
    )
    shard.save_transcripts([utterance.words(lexicon) for utterance in utterances])
    by_stream = zip(*(speech.streams for speech in speeches), strict=True)
    shard.save_features("raw", [np.concatenate(parts) for parts in by_stream])
    return shard
