"""Which style each utterance is in, and which style the others are compared with."""

from collections import Counter
from collections.abc import Iterable

from bridge.corpus.utterance import Corpus, Utterance
from bridge.runtime.failures import Failure
from lexicons import InputError
from lexicons.text import listed

_USUAL = ("neutral", "normal", "1")


def reference_style(utterances: Iterable[Utterance], by: str, wanted: str | None) -> str:
    """The one wanted; otherwise `neutral`, `normal` or `1`; otherwise the commonest."""
    utterances = list(utterances)
    counts = Counter(sorted(u.labels[by] for u in utterances if by in u.labels))
    if not counts:
        names = sorted({name for u in utterances for name in u.labels})
        raise InputError(f"no utterance has the label {by!r}" + f"; there are {listed(names)}" * bool(names))
    if len(counts) < 2:
        raise InputError(f"every utterance's {by} is {next(iter(counts))!r}, so there is nothing to compare")
    if wanted is not None and wanted not in counts:
        raise InputError(f"no utterance's {by} is {wanted!r}; there are {listed(list(counts))}")
    usual = (style for style in counts if style.lower() in _USUAL)
    return next(usual, counts.most_common(1)[0][0]) if wanted is None else wanted


def unlabelled(utterance: Utterance, by: str) -> Failure:
    return Failure(utterance.id, f"it has no label {by!r}")


def only_labelled(corpus: Corpus, by: str) -> Corpus:
    failures = [unlabelled(u, by) for u in corpus if by not in u.labels]
    return Corpus((u for u in corpus if by in u.labels), [*corpus.failures, *failures])
