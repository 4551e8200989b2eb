"""Models from Hugging Face's hub, or from a folder in its layout."""

from importlib.util import find_spec
from typing import Any

from lexicons import InputError
from lexicons.text import listed

PRETRAINED_HINT = (
    "pretrained models need an extra: run `pip install '.[pretrained]'` in the prosody-bridge folder"
)
_ONLY_FOR_TRAINING = "masked_spec_embed"


def load_pretrained(kind: str, name: str) -> Any:
    """`kind` names one of transformers' classes. Neither the model's own code nor a pickle is ever run."""
    if find_spec("transformers") is None:
        raise InputError(PRETRAINED_HINT)
    import transformers

    weights = {"use_safetensors": True, "output_loading_info": True} if kind.startswith("AutoModel") else {}
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        loaded = getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **weights)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load {name!r}: {str(error).strip().splitlines()[0]}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)
    # Weights that are missing would be drawn at random.
    if weights and (
        missing := sorted(key for key in loaded[1]["missing_keys"] if _ONLY_FOR_TRAINING not in key)
    ):
        raise InputError(f"{name} was not trained for this task: it has no {listed(missing, 2)}")
    return loaded[0] if weights else loaded
