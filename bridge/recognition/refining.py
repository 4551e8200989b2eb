"""Boundaries finer than the frame, with no training.

States in context drift from the boundaries that a phonetician would mark, because nothing in their training
says where one phone ends. So each boundary moves to where a sharper spectrogram turns from the phone before
into the phone after, and does so most steeply: the landmark of a closure or a release. Between vowels and
glides there is no such landmark, and the phones' usual durations have a say.
"""

import math

import numpy as np

from bridge.acoustic.tying import Tying
from bridge.features.filterbank import mel_energies
from bridge.graph.network import NONE
from bridge.runtime.jit import hot_kernel
from bridge.search.trellis import Trellis
from lexicons import SILENCE, Lexicon
from lexicons.arrays import Floats, Ints

_OTHER, _PAUSE, _STOP, _OPEN = range(4)
_KINDS = {"stop": _STOP, "affricate": _STOP} | dict.fromkeys(
    ("vowel", "glide", "approximant", "lateral"), _OPEN
)

_WINDOW_SECONDS, _RATE, _BANDS = 0.008, 250, 14
_COMPRESSION = 0.16  # logarithms would let the faint tail of a loud phone pass for the phone
# In steps of the sharper spectrogram.
_FARTHEST, _SLOPE = 50, 3
_GUARD, _TEMPLATE = 4, 18  # a phone's spectrum is taken from this far off the boundary, for this long
_DEVIATION, _PAUSE_DEVIATION = 6.0, 24.0  # of the search's own boundaries
_STEP_WEIGHT, _SLOPE_WEIGHT, _DURATION_WEIGHT = 1.5, 8.0, 0.45
_LAG = 0.25  # labellers mark an event about a millisecond after its steepest point
_DRIFT_GAIN, _DRIFT_PRIOR = 1.5, 5  # boundaries move only part of the way, so their mean understates it


def phone_kinds(lexicon: Lexicon) -> Ints:
    """For each of its phones. Without a language, only silence is told apart."""
    sounds = [lexicon.language and lexicon.language.sound(phone.base) for phone in lexicon.phones]
    kinds = np.array([_KINDS.get(sound.manner, _OTHER) if sound else _OTHER for sound in sounds])
    kinds[lexicon.phones.index(SILENCE)] = _PAUSE
    return kinds


def usual_lengths(path: Trellis, tying: Tying) -> Floats:
    """The frames that the model expects of each phone on a path, in its context."""
    transitions, labels = path.space.transitions, path.arcs["label"]
    leaves, moves = np.divmod(labels[labels != NONE], transitions.shape[1])  # each frame is followed by one
    roots = tying.durations.leaf_roots[leaves]
    stays = tying.self_loops[roots]
    staying = (np.exp(transitions[leaves]) * stays).sum(axis=1)
    return np.add.reduceat(~stays[np.arange(len(moves)), moves] / (1 - staying), path.marks("phone")[1])


class Spectrogram:
    def __init__(self, samples: Floats, sampling_rate: int) -> None:
        self._rate = sampling_rate / (sampling_rate // _RATE)
        self._energies = mel_energies(samples, sampling_rate, _WINDOW_SECONDS, _RATE, _BANDS)

    def refined(self, times: Floats, kinds: Ints, usual: Floats) -> Floats:
        """From the edges of a run of phones, their kinds, and their usual durations in any unit."""
        # So short a window sees single pitch pulses.
        padded = np.pad(self._energies, ((1, 1), (0, 0)), mode="edge")
        loudness = padded[:-2] + padded[2:] + 1.5 * self._energies
        loudness *= 1 / (np.ones(len(loudness), np.float32) @ loudness / len(loudness))
        np.exp(np.log(loudness, out=loudness) * np.float32(_COMPRESSION), out=loudness)
        sums = np.zeros((len(loudness) + 1, _BANDS))
        _accumulate(loudness, sums)
        steps = np.minimum(times * self._rate, len(loudness))
        room = np.empty((2, _BANDS)), np.empty(2 * _FARTHEST + 2 * _SLOPE + 2), np.empty(2 * _FARTHEST + 2)
        # A model also drifts early or late as a whole, by as much as a frame. A first try shows how far.
        _move(sums, steps, kinds, usual, False, tried := steps.copy(), *room)
        moves = (tried - steps)[1:-1][(kinds[1:] != _PAUSE) & (kinds[:-1] != _PAUSE)]
        moves = moves[moves != 0].clip(-_DEVIATION, _DEVIATION)
        drift = _DRIFT_GAIN * moves.sum() / (len(moves) + _DRIFT_PRIOR)
        steps[1:-1] += min(max(drift, (steps[0] - steps[1]) / 2), (steps[-1] - steps[-2]) / 2)
        for gradual in (False, True):
            _move(sums, steps.copy(), kinds, usual, gradual, steps, *room)
        return np.concatenate([times[:1], steps[1:-1] / self._rate, times[-1:]])


@hot_kernel
def _accumulate(values: Floats, sums: Floats) -> None:
    for t in range(len(values)):
        for band in range(_BANDS):
            sums[t + 1, band] = sums[t, band] + values[t, band]


@hot_kernel
def _mean(sums: Floats, start: float, end: float, mean: Floats) -> None:
    first = min(round(start), len(sums) - 2)
    stop = max(round(end), first + 1)
    for band in range(_BANDS):
        mean[band] = (sums[stop, band] - sums[first, band]) / (stop - first)


@hot_kernel
def _move(
    sums: Floats,
    old: Floats,
    kinds: Ints,
    usual: Floats,
    gradual: bool,
    new: Floats,
    templates: Floats,
    progress: Floats,
    scores: Floats,
) -> None:
    """The boundaries that are `gradual`, or the others. Each goes to the mean of its posterior."""
    before, after = templates[0], templates[1]
    for n in range(1, len(kinds)):
        if (kinds[n - 1] == _OPEN and kinds[n] == _OPEN) != gradual:
            continue
        start, at, end = old[n - 1], old[n], old[n + 1]
        # Neighbours may not cross, so each keeps to its own part of the phone between them.
        earliest = start + (at - start) * _meeting(kinds, n - 1) + 1
        latest = at + (end - at) * _meeting(kinds, n) - 1
        if gradual:
            at += _DURATION_WEIGHT * (start + (end - start) * usual[n - 1] / (usual[n - 1] + usual[n]) - at)
        first, last = math.ceil(max(earliest, at - _FARTHEST)), int(min(latest, at + _FARTHEST))
        if first >= last:
            continue
        left, right = at - start, end - at
        if kinds[n] == _PAUSE:  # the far half of a phone is free of the pause
            _mean(sums, start, start + left / 2, before)
        else:
            _mean(sums, at - min(0.75 * left, _GUARD + _TEMPLATE), at - min(0.35 * left, _GUARD), before)
        if kinds[n - 1] == _PAUSE:
            _mean(sums, at + 0.35 * right, end - 0.25 * right, after)
        else:
            steady = (0.4 if kinds[n] == _STOP else 0.75) * right  # a stop's closure, without its burst
            _mean(sums, at + min(0.35 * right, _GUARD), at + min(steady, _GUARD + _TEMPLATE), after)
        _project(sums, before, after, first - _SLOPE, progress[: last - first + 2 * _SLOPE + 1])

        deviation = _PAUSE_DEVIATION if kinds[n - 1] == _PAUSE or kinds[n] == _PAUSE else _DEVIATION
        best = -np.inf
        for k in range(last - first + 1):
            slope = (progress[k] + progress[k + 2 * _SLOPE] - 2 * progress[k + _SLOPE]) / _SLOPE
            scores[k] = _SLOPE_WEIGHT * slope - _STEP_WEIGHT * progress[k + _SLOPE]
            scores[k] -= 0.5 * ((first + k - at) / deviation) ** 2
            best = max(best, scores[k])
        total = moment = 0.0
        for k in range(last - first + 1):
            weight = math.exp(scores[k] - best)
            total, moment = total + weight, moment + weight * k
        new[n] = first + moment / total + _LAG


@hot_kernel
def _meeting(kinds: Ints, n: int) -> float:
    """How far into a phone its start may move. A pause takes a phone's weak edge, and may take more back."""
    follows, precedes = n > 0 and kinds[n - 1] == _PAUSE, n + 1 < len(kinds) and kinds[n + 1] == _PAUSE
    return 0.5 + 0.2 * (int(follows) - int(precedes))


@hot_kernel
def _project(sums: Floats, before: Floats, after: Floats, first: int, progress: Floats) -> None:
    """The running sum of each step's place on the line from one spectrum (-1/2) to the other (1/2)."""
    length, middle = 1e-9, 0.0
    for band in range(_BANDS):
        length += (after[band] - before[band]) ** 2
        middle += (after[band] ** 2 - before[band] ** 2) / 2
    for k in range(len(progress)):
        t, total = min(max(first + k, 0), len(sums) - 1), 0.0
        for band in range(_BANDS):
            total += sums[t, band] * (after[band] - before[band])
        progress[k] = (total - t * middle) / length
