"""The k2 engine's speed by stage, for batches of 1, 10 and 100 utterances, beside the native engine's.

The built-in model searches a loop of AN4's words, once and without adaptation.
"""

import time
from collections import Counter
from collections.abc import Callable
from unittest.mock import patch

import k2
import torch

import bridge
from benchmarks.measure import make_parser, save
from bridge.acoustic.model import side_by_side
from bridge.acoustic.torch_densities import TorchDensities
from bridge.cli.reports import table
from bridge.features.extraction import extract
from bridge.recipes.an4 import an4
from bridge.runtime.executors import workers
from bridge.search.engine import Query, open_engine
from bridge.search.space import Beams
from lexicons import NgramModel

UTTERANCES = 100


def main() -> None:
    parser = make_parser("k2", __doc__)
    parser.add_argument("--device", default="cpu")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    corpus = bridge.Corpus(an4(flags.shared / "data/an4").test.utterances[:UTTERANCES])
    recognizer = bridge.Recognizer("en", NgramModel.flat(corpus.token_counts()))
    model, spent = recognizer.model.acoustic, Counter()
    with workers(1) as pool:
        sources = [stream.source for stream in model.streams]
        speeches, _ = extract(list(corpus.speaker_groups()), sources, model.sampling_rate, pool)
    speeches = [speech.projected([stream.projection for stream in model.streams]) for speech in speeches]
    queries = [Query(frames) for speech in speeches for frames in speech.split(side_by_side(speech.streams))]

    def timed(stage: str, function: Callable) -> Callable:
        def run(*arguments: object, **options: object) -> object:
            start, result = time.perf_counter(), function(*arguments, **options)
            if flags.device != "cpu":
                torch.cuda.synchronize()
            spent[stage] += time.perf_counter() - start
            return result

        return run

    results = {}
    with (
        patch.object(TorchDensities, "__call__", timed("densities", TorchDensities.__call__)),
        patch.object(k2, "intersect_dense_pruned", timed("search", k2.intersect_dense_pruned)),
    ):
        for name, size in (("native", 1), ("k2", 1), ("k2", 10), ("k2", 100)):
            search = timed("all", open_engine(name, flags.device if name == "k2" else "cpu").search)
            search(recognizer.space, model.unadapted_densities, queries[:1], Beams())  # prepares the graph
            spent.clear()
            for first in range(0, len(queries), size):
                search(recognizer.space, model.unadapted_densities, queries[first : first + size], Beams())
            results[f"{name}, {size}"] = {stage: round(corpus.duration / own) for stage, own in spent.items()}
    save(flags.out / "k2.json", results)
    stages = ("densities", "search", "all")
    rows = ([name, *(own.get(stage, "") for stage in stages)] for name, own in results.items())
    print(table([["times real time", *stages], *rows], numeric=True))


if __name__ == "__main__":
    main()
