"""The main Python calls, each timed in a process that has already made it once on a small input."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import bridge
from benchmarks.sizes import Inputs
from lexicons import Lexicon, NgramModel, kneser_ney, schemes


class Call(NamedTuple):
    argument: Callable[[Inputs], Any]  # which is not timed
    run: Callable[[Any], object]


def _lexicon(inputs: Inputs) -> Lexicon:
    return Lexicon.read(inputs.lexicon_txt)


def _lattice(inputs: Inputs) -> bridge.Lattice:
    return bridge.Lattice.load(inputs.lattice / "lattices/long.npz")


CALLS = {
    "Lexicon.read": Call(lambda x: x.lexicon_txt, Lexicon.read),
    "schemes.final_rhyme": Call(_lexicon, schemes.final_rhyme),
    "Lexicon.to_fst": Call(_lexicon, Lexicon.to_fst),
    "Lexicon.to_network": Call(_lexicon, Lexicon.to_network),
    "kneser_ney": Call(lambda x: x.text_txt, kneser_ney),
    "NgramModel.read": Call(lambda x: x.trigram_arpa, NgramModel.read),
    "read_corpus": Call(lambda x: x.train, bridge.read_corpus),
    "Aligner.align": Call(
        lambda x: (bridge.Aligner("en", jobs=1), bridge.read_corpus(x.recording)),
        lambda pair: pair[0].align(pair[1]),
    ),
    "Lattice.best": Call(_lattice, lambda x: x.best().intervals),
    "Lattice.nbest": Call(_lattice, lambda x: x.nbest(100)),
    "Lattice.posteriors": Call(_lattice, bridge.Lattice.posteriors),
    "Lattice.prune": Call(_lattice, lambda x: x.prune(3)),
    "Lattice.confusion_network": Call(_lattice, bridge.Lattice.confusion_network),
    "Lattice.oracle": Call(
        lambda x: (_lattice(x), (x.recording / "long.txt").read_text()), lambda pair: pair[0].oracle(pair[1])
    ),
    "Lattice.rescore": Call(_lattice, lambda x: x.rescore(length=lambda arc: arc.end - arc.start)),
}

if __name__ == "__main__":
    name, shared, out, size = sys.argv[1:]
    for own in ("small", size):
        argument = CALLS[name].argument(Inputs(Path(shared), Path(out), own))
        start = time.process_time()
        try:
            CALLS[name].run(argument)
        except bridge.InputError as error:
            print(f"{name} refuses: {error}", file=sys.stderr)
    print(time.process_time() - start)
