"""The tagged forms of a word, and how likely each is.

An entry's probability is that of its form times that of its pronunciation, each relative to the likeliest.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from math import exp, prod

import numpy as np

from lexicons.arrays import Floats
from lexicons.entries import NAME, YES, Entry, Pauses, Tags, Word
from lexicons.lexicon import Lexicon
from lexicons.memory import collector_paused
from lexicons.schemes.position import UTTERANCE
from lexicons.schemes.tagging import with_variants
from lexicons.schemes.voice import MODE

_PRIOR = 4.0  # examples' worth of the rare words' rates in each word's
_RARE = 3  # examples


def with_forms(lexicon: Lexicon, tags: Iterable[str]) -> Lexicon:
    """With a form that sounds no different for each of these tags that it lacks."""
    for name in tags:
        if name not in lexicon.index.tags:
            lexicon = with_variants(lexicon, name, lambda entry: [(YES, entry.phones)])
    return lexicon


def form_costs(lexicon: Lexicon) -> Floats:
    """For each entry, the part of its cost that belongs to its form."""
    if not lexicon.index.tags:
        return np.zeros(len(lexicon))
    best: dict[Word | str, float] = defaultdict(float)
    for word, _, probability, *_ in lexicon:
        if probability > best[word]:
            best[word], best[word.plain] = probability, max(best[word.plain], probability)
    return np.log([best[entry.word.plain] / best[entry.word] for entry in lexicon])


def with_form_priors(lexicon: Lexicon, counts: Mapping[str, Counter[tuple[str, str | None]]]) -> Lexicon:
    """`counts` has, for each tag, how often each plain word had each of its values."""
    names = sorted(counts.keys() - {UTTERANCE, MODE, NAME})  # in one order, so that products round alike
    rates = {name: _rates(counts[name]) for name in names if counts[name]}
    priors = {
        word: prod(rate(word.plain, word.tag(name)) for name, rate in rates.items())
        for word in dict.fromkeys(entry.word for entry in lexicon)
    }
    highest: dict[str, float] = defaultdict(float)
    for word, prior in priors.items():
        highest[word.plain] = max(highest[word.plain], prior)
    shares = (priors[e.word] / highest[e.word.plain] * e.probability for e in lexicon)
    return lexicon.rewritten(e._replace(probability=p) for e, p in zip(lexicon, shares, strict=True))


@collector_paused()
def with_statistics_of(trained: Lexicon, lexicon: Lexicon) -> Lexicon:
    """With a trained lexicon's pauses and form priors for the entries that have no pauses of their own.

    A word that it lacks gets the middle figures of the words with the same tags.
    """
    if all(entry.pauses for entry in lexicon):
        return lexicon
    known: dict[Word, tuple[float, Pauses]] = {}
    kinds = defaultdict[Tags, list[tuple[float, ...]]](list)
    for entry, cost in zip(trained, form_costs(trained).tolist(), strict=True):
        if entry.pauses:
            known[entry.word] = exp(-cost), entry.pauses
            kinds[entry.word.tags].append((exp(-cost), *entry.pauses))
    middles = ((tags, np.median(rows, axis=0).tolist()) for tags, rows in kinds.items())
    usual = {tags: (prior, Pauses(*pauses)) for tags, (prior, *pauses) in middles}

    def informed(entry: Entry) -> Entry:
        if entry.pauses or not (found := known.get(entry.word) or usual.get(entry.word.tags)):
            return entry
        return Entry(*entry[:2], entry.probability * found[0], entry.syllables, found[1], entry.guessed)

    return lexicon.rewritten(
        map(informed, lexicon), edges=lexicon.background.edges or trained.background.edges
    )


def _rates(counts: Counter[tuple[str, str | None]]) -> Callable[[str, str | None], float]:
    """Up to a factor for each word. A word that was not seen is like the rare ones."""
    totals, rare = Counter[str](), Counter[str | None]()
    for (word, _), count in counts.items():
        totals[word] += count
    least = max(_RARE, min(totals.values()))
    for (word, value), count in counts.items():
        rare[value] += count * (totals[word] <= least)
    total = rare.total() + 2
    return lambda word, value: counts[word, value] + _PRIOR * (rare[value] + 1) / total
