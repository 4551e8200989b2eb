"""From what was measured of each word to the probability of each level of boundary and prominence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from bridge.prosody import priors
from bridge.prosody.measures import Measures
from bridge.prosody.measuring import Measured, measure_alignments
from bridge.prosody.network import Network, softmax
from bridge.prosody.priors import SHAPE, WordPriors
from bridge.prosody.rule import rule_scores
from bridge.prosody.words import Prosody, described
from bridge.recognition.aligner import Alignment
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure
from lexicons.arrays import Floats
from lexicons.storage import open_archive, save_archive
from lexicons.text import AnyPath

FORMAT_VERSION = 1
LABELLER_FILE = "prosody.npz"
_KIND = "prosody labeller"


class _Header(msgspec.Struct):
    cues: list[str]
    words: list[str]


class Learned(NamedTuple):
    cues: Sequence[str]  # the names of the network's inputs
    priors: WordPriors
    network: Network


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
                continue
            with workers(1):  # BLAS rounds differently on several threads
                probabilities = list(map(self.probabilities, speaker))
            yield from described(speaker, probabilities)

    def probabilities(self, measures: Measures) -> Floats:
        """Of shape [words, boundary or prominence, level]."""
        if not measures.alignment.words:
            return np.empty((0, *SHAPE))
        scores = rule_scores(measures)
        if self.learned:
            cues, word_priors, network = self.learned
            scores = network(network_inputs(measures, cues, word_priors), scores)
        return softmax(scores)

    def save(self, folder: AnyPath) -> None:
        """Into a model's folder, where `pbridge prosody` finds it."""
        if self.learned is None:
            Path(folder, LABELLER_FILE).unlink(missing_ok=True)  # no file stands for the rule
            return
        cues, word_priors, network = self.learned
        Path(folder).mkdir(parents=True, exist_ok=True)
        header, arrays = _Header(list(cues), word_priors.words), network._asdict()
        arrays["counts"] = word_priors.counts
        save_archive(Path(folder, LABELLER_FILE), _KIND, FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, folder: AnyPath) -> "Labeller":
        path = Path(folder) if Path(folder).is_file() else Path(folder, LABELLER_FILE)
        with open_archive(path, _KIND, FORMAT_VERSION) as (content, arrays):
            header, network = (
                msgspec.convert(content, _Header),
                Network(*map(arrays.__getitem__, Network._fields)),
            )
            outputs = network(np.zeros((1, 3 * (len(header.cues) + priors.WIDTH))), np.zeros((1, *SHAPE)))
            fits = arrays["counts"].shape == (len(header.words), *SHAPE) and outputs.shape == (1, *SHAPE)
            if not (fits and np.isfinite(outputs).all()):
                raise ValueError("its parts do not fit together")
            return cls(Learned(header.cues, WordPriors(header.words, arrays["counts"]), network))


def network_inputs(measures: Measures, cues: Sequence[str], word_priors: WordPriors) -> Floats:
    """Each word's cues, between those of the word before and the word after."""
    tokens = (word.label for word in measures.alignment.words)
    own = np.column_stack([*(measures.cues[name] for name in cues), word_priors.cues(tokens)])
    padded = np.pad(own.astype(np.float32), ((1, 1), (0, 0)), mode="edge")
    return np.hstack([padded[:-2], padded[1:-1], padded[2:]])
