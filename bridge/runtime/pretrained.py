"""Models from Hugging Face's hub, or from a folder in its layout."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lexicons import InputError
from lexicons.caching import digest
from lexicons.extras import extra_hint
from lexicons.text import listed

PRETRAINED_HINT = extra_hint("a pretrained model", "pretrained")
# Transformers imports the kernels that these settings name from the hub, or reads other weights.
_FETCHES_CODE = re.compile(
    r'"(\w*_implementation\w*(?=": (\{|"[^"]*/))|(quantization_config|transformers_weights)(?=": [^n]))'
)
_ONLY_FOR_TRAINING = "masked_spec_embed"
# Transformers patches its own classes while it loads, and two loads at once can leave the patches in place.
_LOADING = threading.Lock()
# Attention costs the square of the length, so long audio is read in windows that overlap by a margin.
WINDOW_FRAMES, MARGIN_FRAMES = 1500, 100


def has_transformers() -> bool:
    return find_spec("transformers") is not None


@contextmanager
def _transformers(name: str) -> Iterator[Any]:
    """The library, kept quiet, with its failures to load `name` as ours."""
    if not has_transformers():
        raise InputError(PRETRAINED_HINT)
    import transformers

    with _LOADING:
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        try:
            yield transformers
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load {name!r}: {str(error).strip().splitlines()[0]}") from None
        finally:
            transformers.logging.set_verbosity(verbosity)


def load_pretrained(kind: str, name: str) -> Any:
    """`kind` names one of transformers' classes. Neither the model's own code nor a pickle is ever run."""
    weights = {"use_safetensors": True, "output_loading_info": True} if kind.startswith("AutoModel") else {}
    with _transformers(name) as transformers:
        settings = transformers.PretrainedConfig.get_config_dict(name)[0] if weights else {}
        if key := _FETCHES_CODE.search(json.dumps(settings)):
            raise ValueError(f"its config.json sets {key[1]}, which could run code or a pickle")
        loaded = getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **weights)
    # Weights that are missing would be drawn at random.
    if weights and (
        missing := sorted(key for key in loaded[1]["missing_keys"] if _ONLY_FOR_TRAINING not in key)
    ):
        raise InputError(f"{name} was not trained for this task: it has no {listed(missing, 2)}")
    return loaded[0] if weights else loaded


def check_at_hand(spec: str, stored_in: Path) -> None:
    """A stored model may name any repository as its `hf:` front end, so none is downloaded on its word."""
    kind, _, name = re.split(r",(?=\w+=)", spec)[0].partition(":")
    if kind != "hf" or not has_transformers() or Path(name).is_dir():
        return
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # it is no repository's name
        if isinstance(try_to_load_from_cache(name, "config.json"), str):
            return
    problem = f"its encoder {name!r} is not on this machine; if you trust it, fetch it with `hf download`"
    raise InputError.at(stored_in, None, problem)


def fingerprint(name: str) -> str:
    """Of a model's weights and settings, wherever they are kept."""
    with _transformers(name) as transformers:
        folder = Path(transformers.utils.cached_file(name, "config.json")).parent
    if not any(folder.glob("*.safetensors")):
        load_pretrained("AutoModel", name)  # downloads them, or says why it cannot
    parts = []
    for pattern in ("config.json", "preprocessor_config.json", "*.safetensors"):
        for path in sorted(folder.glob(pattern)):
            with path.open("rb") as file:
                parts.append(hashlib.file_digest(file, "sha256").digest())
    return digest(parts)


def samples_per_frame(config: Any) -> int:
    """0 unless the model reads samples, as wav2vec2 does."""
    return int(getattr(config, "inputs_to_logits_ratio", 0))


def windows(samples: int, hop: int) -> Iterator[tuple[slice, slice]]:
    """The samples to give such a model at once, and which of the frames that it makes of them to keep."""
    firsts = range(0, max(samples // hop - MARGIN_FRAMES, 1), WINDOW_FRAMES)
    for first in firsts:
        lead = min(first, MARGIN_FRAMES)
        heard = slice((first - lead) * hop, (first + WINDOW_FRAMES + MARGIN_FRAMES + 1) * hop)
        yield heard, slice(lead, None if first == firsts[-1] else lead + WINDOW_FRAMES)
