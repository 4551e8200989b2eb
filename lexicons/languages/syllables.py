"""Syllables by maximal onset, and their stress."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from lexicons.entries import Entry, Phone
from lexicons.languages.language import Language, Sound

_NOISE = Sound("silence", voiced=False)


class Syllable(NamedTuple):
    """Positions among a word's phones. The rhyme runs from `nucleus` to `stop`."""

    start: int
    nucleus: int
    stop: int
    stress: str  # "1" primary, "2" secondary, "0" none


class _Facts(NamedTuple):
    sound: Sound
    stress: str | None
    is_nucleus: bool


class Syllabifier:
    def __init__(self, language: Language) -> None:
        self.language = language
        self._onsets = {tuple(onset.split()) for onset in language.onsets}
        self._facts, self._onset_length = cache(self._facts_of), cache(self._longest_onset)

    def __call__(self, entry: Entry) -> list[Syllable]:
        """The entry's own marks win. Silences and noises have no syllables."""
        phones, facts = entry.phones, list(map(self._facts, entry.phones))
        nuclei = self._nuclei(facts)
        if not nuclei and all(fact.sound.manner == "silence" for fact in facts):
            return []
        starts = entry.syllables or [
            0,
            *(right - self._onset_length(phones[left + 1 : right]) for left, right in pairwise(nuclei)),
        ]
        stops = [*starts[1:], len(phones)]
        if entry.syllables or not nuclei:
            nuclei = [
                max(range(start, stop), key=lambda n: (n in nuclei, facts[n].sound.voiced))
                for start, stop in zip(starts, stops, strict=True)
            ]
        stresses = [facts[nucleus].stress or "0" for nucleus in nuclei]
        if not any(facts[nucleus].stress for nucleus in nuclei):
            full = [n for n, nucleus in enumerate(nuclei) if _takes_stress(facts[nucleus].sound)]
            if full and (rule := self._stress_rule(entry.word.plain)) is not None:
                stresses[full[min(max(rule, -len(full)), len(full) - 1)]] = "1"
        return list(map(Syllable, starts, nuclei, stops, stresses))

    def _stress_rule(self, spelling: str) -> int | None:
        return next((n for pattern, n in self.language.stress if re.search(pattern, spelling.lower())), None)

    def _facts_of(self, phone: Phone) -> _Facts:
        sound = self.language.sound(phone.base) or _NOISE
        return _Facts(sound, phone.tag("stress"), sound.is_nucleus)

    @staticmethod
    def _nuclei(facts: Sequence[_Facts]) -> list[int]:
        def glides(n: int) -> bool:
            if facts[n].stress:
                return False
            follows = n > 0 and facts[n - 1].is_nucleus
            follows = follows and (not facts[n - 1].sound.weak or bool(facts[n - 1].stress))
            return follows or (n + 1 < len(facts) and facts[n + 1].is_nucleus)

        return [n for n, fact in enumerate(facts) if fact.is_nucleus and not (fact.sound.weak and glides(n))]

    def _longest_onset(self, cluster: tuple[Phone, ...]) -> int:
        """How many of the phones between two nuclei go with the second."""
        manners = [self._facts(phone).sound.manner for phone in cluster]
        # A free glide joins its vowel, and a closure its release; neither is listed in the onsets.
        stop = len(cluster) - (self.language.free_glides and manners[-1:] in (["glide"], ["vowel"]))
        released = {
            n for n in range(stop - 1) if manners[n] == "closure" and manners[n + 1] in ("stop", "affricate")
        }
        for start in range(stop):
            onset = [n for n in range(start, stop) if n not in released]
            names = tuple(self.language.name_of(cluster[n].base) or "" for n in onset)
            single = len(names) == 1 and names[0] not in self.language.never_initial
            if names in self._onsets or (single and manners[onset[0]] not in ("closure", "silence", "vowel")):
                return len(cluster) - start
        return len(cluster) - stop


def _takes_stress(sound: Sound) -> bool:
    return not (sound.reduced or sound.syllabic)
