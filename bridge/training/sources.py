"""What a stream's front end decides: its principal components, and the context that it lacks."""

import math

import numpy as np

from bridge.corpus.utterance import Corpus
from bridge.features.encoder import Encoder
from bridge.features.extraction import FeatureSource, extract, is_video, open_front_end
from bridge.features.lips import width_of_own_features
from bridge.features.projection import Projection
from bridge.runtime.executors import Workers
from bridge.runtime.progress import progress
from bridge.training.settings import StreamSettings
from lexicons import InputError
from lexicons.arrays import Floats

SAMPLE_SECONDS = 900.0  # of the corpus, for the principal components
ENCODER_COMPONENTS = 192
LEADING_COMPONENTS = 39  # for the stages before LDA
SPLICE, ENCODER_SPLICE, VIDEO_SPLICE = 3, 0, 8
VIDEO_DELTAS = (4,)  # one slope, over a picture either side


def is_encoded(stream: StreamSettings) -> bool:
    return isinstance(open_front_end(stream.features), Encoder)


def feature_source(
    stream: StreamSettings, corpus: Corpus, sampling_rate: int, pool: Workers
) -> FeatureSource:
    source, components = FeatureSource(stream.features, stream.normalization), stream.components
    if isinstance(encoder := open_front_end(stream.features), Encoder):
        source = source._replace(front_end=encoder.spec, fingerprint=encoder.fingerprint)
        components = components or ENCODER_COMPONENTS
    if stream.features == "lips" and (width := width_of_own_features(corpus)):
        source = source._replace(front_end=f"lips:{width}")
    if components is None:
        return source
    return source._replace(basis=_principal_axes(source.front_end, components, corpus, sampling_rate, pool))


def first_projection(stream: StreamSettings, source: FeatureSource, width: int) -> Projection:
    whole = _with_deltas(source, width)
    if not len(rows := whole.matrix[slice(*stream.rows or (None,))]):
        raise InputError(f"`rows` must name some of the {len(whole.matrix)} features of {source.front_end}")
    return Projection(whole.context, rows)


def _with_deltas(source: FeatureSource, width: int) -> Projection:
    """An encoder's frames already describe their neighbours, so they need no deltas."""
    if isinstance(open_front_end(source.front_end), Encoder):
        return Projection(0, np.eye(width, dtype=np.float32)[:LEADING_COMPONENTS])
    return Projection.deltas(width, VIDEO_DELTAS) if is_video(source.front_end) else Projection.deltas(width)


def spliced_frames(stream: StreamSettings) -> int:
    if stream.splice is not None:
        return stream.splice
    return ENCODER_SPLICE if is_encoded(stream) else VIDEO_SPLICE if stream.is_video else SPLICE


def _principal_axes(front_end: str, count: int, corpus: Corpus, rate: int, pool: Workers) -> Floats | None:
    """Of the variation within utterances, since the rest is mostly voice and channel. None if all fail."""
    sample = corpus.utterances[:: max(math.ceil(corpus.duration / SAMPLE_SECONDS), 1)]

    def scatter(number: int) -> list[Floats]:
        speeches, _ = extract([[sample[number]]], [FeatureSource(front_end)], rate, Workers())
        return [(speech.streams[0].T @ speech.streams[0]).astype(float) for speech in speeches]

    total = None
    with progress("Finding principal components", len(sample)) as advance:
        for parts in pool.map(scatter, range(len(sample))):
            for part in parts:
                total = part if total is None else total + part
            advance(1)
    if total is None:
        return None
    return np.ascontiguousarray(np.linalg.eigh(total)[1].T[::-1][:count], np.float32)
