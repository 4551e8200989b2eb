"""A model's lexicon, for commands that also take a dictionary."""

from pathlib import Path

from bridge.runtime.builtin import companion, model_folder
from lexicons import InputError
from lexicons.lexicon import LexiconLike
from lexicons.lm.grammar import LanguageModelLike

MODEL_FILE, LM_FILE = "model.npz", "lm.arpa.gz"


def lexicon_of(source: Path) -> LexiconLike:
    """That of the model in this folder; anything else is returned as it is."""
    if not (model_folder(source) / MODEL_FILE).is_file():
        return source
    from bridge.recognition.model import Model  # which imports Numba

    return Model.load(source).lexicon


def language_model_for(model: object, given: LanguageModelLike | None) -> LanguageModelLike:
    """By default, the one in the model's folder."""
    if (found := companion(model, LM_FILE) if given is None else given) is None:
        raise InputError("this model has no language model of its own; give one with --lm")
    return found
