"""One pipeline for training and decoding graphs; only the grammar differs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from tempfile import SpooledTemporaryFile

import msgspec
import numpy as np

from bridge.acoustic.multipath import Branching
from bridge.acoustic.tying import PhoneTying, Tying
from bridge.graph.branches import Branches
from bridge.graph.context import Contexts, add_context
from bridge.graph.lexical import Pronunciations, spell_out
from bridge.graph.network import Graph
from bridge.graph.product import out_of_step
from bridge.graph.states import Shapes, expand_states
from bridge.runtime.language_files import LazyModel
from lexicons import InputError, Lexicon, NgramModel
from lexicons.arrays import Ints, Records
from lexicons.lm.binding import bind, bind_transcripts
from lexicons.lm.grammar import LanguageModel, LanguageModelLike
from lexicons.lm.word_graph import WordGraph
from lexicons.memory import release_freed_memory
from lexicons.pauses import SilenceLike

MOST_WORD_ARCS = 10_000_000  # each becomes some 25 arcs of states, and takes 2 kB while it is compiled
_MOST_BYTES_IN_MEMORY = 1 << 24  # of arcs being made


class GraphCompiler:
    def __init__(
        self, tying: Tying, lexicon: Lexicon, silence: SilenceLike, branching: Branching | None = None
    ) -> None:
        for phone in lexicon.phones:
            if phone.base not in tying.topologies:
                word = next(entry.word for entry in lexicon if phone in entry.phones)
                raise InputError(f"the model has no phone {phone.base!r}, which {str(word)!r} needs")
        self.lexicon = lexicon
        self.phones = PhoneTying(tying, lexicon.phones)
        self._words = Pronunciations.of(lexicon, silence)
        self._shapes = Shapes.of(tying)
        self._branching, self._branches = branching, branching and Branches(branching, lexicon)
        if self._branches:
            self._words = self._branches.placed(self._words)

    def for_transcripts(
        self, transcripts: Sequence[Sequence[str]], labelled: frozenset[str] = frozenset()
    ) -> Graph:
        """One graph with a start for each transcript, all of whose words must be in the lexicon."""
        return self.compile(bind_transcripts(transcripts, self.lexicon, labelled))

    def for_language_model(self, lm: LanguageModelLike | LazyModel, most_ngrams: int | None = None) -> Graph:
        """The graph for a file is cached on disk, under everything that it depends on.

        With `most_ngrams`, an n-gram model is pruned to that many beyond its words.
        """

        def make(model: LanguageModel) -> dict[str, Records]:
            if most_ngrams and isinstance(model, NgramModel):
                model = model.pruned(most_ngrams)
            grammar = [bind(model, self.lexicon)]  # in a list, so that `compile` can free it
            if (arcs := len(grammar[0].src)) > MOST_WORD_ARCS:
                raise InputError(
                    f"with this lexicon the language model has {arcs:,} arcs, and a graph can take "
                    f"{MOST_WORD_ARCS:,}; decode with a smaller one, and rescore the lattices with this"
                )
            return self.compile(grammar.pop()).arrays()

        ingredients = chain([f"graph {most_ngrams}".encode()], self._ingredients())
        return Graph.from_arrays(LazyModel.of(lm).derived(ingredients, make))

    def compile(self, grammar: WordGraph, entries: Ints | None = None) -> Graph:
        """With `entries`, the grammar's arcs and the graph's marks number those and not the lexicon's."""
        # Each level is dropped as soon as the next is made.
        phones = spell_out(grammar, self._words if entries is None else self._words.take(entries))
        del grammar
        units, windows = add_context(phones, self._contexts)
        del phones
        tied, shapes, marks = self.phones, self._shapes, None
        if branches := self._branches:
            units, windows = branches.added(units, windows)
            tied, shapes, marks = branches.phones, branches.shapes, branches.marks
        release_freed_memory()
        with SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as file:
            expansion = expand_states(units, windows, tied, shapes, file, marks)
            del units
            release_freed_memory()
            graph = expansion.graph(file)
        bounds, spelled = self.lexicon.spellings
        last = spelled[bounds[1:] - 1] if entries is None else spelled[bounds[entries + 1] - 1]
        return out_of_step(graph, tied.tying, np.append(False, self.phones.ends_scope[last]))

    @cached_property
    def _contexts(self) -> Contexts:
        contexts = Contexts.of(self.phones)
        return self._branches.contexts(contexts) if self._branches else contexts

    def _ingredients(self) -> Iterator[bytes]:
        tying = self._branching.tying if self._branching else self.phones.tying
        yield repr(self._branching and self._branching.paths).encode()
        symbols = [entry.word for entry in self.lexicon], self.lexicon.phones
        yield msgspec.json.encode([symbols, tying.topologies, tying.left, tying.right])
        if own := tying.coupling:
            yield from (
                repr((own.slack, own.across, own.chains, own.weight, own.gestures)).encode(),
                own.table.tobytes(),
            )
        for tree in tying.trees:
            yield from (msgspec.json.encode(tree.questions), tree.roots.tobytes(), tree.splits.tobytes())
        yield from (np.ascontiguousarray(array).tobytes() for array in self._words)
