"""The native engine on Kaldi's graph and likelihoods, from files to word lattices on disk.

Usage: python -m benchmarks.search_native KALDI_OUT GRAPH LATTICES
"""

import sys
from pathlib import Path

import kaldiio
import numpy as np

from benchmarks import kaldi_files as kaldi
from bridge.graph.network import Graph
from bridge.lattice.lattice import SILENCE_WORD
from bridge.runtime.executors import Workers
from bridge.runtime.mapped import map_arrays
from bridge.search.engine import Query, open_engine, search_all
from bridge.search.space import Beams, SearchSpace
from bridge.search.words import word_lattice
from lexicons import Word


def main(folder: Path, graph: Path, out: Path) -> None:
    space = SearchSpace(Graph.from_arrays(map_arrays(graph)), np.zeros(0), kaldi.LM_WEIGHT)
    names = (folder / "words.txt").read_text().split()[::2]
    words, engine = [SILENCE_WORD, *map(Word, names[1:])], open_engine()
    beams = Beams(kaldi.BEAM, kaldi.LATTICE_BEAM, kaldi.MAX_ACTIVE, kaldi.MIN_ACTIVE)
    out.mkdir(exist_ok=True)
    for id, likelihoods in kaldiio.load_ark(str(folder / "likes.ark")):
        queries = [Query(likelihoods)]
        (trellis,) = search_all(
            engine, space, None, queries, beams, lambda _, found: found, Workers(), partial=True
        )
        word_lattice(trellis, words, id).save(out / f"{id}.npz")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
