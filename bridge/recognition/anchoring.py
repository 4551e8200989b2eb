"""Cutting a long recording and its transcript into pieces that belong together.

The audio is recognised quickly, with a bigram of the transcript, and cut in pauses where runs of words agree
with the text. No error can travel past the next such run.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from bridge.corpus.labels import Interval
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.graph.network import PAUSE
from bridge.recognition.cutting import numbered
from bridge.recognition.model import SpeechModel
from bridge.recognition.passes import Runner
from bridge.recognition.scripts import Scripts
from bridge.runtime.failures import Failure
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from lexicons import kneser_ney
from lexicons.arrays import Bools, Floats, Ints
from lexicons.lookup import tokenize

ANCHOR_BEAMS = Beams(beam=9.0, lattice_beam=0.0, max_active=300, min_active=20)

_PIECE_SECONDS, _LONGEST_SECONDS = (10.0, 30.0), 90.0  # a piece grows longer only for want of anchors
_WINDOW_SECONDS, _STRIDE = 5, 5  # at first only one window in this many is recognised
_RUN = 3  # words
_NEARBY, _MOST_REPEATED = 200, 0.1  # words; and the share of runs that recur within them in ordinary text


def anchored_pieces(
    utterance: Utterance, scripts: Scripts, model: SpeechModel, passes: Runner, jobs: int | None
) -> list[Utterance]:
    """They cover its audio and its tokens, in order."""
    tokens, lexicon = tokenize(utterance.text or ""), scripts.lexicon
    said = [(n, word) for n, x in enumerate(tokens) for word in next(iter(scripts.readings[x]), ())]
    plain = {word: lexicon[word][0].word.plain for word in {word for _, word in said}}
    owners, words = np.array([n for n, _ in said], int), [plain[word] for _, word in said]
    written: Ints = np.zeros(0, int)
    spans: Floats = np.zeros((0, 2))
    if len(words) > _RUN:
        written, spans = _anchors(utterance, words, _Listener(words, scripts, model, passes, jobs))
    # Two words at the middle of a longer run, with a token's end between them.
    joints = np.flatnonzero(_adjoining(written, spans) & (np.diff(owners[written]) > 0))
    ends, starts = spans[joints, 1], spans[joints + 1, 0]
    known = [-1, *owners[written], len(tokens)], [0, *spans.mean(axis=1), utterance.duration]
    estimates = np.interp(np.arange(len(tokens)), *known)
    cuts = _cuts(
        (ends + starts) / 2, starts - ends, owners[written[joints + 1]], estimates, utterance.duration
    )
    return [
        _part(utterance, start, end, " ".join(tokens[first:stop]))
        for (start, first), (end, stop) in pairwise(cuts)
    ]


def _part(utterance: Utterance, start: float, end: float, text: str | None) -> Utterance:
    start, duration = utterance.start + start, end - start
    return replace(utterance, start=start, duration=duration, text=text, prosody=None, word_times=None)


class _Listener:
    def __init__(
        self, words: list[str], scripts: Scripts, model: SpeechModel, passes: Runner, jobs: int | None
    ) -> None:
        graph = scripts.compiler.for_language_model(kneser_ney([words], 2))
        self._space, self._passes, self._jobs = replace(model.space(graph), timing=None), passes, jobs
        self._entries = scripts.lexicon.entries

    def heard(self, windows: Iterable[Utterance]) -> Iterator[Interval]:
        """Timed in the recording. Audio that cannot be read is passed over, and fails when it is aligned."""

        def finish(window: Utterance, _: Query, space: SearchSpace, found: Trellis | None) -> list[Interval]:
            marks, ends = found.best_path().marks("word") if found else np.zeros((2, 0), int)
            times = (np.append(0, ends) / space.frames_per_second + window.start).tolist()
            spans = zip(marks.tolist(), pairwise(times), strict=True)
            return [Interval(self._entries[n - 1].word.plain, *span) for n, span in spans if n != PAUSE]

        for own in self._passes.run(Corpus(windows), lambda _: self._space, finish, "Listening", self._jobs):
            yield from () if isinstance(own, Failure) else own


def _anchors(utterance: Utterance, words: list[str], listener: _Listener) -> tuple[Ints, Floats]:
    """The numbers of the words that were found, and their starts and ends.

    A sample of the audio is enough, except where it finds nothing, and in a text that keeps repeating itself.
    """
    edges = [*range(0, int(utterance.duration) - 1, _WINDOW_SECONDS), utterance.duration]
    left, heard = np.ones(len(edges) - 1, bool), list[Interval]()
    chosen = np.arange(len(left)) % (1 if _is_repetitive(words) else _STRIDE) == 0
    while chosen.any():
        windows = (
            numbered(_part(utterance, edges[n], edges[n + 1], None), n)
            for n in np.flatnonzero(chosen).tolist()
        )
        heard = sorted([*heard, *listener.heard(windows)], key=lambda word: word.start)
        written, spoken = _agreeing(words, [word.label for word in heard])
        spans = np.array([heard[n][1:3] for n in spoken.tolist()]).reshape(-1, 2) - utterance.start
        firm = np.array([0, *spans[1:, 0][_adjoining(written, spans)], utterance.duration])
        gaps = np.diff(firm)[np.searchsorted(firm, edges[:-1], side="right") - 1]
        left &= ~chosen
        chosen = left & (gaps > _LONGEST_SECONDS - _PIECE_SECONDS[1])
    return written, spans


def _adjoining(written: Ints, spans: Floats) -> Bools:
    """Whether each found word and the next are neighbours in the text, with at most a pause between."""
    return (np.diff(written) == 1) & (spans[1:, 0] - spans[:-1, 1] < _WINDOW_SECONDS)


def _runs(words: Sequence[str], numbers: dict[tuple[str, ...], int]) -> Ints:
    runs = zip(*(words[n:] for n in range(_RUN)), strict=False)
    return np.array([numbers.setdefault(run, len(numbers)) for run in runs], int)


def _is_repetitive(words: Sequence[str]) -> bool:
    order = np.argsort(runs := _runs(words, {}), kind="stable")
    return bool(np.mean((np.diff(runs[order]) == 0) & (np.diff(order) < _NEARBY)) > _MOST_REPEATED)


def _agreeing(written: Sequence[str], heard: Sequence[str]) -> tuple[Ints, Ints]:
    """The places, in both, of the middle words of runs that match. Single words would match by chance."""
    numbers: dict[tuple[str, ...], int] = {}
    runs = _runs(written, numbers), _runs(heard, numbers)
    # Without the runs that only one has, no gap is so costly that a match is given up to avoid it.
    left, right = (np.flatnonzero(np.isin(own, other)) for own, other in (runs, runs[::-1]))
    blocks = Levenshtein.opcodes(runs[0][left].tolist(), runs[1][right].tolist()).as_matching_blocks()
    pairs = np.array([(x.a + n, x.b + n) for x in blocks for n in range(x.size)], int).reshape(-1, 2)
    return left[pairs[:, 0]] + _RUN // 2, right[pairs[:, 1]] + _RUN // 2


def _cuts(
    times: Floats, pauses: Floats, tokens: Ints, estimates: Floats, duration: float
) -> list[tuple[float, int]]:
    """Each piece's start and first token, and then the ends. Pieces end at the longest pause within reach."""
    cuts, (shortest, longest) = [(0.0, 0)], _PIECE_SECONDS
    while duration - (last := cuts[-1][0]) > longest + shortest:
        reach = np.minimum(last + np.array([shortest, longest, _LONGEST_SECONDS]), duration - 1)
        first, near, far = np.searchsorted(times, reach)
        if first < far:
            chosen = first + pauses[first : max(near, first + 1)].argmax()
            time, token = float(times[chosen]), int(tokens[chosen])
        elif duration - last > _LONGEST_SECONDS:
            time = last + _LONGEST_SECONDS / 2
            token = int(np.searchsorted(estimates, time))
        else:
            break
        cuts.append((round(time * FRAMES_PER_SECOND) / FRAMES_PER_SECOND, max(token, cuts[-1][1])))
    return [*cuts, (duration, len(estimates))]
