"""From what was measured of each word to the probability of each level of boundary and prominence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import softmax

from bridge.prosody import priors
from bridge.prosody.boosting import Trees
from bridge.prosody.measures import Measures
from bridge.prosody.measuring import Measured, measure_alignments
from bridge.prosody.priors import SHAPE, WordPriors
from bridge.prosody.rule import rule_scores
from bridge.prosody.words import Prosody, described
from bridge.recognition.alignment import Alignment
from bridge.runtime.builtin import model_file
from bridge.runtime.failures import Failure
from lexicons import InputError
from lexicons.archives import Arrays, open_archive, save_archive
from lexicons.arrays import Floats
from lexicons.prosody import WordProsody
from lexicons.text import AnyPath, listed

FORMAT_VERSION = 1
LABELLER_FILE = "prosody.npz"
_KIND = "prosody labeller"


class _Header(msgspec.Struct):
    cues: list[str]
    words: list[str]


class Learned(NamedTuple):
    cues: Sequence[str]  # the names of the measured inputs
    priors: WordPriors
    trees: Sequence[Trees]  # for boundaries, then for prominence


@dataclass(frozen=True, eq=False)
class Labeller:
    """`Labeller()` is the built-in rule. A trained one corrects that."""

    learned: Learned | None = None

    def label(
        self, aligned: Iterable[Alignment | Failure], jobs: int | None = None
    ) -> Iterator[Prosody | Failure]:
        """One result for each, normalised by all of its speaker's."""
        return self.label_measured(measure_alignments(aligned, jobs))

    def label_measured(self, measured: Measured) -> Iterator[Prosody | Failure]:
        for speaker in measured:
            if isinstance(speaker, Failure):
                yield speaker
            else:
                yield from described(speaker, list(map(self.probabilities, speaker)))

    def probabilities(self, measures: Measures) -> Floats:
        """Of shape [words, boundary or prominence, level]."""
        if not measures.cues:
            return np.empty((0, *SHAPE))
        scores = rule_scores(measures)
        if self.learned:
            cues, word_priors, trees = self.learned
            inputs = tree_inputs(measures, cues, word_priors, scores)
            scores = np.stack([own(inputs, scores[:, kind]) for kind, own in enumerate(trees)], axis=1)
        return softmax(scores, axis=-1)

    def save(self, folder: AnyPath) -> None:
        """Into a model's folder, where `pbridge prosody` finds it."""
        if self.learned is None:
            Path(folder, LABELLER_FILE).unlink(missing_ok=True)  # no file stands for the rule
            return
        cues, word_priors, trees = self.learned
        header, arrays = _Header(list(cues), word_priors.words), {"counts": word_priors.counts}
        for kind, own in zip(WordProsody._fields, trees, strict=True):
            arrays |= {f"{kind}.{name}": array for name, array in own._asdict().items()}
        Path(folder).mkdir(parents=True, exist_ok=True)
        save_archive(Path(folder, LABELLER_FILE), _KIND, FORMAT_VERSION, header, arrays, compressed=True)

    @classmethod
    def load(cls, folder: AnyPath) -> "Labeller":
        path = model_file(folder, LABELLER_FILE)
        with open_archive(path, _KIND, FORMAT_VERSION) as (content, arrays):
            header = msgspec.convert(content, _Header)
            width = 3 * (len(header.cues) + priors.WIDTH) + SHAPE[0] * SHAPE[1]
            trees = [_stored_trees(arrays, kind, width) for kind in WordProsody._fields]
            counts = arrays.real("counts", len(header.words), *SHAPE, least=0)
            return cls(Learned(header.cues, WordPriors(header.words, counts), trees))


def _stored_trees(arrays: Arrays, kind: str, inputs: int) -> Trees:
    asked = arrays.whole(f"{kind}.inputs", None, None, below=inputs)
    return Trees(
        arrays.real(f"{kind}.trust", 1),
        asked,
        arrays.real(f"{kind}.thresholds", *asked.shape),
        arrays.real(f"{kind}.leaves", len(asked), 1 << asked.shape[1], SHAPE[1]),
    )


def tree_inputs(measures: Measures, cues: Sequence[str], word_priors: WordPriors, scores: Floats) -> Floats:
    """Each word's cues between those of its neighbours, then the rule's scores."""
    if unknown := [name for name in cues if name not in measures.cues]:
        raise InputError(f"the prosody labeller needs cues that are not measured: {listed(unknown)}")
    tokens = (word.label for word in measures.alignment.words)
    own = np.column_stack([*(measures.cues[name] for name in cues), word_priors.cues(tokens)])
    padded = np.pad(own, ((1, 1), (0, 0)), mode="edge")
    return np.hstack([padded[:-2], own, padded[2:], scores.reshape(len(own), -1)], dtype=np.float32)
