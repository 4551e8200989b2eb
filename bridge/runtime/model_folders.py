"""What a model's folder holds besides its acoustics: a lexicon, and perhaps a language model."""

import msgspec

from bridge.runtime.builtin import companion, model_folder
from lexicons import InputError, Lexicon
from lexicons.archives import open_archive
from lexicons.languages.language import LanguageLike
from lexicons.lexicon import LexiconLike, as_lexicon
from lexicons.lexicon_file import LexiconHeader, unpack_lexicon
from lexicons.lm.grammar import LanguageModelLike

MODEL_FILE, LM_FILE = "model.npz", "lm.arpa.gz"
MODEL_VERSION = 1


def lexicon_of(source: LexiconLike, language: LanguageLike | None = None) -> Lexicon:
    """A dictionary, a lang directory, or the lexicon of a model such as `en`."""
    if not isinstance(source, Lexicon) and (path := model_folder(source) / MODEL_FILE).is_file():
        with open_archive(path, "model", MODEL_VERSION) as (content, arrays):
            source = unpack_lexicon(msgspec.convert(content["lexicon"], LexiconHeader), arrays)
    return as_lexicon(source, language)


def language_model_for(model: object, given: LanguageModelLike | None) -> LanguageModelLike:
    """By default, the one in the model's folder."""
    if (found := companion(model, LM_FILE) if given is None else given) is None:
        raise InputError("this model has no language model of its own; give one with --lm")
    return found
