"""t-tests whose observations are speakers, since one speaker's phones are not independent of each other."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from lexicons.arrays import Bools, Floats, Ints

Design = Literal["paired", "speakers", "utterances"]


class Estimate(NamedTuple):
    """All but the mean are NaN where there are too few observations."""

    mean: float
    error: float
    df: float

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        if len(values) < 2:
            return cls(float(values[0]) if len(values) else math.nan, math.nan, math.nan)
        return cls(float(values.mean()), float(values.std(ddof=1)) / len(values) ** 0.5, len(values) - 1.0)

    @property
    def t(self) -> float:
        return self.mean / self.error if self.error else math.nan

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.t)))

    @property
    def margin(self) -> float:
        """Half of the 95% interval."""
        return float(stdtrit(self.df, 0.975)) * self.error


def difference(reference: Floats, other: Floats, paired: bool) -> Estimate:
    """Of the means: by the paired test, or by Welch's."""
    if paired:
        return Estimate.of(other - reference)
    a, b = Estimate.of(reference), Estimate.of(other)
    variance = a.error**2 + b.error**2
    df = variance**2 / (a.error**4 / a.df + b.error**4 / b.df) if variance else math.nan
    return Estimate(b.mean - a.mean, variance**0.5, df)


def holm(p: Floats) -> Floats:
    """Adjusted so that the chance of any false finding among them is within the level. NaN is no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def means_by(units: Ints, values: Floats) -> tuple[Ints, Floats]:
    distinct, members = np.unique(units, return_inverse=True)
    return distinct, np.bincount(members, values) / np.bincount(members)


class Sides(NamedTuple):
    """The tokens of a reference style and of another, and whose observation each token is part of."""

    design: Design
    units: Ints
    reference: Bools
    other: Bools

    @classmethod
    def of(cls, speakers: Ints, utterances: Ints, reference: Bools, other: Bools) -> "Sides":
        first, second = np.unique(speakers[reference]), np.unique(speakers[other])
        shared, fewest = np.intersect1d(first, second), min(len(first), len(second))
        if len(shared) >= max(2, fewest / 2):
            return cls("paired", speakers, reference, other)
        in_both = np.isin(speakers, shared)
        if fewest == len(shared) == 1:
            return cls("utterances", utterances, reference & in_both, other & in_both)
        # So that the groups are independent, the few who speak both ways count only in the smaller one.
        if len(first) < len(second):
            return cls("speakers", speakers, reference, other & ~in_both)
        return cls("speakers", speakers, reference & ~in_both, other)

    def observations(self, values: Floats, chosen: Bools) -> tuple[Floats, Floats]:
        """Each side's means of the chosen tokens."""
        (first, a), (second, b) = (
            means_by(self.units[side & chosen], values[side & chosen])
            for side in (self.reference, self.other)
        )
        return (a[np.isin(first, second)], b[np.isin(second, first)]) if self.design == "paired" else (a, b)
