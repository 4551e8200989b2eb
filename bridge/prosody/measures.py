"""What is measured of each word: its F0, energy, duration and creak, and the wavelet cues around it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.features.creak import creak_scores
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.features.pitch import Pitch, interpolated, smoothed, track_pitch
from bridge.prosody.wavelets import maximum_lines, scales_around, transform
from bridge.recognition.alignment import Alignment
from bridge.runtime.failures import UtteranceError
from lexicons.arrays import Floats, Ints

SAMPLING_RATE = 8000  # so that cues do not depend on a recording's bandwidth
DECIBELS = 10 / np.log(10)  # in a unit of natural log power

# The powers of F0, loudness and duration in the signal that shows each kind of event best.
_SIGNALS = {"accent": (0.75, 1.0, 1.0), "phrase": (0.75, 0.5, 0.5)}
_WORDS_AT_ONCE, _CONTEXT_WORDS = 80, 8  # contours are scaled over a few sentences at most
_EDGE_FRAMES = 10
_PRIOR_PHONES = 3  # how many tokens it takes for a phone's own mean duration to count for half

Columns = dict[str, Floats]  # a value for each word


class Measures(NamedTuple):
    whole: Alignment
    alignment: Alignment  # of the words that were spoken, which the columns describe
    cues: Columns  # a labeller's inputs, all finite
    f0: Floats  # each word's median in hertz; NaN if it is unvoiced
    energy: Floats  # in decibels; full scale is zero
    creak: Floats


def measure(whole: Alignment, audio: Iterable[Floats]) -> Measures:
    """All but what needs the speaker's other utterances, from blocks of samples at `SAMPLING_RATE`."""
    if not (alignment := whole.spoken()).words:
        return Measures(whole, alignment, {}, *np.empty((3, 0)))
    with np.errstate(all="ignore"):
        tracks = [(*(p := track_pitch(x, SAMPLING_RATE)), creak_scores(x, SAMPLING_RATE, p)) for x in audio]
    # The padding gives a frame to a word that ends with the audio.
    *contours, creak = (np.pad(np.concatenate(own), (0, 1), "edge") for own in zip(*tracks, strict=True))
    pitch = Pitch(*contours)
    if not (np.isfinite(pitch.energy).all() and np.isfinite(creak).all()):
        raise UtteranceError("its features are not finite: is the audio far beyond full scale?")
    words, phones = (_frames(tier, len(creak)) for tier in (alignment.words, alignment.phones))
    blocks = []
    edges = np.linspace(0, len(words), -(-len(words) // _WORDS_AT_ONCE) + 1).astype(int)
    for first, stop in pairwise(edges):
        before = min(first, _CONTEXT_WORDS)
        found = _contour_cues(pitch, words[first - before : stop + _CONTEXT_WORDS], phones)
        blocks.append({name: cue[before : before + stop - first] for name, cue in found.items()})
    cues = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    place = np.arange(len(words))
    cues |= {
        "duration": np.log(words[:, 1] - words[:, 0]),
        "phones": np.log1p(np.bincount(_owners(alignment), minlength=len(words))),
        "pause": np.log1p(np.append(np.maximum(words[1:, 0] - words[:-1, 1], 0), 0) / 3),
        "first": 1.0 * (place == 0),
        "last": 1.0 * (place == len(words) - 1),
    }
    f0 = np.array([_voiced_median(pitch.f0[start:end]) for start, end in words.tolist()])
    energy = DECIBELS * np.log(_means(np.exp(pitch.energy), words))
    return Measures(whole, alignment, cues, f0, energy, _means(creak, words))


def with_lengthening(speaker: Sequence[Measures]) -> list[Measures]:
    """Adding the log ratio to the speaker's usual duration, of each word and of its last two phones."""
    lengths = defaultdict(list)
    for measures in speaker:
        for label, start, end, _ in measures.alignment.phones:
            lengths[label].append(end - start)
    overall = sum(map(sum, lengths.values())) / max(sum(map(len, lengths.values())), 1)
    usual = {
        label: (sum(own) + _PRIOR_PHONES * overall) / (len(own) + _PRIOR_PHONES)
        for label, own in lengths.items()
    }

    def lengthening(alignment: Alignment) -> Columns:
        owners, phones = _owners(alignment), alignment.phones
        actual, expected = np.array([[p.end - p.start for p in phones], [usual[p.label] for p in phones]])
        final = np.append(owners, [-1, -1])[2:] != owners

        def ratio(chosen: Floats | float) -> Floats:
            own, common = (np.bincount(owners, chosen * x, len(alignment.words)) for x in (actual, expected))
            return np.log((own + 1e-4) / (common + 1e-4))

        return {"lengthening": ratio(1.0), "final lengthening": ratio(1.0 * final)}

    return [x._replace(cues=x.cues | lengthening(x.alignment)) if x.cues else x for x in speaker]


def _contour_cues(pitch: Pitch, words: Ints, phones: Ints) -> Columns:
    """Of a run of words, whose contours are scaled together."""
    first, stop = max(words[0, 0] - _EDGE_FRAMES, 0), min(words[-1, 1] + _EDGE_FRAMES, len(pitch.f0))
    phones = phones[slice(*np.searchsorted(phones[:, 0], [words[0, 0], words[-1, 1]]))] - first
    words, frames = words - first, stop - first
    log_f0 = smoothed(interpolated(np.log(pitch.f0[first:stop]), 0.0), 5)
    loudness = smoothed(np.exp(pitch.energy[first:stop] / 6), 5)
    durations = _duration_contour(words, frames) + _duration_contour(phones, frames)
    contours = [_unit_range(contour) for contour in (np.exp(log_f0), loudness, durations)]

    cues = {"rate": np.log(np.diff(words)[:, 0] / np.diff(words).mean())}
    for name, powers in _SIGNALS.items():
        signal = np.prod([contour**power for contour, power in zip(contours, powers, strict=True)], axis=0)
        cues |= {f"{name} {key}": cue for key, cue in _wavelet_cues(signal, words).items()}
    thirds = words[:, :1] + np.diff(words) * np.arange(4) // 3
    for name, contour in (("f0", 5 * (log_f0 - np.median(log_f0))), ("loudness", _standard(loudness))):
        cues |= {f"{name} {n}": _means(contour, thirds[:, n : n + 2]) for n in range(3)}
        cues[f"{name} peak"] = _reduced(np.maximum, contour, words)
    return cues


def _wavelet_cues(signal: Floats, words: Ints) -> Columns:
    """The strongest peak within each word, and the strongest valley between it and the next word's."""
    (starts, ends), middles = words.T, words.mean(axis=1)
    scales = scales_around(float(np.mean(ends - starts)), -2, 2)
    coefficients = transform(_standard(signal - smoothed(signal, 4 * FRAMES_PER_SECOND + 1)), scales)
    peaks = maximum_lines(coefficients[:-4], scales[:-4]).strongest(starts, ends)
    lines = maximum_lines(-coefficients[4:], scales[4:])
    valleys, nearby = (lines.strongest(at, np.append(at[1:], len(signal))) for at in (peaks.frames, middles))
    cues = {
        "peak": np.sqrt(np.maximum(peaks.strengths, 0)),
        "peak place": (peaks.frames - middles) / (ends - starts),
        "valley": np.sqrt(np.maximum(valleys.strengths, 0)),
        "valley place": np.tanh((valleys.frames - ends) / 10),
        "nearby valley": np.sqrt(np.maximum(nearby.strengths, 0)),
    }
    junctures = np.minimum((ends + np.append(starts[1:], len(signal))) // 2, len(signal) - 1)
    for octave, row in enumerate(coefficients[2::4]):
        cues |= {f"height {octave}": _reduced(np.maximum, row, words), f"juncture {octave}": row[junctures]}
    return cues


def _duration_contour(units: Ints, frames: int) -> Floats:
    """Through each unit's log duration at its middle. A pause counts as the shortest unit."""
    if not len(units):
        return np.zeros(frames)
    heights = np.log1p(2 * np.diff(units)[:, 0])
    pauses = ((units[:-1, 1] + units[1:, 0]) / 2)[units[:-1, 1] < units[1:, 0]]
    times = np.concatenate([[0, frames], pauses, units.mean(axis=1)])
    heights = np.concatenate([[heights.mean()] * 2, np.full(len(pauses), heights.min()), heights])
    order = np.argsort(times, kind="stable")
    return _standard(smoothed(np.interp(np.arange(frames), times[order], heights[order]), 9))


def _frames(intervals: Sequence[Interval], count: int) -> Ints:
    """The first frame of each, and the one after its last. None is empty."""
    times = np.array([(interval.start, interval.end) for interval in intervals]).reshape(-1, 2)
    starts, ends = np.round(times.T * FRAMES_PER_SECOND).astype(np.int64)
    starts = np.minimum(starts, count - 1)
    return np.column_stack([starts, np.clip(ends, starts + 1, count)])


def _owners(alignment: Alignment) -> Ints:
    """The word that each phone is in."""
    starts = [word.start for word in alignment.words]
    return np.searchsorted(starts, [phone.start for phone in alignment.phones], side="right") - 1


def _reduced(operation: np.ufunc, values: Floats, spans: Ints) -> Floats:
    """Over each span. An empty one gives its first frame."""
    return operation.reduceat(np.append(values, 0), spans.ravel())[::2]


def _means(values: Floats, spans: Ints) -> Floats:
    return _reduced(np.add, values, spans) / np.maximum(np.diff(spans)[:, 0], 1)


def _voiced_median(f0: Floats) -> float:
    voiced = sorted(f0[f0 > 0].tolist())
    return voiced[len(voiced) // 2] if voiced else np.nan


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() + 1e-6)


def _unit_range(values: Floats) -> Floats:
    """A level contour becomes all ones, and so leaves a product alone."""
    return (values - values.min() + 1e-6) / (np.ptp(values) + 1e-6)
