"""The model that users train, store and load: acoustics plus the lexicon that goes with them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bridge.acoustic.model import AcousticModel
from bridge.recognition.model_lexicon import MODEL_FILE
from lexicons import Lexicon, Silence
from lexicons.lexicon import LexiconLike, as_lexicon
from lexicons.pauses import SilenceLike
from lexicons.text import AnyPath


@dataclass(frozen=True, eq=False)
class Model:
    acoustic: AcousticModel
    lexicon: Lexicon  # with its schemes applied
    silence: Silence
    spelled: bool = False  # it was given no dictionary, so it pronounces a language model's words too

    def lexicon_for(self, replacement: LexiconLike | None) -> Lexicon:
        """The lexicon to search with: the model's own, or another put through the same schemes."""
        return self.lexicon if replacement is None else self.lexicon.matching(as_lexicon(replacement))

    def with_guesses(self, lexicon: Lexicon, tokens: Iterable[str]) -> Lexicon:
        """That lexicon, with the unknown tokens that can be pronounced in this model's phones."""
        return lexicon.with_guesses(tokens, self.acoustic.tying.topologies)

    def silence_for(self, wanted: SilenceLike | None) -> Silence:
        """A kind alone keeps the model's probabilities."""
        if isinstance(wanted, str):
            return Silence.of(msgspec.structs.replace(self.silence, kind=wanted))
        return Silence.of(wanted or self.silence)

    def save(self, folder: AnyPath) -> None:
        from bridge.recognition.model_file import write_model

        Path(folder).mkdir(parents=True, exist_ok=True)
        write_model(self, Path(folder, MODEL_FILE))

    @staticmethod
    def load(folder: AnyPath) -> "Model":
        from bridge.recognition.model_file import read_model

        return read_model(Path(folder) if Path(folder).is_file() else Path(folder, MODEL_FILE))


ModelLike = Model | AnyPath


def as_model(source: ModelLike) -> Model:
    return source if isinstance(source, Model) else Model.load(source)
