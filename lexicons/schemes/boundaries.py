"""Separate phones for the edge of an intonational phrase (B4, B5)."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from lexicons.entries import BREAK, YES, Entry
from lexicons.lexicon import Lexicon
from lexicons.prosody import STRONG, WordProsody
from lexicons.schemes.naming import recorded
from lexicons.schemes.tagging import Phones, language_of, tagged_span, with_variants

Edge = Literal["final", "initial"]
BREAK_WORD = "BRK"


@recorded
def final_syllable(lexicon: Lexicon) -> Lexicon:
    """Add `center4 s eh n cl t4 ax4 r4`, for the last word of a phrase."""
    return _marked(lexicon, "final", "syllable")


@recorded
def final_rhyme(lexicon: Lexicon) -> Lexicon:
    """Add `center4 s eh n cl t ax4 r4`, for the last word of a phrase."""
    return _marked(lexicon, "final", "rhyme")


@recorded
def initial_syllable(lexicon: Lexicon) -> Lexicon:
    """Add `center4 s4 eh4 n4 cl t ax r`, for the first word of a phrase."""
    return _marked(lexicon, "initial", "syllable")


@recorded
def initial_rhyme(lexicon: Lexicon) -> Lexicon:
    """Add `center4 s eh4 n4 cl t ax r`, for the first word of a phrase."""
    return _marked(lexicon, "initial", "rhyme")


def break_indices(prosody: Iterable[WordProsody]) -> list[int]:
    """As B3 simplifies them: 4 after a strong boundary, and otherwise 1."""
    return [int(BREAK) if word.boundary == STRONG else 1 for word in prosody]


def mark_boundaries(words: Sequence[str], breaks: Sequence[int], edge: Edge | None) -> list[str]:
    """A transcript for those schemes, from the ToBI break index after each word. `BRK` follows each 4."""
    tokens, after_boundary = [], True
    for word, index in zip(words, breaks, strict=True):
        marked = after_boundary if edge == "initial" else edge == "final" and index >= int(BREAK)
        after_boundary = index >= int(BREAK)
        tokens += [word + BREAK * marked, *[BREAK_WORD] * after_boundary]
    return tokens


def _marked(lexicon: Lexicon, edge: Edge, part: Literal["syllable", "rhyme"]) -> Lexicon:
    language = language_of(lexicon, f"{edge}-{part}")
    closures = {p for p in lexicon.phones if (s := language.sound(p.base)) and s.manner == "closure"}
    # Where a suffix would make two symbols look alike, the tag is written out.
    taken = any(value == BREAK for phone in lexicon.phones for _, value in phone.tags)
    spellings = {phone.spelling for phone in lexicon.phones}
    mark = YES if taken or any(spelling + BREAK in spellings for spelling in spellings) else BREAK
    clashing = {entry.word.plain[:-1] for entry in lexicon if entry.word.plain.endswith(BREAK)}

    def variants(entry: Entry) -> Iterator[tuple[str, Phones]]:
        if syllables := lexicon.syllables(entry):
            start, nucleus, stop, _ = syllables[-1 if edge == "final" else 0]
            phones = tagged_span(entry.phones, nucleus if part == "rhyme" else start, stop, edge, mark)
            if closures:  # those of the onset stay unmarked
                pairs = enumerate(zip(entry.phones, phones, strict=True))
                phones = tuple(old if n < nucleus and old in closures else new for n, (old, new) in pairs)
            yield YES if entry.word.plain in clashing else mark, phones

    return with_variants(lexicon, edge, variants)
