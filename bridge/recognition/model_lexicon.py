"""A model's lexicon, for commands that also take a dictionary."""

from pathlib import Path

from bridge.runtime.builtin import model_folder
from lexicons.lexicon import LexiconLike

MODEL_FILE, LM_FILE = "model.npz", "lm.arpa.gz"


def lexicon_of(source: Path) -> LexiconLike:
    """That of the model in this folder; anything else is returned as it is."""
    if not (model_folder(source) / MODEL_FILE).is_file():
        return source
    from bridge.recognition.model import Model  # which imports Numba

    return Model.load(source).lexicon
