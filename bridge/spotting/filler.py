"""Scores relative to a filler, a free loop of the model's units, so that all frames weigh alike."""

from typing import NamedTuple

import numpy as np

from bridge.acoustic.topology import EXIT
from bridge.runtime import lanes
from bridge.runtime.jit import hot_kernel, single, unsigned
from bridge.spotting.hearing import Table
from bridge.spotting.network import Columns, Units
from lexicons.arrays import Floats

_UNIT_PENALTY = single(3.0)


class Ratios(NamedTuple):
    scores: Floats  # [frames, columns]: log likelihoods, less the filler's
    filler: Floats  # what the filler's best path gained in each frame
    speech: int  # the frames in which that path is not silent


class Filler:
    def __init__(self, units: Units, columns: Columns) -> None:
        self._units, self._columns = units, columns
        self._paths = np.zeros((2, len(units.states)), np.float32)
        self._pooled = lanes.aligned_rows(len(columns.bounds) - 1)

    def restart(self) -> None:
        self._paths[:] = 0

    def __call__(self, table: Table) -> Ratios:
        scores = np.empty((table.frames, len(self._pooled)), np.float32)
        filler = np.empty(table.frames, np.float32)
        speech = _compare(table.scores, self._columns, self._units, self._paths, self._pooled, scores, filler)
        return Ratios(scores, filler, speech)


@hot_kernel
def _compare(
    table: Floats,
    columns: Columns,
    units: Units,
    paths: Floats,
    pooled: Floats,
    scores: Floats,
    filler: Floats,
) -> int:
    speech = 0
    for frame in range(len(scores)):
        lane, row = frame % lanes.WIDTH, scores[frame]
        if lane == 0:
            _pool(table[frame // lanes.WIDTH], columns, pooled)
        for column in range(len(row)):
            row[column] = pooled[column, lane]
        gain, state = _advance(units, paths[0], paths[1], row)
        for column in range(len(row)):
            row[column] -= gain
        filler[frame], speech = gain, speech + (state >= units.bounds[1])
    return speech


@hot_kernel
def _pool(rows: Floats, columns: Columns, pooled: Floats) -> None:
    for column in range(len(pooled)):
        total = lanes.repeat(0.0)
        for pool in range(columns.bounds[column], columns.bounds[column + 1]):
            best = lanes.repeat(-np.inf)
            for row in columns.rows[columns.pool_bounds[pool] : columns.pool_bounds[pool + 1]]:
                best = lanes.maximum(best, lanes.load(rows, row))
            total = total + best
        lanes.store(pooled, column, total)


@hot_kernel
def _advance(units: Units, paths: Floats, arriving: Floats, row: Floats) -> tuple[float, int]:
    """One frame of Viterbi. Returns the best path's gain and state, and leaves all paths relative to it."""
    leaving = best = single(-np.inf)
    for state in range(len(paths)):
        arriving[state] = -np.inf
    for unit in range(len(units.bounds) - 1):
        first = units.bounds[unit]
        for state in range(first, units.bounds[unit + 1]):
            for move in units.moves[units.move_bounds[state] : units.move_bounds[state + 1]]:
                score, target = paths[unsigned(state)] + move["score"], unsigned(first + move["target"])
                if move["target"] == EXIT:
                    leaving = max(leaving, score - _UNIT_PENALTY)
                else:
                    arriving[target] = max(arriving[target], score)
    winner = 0
    for state in range(len(paths)):
        own = units.states[state]
        paths[state] = max(arriving[state], leaving + own["entry"]) + row[unsigned(own["column"])]
        if paths[state] > best:
            best, winner = paths[state], state
    for state in range(len(paths)):
        paths[state] -= best
    return best, winner
