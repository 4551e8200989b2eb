"""Cutting a long utterance where it is quiet, for methods whose memory grows with what they hear at once."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from bridge.corpus.utterance import Utterance
from lexicons.arrays import Floats

_LONGEST_WHOLE = 120.0  # seconds
_SHORTEST, _LONGEST = 20, 40  # seconds in a piece
_RATE, _STEPS = 8000, 100  # cuts fall between frames, so that the pieces' frames are the utterance's
_PAUSE = np.hanning(51)  # steps, more than the closure of any stop


def is_long(utterance: Utterance) -> bool:
    return utterance.duration > _LONGEST_WHOLE


def quiet_pieces(utterance: Utterance) -> list[Utterance]:
    """End to end, and still with its id and transcript. One that is not long is its own only piece."""
    if not is_long(utterance):
        return [utterance]
    loudness, cuts = np.convolve(_amplitudes(utterance), _PAUSE, "same"), [0]
    while len(loudness) - cuts[-1] > _LONGEST * _STEPS:
        first = cuts[-1] + _SHORTEST * _STEPS
        stop = min(cuts[-1] + _LONGEST * _STEPS, len(loudness) - _SHORTEST * _STEPS // 2)
        cuts.append(first + int(loudness[first:stop].argmin()))
    times = [*(cut / _STEPS for cut in cuts), utterance.duration]
    return [replace(utterance, start=utterance.start + a, duration=b - a) for a, b in pairwise(times)]


def _amplitudes(utterance: Utterance) -> Floats:
    """Of each step."""
    hop, rest, found = _RATE // _STEPS, np.zeros(0, np.float32), []
    for block in utterance.blocks(_RATE):
        samples = np.append(rest, block)
        whole, rest = np.split(samples, [len(samples) // hop * hop])
        found.append(whole.reshape(-1, hop).std(axis=1, dtype=float))
    return np.concatenate(found)
