"""The lattice: word-aligned arrays with named score columns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from bridge.corpus.labels import Interval
from bridge.lattice import paths
from lexicons import InputError, Word
from lexicons.arrays import Floats, Ints
from lexicons.storage import open_archive, save_archive
from lexicons.text import AnyPath

FORMAT_VERSION = 1
SILENCE_WORD = Word("<sil>")


class Arc(NamedTuple):
    word: Word
    start: float  # seconds from the start of the utterance
    end: float
    scores: dict[str, float]


@dataclass(frozen=True)
class Hypothesis:
    """A path through a lattice, without its silences."""

    tagged_words: list[Word]
    intervals: list[Interval]  # of the plain words, with confidences
    scores: dict[str, float]  # the total of each column, unweighted
    score: float  # their weighted sum

    @property
    def words(self) -> list[str]:
        return [word.plain for word in self.tagged_words]

    @property
    def text(self) -> str:
        return " ".join(self.words)


class _Header(msgspec.Struct):
    id: str
    symbols: tuple[Word, ...]
    columns: list[str]
    weights: dict[str, float]
    partial: bool


@dataclass(frozen=True, eq=False)
class Lattice:
    """Paths run from node 0 to the last node. Arcs are sorted by source, and lead to higher nodes.

    Scores are natural logs, higher being better. Weights are applied only when a path is asked for:
    every method takes them by column name, and `weights` has the defaults.
    """

    id: str
    symbols: tuple[Word, ...]  # SILENCE_WORD first
    times: Floats  # of the nodes, in seconds from the start of the utterance
    src: Ints
    dst: Ints
    labels: Ints  # into `symbols`
    scores: Mapping[str, Floats]
    weights: Mapping[str, float]
    partial: bool = False  # no path reached an end of the grammar, so these stop short

    def __len__(self) -> int:
        return len(self.src)

    def __iter__(self) -> Iterator[Arc]:
        columns = {name: column.tolist() for name, column in self.scores.items()}
        starts, ends = self.times[self.src].tolist(), self.times[self.dst].tolist()
        for n, label in enumerate(self.labels.tolist()):
            yield Arc(self.symbols[label], starts[n], ends[n], {name: c[n] for name, c in columns.items()})

    def total(self, **weights: float) -> Floats:
        """The weighted score of each arc."""
        if unknown := weights.keys() - self.scores.keys():
            raise InputError(f"the lattice has no score {min(unknown)!r}, only {', '.join(self.scores)}")
        total = np.zeros(len(self))
        for name, weight in {**self.weights, **weights}.items():
            if weight:
                total += weight * self.scores[name].astype(float)
        return total

    def best_words(self, **weights: float) -> list[str]:
        """As `best(...).words`, without the cost of confidences."""
        path = paths.best_arcs(self.src, self.dst, -self.total(**weights), len(self.times))
        return [self.symbols[label].plain for label in self.labels[self._spoken(path)].tolist()]

    def best(self, **weights: float) -> Hypothesis:
        total = self.total(**weights)
        path = paths.best_arcs(self.src, self.dst, -total, len(self.times))
        posteriors, starts, ends = self.posteriors(**weights), self.times[self.src], self.times[self.dst]
        plain = np.unique([word.plain for word in self.symbols], return_inverse=True)[1][self.labels]
        by_word = np.argsort(plain, kind="stable")
        bounds = np.searchsorted(plain[by_word], np.arange(len(self.symbols) + 1))
        words, intervals = [], []
        for arc in self._spoken(path):
            # A word's confidence is the posterior that it is being said at its midpoint.
            same, middle = by_word[bounds[plain[arc]] : bounds[plain[arc] + 1]], (starts[arc] + ends[arc]) / 2
            confidence = min(
                float(posteriors[same] @ ((starts[same] <= middle) & (middle < ends[same]))), 1.0
            )
            words.append(self.symbols[self.labels[arc]])
            intervals.append(Interval(words[-1].plain, float(starts[arc]), float(ends[arc]), confidence))
        scores = {name: float(column[path].sum(dtype=float)) for name, column in self.scores.items()}
        return Hypothesis(words, intervals, scores, float(total[path].sum()))

    def posteriors(self, **weights: float) -> Floats:
        """Of each arc, with scores divided by the weight of `lm` as is usual."""
        return np.exp(-paths.excess(self.src, self.dst, self._costs(weights), len(self.times), summed=True))

    def prune(self, beam: float, **weights: float) -> "Lattice":
        """The arcs on paths within `beam` of the best, in the units of the search's beams."""
        excess = paths.excess(self.src, self.dst, self._costs(weights), len(self.times))
        kept = np.flatnonzero((excess <= beam + 1e-6) & np.isfinite(excess))
        nodes, ends = np.unique(np.append(self.src[kept], self.dst[kept]), return_inverse=True)
        used, labels = np.unique(np.append(0, self.labels[kept]), return_inverse=True)
        src, dst = ends.astype(np.int32).reshape(2, -1)
        return replace(
            self,
            symbols=tuple(self.symbols[label] for label in used),
            times=self.times[nodes],
            src=src,
            dst=dst,
            labels=labels[1:].astype(np.int32),
            scores={name: column[kept] for name, column in self.scores.items()},
        )

    def rescore(self, **scorers: Callable[[Arc], float]) -> "Lattice":
        """With a column for each scorer. A new column has weight 1; an existing one is replaced."""
        arcs = list(self)
        added = {
            name: np.array([scorer(arc) for arc in arcs], np.float32) for name, scorer in scorers.items()
        }
        for name, column in added.items():
            if not np.isfinite(column).all():
                raise InputError(f"{self.id}: scorer {name!r} gave a score that is not finite")
        return replace(
            self, scores={**self.scores, **added}, weights=dict.fromkeys(added, 1.0) | {**self.weights}
        )

    def save(self, path: AnyPath) -> None:
        weights = {name: float(weight) for name, weight in self.weights.items()}
        header = _Header(self.id, self.symbols, list(self.scores), weights, self.partial)
        arcs, scores = np.stack([self.src, self.dst, self.labels]), np.stack(list(self.scores.values()))
        arrays = {"times": self.times, "arcs": arcs, "scores": scores}
        save_archive(Path(path), "lattice", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: AnyPath) -> "Lattice":
        with open_archive(Path(path), "lattice", FORMAT_VERSION) as (content, arrays):
            header, times = msgspec.convert(content, _Header), arrays["times"]
            src, dst, labels = arrays["arcs"].astype(np.int32)
            scores = dict(zip(header.columns, arrays["scores"].reshape(-1, len(src)), strict=True))
            # The kernels do not check indices.
            in_range = (
                (src >= 0) & (src < dst) & (dst < len(times)) & (labels >= 0) & (labels < len(header.symbols))
            )
            if not in_range.all() or (np.diff(src) < 0).any():
                raise ValueError("its arcs are out of range or order")
            return cls(
                header.id, header.symbols, times, src, dst, labels, scores, header.weights, header.partial
            )

    def _spoken(self, path: Ints) -> Ints:
        """Without silences, and the words that an HTK dictionary gives an empty output symbol."""
        return path[[bool(label and self.symbols[label].plain) for label in self.labels[path].tolist()]]

    def _costs(self, weights: Mapping[str, float]) -> Floats:
        return self.total(**weights) / -max({**self.weights, **weights}.get("lm", 1.0), 1.0)
