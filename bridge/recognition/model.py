"""The model that users train, store and load: acoustics plus the lexicon that goes with them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bridge.acoustic.model import AcousticModel
from lexicons import Lexicon
from lexicons.lexicon import LexiconLike, as_lexicon
from lexicons.plugins import load_plugin
from lexicons.text import AnyPath

MODEL_FILE = "model.npz"


def apply_schemes(lexicon: Lexicon, names: Iterable[str]) -> Lexicon:
    for name in names:
        lexicon = load_plugin("schemes", name)(lexicon)
    return lexicon


@dataclass(frozen=True, eq=False)
class Model:
    acoustic: AcousticModel
    lexicon: Lexicon  # with the schemes applied
    schemes: tuple[str, ...]
    silence_probability: float
    spelled: bool = False  # its phones are letters, so it can spell new words for itself

    def lexicon_for(self, replacement: LexiconLike | None, words: Iterable[str] = ()) -> Lexicon:
        """The lexicon to search with: the model's own, or another tagged in the same way.

        `words` are read only by a model that spells.
        """
        if replacement is not None:
            return apply_schemes(as_lexicon(replacement), self.schemes)
        if not self.spelled:
            return self.lexicon
        new = apply_schemes(
            Lexicon.from_spelling(word for word in words if word not in self.lexicon), self.schemes
        )
        letters = self.acoustic.tying.topologies
        return Lexicon(
            [*self.lexicon, *(entry for entry in new if all(p.base in letters for p in entry.phones))]
        )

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
