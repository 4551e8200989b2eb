"""Models from Hugging Face's hub, or from a folder in its layout."""

from importlib.util import find_spec
from typing import Any

from lexicons import InputError

PRETRAINED_HINT = (
    "pretrained models need an extra: run `pip install '.[pretrained]'` in the prosody-bridge folder"
)


def load_pretrained(kind: str, name: str) -> Any:
    """`kind` names one of transformers' classes. Neither the model's own code nor a pickle is ever run."""
    if find_spec("transformers") is None:
        raise InputError(PRETRAINED_HINT)
    import transformers

    transformers.logging.disable_progress_bar()
    weights = {"use_safetensors": True} if kind.startswith("AutoModel") else {}
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **weights)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load {name!r}: {str(error).strip().splitlines()[0]}") from None
