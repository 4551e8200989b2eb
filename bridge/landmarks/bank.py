"""A trained bank of calibrated classifiers, with the pronunciation models that go with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import torch

from bridge.corpus.audio import SamplingRate
from bridge.corpus.pieces import quiet_pieces
from bridge.corpus.utterance import Utterance
from bridge.features.frames import frame_count
from bridge.landmarks.classifiers import KINDS, Classifiers
from bridge.landmarks.detection import THRESHOLD, Landmark, find_landmarks
from bridge.landmarks.inventory import CLASSIFIERS, DETECTORS
from bridge.landmarks.observations import WIDTH, observe
from bridge.landmarks.states import States
from bridge.recognition.model import Model
from bridge.runtime.builtin import model_file
from bridge.runtime.devices import torch_device
from bridge.runtime.failures import UtteranceError
from lexicons import Lexicon
from lexicons.archives import halved, open_archive, save_archive
from lexicons.arrays import Floats, sigmoid
from lexicons.lexicon_file import LexiconHeader, pack_lexicon, unpack_lexicon
from lexicons.text import AnyPath

FORMAT_VERSION = 1
BANK_FILE = "landmarks.npz"
SLACK = 2  # states that one articulator may be ahead of another
MAXENT_OFFSETS = (-4, -2, 0, 2, 4)
_FRAMES_AT_ONCE = 2048


class Calibration(NamedTuple):
    """For each classifier, from speakers that it was not trained on."""

    slopes: Floats  # log odds = slope * margin + intercept
    intercepts: Floats
    priors: Floats  # the share of frames that have it, among those that it is defined for
    accuracies: Floats  # the mean of the rates on frames that have it and frames that do not; NaN if unseen

    def log_odds(self, margins: Floats) -> Floats:
        return margins * self.slopes + self.intercepts


class Maxent(NamedTuple):
    """From a window of the classifiers' outputs to the scaled log likelihood of each state of each phone."""

    weights: Floats  # [inputs, states]
    biases: Floats
    means: Floats  # of the inputs
    covariance: Floats


class _Header(msgspec.Struct):
    kind: str
    size: Annotated[int, msgspec.Meta(ge=1)]
    sampling_rate: SamplingRate
    classifiers: tuple[str, ...]
    states: list[str]
    lexicon: LexiconHeader


@dataclass(frozen=True, eq=False)
class Landmarks:
    classifiers: Classifiers
    sampling_rate: int
    scales: Floats  # that bring the observations to unit variance
    calibration: Calibration
    lexicon: Lexicon
    states: States
    maxent: Maxent
    habits: Floats  # the log probability of each degree of asynchrony, then of a blend

    @property
    def accuracies(self) -> dict[str, float]:
        return dict(zip(CLASSIFIERS, self.calibration.accuracies.tolist(), strict=True))

    def log_odds(self, utterance: Utterance) -> Floats:
        """Of shape [frames, classifiers]. A long utterance is heard, and normalised, in pieces."""
        return np.concatenate([self._log_odds(piece) for piece in quiet_pieces(utterance)])

    def _log_odds(self, utterance: Utterance) -> Floats:
        samples = utterance.load(self.sampling_rate)
        if not frame_count(len(samples), self.sampling_rate):
            raise UtteranceError("its audio is shorter than one frame")
        with np.errstate(all="ignore"):
            found = margins(self.classifiers, observe(samples, self.sampling_rate) * self.scales)
        if not np.isfinite(found).all():
            raise UtteranceError("its features are not finite: is the audio far beyond full scale?")
        return self.calibration.log_odds(found)

    def posteriors(self, utterance: Utterance) -> dict[str, Floats]:
        """Of each landmark and distinctive feature, in every frame."""
        return dict(zip(CLASSIFIERS, sigmoid(self.log_odds(utterance)).T, strict=True))

    def detect(self, utterance: Utterance, threshold: float = THRESHOLD) -> list[Landmark]:
        return find_landmarks(sigmoid(self.log_odds(utterance)[:, : len(DETECTORS)]), threshold)

    def save(self, folder: AnyPath, *, compact: bool = False) -> None:
        """A `compact` file has its weights in half precision."""
        lexicon, arrays = pack_lexicon(self.lexicon)
        kind = next(name for name, own in KINDS.items() if isinstance(self.classifiers, own))
        size = self.classifiers.output.in_features
        arrays |= {f"bank.{name}": x.cpu().numpy() for name, x in self.classifiers.state_dict().items()}
        arrays |= {"scales": self.scales, "habits": self.habits}
        for prefix, part in (("calibration", self.calibration), ("maxent", self.maxent)):
            arrays |= {f"{prefix}.{name}": array for name, array in part._asdict().items()}
        arrays["maxent.covariance"] = np.tril(self.maxent.covariance)  # the zeros take no room
        if compact:
            arrays |= {
                name: halved(x) for name, x in arrays.items() if name.endswith((".weight", ".weights"))
            }
        Path(folder).mkdir(parents=True, exist_ok=True)
        header = _Header(kind, size, self.sampling_rate, CLASSIFIERS, self.states.names, lexicon)
        save_archive(
            Path(folder, BANK_FILE), "landmark bank", FORMAT_VERSION, header, arrays, compressed=True
        )

    @classmethod
    def load(cls, folder: AnyPath, device: str = "cpu") -> "Landmarks":
        path, where = (
            model_file(folder, BANK_FILE),
            torch_device(device),
        )
        with open_archive(path, "landmark bank", FORMAT_VERSION) as (content, arrays):
            header = msgspec.convert(content, _Header)
            lexicon, count = unpack_lexicon(header.lexicon, arrays), len(CLASSIFIERS)
            if not len(lexicon):  # it shares that of the model in its folder
                lexicon = Model.load(path.parent).lexicon
            if header.classifiers != CLASSIFIERS or not lexicon.language:
                raise ValueError("its parts do not fit together")
            arrays.real("bank.output.weight", count, header.size)  # before so large a network is made
            classifiers = KINDS[header.kind](header.size)
            for name, tensor in classifiers.state_dict().items():
                tensor.numpy()[...] = arrays.real(f"bank.{name}", *tensor.shape)
            inputs, states = count * 2 * len(MAXENT_OFFSETS), len(header.states)
            lower = np.tril(arrays.real("maxent.covariance", inputs, inputs))
            maxent = Maxent(
                arrays.real("maxent.weights", inputs, states).astype(np.float32),
                arrays.real("maxent.biases", states),
                arrays.real("maxent.means", inputs),
                lower + np.tril(lower, -1).T,
            )
            calibration = [arrays.real(f"calibration.{name}", count) for name in Calibration._fields[:-1]]
            return cls(
                classifiers.to(where).eval(),
                header.sampling_rate,
                arrays.real("scales", WIDTH).astype(np.float32),
                Calibration._make([*calibration, arrays["calibration.accuracies"].reshape(count)]),
                lexicon,
                States(header.states, lexicon.language),
                maxent,
                arrays.real("habits", SLACK + 2).astype(float),
            )


@torch.no_grad()
def margins(classifiers: Classifiers, observed: Floats) -> Floats:
    """For every frame, a block at a time. The first and last frames stand in for those beyond them."""
    context, device = classifiers.context, classifiers.output.weight.device
    padded = torch.as_tensor(np.pad(observed, ((context, context), (0, 0)), mode="edge"), device=device)
    firsts = range(0, len(observed), _FRAMES_AT_ONCE)
    blocks = [classifiers(padded[first : first + _FRAMES_AT_ONCE + 2 * context].float()) for first in firsts]
    return torch.cat(blocks).float().cpu().numpy()
