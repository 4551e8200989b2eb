"""One frequency warp for a whole corpus (S2)."""

import logging

import numpy as np

from bridge.acoustic.model import AcousticModel
from bridge.acoustic.posteriors import Occupancy
from bridge.adaptation.gathering import Heard
from bridge.recognition.warping import WARPS, best_warp, warp_scores, warpable_streams, with_warp
from lexicons.arrays import offsets_of

logger = logging.getLogger(__name__)

_MOST_WAITING = 120.0  # seconds


class WarpScores:
    """The log likelihood of each warp, summed over portions of each speaker's speech."""

    def __init__(self, model: AcousticModel) -> None:
        warpable_streams(model)  # refuses now what would otherwise fail after aligning
        self._scores = np.zeros(len(WARPS))
        self._waiting: list[Heard] = []
        self._seconds = 0.0
        self.speech = 0  # frames

    def add(self, heard: Heard) -> None:
        speaker = heard.utterance.speaker
        if self._waiting and (self._waiting[0].utterance.speaker != speaker or self._seconds > _MOST_WAITING):
            self._score()
        self._waiting.append(heard)
        self._seconds += heard.utterance.duration
        self.speech += heard.speech()

    def warped(self, model: AcousticModel) -> AcousticModel:
        self._score()
        if not self._scores.any():
            logger.warning("No speaker says enough to choose a warp by, so the model stays as it is")
            return model
        logger.info("The best warp is %.2f", warp := best_warp(self._scores))
        return with_warp(model, warp)

    def _score(self) -> None:
        waiting, self._waiting, self._seconds = self._waiting, [], 0.0
        if waiting:
            model, bounds = waiting[0].model, offsets_of([len(heard.frames) for heard in waiting])
            occupancy = Occupancy.joined([heard.occupancy() for heard in waiting], bounds, len(model.streams))
            self._scores += warp_scores(model, [heard.utterance for heard in waiting], bounds, occupancy)
