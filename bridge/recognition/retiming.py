"""Recovering the word times of lattices that have none, by aligning their best strings to the audio."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridge.corpus.utterance import Corpus, Utterance
from bridge.graph.compiler import GraphCompiler
from bridge.lattice.hypothesis import Hypothesis
from bridge.lattice.lattice import SILENCE_WORD, Lattice
from bridge.lattice.paths import paths_side_by_side
from bridge.recognition.aligner import ALIGNMENT_BEAMS
from bridge.recognition.model import ModelLike, as_model
from bridge.runtime.failures import Failure
from bridge.search.engine import Query
from bridge.search.space import Beams, SearchSpace
from bridge.search.trellis import Trellis
from bridge.search.words import word_lattice
from lexicons import Lexicon
from lexicons.lm.word_graph import WordGraph

NBEST = 100
_BEAMS = Beams(beam=30.0, lattice_beam=20.0)


class Retimer:
    """A lattice keeps the scores of its `NBEST` strings, less any that the model cannot fit to the audio."""

    def __init__(self, model: ModelLike, *, jobs: int | None = None) -> None:
        self._model, self._jobs = as_model(model), jobs
        self._passes = self._model.passes("native", "cpu", [ALIGNMENT_BEAMS], _BEAMS, partial=False)

    def retime_all(self, lattices: Sequence[Lattice | Failure]) -> list[Lattice | Failure]:
        """Lattices that have times are left as they are. The others need their `utterance`."""
        model, untimed = self._model, [x for x in lattices if isinstance(x, Lattice) and not x.timed]
        lists = {x.id: x.nbest(NBEST) for x in untimed if x.utterance}
        lexicon = model.with_guesses(model.lexicon, {word for x in untimed for word in x.vocabulary[1:]})
        compiler = GraphCompiler(model.tying, lexicon, model.silence)
        marks = [SILENCE_WORD, *(entry.word for entry in lexicon)]

        def space_for(utterances: list[Utterance]) -> SearchSpace:
            return model.space(compiler.compile(_prefix_trees([lists[u.id] for u in utterances], lexicon)))

        def finish(
            utterance: Utterance, _: Query, __: SearchSpace, found: Trellis | None
        ) -> Lattice | Failure:
            if found is None:
                return Failure(utterance.id, "none of its best strings can be aligned to its audio")
            return _timed(word_lattice(found, marks, utterance.id), lists[utterance.id], lexicon)

        corpus = Corpus(x.utterance for x in untimed if x.utterance)
        timed: dict[str, Lattice | Failure] = {
            x.id: Failure(x.id, "recovering its word times needs its audio: give the corpus") for x in untimed
        }
        for result in self._passes.run(corpus, space_for, finish, "Timing", self._jobs):
            timed[result.id if isinstance(result, Lattice) else result.utterance] = result
        return [timed.get(x.id, x) if isinstance(x, Lattice) else x for x in lattices]


def _prefix_trees(lists: list[list[Hypothesis]], lexicon: Lexicon) -> WordGraph:
    states, ends = dict[tuple[int, str], int](), []  # by parent and word; the roots come first
    for state, hypotheses in enumerate(lists):
        for words in (x.words for x in hypotheses if all(word in lexicon for word in x.words)):
            at = state
            for word in words:
                at = states.setdefault((at, word), len(lists) + len(states))
            ends.append(at)
    arcs = [(src, dst, entry) for (src, word), dst in states.items() for entry in lexicon.find(word)]
    src, dst, entry = np.array(arcs, np.int64).reshape(-1, 3).T
    final = np.full(len(lists) + len(states), np.inf)
    final[ends] = 0
    return WordGraph(src, dst, entry, np.zeros(len(src)), final, np.arange(len(lists)))


def _timed(aligned: Lattice, hypotheses: list[Hypothesis], lexicon: Lexicon) -> Lattice:
    """The aligned paths, each with its original's words, and with its original's scores on its first arc."""

    def key(hypothesis: Hypothesis) -> tuple[int, ...]:
        return tuple(min(lexicon.find(word), default=-1) for word in hypothesis.words)

    paths = {key(path): path for path in reversed(aligned.nbest(4 * NBEST))}
    pairs = [(original, paths[key(original)]) for original in hypotheses if key(original) in paths]
    source, sizes = hypotheses[0].lattice, [len(path.arcs) for _, path in pairs]
    order, src, dst = paths_side_by_side(sizes)
    arcs = np.concatenate([path.arcs for _, path in pairs])
    chains, labels = aligned.rewired(arcs[order], src, dst), np.zeros(len(arcs), np.int32)
    said = np.concatenate([original.arcs for original, _ in pairs])
    labels[aligned.spoken[arcs] > 0] = source.labels[said[source.spoken[said] > 0]]
    scores = {
        name: np.pad([original.scores[name] for original, _ in pairs], (0, len(arcs) - len(pairs)))
        for name in source.scores
    }
    timed = replace(source, times=chains.times, src=chains.src, dst=chains.dst, labels=labels[order])
    return replace(timed, scores={k: x.astype(np.float32) for k, x in scores.items()}, word_aligned=True)
