"""The lattice: word-aligned arrays with named score columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from bridge.corpus.utterance import Origin, Utterance
from bridge.lattice import confusion, paths
from bridge.lattice.hypothesis import Hypothesis, Weighing
from bridge.lattice.joining import sections
from bridge.lattice.nbest import distinct_paths
from bridge.lattice.oracle import nearest_path
from bridge.runtime.failures import UtteranceError
from lexicons import InputError, Word
from lexicons.archives import open_archive, save_archive
from lexicons.arrays import Floats, Ints, offsets_of
from lexicons.lookup import comparable, tokenize
from lexicons.text import AnyPath

if TYPE_CHECKING:
    import graphviz

FORMAT_VERSION = 1
_MOST_SECONDS = 1_000_000
SILENCE_WORD = Word("<sil>")
MOST_CELLS = 200_000_000  # nodes times words, when a string is aligned to all paths
_LONGEST_NETWORK, _SECTION_NODES = 120.0, 1000  # seconds; nodes, at least


class Arc(NamedTuple):
    word: Word
    start: float  # seconds from the start of the utterance; NaN if the lattice has no word times
    end: float
    scores: dict[str, float]
    utterance: str  # its id


@runtime_checkable
class Scorer(Protocol):
    def rescore(self, lattice: "Lattice", name: str) -> "Lattice":
        """The lattice with a column of that name. It may split nodes, or keep only the best paths."""


ScorerLike = Scorer | Callable[[Arc], float]


class Oracle(NamedTuple):
    errors: int
    reference_words: int
    path: Hypothesis


class _Header(msgspec.Struct):
    id: str
    symbols: tuple[Word, ...]
    columns: list[str]
    weights: dict[str, float]
    partial: bool
    word_aligned: bool = True
    origin: Origin | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """Paths run from node 0 to the last node. Arcs are sorted by source, and lead to higher nodes.

    Scores are natural logs, higher being better. Weights are applied only when a path is asked for:
    every method takes them by column name, and `weights` has the defaults.
    """

    id: str
    symbols: tuple[Word, ...]  # SILENCE_WORD first
    times: Floats  # of the nodes, in seconds from the start of the utterance; NaN if unknown
    src: Ints
    dst: Ints
    labels: Ints  # into `symbols`
    scores: Mapping[str, Floats]
    weights: Mapping[str, float]
    partial: bool = False  # no path reached an end of the grammar, so these stop short
    word_aligned: bool = True  # an arc's times are those of its word
    origin: Origin | None = None
    utterance: Utterance | None = None  # for scorers that listen; it is not stored

    def __len__(self) -> int:
        return len(self.src)

    def __iter__(self) -> Iterator[Arc]:
        columns = {name: column.tolist() for name, column in self.scores.items()}
        times = self.times if self.timed else self.times * np.nan
        starts, ends = times[self.src].tolist(), times[self.dst].tolist()
        for n, label in enumerate(self.labels.tolist()):
            scores = {name: column[n] for name, column in columns.items()}
            yield Arc(self.symbols[label], starts[n], ends[n], scores, self.id)

    def __repr__(self) -> str:
        return f"Lattice({self.id!r}, {len(self)} arcs, weights={dict(self.weights)})"

    @property
    def timed(self) -> bool:
        return self.word_aligned and not np.isnan(self.times).any()

    @cached_property
    def vocabulary(self) -> list[str]:
        """The distinct plain words, after an empty one that stands for silence."""
        return list(dict.fromkeys(["", *(word.plain for word in self.symbols[1:])]))

    @cached_property
    def spoken(self) -> Ints:
        """Each arc's place in `vocabulary`."""
        places = {word: place for place, word in enumerate(self.vocabulary)}
        return np.array([0, *(places[word.plain] for word in self.symbols[1:])])[self.labels]

    @cached_property
    def offsets(self) -> Ints:
        """Node n has the arcs from `offsets[n]` to `offsets[n + 1]`."""
        return offsets_of(np.bincount(self.src, minlength=len(self.times)))

    def spans(self, purpose: str) -> tuple[Floats, Floats]:
        """The start and end of each arc's word."""
        if not self.timed:
            raise UtteranceError(
                f"{purpose} needs word times, which this lattice lacks; a model can recover them"
            )
        return self.times[self.src], self.times[self.dst]

    def total(self, /, **weights: float) -> Floats:
        """The weighted score of each arc."""
        if unknown := weights.keys() - self.scores.keys():
            raise InputError(f"the lattice has no score {min(unknown)!r}, only {', '.join(self.scores)}")
        total = np.zeros(len(self))
        for name, weight in {**self.weights, **weights}.items():
            if not np.isfinite(weight):
                raise InputError(f"the weight of {name!r} must be finite, not {weight}")
            if weight:
                total += weight * self.scores[name].astype(float)
        return total

    def weighted(self, /, **weights: float) -> "Lattice":
        """With these as its default weights."""
        self.total(**weights)
        return replace(self, weights={**self.weights, **weights})

    def best(self, /, **weights: float) -> Hypothesis:
        weighing = Weighing(self, weights)
        return Hypothesis(weighing, paths.best_arcs(*weighing.graph))

    def nbest(self, count: int, /, **weights: float) -> list[Hypothesis]:
        """The best path of each of the best strings of plain words, in order."""
        if count < 1:
            raise InputError(f"an n-best list needs at least one hypothesis, not {count}")
        weighing = Weighing(self, weights)
        arcs, stops = distinct_paths(self.offsets, self.src, self.dst, self.spoken, weighing.graph[2], count)
        return [Hypothesis(weighing, arcs[a:b]) for a, b in zip([0, *stops], stops, strict=False)]

    def posteriors(self, /, **weights: float) -> Floats:
        """Of each arc, with scores divided by the weight of `lm` as is usual."""
        return Weighing(self, weights).posteriors

    def confusion_network(self, /, **weights: float) -> confusion.ConfusionNetwork:
        """Its `words` are the minimum-Bayes-risk decoding: those with the fewest expected errors."""
        if not self.times[-1] > _LONGEST_NETWORK:
            return self._confusion_network(weights)
        # Its cost grows with nodes times words, so a long utterance is taken a section at a time.
        parts = [section._confusion_network(weights) for section in sections(self, _SECTION_NODES)]
        return confusion.ConfusionNetwork(
            [slot for x in parts for slot in x.slots], sum(x.risk for x in parts)
        )

    def _confusion_network(self, weights: Mapping[str, float]) -> confusion.ConfusionNetwork:
        graph = Weighing(self, weights).graph
        best, (forward, _) = self.spoken[paths.best_arcs(*graph)], paths.distances(*graph, True)
        self._check_size(4 * int(np.count_nonzero(best)))
        shares = np.exp(forward[self.dst] - forward[self.src] - graph[2])
        times = self.times.astype(float) * (1 if self.timed else np.nan)
        arcs = confusion.Arcs(self.src, self.dst, self.spoken, shares, times)
        return confusion.confusion_network(arcs, self.vocabulary, best)

    def oracle(self, reference: str) -> Oracle:
        """The path with the fewest word errors, ignoring case and punctuation."""
        words, expected = self.comparable(reference)
        self._check_size(len(expected))
        errors, arcs = nearest_path(self.offsets, self.dst, words, expected)
        return Oracle(int(errors), len(expected), Hypothesis(Weighing(self, {}), arcs))

    def comparable(self, reference: str, same: Mapping[str, str] | None = None) -> tuple[Ints, Ints]:
        """The arcs' words and the reference's, as numbers that are equal where `score` finds no error."""
        merged, numbers = {comparable(a): comparable(b) for a, b in (same or {}).items()}, {"": 0}
        own, expected = (
            np.array(
                [numbers.setdefault(merged.get(w, w), len(numbers)) for w in map(comparable, words)], int
            )
            for words in (self.vocabulary, tokenize(reference))
        )
        return own[self.spoken], expected

    def prune(self, beam: float, /, **weights: float) -> "Lattice":
        """The arcs on paths within `beam` of the best, in the units of the search's beams."""
        if not beam >= 0:
            raise InputError(f"a beam cannot be {beam}")
        excess = paths.excess(*Weighing(self, weights).graph)
        kept = np.flatnonzero((excess <= beam + 1e-6) & np.isfinite(excess))
        ends = np.unique(np.append(self.src[kept], self.dst[kept]), return_inverse=True)[1]
        return self.rewired(kept, *ends.reshape(2, -1))

    def of_paths(self, hypotheses: Sequence[Hypothesis]) -> "Lattice":
        """Just these paths, sharing only their two ends. Its first arcs begin them, in order."""
        order, src, dst = paths.paths_side_by_side([len(hypothesis.arcs) for hypothesis in hypotheses])
        return self.rewired(np.concatenate([hypothesis.arcs for hypothesis in hypotheses])[order], src, dst)

    def rewired(self, arcs: Ints, src: Ints, dst: Ints) -> "Lattice":
        """Copies of these arcs, between other nodes."""
        used, labels = np.unique(np.append(0, self.labels[arcs]), return_inverse=True)
        times = np.empty(dst.max() + 1)
        times[dst], times[0] = self.times[self.dst[arcs]], self.times[0]
        return replace(
            self,
            symbols=tuple(self.symbols[label] for label in used.tolist()),
            times=times,
            src=src.astype(np.int32),
            dst=dst.astype(np.int32),
            labels=labels[1:].astype(np.int32),
            scores={name: column[arcs] for name, column in self.scores.items()},
        )

    def with_scores(self, name: str, scores: ArrayLike) -> "Lattice":
        """With a score for each arc. A new column has weight 0, and one that is replaced keeps its own."""
        column = np.asarray(scores, np.float32)
        if column.shape != (len(self),) or not np.isfinite(column).all():
            why = "" if self.timed else "; does it need word times, which this lattice lacks?"
            raise UtteranceError(f"scorer {name!r} gave a score that is not one finite number{why}")
        weights = {**self.weights, name: self.weights.get(name, 0.0)}
        return replace(self, scores={**self.scores, name: column}, weights=weights)

    def rescore(self, /, **scorers: ScorerLike) -> "Lattice":
        """With a column for each scorer, in turn. A new column ends with weight 1."""
        lattice = self
        for name, scorer in scorers.items():
            try:
                if isinstance(scorer, Scorer):
                    lattice = scorer.rescore(lattice, name)
                else:
                    lattice = lattice.with_scores(name, [scorer(arc) for arc in lattice])
            except InputError:
                raise
            except Exception as error:
                raise UtteranceError(f"scorer {name!r} raised {type(error).__name__}: {error}") from error
        return lattice.weighted(**{name: 1.0 for name in scorers if name not in self.weights})

    def draw(self, most_arcs: int = 150, /, **weights: float) -> "graphviz.Digraph":
        from bridge.lattice.drawing import draw_lattice

        return draw_lattice(Weighing(self, weights), most_arcs)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.draw()._repr_mimebundle_(**options)

    def to_k2(self, words: Mapping[str, int] | None = None, device: str = "cpu") -> Any:
        """An acceptor of words. Its scores are the weighted totals, and column `x` is its `x_scores`."""
        from bridge.lattice.k2_fsa import to_k2

        return to_k2(self, words, device)

    @staticmethod
    def from_k2(
        fsa: Any,
        words: Sequence[str] | Mapping[int, str] | None = None,
        *,
        id: str | None = None,
        weights: Mapping[str, float] | None = None,
        frame_shift: float | None = None,
    ) -> "Lattice":
        """From `to_k2`, or from a lattice of frames whose `aux_labels` are words, as icefall's are."""
        from bridge.lattice.k2_fsa import from_k2

        return from_k2(fsa, words, id, weights, frame_shift)

    def save(self, path: AnyPath) -> None:
        weights = {name: float(weight) for name, weight in self.weights.items()}
        facts = self.partial, self.word_aligned, self.origin
        header = _Header(self.id, self.symbols, list(self.scores), weights, *facts)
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
            if not paths.is_connected(src, dst, len(times)) or not 0 <= labels.min() <= labels.max() < len(
                header.symbols
            ):
                raise ValueError("its arcs are out of range or order")
            if not np.isfinite(arrays["scores"]).all():
                raise ValueError("it has scores that are not finite")
            if times.ndim != 1 or header.weights.keys() - scores.keys():
                raise ValueError("its parts do not fit together")
            check_times(times)
            facts = header.partial, header.word_aligned, header.origin
            return cls(header.id, header.symbols, times, src, dst, labels, scores, header.weights, *facts)

    def _check_size(self, words: int) -> None:
        if len(self.times) * words > MOST_CELLS:
            raise UtteranceError(f"{len(self.times)} nodes are too many for so long an utterance; prune them")


def check_times(times: Floats) -> None:
    """Of a lattice that was read. Kaldi's format takes room for every frame."""
    if (abs(times) > _MOST_SECONDS).any():
        raise InputError(f"the lattice has a time of over {_MOST_SECONDS} seconds")
