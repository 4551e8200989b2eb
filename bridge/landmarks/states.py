"""The classes of the maximum-entropy model: the three parts of each phone, in the context of its own word."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from bridge.landmarks.labels import sound_of
from lexicons import SILENCE, Phone
from lexicons.languages.language import Language

STATES = 3  # for each phone
_FEWEST = 100  # occurrences of a context, for it to have a class of its own
_EDGE = "#"
_ALIKE = {"labiodental": "bilabial", "dental": "alveolar", "palatal": "front"}


class States:
    """A name is a phone, a part and a context. Class 0 is silence, and the commoner ones come first."""

    def __init__(self, names: list[str], language: Language) -> None:
        self.names, self._numbers = names, {name: number for number, name in enumerate(names)}
        for number, (spelling, part, *_) in enumerate(map(str.split, names[1:]), 1):
            self._numbers.setdefault(f"{spelling} {part}", number)
            self._numbers.setdefault(f"{Phone.parse(spelling).base} {part}", number)
        self.language, self._colour = language, cache(lambda phone: _colour(phone, language))

    @classmethod
    def chosen(cls, spoken: Iterable[Sequence[Phone]], language: Language) -> "States":
        """For these pronunciations, each listed as often as it was said."""
        empty = cls([], language)
        counts = Counter(names for phones in spoken for names in empty._choices(phones) if names)
        pooled = Counter[str]()
        for names, count in counts.items():
            pooled[names[count < _FEWEST]] += count
        return cls([SILENCE.base, *(name for name, _ in pooled.most_common())], language)

    def of(self, phones: Sequence[Phone]) -> list[int] | None:
        """The class of each part of each phone, or None if a phone has none."""
        numbers = []
        for names in self._choices(phones):
            numbers.append(
                next((self._numbers[name] for name in names if name in self._numbers), -bool(names))
            )
        return None if -1 in numbers else numbers

    def _choices(self, phones: Sequence[Phone]) -> Iterator[tuple[str, ...]]:
        """From the most particular name to the least."""
        colours = [_EDGE, *map(self._colour, phones), _EDGE]
        for phone, left, right in zip(phones, colours, colours[2:], strict=False):
            for part, context in enumerate((left, "-".join(x * (x == _EDGE) for x in (left, right)), right)):
                names = (
                    f"{phone.spelling} {part} {context}",
                    f"{phone.spelling} {part}",
                    f"{phone.base} {part}",
                )
                yield () if phone == SILENCE else names


def _colour(phone: Phone, language: Language) -> str:
    """How a phone colours its neighbours."""
    sound = sound_of(phone, language)
    if sound.manner in ("nasal", "lateral", "silence"):
        return sound.manner
    if (sound.manner, sound.place) == ("fricative", "alveolar"):
        return "sibilant"
    return "retroflex" if sound.rhotic else _ALIKE.get(sound.place, sound.place or sound.manner)
