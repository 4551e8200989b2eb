"""The words that a recogniser takes for one another."""

from collections import Counter
from typing import NamedTuple

from bridge.evaluation.edits import aligned_pairs
from bridge.evaluation.transcripts import TranscriptsLike, read_both
from lexicons import Lexicon
from lexicons.lookup import NOISE, comparable, tokenize


class Confusion(NamedTuple):
    word: str  # the one that was misrecognised more often
    other: str
    errors: int  # in either direction
    reverse: int  # of those, `other` taken for `word`
    isolated: int  # of those, between words that were right


def count_confusions(
    reference: TranscriptsLike, hypothesis: TranscriptsLike, lexicon: Lexicon | None = None
) -> list[Confusion]:
    """Substitutions, commonest first. Noises are left out, and so are the lexicon's homophones."""
    (references, _), hypotheses = read_both(reference, hypothesis)
    errors, isolated = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for id, text in hypotheses.items():
        said, heard = ([comparable(token) for token in tokenize(x)] for x in (references[id], text))
        pairs = [
            ("" if i is None else said[i], "" if j is None else heard[j])
            for i, j in aligned_pairs(said, heard)
        ]
        right = [True, *(a == b for a, b in pairs), True]
        for n, (a, b) in enumerate(pairs):
            if a and b and a != b:
                errors[a, b] += 1
                isolated[a, b] += right[n] and right[n + 2]
    written = _spellings([*references.values(), *hypotheses.values()])
    found = [
        Confusion(written[a], written[b], count + errors[b, a], errors[b, a], isolated[a, b] + isolated[b, a])
        for (a, b), count in errors.items()
        if (count, b) > (errors[b, a], a) and a in written and b in written
    ]
    if lexicon:
        found = [x for x in found if not _sounds(x.word, lexicon) & _sounds(x.other, lexicon)]
    # Within a run of errors, which word stands for which is partly chance.
    return sorted(found, key=lambda x: (-x.errors, -x.isolated, x.word, x.other))


def _spellings(texts: list[str]) -> dict[str, str]:
    """Each word as it is most often written, but never shouted."""
    spellings: dict[str, str] = {}
    tokens = Counter(token for text in texts for token in tokenize(text.lower() if text.isupper() else text))
    for token, _ in tokens.most_common():
        if not NOISE.fullmatch(token):
            spellings.setdefault(comparable(token), _bare(token))
    return spellings


def _bare(token: str) -> str:
    """Without the punctuation that `comparable` ignores."""
    word = comparable(token)
    while len(token) > 1 and comparable(token[1:]) == word:
        token = token[1:]
    while len(token) > 1 and comparable(token[:-1]) == word:
        token = token[:-1]
    return token


def _sounds(word: str, lexicon: Lexicon) -> set[tuple[str, ...]]:
    """Its likeliest pronunciation: `a` and `uh` may be said alike, but need not be."""
    if word not in lexicon:
        return set()
    return {tuple(phone.base for phone in max(lexicon[word], key=lambda entry: entry.probability).phones)}
