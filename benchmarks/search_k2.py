"""k2 by itself on Kaldi's graph and likelihoods. Prints the CPU time of the search alone, and each best cost.

Usage: python -m benchmarks.search_k2 KALDI_OUT
"""

import json
import sys
import time
from pathlib import Path

import k2
import kaldiio
import numpy as np
import torch

from benchmarks import kaldi_files as kaldi


def epsilon_free(table: np.ndarray, finals: np.ndarray) -> k2.Fsa:
    start, end = table[0, 0], table[:, :2].max() + 1
    exits = np.column_stack([finals[:, 0], np.tile([end, -2, -1], (len(finals), 1)), finals[:, 1]])
    table = np.vstack([table, exits])
    states = table[:, :2]
    states[:] = np.where(states == start, 0, np.where(states == 0, start, states))
    table = table[np.argsort(table[:, 0], kind="stable")]
    scores = (-table[:, 4]).astype(np.float32).view(np.int32)
    arcs = np.column_stack([table[:, :2], table[:, 2] + 1, scores]).astype(np.int32)
    fsa = k2.Fsa(torch.from_numpy(arcs), aux_labels=torch.from_numpy(table[:, 3].astype(np.int32)))
    return k2.create_fsa_vec([k2.arc_sort(k2.connect(k2.remove_epsilon(fsa)))])


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    graph, seconds, costs = epsilon_free(*kaldi.read_hclg(folder)), 0.0, {}
    for id, likelihoods in kaldiio.load_ark(str(folder / "likes.ark")):
        scores = torch.nn.functional.pad(torch.tensor(likelihoods) / kaldi.LM_WEIGHT, (1, 0))
        dense = k2.DenseFsaVec(scores[None], torch.tensor([[0, 0, len(scores)]], dtype=torch.int32))
        start = time.process_time()
        lattice = k2.intersect_dense_pruned(
            graph, dense, kaldi.BEAM, kaldi.LATTICE_BEAM, kaldi.MIN_ACTIVE, kaldi.MAX_ACTIVE
        )
        seconds += time.process_time() - start
        costs[id] = -lattice.get_tot_scores(use_double_scores=True, log_semiring=False).item()
    print(json.dumps({"cpu": seconds, "costs": costs}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
