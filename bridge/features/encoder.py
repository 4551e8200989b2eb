"""A layer of a pretrained speech encoder as a front end, as in `hf:facebook/wav2vec2-base-960h,layer=6`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from bridge.features.frames import FRAMES_PER_SECOND, frame_count
from bridge.runtime.cache import ByteCache
from bridge.runtime.pretrained import fingerprint, load_pretrained, samples_per_frame, windows
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.caching import digest

# Some 36 hours at 768 dimensions and 50 frames a second.
_CACHE = ByteCache("encodings", most_bytes=10**10)


class Encoder:
    def __init__(self, name: str, layer: int | None = None) -> None:
        """`layer` is one of the transformer's, whose input is 0."""
        # A stored model names its encoder, and may be opened from any folder.
        self._name = str(Path(name).resolve()) if Path(name).is_dir() else name
        config = load_pretrained("AutoConfig", self._name)
        self._hop = samples_per_frame(config)
        if not self._hop or not hasattr(config, "conv_kernel"):
            raise InputError(f"{name} does not read samples as wav2vec2 does")
        layers = config.num_hidden_layers
        self.layer = layers * 2 // 3 if layer is None else layer
        if not 0 <= self.layer <= layers:
            raise InputError(f"{name} has layers 0 to {layers}, not {layer}")
        steps = np.cumprod([1, *config.conv_stride[:-1]])
        self._span = 1 + int(steps @ (np.array(config.conv_kernel) - 1))  # the samples under one frame
        self._width = config.hidden_size
        self._preprocessor = load_pretrained("AutoFeatureExtractor", self._name)
        self._lock, self._network = threading.Lock(), None
        self.spec = f"hf:{self._name},layer={self.layer}"
        self.fingerprint = fingerprint(self._name)

    def __call__(self, samples: Floats, sampling_rate: int, /) -> Floats:
        frames, rate = frame_count(len(samples), sampling_rate), self._preprocessor.sampling_rate
        samples = np.asarray(samples, np.float32)
        if sampling_rate != rate:
            samples = soxr.resample(samples, sampling_rate, rate)
        samples = np.pad(samples, (0, max(self._span - len(samples), 0)))
        key = digest([f"{self.fingerprint} {self.layer}".encode(), samples.tobytes()])
        stored = _CACHE.get(key, partial(self._encode, samples))
        states = np.frombuffer(stored, "<f2").reshape(-1, self._width).astype(np.float32)
        centres = (np.arange(frames) + 0.5) * (sampling_rate // FRAMES_PER_SECOND) * rate / sampling_rate
        return _interpolated(states, (centres - self._span / 2) / self._hop)

    def _encode(self, samples: Floats) -> bytes:
        import torch

        network, parts, rate = self._loaded(), [], self._preprocessor.sampling_rate
        with _one_thread(), torch.inference_mode():
            for heard, kept in windows(len(samples), self._hop):
                inputs = self._preprocessor(samples[heard], sampling_rate=rate, return_tensors="pt")
                parts.append(network(inputs["input_values"].to(network.device)).last_hidden_state[0, kept])
        return bytes(torch.cat(parts).half().cpu().numpy().astype("<f2").tobytes())

    def _loaded(self) -> Any:
        """Only when the cache lacks something."""
        import torch

        with self._lock:
            if self._network is None:
                # oneDNN keeps a plan for every length of input, which grows to gigabytes.
                torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
                network = load_pretrained("AutoModel", self._name)
                del network.encoder.layers[self.layer :]
                network.adapter = None  # it follows the last layer, and changes the frame rate
                self._network = network.float().to("cuda" if torch.cuda.is_available() else "cpu")
            return self._network


@contextmanager
def _one_thread() -> Iterator[None]:
    """Each worker is one job, and torch rounds differently as its threads change."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        # A thread that began while another was in here inherited 1, which must not outlast them.
        if before > 1:
            torch.set_num_threads(before)


def _interpolated(rows: Floats, positions: Floats) -> Floats:
    positions = positions.clip(0, len(rows) - 1)
    before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    return rows[before] + (positions - before).astype(np.float32)[:, None] * (rows[after] - rows[before])
