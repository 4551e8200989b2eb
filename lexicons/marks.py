"""Prosody written into a transcript: bracketed tags, and B4's `own4` and `BRK`."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from lexicons.entries import BREAK, YES, Word
from lexicons.prosody import NONE, STRONG, LabelledWord, WordProsody
from lexicons.schemes.boundaries import BREAK_WORD, Edge

_Sentences = Sequence[Sequence[Word]]


def without_suffix(spelling: str) -> str:
    """`own` for `own4`. A number has no suffix."""
    return spelling if spelling.isdigit() else spelling.removesuffix(BREAK)


def is_marked(word: Word, tag: str) -> bool:
    return word.tag(tag) in (BREAK, YES)


def parse_marks(sentences: Iterable[Sequence[str]]) -> list[list[Word]]:
    """Tokens as tagged words. `BRK` stays.

    A final `4` is a tag only where it stands on the same side of every `BRK`, so `mp4` is otherwise safe.
    """
    parsed = [[Word.parse(token) for token in tokens] for tokens in sentences]
    before, after = [], []
    for words in parsed:
        for at, (left, right) in enumerate(pairwise(words)):
            if right.plain == BREAK_WORD != left.plain:
                before.append((words, at))
            elif left.plain == BREAK_WORD != right.plain:
                after.append((words, at + 1))

    def suffixed(words: list[Word], at: int) -> bool:
        return words[at].plain.endswith(BREAK) and words[at].plain != BREAK

    firsts = [(words, 0) for words in parsed if words]
    readings = {"final": before if all(suffixed(*place) for place in before) else []}
    if (before or after) and all(suffixed(*place) for place in after or firsts):
        readings["initial"] = after + [place for place in firsts if suffixed(*place)]
    # Phrases of one word fit both readings, so the one that explains more suffixes is taken.
    edge = max(readings, key=lambda name: len(readings[name]))
    for words, at in readings[edge]:
        words[at] = words[at]._replace(plain=words[at].plain[:-1]).tagged(**{edge: BREAK})
    return parsed


def plain_words(sentences: Iterable[Sequence[str]]) -> list[list[str]]:
    """Without tags and `BRK`."""
    return [[word.plain for word in words if word.plain != BREAK_WORD] for words in parse_marks(sentences)]


def marked_edge(sentences: _Sentences) -> Edge | None:
    """Which word of a phrase is tagged. If both are, the last."""
    edges: tuple[Edge, ...] = ("final", "initial")
    return next((e for e in edges if any(is_marked(w, e) for words in sentences for w in words)), None)


def marked_prosody(sentences: _Sentences) -> list[list[WordProsody]]:
    """For each word but `BRK`. What no sentence marks is unknown.

    Tags decide where there are any, and otherwise `BRK`. Where only first words are tagged, a sentence's
    end is a boundary unless the text has `BRK` to say so.
    """
    edge = marked_edge(sentences)
    breaks = any(word.plain == BREAK_WORD for words in sentences for word in words)
    accents = any(is_marked(word, "prominent") for words in sentences for word in words)

    def prosody(words: Sequence[Word]) -> list[WordProsody]:
        kept = [at for at, word in enumerate(words) if word.plain != BREAK_WORD]
        found = []
        for at, following in pairwise([*kept, len(words)]):
            if edge == "final":
                ends = is_marked(words[at], edge)
            elif edge and following < len(words):
                ends = is_marked(words[following], edge)
            else:
                ends = following > at + 1 or not breaks
            boundary = (STRONG if ends else NONE) if edge or breaks else None
            prominence = (STRONG if is_marked(words[at], "prominent") else NONE) if accents else None
            found.append(WordProsody(boundary, prominence))
        return found

    return [prosody(words) for words in sentences]


def marked_words(sentences: _Sentences) -> list[list[LabelledWord]]:
    """Each plain word but `BRK`, with its `marked_prosody`."""
    return [
        list(map(LabelledWord, (word.plain for word in words if word.plain != BREAK_WORD), prosody))
        for words, prosody in zip(sentences, marked_prosody(sentences), strict=True)
    ]
