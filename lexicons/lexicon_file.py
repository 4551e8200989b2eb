"""A whole lexicon as JSON and arrays, for models and lang directories. Changing it changes both formats."""

from itertools import chain, pairwise
from typing import TypeVar

import msgspec
import numpy as np

from lexicons.archives import Arrays
from lexicons.arrays import Ints, Records, offsets_of
from lexicons.entries import Entry, Pauses, Phone, Word
from lexicons.lexicon import Background, Lexicon
from lexicons.memory import collector_paused

T = TypeVar("T")


class LexiconHeader(msgspec.Struct):
    background: Background
    phones: tuple[Phone, ...]
    words: list[Word]  # of each entry


def pack_lexicon(lexicon: Lexicon) -> tuple[LexiconHeader, dict[str, Records]]:
    unknown = (np.nan,) * len(Pauses._fields)
    arrays: dict[str, Records] = {
        "bounds": lexicon.spellings.bounds,
        "phones": lexicon.spellings.phones.astype(np.int32),
        "probabilities": np.array([entry.probability for entry in lexicon], float),
        "syllable_bounds": offsets_of([len(entry.syllables) for entry in lexicon]),
        "syllables": np.fromiter(chain.from_iterable(entry.syllables for entry in lexicon), np.int32),
        "pauses": np.array([entry.pauses or unknown for entry in lexicon], float),
        "guessed": np.array([entry.guessed for entry in lexicon], bool),
    }
    header = LexiconHeader(lexicon.background, lexicon.phones, [entry.word for entry in lexicon])
    return header, {f"lexicon.{name}": array for name, array in arrays.items()}


@collector_paused()
def unpack_lexicon(header: LexiconHeader, arrays: Arrays) -> Lexicon:
    def split(items: list[T], bounds: Ints) -> list[tuple[T, ...]]:
        whole = tuple(items)
        return [whole[first:stop] for first, stop in pairwise(bounds.tolist())]

    count = len(header.words)
    phones = arrays.whole("lexicon.phones", None, below=len(header.phones))
    starts = arrays.whole("lexicon.syllables", None)
    bounds = arrays.bounds("lexicon.bounds", count, len(phones))
    syllable_bounds = arrays.bounds("lexicon.syllable_bounds", count, len(starts))
    pauses = arrays["lexicon.pauses"].reshape(count, len(Pauses._fields))
    known = pauses[pauses[:, 0] >= 0]
    within = starts < np.diff(bounds).repeat(np.diff(syllable_bounds))
    if not (
        within.all() and (known[:, 0] <= 1).all() and ((known[:, 1:] > 0) & (known[:, 1:] < np.inf)).all()
    ):
        raise ValueError("its syllables or pauses are out of range")
    probabilities = arrays.real("lexicon.probabilities", count)
    if not (np.diff(bounds).all() and ((probabilities > 0) & (probabilities <= 1)).all()):
        raise ValueError("each of its words needs at least one phone and a probability in (0, 1]")
    columns = (
        header.words,
        split([header.phones[n] for n in phones.tolist()], bounds),
        probabilities.tolist(),
        split(starts.tolist(), syllable_bounds),
        [Pauses(*row) if row[0] >= 0 else None for row in pauses.tolist()],
        arrays["lexicon.guessed"].astype(bool).reshape(count).tolist(),
    )
    return Lexicon.of_sound_entries(map(Entry._make, zip(*columns, strict=True)), header.background)
