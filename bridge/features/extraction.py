"""From speakers' audio to normalised features."""

import inspect
import logging
import threading
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.encoder import Encoder
from bridge.features.filterbank import Warp
from bridge.features.frames import FrontEnd, frame_count
from bridge.features.lips import Lips
from bridge.features.projection import Projection
from bridge.runtime.executors import Workers
from bridge.runtime.failures import Failure, UtteranceError
from lexicons import InputError
from lexicons.arrays import Bools, Floats, Ints, offsets_of
from lexicons.plugins import load_plugin, open_plugin

logger = logging.getLogger(__name__)

Normalization = Literal["none", "mean", "variance"]


class FeatureSource(NamedTuple):
    front_end: str  # the name of a plug-in, with any argument and options
    normalization: Normalization = "mean"  # per speaker; "variance" includes the mean
    basis: Floats | None = None  # rows onto which the front end's frames are projected at once
    fingerprint: str | None = None  # of the encoder that the basis was found for
    warp: float = 1.0  # of frequencies, for VTLN


BLANK = FeatureSource("", "none")  # stands in for a stream that an utterance lacks
_OPENING = threading.RLock()  # or two threads would each load an encoder


def _blank(samples: Floats, sampling_rate: int) -> Floats:
    return np.zeros((frame_count(len(samples), sampling_rate), 1), np.float32)


def is_video(spec: str) -> bool:
    plugin = spec and load_plugin("front_ends", spec.partition(":")[0])
    return isinstance(plugin, type) and issubclass(plugin, Lips)


def open_front_end(spec: str) -> FrontEnd | Lips:
    """A plug-in is a front end, or a class of them that takes `NAME:ARGUMENT[,KEY=VALUE]...`."""
    with _OPENING:
        return _opened(spec)


@cache
def _opened(spec: str) -> FrontEnd | Lips:
    if spec == BLANK.front_end:
        return _blank
    name, _, argument = spec.partition(":")
    plugin = load_plugin("front_ends", name)
    if argument and not isinstance(plugin, type):
        raise InputError(f"{spec}: {name} takes no argument")
    front_end: FrontEnd = open_plugin("front_ends", spec) if isinstance(plugin, type) else plugin
    return front_end


@cache
def can_warp(spec: str) -> bool:
    return "warp" in inspect.signature(open_front_end(spec)).parameters


@cache
def _checked_front_end(spec: str, fingerprint: str | None) -> FrontEnd | Lips:
    front_end = open_front_end(spec)
    if fingerprint and isinstance(front_end, Encoder) and front_end.fingerprint != fingerprint:
        logger.warning("The files of %s have changed since training, so results may be nonsense", spec)
    return front_end


class Speech(NamedTuple):
    """The features of one speaker: for each stream, the frames of all the utterances end to end."""

    utterances: list[Utterance]
    bounds: Ints
    streams: list[Floats]

    def split(self, frames: Floats) -> list[Floats]:
        return np.split(frames, self.bounds[1:-1])

    def projected(self, projections: Sequence[Projection]) -> "Speech":
        pairs = zip(projections, self.streams, strict=True)
        return self._replace(streams=[project(frames, self.bounds) for project, frames in pairs])


@dataclass(frozen=True, kw_only=True)
class _Remembered(Utterance):
    features: dict[Hashable, Floats] = field(default_factory=dict, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """They are not worth sending to a worker, or keeping in a checkpoint."""
        return vars(self) | {"features": {}}


def remembered(corpus: Corpus) -> Corpus:
    """With each utterance keeping its features in memory, for a corpus that is decoded again and again."""
    names = [item.name for item in fields(Utterance)]
    kept = (
        u if isinstance(u, _Remembered) else _Remembered(**{x: getattr(u, x) for x in names}) for u in corpus
    )
    return Corpus(kept, corpus.failures, corpus.transcripts)


def extract(
    speakers: Sequence[Sequence[Utterance]],
    sources: Sequence[FeatureSource],
    sampling_rate: int,
    pool: Workers,
    speed: float = 1.0,
) -> tuple[list[Speech], list[Failure]]:
    """The features of each speaker who has any, and the failures of the utterances that have none.

    `speed` plays the audio faster or slower, pitch and formants included.
    """
    front_ends = [_checked_front_end(source.front_end, source.fingerprint) for source in sources]

    def unreduced(utterance: Utterance) -> list[Floats]:
        known = utterance.features if isinstance(utterance, _Remembered) else {}
        keys = [
            (utterance.start, utterance.duration, sampling_rate, speed, s.front_end, s.warp) for s in sources
        ]
        if wanted := {key: n for n, key in enumerate(keys) if key not in known}.values():
            samples = utterance.load(round(sampling_rate / speed))
            if not (frames := frame_count(len(samples), sampling_rate)):
                raise UtteranceError("its audio is shorter than one frame")
            for n in wanted:
                if isinstance(front_end := front_ends[n], Lips):
                    known[keys[n]] = front_end(utterance, frames, speed)
                else:
                    known[keys[n]] = _computed(front_end, samples, sampling_rate, sources[n].warp)
        return [known[key] for key in keys]

    def compute(utterance: Utterance) -> tuple[Utterance, list[Floats]] | Failure:
        try:
            with np.errstate(all="ignore"):
                streams = list(map(_reduced, unreduced(utterance), sources))
            if not all(np.isfinite(features).all() for features in streams):
                raise UtteranceError("its features are not finite: is the audio far beyond full scale?")
        except UtteranceError as error:
            return Failure(utterance.id, str(error))
        return utterance, streams

    results = pool.map(compute, (utterance for speaker in speakers for utterance in speaker), ahead=16)
    speeches, failures = [], []
    for speaker in speakers:
        own = list(islice(results, len(speaker)))
        failures += [result for result in own if isinstance(result, Failure)]
        if computed := [result for result in own if not isinstance(result, Failure)]:
            utterances, features = zip(*computed, strict=True)
            by_stream = zip(sources, zip(*features, strict=True), strict=True)
            streams = [normalized(parts, source.normalization) for source, parts in by_stream]
            speeches.append(
                Speech(list(utterances), offsets_of([len(first) for first, *_ in features]), streams)
            )
    return speeches, failures


def features_under(
    warps: Floats, audio: Sequence[Floats], source: FeatureSource, sampling_rate: int
) -> Iterator[Floats]:
    """For each warp, the normalised features of one speaker's samples, end to end."""
    front_end, every = open_front_end(source.front_end), tuple(warps.tolist())
    parts = [_reduced(_computed(front_end, samples, sampling_rate, every), source) for samples in audio]
    return (normalized([part[:, n] for part in parts], source.normalization) for n in range(len(every)))


def _computed(front_end: Any, samples: Floats, rate: int, warp: Warp) -> Floats:
    return np.asarray(front_end(samples, rate, **({} if warp == 1 else {"warp": warp})), np.float32)


def _reduced(frames: Floats, source: FeatureSource) -> Floats:
    if source.basis is None:
        return frames
    if (found := frames.shape[-1]) != (wanted := source.basis.shape[1]):
        raise InputError(f"{source.front_end} gives {found} dimensions, but gave {wanted} in training")
    return frames @ source.basis.T


def normalized(parts: Sequence[Floats], normalization: Normalization, counted: Bools | None = None) -> Floats:
    """A speaker's utterances end to end, by the statistics of all of them or of the `counted` ones.

    A feature that is constant through an utterance, as F0 is where nothing is voiced, was not measured.
    It is left out of those statistics, and takes their mean.
    """
    frames = np.concatenate(parts)
    if normalization == "none":
        return frames
    measured = np.array([(part != part[0]).any(axis=0) | (len(part) == 1) for part in parts])
    lengths = np.array([len(part) for part in parts])
    rows, sizes = (slice(None), lengths) if counted is None else (counted.repeat(lengths), lengths * counted)
    counts, mask = np.maximum(sizes @ measured, 1), measured.repeat(lengths, axis=0)
    frames *= mask
    frames -= (frames[rows].sum(axis=0, dtype=float) / counts).astype(np.float32)
    frames *= mask
    if normalization == "variance":
        deviations = np.sqrt(np.square(frames[rows]).sum(axis=0, dtype=float) / counts)
        frames /= np.maximum(deviations, 1e-3).astype(np.float32)
    return frames
