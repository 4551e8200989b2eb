"""Word error after adapting to a speaker, from one utterance upward, on that speaker's other utterances."""

import logging
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import bridge
from benchmarks.measure import make_parser, save
from bridge import Corpus, Model, Utterance
from bridge.recipes import an4, librispeech

FSDD = Path(__file__).parents[1] / "egs/fsdd"
DIGITS = ["ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"]
BEAMS = bridge.Beams(lattice_beam=0.1)  # only the best path is scored
DEFAULTS = {"combined": {}, "combined, unsupervised": {"unsupervised": True}}
ROWS = DEFAULTS | {name: {"method": name} for name in ("map", "map-vfs", "mllr", "transitions", "vtln")}

Fold = tuple[Corpus, list[Utterance]]  # one speaker's utterances to test on, and others to adapt to


def folds(corpus: Corpus, count: int) -> Iterator[Fold]:
    """Every utterance is tested once."""
    for speaker, spoken in groupby(corpus, key=lambda utterance: utterance.speaker):
        own = list(spoken)
        random.Random(speaker).shuffle(own)
        for fold in range(count):
            first, stop = len(own) * fold // count, len(own) * (fold + 1) // count
            yield Corpus(own[first:stop]), own[stop:] + own[:first]


def table(
    model: Model, lm: Path, parts: Sequence[Fold], sizes: Sequence[int], rows: dict, alone: bool
) -> dict:
    """With `alone`, a further row decodes each utterance as if nothing else of its speaker were at hand."""
    reference = Corpus(utterance for test, _ in parts for utterance in test)

    def scored(models: Sequence[Model], apart: bool) -> bridge.Score:
        texts = {}
        for own, (test, _) in zip(models, parts, strict=True):
            heard = Corpus(replace(u, speaker=u.id) for u in test) if apart else test
            results = bridge.Recognizer(own, lm, beams=BEAMS, jobs=1).decode_all(heard)
            texts |= {x.id: x.best().text for x in results if not isinstance(x, bridge.Failure)}
        return bridge.score(reference, texts, same={"OH": "O"})

    before = {apart: scored([model] * len(parts), apart) for apart in {False, alone}}
    results: dict = {
        "words": before[False].total.words,
        "unadapted": {"alone" if apart else "together": round(x.wer, 2) for apart, x in before.items()},
        "seconds": {
            n: round(sum(Corpus(rest[:n]).duration for _, rest in parts) / len(parts), 1) for n in sizes
        },
    }
    print(results, flush=True)
    for name, options in rows.items():
        for size in sizes:
            start = time.process_time()
            models = [bridge.adapt(model, Corpus(rest[:size]), lm=lm, jobs=1, **options) for _, rest in parts]
            cpu = round((time.process_time() - start) / len(parts), 2)
            for apart in {False, alone and not options}:
                after = scored(models, apart)
                change = [round(x, 2) for x in bridge.compare(before[apart], after).change]
                cell = {"wer": round(after.wer, 2), "change": change, "cpu": cpu}
                results.setdefault(row := name + ", alone" * apart, {})[size] = cell
                print(row, size, cell, flush=True)
    return results


def on_fsdd(data: Path, out: Path) -> dict:
    clips = (data / "fsdd/recordings").glob("[0-9]_*_*")
    every = [Utterance.from_file(c, DIGITS[int(c.name[0])], c.name.split("_")[1]) for c in clips]
    test = Corpus(u for u in every if u.speaker in ("theo", "yweweler"))
    train = Corpus(u for u in every if u.id not in test.transcripts)
    model = trained(out / "fsdd", train, FSDD / "lexicon.txt")
    return table(model, FSDD / "one_digit.arpa", list(folds(test, 4)), (1, 5, 30, 300), ROWS, alone=True)


def on_an4(data: Path, out: Path) -> dict:
    parts = an4(data / "an4")
    model = trained(out / "an4", Corpus([*parts.train, *parts.dev]), parts.lexicon)
    return table(model, parts.lm, list(folds(parts.test, 2)), (1, 2, 6), ROWS, alone=True)


def on_librispeech(data: Path, out: Path) -> dict:
    parts = librispeech(data / "librispeech", out)
    halves = list(folds(parts.test, 2))[::2]
    return table(Model.load("en"), parts.lm, halves, (1, 25), DEFAULTS, alone=False)


def trained(folder: Path, corpus: Corpus, lexicon: Path) -> Model:
    if not folder.exists():
        bridge.train_into(corpus, folder, lexicon)
    return Model.load(folder)


def main() -> None:
    corpora = {"fsdd": on_fsdd, "an4": on_an4, "librispeech": on_librispeech}
    parser = make_parser("adaptation", __doc__)
    parser.add_argument("--corpora", nargs="+", choices=corpora, default=corpora)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # the smallest sets are meant to be too little
    (out := arguments.out / "adaptation").mkdir(parents=True, exist_ok=True)
    for name in arguments.corpora:
        save(out / f"{name}.json", corpora[name](arguments.shared / "data", out))


if __name__ == "__main__":
    main()
