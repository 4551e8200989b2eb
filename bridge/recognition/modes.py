"""The speaking mode at test time: given by an utterance's label, or else left to the search."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from bridge.corpus.utterance import Corpus, Utterance
from bridge.search.engine import Query
from bridge.search.space import SearchSpace
from bridge.search.trellis import Trellis
from lexicons import InputError, Lexicon, Word
from lexicons.arrays import Floats
from lexicons.modes import Modes
from lexicons.schemes.voice import MODE
from lexicons.text import listed

logger = logging.getLogger(__name__)

R = TypeVar("R")

AUTO = "auto"


def with_mode(corpus: Corpus, lexicon: Lexicon, mode: str) -> Corpus:
    """The corpus labelled with one mode of a model's lexicon throughout, or unlabelled if that is `auto`."""
    if not (modes := Modes.of(lexicon)):
        raise InputError("this model has no modes: it was trained without --modes")
    if mode != AUTO and modes.number(mode) is None:
        raise InputError(f"the model has no mode {mode!r}; choose from {', '.join([*modes.names, AUTO])}")

    def labelled(utterance: Utterance) -> Utterance:
        others = {name: value for name, value in utterance.labels.items() if name != modes.label}
        return replace(utterance, labels=others if mode == AUTO else others | {modes.label: mode})

    return Corpus(map(labelled, corpus), corpus.failures, corpus.transcripts)


def mode_of(words: Iterable[Word], lexicon: Lexicon) -> str | None:
    """The mode in which these tagged words were heard, if the lexicon has modes."""
    modes = Modes.of(lexicon)
    return next(filter(None, (word.tag(MODE) for word in words)), modes.names[0] if modes else None)


def warn_of_strangers(corpus: Corpus, modes: Modes | None) -> None:
    if modes:
        values = {value for utterance in corpus if (value := utterance.labels.get(modes.label))}
        if unknown := sorted(value for value in values if modes.number(value) is None):
            message = "The model knows `%s` only as %s, so likelihood chooses among those for: %s"
            logger.warning(message, modes.label, ", ".join(modes.names), listed(unknown))


class Place(NamedTuple):
    """Where an utterance is searched."""

    space: SearchSpace
    start: int


class Placer:
    """The graph of a lexicon with modes has its starts several times: first open, then for each mode."""

    def __init__(self, modes: Modes | None) -> None:
        self._modes = modes
        self._views: WeakKeyDictionary[SearchSpace, list[SearchSpace]] = WeakKeyDictionary()

    def __call__(
        self, utterances: list[Utterance], space_for: Callable[[list[Utterance]], SearchSpace]
    ) -> list[Place]:
        # A graph for one utterance shows whether such graphs have the further starts.
        modes = self._modes
        if modes and len(space_for(utterances[:1]).graph.starts) > 1:
            numbers = (modes.number(utterance.labels.get(modes.label)) for utterance in utterances)
            views = self._views_of(space_for(utterances), len(modes.names) + 1)
            spaces = [views[0 if number is None else number + 1] for number in numbers]
        else:
            spaces = [space_for(utterances)] * len(utterances)
        return [Place(space, n % len(space.graph.starts)) for n, space in enumerate(spaces)]

    def _views_of(self, space: SearchSpace, count: int) -> list[SearchSpace]:
        """Kept, because engines keep their own form of a decoding graph for as long as its space lives."""
        if space not in self._views:
            starts = space.graph.starts.reshape(count, -1)
            self._views[space] = [replace(space, graph=replace(space.graph, starts=own)) for own in starts]
        return self._views[space]


def search_places(
    places: Sequence[Place],
    frames: Sequence[Floats],
    search: Callable[..., list[R]],
    finish: Callable[[int, Query, SearchSpace, Trellis | None], R],
) -> list[R]:
    """`search` is `search_all`, lacking only its `space`, `queries` and `finish`."""
    queries = [Query(own, place.start) for own, place in zip(frames, places, strict=True)]
    groups, results = defaultdict[SearchSpace, list[int]](list), dict[int, R]()
    for number, place in enumerate(places):
        groups[place.space].append(number)

    def finished(numbers: list[int], at: int, trellis: Trellis | None) -> R:
        return finish(numbers[at], queries[numbers[at]], places[numbers[at]].space, trellis)

    for space, numbers in groups.items():
        found = search(space=space, queries=[queries[n] for n in numbers], finish=partial(finished, numbers))
        results.update(zip(numbers, found, strict=True))
    return [results[number] for number in range(len(places))]
