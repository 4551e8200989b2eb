"""Several decodings of one corpus, voted into a folder of results (H11)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from bridge.corpus.utterance import identifier
from bridge.lattice.files import LatticesLike, read_lattices
from bridge.lattice.outputs import Transcript, write_transcripts
from bridge.lattice.voting import rover
from bridge.runtime.failures import Failure, Outcome, read_failures
from lexicons import InputError
from lexicons.storage import output_folder
from lexicons.text import AnyPath


def vote(
    decodings: Sequence[LatticesLike], out: AnyPath, *, trust: float = 0.0, overwrite: bool = False
) -> Outcome:
    """Write the `text`, `words.ctm` and `failures.tsv` of `rover`. List the best recogniser first.

    Those that have no result for an utterance abstain.
    """
    if isinstance(decodings, str | Path) or len(decodings) < 2:
        raise InputError("a vote needs two decodings or more")
    with output_folder(out, overwrite) as folder:
        return write_transcripts(folder, _winners(decodings, trust))


def _winners(decodings: Sequence[LatticesLike], trust: float) -> Iterator[Transcript | Failure]:
    ballots, failures = defaultdict[str, list[Transcript]](list), dict[str, Failure]()
    for decoding in decodings:
        earlier = read_failures(Path(decoding)) if isinstance(decoding, str | Path) else []
        for found in chain(earlier, read_lattices(decoding)):
            if isinstance(found, Failure):
                failures.setdefault(found.utterance, found)
            else:
                ballots[identifier(found.id)].append(Transcript.of(found, found.best()))
    yield from (failure for id, failure in failures.items() if id not in ballots)
    for id, own in ballots.items():
        won = rover([" ".join(x.words) if x.intervals is None else x.intervals for x in own], trust=trust)
        intervals = None if any(x.intervals is None for x in own) else won
        partial = all(x.partial for x in own)
        yield Transcript(id, [word.label for word in won], intervals, own[0].origin, partial, [])
