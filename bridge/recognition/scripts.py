"""What may be said, given transcripts that are written for people and are not always right.

A transcript is a chain of words, with a branch for each way of reading a token. Unless it is strict, a
word may be skipped, and any word may be followed by a detour: a loop of phones, from which the path can
rejoin the chain anywhere. That one loop serves for speech that the text lacks, text that was never read,
and repetitions, in a graph that grows only in proportion to the text.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from bridge.acoustic.multipath import Branching
from bridge.graph.compiler import GraphCompiler
from bridge.graph.network import Graph
from bridge.recognition.model import SpeechModel
from bridge.search.trellis import Trellis
from lexicons import SILENCE, Entry, Lexicon, Phone, Silence, Word
from lexicons.arrays import Ints
from lexicons.entries import Pauses
from lexicons.lm.binding import entries_for
from lexicons.lm.word_graph import NO_ENTRY, WordGraph, agreeing
from lexicons.readings import readings
from lexicons.schemes.disfluencies import fragment
from lexicons.schemes.scopes import END, SCOPE

NO_TOKEN = -1

# In units of the language model's score. Lower costs find more errors, and more that are not there.
_SKIP, _LEAVE, _REJOIN, _FILLER = 13.0, 6.0, 6.0, 1.25
_LEAST_GAIN = 0.3  # for each frame
_MOST_FILLERS = 50
_FILLER_WORD = Word("<filler>")
_SAMPLE = 2000  # entries are enough to tell which phones are common


class Marks(NamedTuple):
    """What each word mark of a graph, less one, stands for."""

    entries: Ints
    tokens: Ints  # the number of its token in the transcript, or NO_TOKEN in a detour
    begins: Ints  # whether it is the token's first word


class Scripts:
    """For the tokens of one corpus. Its lexicon has only their words, which keeps graphs quick to make."""

    def __init__(
        self,
        model: SpeechModel,
        lexicon: Lexicon,
        silence: Silence,
        tokens: Collection[str],
        guess: bool,
        branching: Branching | None = None,
    ) -> None:
        if guess and "disfluency" in lexicon.background.schemes:  # which makes its own entries for fragments
            lexicon = model.with_guesses(lexicon, filter(fragment, tokens))
        possible = {token: readings(token, lexicon) for token in tokens}
        words = {word for own in possible.values() for reading in own for word in reading}
        known = lexicon.restricted(words)
        if guess:
            known = model.with_guesses(known, words)
        self.readings = {
            token: [reading for reading in own if all(word in known for word in reading)]
            for token, own in possible.items()
        }
        self.unknown = {token for token, own in possible.items() if own and not self.readings[token]}
        self.lexicon = known.rewritten([*known, *_fillers(model, lexicon)])
        self._quiet, *self._fillers = range(len(known), len(self.lexicon))
        self.syllable_starts = cache(self.lexicon.syllable_starts)
        self.branching = branching
        self.compiler = GraphCompiler(model.tying, self.lexicon, silence, branching)

    def graph(self, transcripts: Sequence[Sequence[str]], strict: bool) -> tuple[Graph, Marks]:
        """With a start for each transcript. Unless they are `strict`, their strict forms follow."""
        builder, starts, texts, stated = _Builder(), [], list[int](), []
        for number, (is_strict, tokens) in enumerate(product(sorted({strict, True}), transcripts)):
            starts.append(len(builder.final))
            stated.append(self.lexicon.index.stated(tokens))
            self._add(builder, tokens, stated[number], is_strict)
            texts += [number] * (len(builder.arcs) - len(texts))
        marks = Marks(*np.array(builder.marks, np.int64).reshape(-1, 3).T)
        *ends, cost = np.array(builder.arcs, float).reshape(-1, 4).T
        src, dst, mark = (column.astype(np.int64) for column in ends)
        grammar = WordGraph(src, dst, mark, cost.copy(), np.array(builder.final), np.array(starts))
        words = np.where(marks.tokens == NO_TOKEN, NO_ENTRY, marks.entries)
        grammar = agreeing(grammar, self.lexicon, stated, np.array(texts, np.int64), words)
        return self.compiler.compile(grammar, marks.entries), marks

    def _add(self, graph: "_Builder", tokens: Sequence[str], stated: frozenset[str], strict: bool) -> None:
        said = [number for number, token in enumerate(tokens) if self.readings[token]]
        chain = [graph.state(math.inf if strict else _LEAVE + _REJOIN) for _ in said] + [graph.state(0.0)]
        # Where the transcript has a noise, something other than its words is expected.
        expected = (np.diff([-1, *said, len(tokens)]) > 1).tolist()
        detour = graph.state(math.inf if strict else _REJOIN * (not expected[-1]))
        for at, number in enumerate(said):
            ways = [(chain[at], 0.0)]
            if not strict:
                ways += [(detour, _REJOIN * (not expected[at])), *[(chain[at - 1], _SKIP)] * (at > 0)]
            for rank, reading in enumerate(self.readings[tokens[number]]):
                sources = [(state, cost + math.log1p(rank)) for state, cost in ways]
                for place, word in enumerate(reading, 1):
                    first, last = place == 1, place == len(reading)
                    target = chain[at + 1] if last else graph.state(math.inf)
                    edges = first and at == 0, last and at == len(said) - 1
                    for entry in entries_for(word, stated, self.lexicon, *edges):
                        graph.word(sources, target, entry, number, first)
                    sources = [(target, 0.0)]
        if strict:
            return
        if said:
            graph.final[chain[-2]] = _SKIP
        # A detour begins with silence. Otherwise every word would need a last phone for every filler.
        ways = [(state, _LEAVE * (not noise)) for state, noise in zip(chain, expected, strict=True)]
        graph.word(ways, detour, self._quiet, NO_TOKEN, False)
        for entry in self._fillers:
            graph.word([(detour, _FILLER)], detour, entry, NO_TOKEN, False)


class SecondOpinion:
    """A path that departs from its transcript stands only if the strict one is far worse where they differ.

    In noise, silence and stray phones fit weak speech a little better than its own words, frame upon frame.
    """

    def __init__(self) -> None:
        # By start: how near a path that was overruled came to standing, times its share of the frames.
        self.doubts: dict[int, float] = {}

    def __call__(self, start: int, found: Trellis, search_from: Callable[[int], Trellis | None]) -> Trellis:
        path, self.doubts[start] = found.best_path(), 0.0
        departs = path.arcs["lm"].max() >= _REJOIN
        if not (strict := departs and search_from(start + len(found.space.graph.starts) // 2)):
            return found
        both = path, strict.best_path()
        ours, theirs = (own.occupancy().leaves[:, 0] for own in both)
        frames = float(both[1].costs().sum() - path.costs().sum()) / _LEAST_GAIN
        if frames > np.count_nonzero(ours != theirs):
            return found
        self.doubts[start] = max(frames, 0) / len(ours)
        return strict


class _Builder:
    def __init__(self) -> None:
        self.final: list[float] = []
        self.arcs: list[tuple[int, int, int, float]] = []
        self.marks: list[tuple[int, int, bool]] = []

    def state(self, final: float) -> int:
        self.final.append(final)
        return len(self.final) - 1

    def word(
        self, sources: list[tuple[int, float]], target: int, entry: int, token: int, begins: bool
    ) -> None:
        """From each of these states at its cost. The arcs share one mark, and so their phones."""
        self.arcs += [(state, target, len(self.marks), cost) for state, cost in sources]
        self.marks.append((entry, token, begins))


def _fillers(model: SpeechModel, lexicon: Lexicon) -> Iterator[Entry]:
    """Silence, then each common phone in its commonest form. They take no context, so the loop is small."""
    counts = Counter(phone for e in lexicon.entries[:: len(lexicon) // _SAMPLE + 1] for phone in e.phones)
    forms = {SILENCE.base: SILENCE}
    for phone in [*(phone for phone, _ in counts.most_common()), *map(Phone, model.tying.topologies)]:
        if phone.base in model.tying.topologies:
            forms.setdefault(phone.base, phone.tagged(**{SCOPE: END}))
    for phone in list(forms.values())[: _MOST_FILLERS + 1]:
        yield Entry(_FILLER_WORD, (phone,), pauses=Pauses(0.1))
