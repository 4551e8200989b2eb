"""Binding words to a lexicon's entries: what may be said, from a language model or from transcripts."""

import logging
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from lexicons.arrays import distinct_rows, offsets_of, ranges
from lexicons.errors import InputError
from lexicons.forms import form_costs
from lexicons.fst import BACKOFF, Fst, make_arcs
from lexicons.lexicon import Lexicon
from lexicons.lexicon_fst import word_symbols
from lexicons.lm.grammar import LanguageModelLike, as_language_model
from lexicons.lm.texts import JOINER
from lexicons.lm.word_graph import NO_ENTRY, WordGraph, agreeing
from lexicons.lookup import UNKNOWN
from lexicons.text import listed

logger = logging.getLogger(__name__)

_LEAST_OVERLAP = 0.05


def bind_transcripts(
    transcripts: Sequence[Sequence[str]], lexicon: Lexicon, labelled: frozenset[str] = frozenset()
) -> WordGraph:
    """A separate chain, with a start of its own, for each transcript.

    A tag is left to the search unless the transcript writes it somewhere, or it is among the `labelled`.
    """
    bounds = offsets_of([len(words) + 1 for words in transcripts])
    final = np.full(bounds[-1], np.inf)
    final[bounds[1:] - 1] = 0
    stated = [labelled | lexicon.index.stated(words) for words in transcripts]
    variants = [found for pair in zip(transcripts, stated, strict=True) for found in _choices(*pair, lexicon)]
    src = np.repeat(np.flatnonzero(final), np.array([len(entries) for entries in variants], np.int64))
    entry = np.array([number for entries in variants for number in entries], np.int64)
    graph = WordGraph(src, src + 1, entry, np.zeros(len(src)), final, bounds[:-1])
    return agreeing(graph, lexicon, stated, np.searchsorted(bounds, src, side="right") - 1)


def _choices(words: Sequence[str], stated: frozenset[str], lexicon: Lexicon) -> list[list[int]]:
    return [entries_for(word, stated, lexicon, n == 0, n == len(words) - 1) for n, word in enumerate(words)]


def entries_for(word: str, stated: frozenset[str], lexicon: Lexicon, first: bool, last: bool) -> list[int]:
    """Unless a transcript says otherwise, its `first` word begins a phrase and its `last` ends one."""
    entries = lexicon.find(word, stated)
    for edge in ["initial"] * first + ["final"] * last:
        if edge in lexicon.index.tags - stated:
            entries = [n for n in entries if lexicon.entries[n].word.tag(edge)] or entries
    return entries


def bind(lm: LanguageModelLike, lexicon: Lexicon) -> WordGraph:
    """The model's graph, with an arc for each pronunciation. Words that the lexicon lacks are left out."""
    fst = _split_composites(as_language_model(lm).to_fst(), lexicon)
    words = fst.input_symbols[1:]
    stated = lexicon.index.stated(words)
    variants = [[NO_ENTRY], *(lexicon.find(word, stated) for word in words)]
    _check_overlap(
        [word for word, found in zip(words, variants[1:], strict=True) if not found], words, lexicon
    )
    bounds = offsets_of([len(entries) for entries in variants])
    counts = np.diff(bounds)[fst.arcs["ilabel"]]
    entry = np.array([n for entries in variants for n in entries])[ranges(bounds[fst.arcs["ilabel"]], counts)]
    src, dst, cost = (np.repeat(fst.arcs[field], counts) for field in ("src", "dst", "cost"))
    if stated:  # the model has already counted the tags that it states
        forms = [*form_costs(lexicon).tolist(), 0.0]
        counted = np.array([min((forms[n] for n in entries), default=0.0) for entries in variants])
        cost = cost - np.repeat(counted[fst.arcs["ilabel"]], counts)
    start = np.zeros(1, np.int64)
    graph = WordGraph(src.astype(np.int64), dst.astype(np.int64), entry, cost.astype(float), fst.final, start)
    return agreeing(graph, lexicon, [stated], np.broadcast_to(start, len(src)))


def grammar_fst(lm: LanguageModelLike, lexicon: Lexicon) -> Fst:
    """G, over the words of the lexicon's L. Its back-off arcs read `#0`."""
    graph, (symbols, labels) = bind(lm, lexicon), word_symbols(lexicon)
    first = np.zeros(len(lexicon) + 1, bool)  # of a word's pronunciations
    first[np.unique(labels, return_index=True)[1]] = first[NO_ENTRY] = True
    kept = first[graph.entry]
    src, dst, entry, cost = graph.src[kept], graph.dst[kept], graph.entry[kept], graph.cost[kept]
    inputs, outputs = (np.append(labels, backoff)[entry] for backoff in (symbols.index(BACKOFF), 0))
    return Fst(make_arcs(src, dst, inputs, outputs, cost), graph.final.astype(np.float32), symbols, symbols)


def words_of(vocabulary: Iterable[str]) -> set[str]:
    return {word for token in vocabulary for word in token.split(JOINER)} - {UNKNOWN, UNKNOWN.upper()}


def narrowed(lexicon: Lexicon, tokens: Collection[str]) -> Lexicon:
    """Without the words that a language model of these tokens cannot use, which may be a million.

    One that has few of them stays whole, so that `bind` can tell whether the two belong together.
    """
    kept = lexicon.restricted({*tokens, *words_of(tokens)})
    return kept if len({entry.word.plain for entry in kept}) > 4 * _LEAST_OVERLAP * len(tokens) else lexicon


def _check_overlap(missing: list[str], words: Sequence[str], lexicon: Lexicon) -> None:
    words, missing = ([word for word in own if word.lower() != UNKNOWN] for own in (words, missing))
    shared, smaller = len(words) - len(missing), min(len(words), len({entry.word.plain for entry in lexicon}))
    if shared <= _LEAST_OVERLAP * smaller:
        raise InputError(
            f"the lexicon has only {shared} of the language model's {len(words)} words: are they in the "
            f"same language and script? It lacks {listed(missing)}"
        )
    if missing:
        message = "The lexicon lacks %d of the language model's %d words, which cannot be recognised: %s"
        logger.warning(message, len(missing), len(words), listed(missing))


def _split_composites(fst: Fst, lexicon: Lexicon) -> Fst:
    """With a chain of arcs for each token such as `of+the` that the lexicon has only in parts."""
    runs = {
        label: token.split(JOINER)
        for label, token in enumerate(fst.input_symbols)
        if JOINER in token and token not in lexicon and all(part in lexicon for part in token.split(JOINER))
    }
    if not runs:
        return fst
    kept = [token for label, token in enumerate(fst.input_symbols) if label not in runs]
    symbols = list(dict.fromkeys([*kept, *(part for parts in runs.values() for part in parts)]))
    ids = {symbol: label for label, symbol in enumerate(symbols)}
    arcs, states, chains = fst.arcs.copy(), len(fst.final), list[tuple[int, int, int]]()
    at = np.flatnonzero(np.isin(arcs["ilabel"], list(runs)))
    ends, which = distinct_rows(np.column_stack([arcs["ilabel"][at], arcs["dst"][at]]))
    entrances = []
    for label, dst in ends.tolist():
        path = [*range(states, states + len(runs[label]) - 1), dst]
        chains += zip(path, path[1:], map(ids.__getitem__, runs[label][1:]), strict=False)
        entrances.append(states)
        states += len(path) - 1
    arcs["dst"][at] = np.array(entrances, np.int64)[which]
    heads = [ids[runs[label][0] if label in runs else token] for label, token in enumerate(fst.input_symbols)]
    arcs["ilabel"] = arcs["olabel"] = np.array(heads)[arcs["ilabel"]]
    src, dst, labels = np.array(chains, np.int64).reshape(-1, 3).T
    final = np.pad(fst.final, (0, states - len(fst.final)), constant_values=np.inf)
    return Fst(np.concatenate([arcs, make_arcs(src, dst, labels, labels, 0)]), final, symbols, symbols)
