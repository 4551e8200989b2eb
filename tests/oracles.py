"""Slow, obvious implementations for the fast ones to be compared with. They share no code with them."""

import itertools
import math

import numpy as np

from lexicons import SILENCE, Pauses


def fst_paths(fst, most_inputs):
    """Every (inputs, outputs, cost) with at most that many input symbols."""
    leaving = {}
    for src, *arc in fst.arcs.tolist():
        leaving.setdefault(src, []).append(arc)
    stack = [(0, (), (), 0.0)]
    while stack:
        state, inputs, outputs, cost = stack.pop()
        if math.isfinite(fst.final[state]):
            yield inputs, outputs, cost + float(fst.final[state])
        for dst, ilabel, olabel, weight in leaving.get(state, []):
            more = inputs + (fst.input_symbols[ilabel],) * (ilabel > 0)
            if len(more) <= most_inputs:
                stack.append(
                    (dst, more, outputs + (fst.output_symbols[olabel],) * (olabel > 0), cost + weight)
                )


def with_syllables_and_pauses(entry, random):
    starts = (0, *(n for n in range(1, len(entry.phones)) if random.random() < 0.6))
    pauses = Pauses(random.uniform(0.1, 0.9), random.uniform(0.5, 2), random.uniform(0.5, 2))
    return entry._replace(syllables=starts, pauses=pauses)


def ways_to_say(entries, silence, edges, most_phones):
    """Every ([(word, or None for a pause, phones)], probability) for these pronunciations in turn."""
    inner = [
        (n, start) for n, e in enumerate(entries) for start in e.syllables[1:] if silence.kind == "multipath"
    ]
    places = [*range(len(entries) + 1), *inner] * (silence.kind != "none")
    plain = Pauses(silence.probability * (silence.kind != "none"))
    statistics = [edges, *(entry.pauses for entry in entries), edges]
    if silence.kind != "learned":
        statistics = [Pauses(own.after) if silence.kind == "phrasal" else plain for own in statistics]
    for count in range(most_phones - sum(len(entry.phones) for entry in entries) + 1):
        for taken in itertools.combinations(places, count):
            said, p = [], math.prod(entry.probability for entry in entries)
            for place in inner:
                p *= silence.syllable_probability if place in taken else 1 - silence.syllable_probability
            for n, (before, after) in enumerate(itertools.pairwise(statistics)):
                p *= (
                    before.after * after.pause_before
                    if n in taken
                    else (1 - before.after) * after.word_before
                )
                said += [(None, (SILENCE,))] * (n in taken)
                if n < len(entries):
                    spelled = ([*[SILENCE] * ((n, k) in taken), x] for k, x in enumerate(entries[n].phones))
                    said.append((entries[n].word, tuple(itertools.chain(*spelled))))
            yield said, p


def dag_paths(src, dst):
    """The arcs of every path from node 0 to the highest node."""
    leaving, last = {}, max(dst)
    for arc, node in enumerate(src):
        leaving.setdefault(node, []).append(arc)
    stack = [(0, [])]
    while stack:
        node, arcs = stack.pop()
        if node == last:
            yield arcs
        stack += [(dst[arc], [*arcs, arc]) for arc in leaving.get(node, [])]


def best_by_key(pairs):
    """For each key, the greatest value."""
    best = {}
    for key, value in pairs:
        best[key] = max(best.get(key, value), value)
    return best


def lattice_strings(lattice):
    """For each string of words, silences included, its best (score, times at which the words end)."""
    total, arcs = lattice.total(), list(lattice)
    return best_by_key(
        (
            tuple(arcs[a].word.plain for a in path),
            (total[path].sum(), [round(100 * arcs[a].end) for a in path]),
        )
        for path in dag_paths(lattice.src.tolist(), lattice.dst.tolist())
    )


def log_sum(scores):
    top = max(scores)
    return top + math.log(sum(math.exp(score - top) for score in scores))


def random_ngrams(random, words, order):
    """{n-gram: (log10 probability, log10 back-off)}, pruned at random but with every history present."""
    ngrams = {(word,): (-random.uniform(1, 2), -random.uniform(0.5, 1)) for word in [*words, "<s>", "</s>"]}
    for length in range(2, order + 1):
        histories = [gram for gram in ngrams if len(gram) == length - 1 and gram[-1] != "</s>"]
        for history, word in itertools.product(histories, [*words, "</s>"]):
            if random.random() < 0.45:
                ngrams[(*history, word)] = (-random.uniform(0.1, 0.4), -random.uniform(0.5, 1))
    return ngrams


def arpa_text(ngrams, order):
    by_order = [[gram for gram in ngrams if len(gram) == length] for length in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(by_order, 1))]
    for n, grams in enumerate(by_order, 1):
        lines += ["", f"\\{n}-grams:"]
        lines += [f"{ngrams[g][0]}\t{' '.join(g)}" + f"\t{ngrams[g][1]}" * (n < order) for g in grams]
    return "\n".join([*lines, "", "\\end\\", ""])


def mixture_scores(gmm, frames):
    """Log likelihoods of shape [frames, leaves]."""
    terms = (frames[:, None] - gmm.means) ** 2 / gmm.variances + np.log(2 * np.pi * gmm.variances)
    parts = np.split(np.log(gmm.weights) - terms.sum(axis=2) / 2, gmm.bounds[1:-1], axis=1)
    return np.column_stack([np.logaddexp.reduce(part, axis=1) for part in parts])
