"""What asynchrony costs in decoding, on one core, with the tuned models of egs/audiovisual."""

import tempfile
import time
from pathlib import Path

import soundfile

import bridge
from benchmarks.measure import PBRIDGE, make_parser, measure, save
from bridge.cli.reports import table
from bridge.recipes import babble, grid, in_noise, librispeech

RATE, GRAMMAR = 16000, Path(__file__).parents[1] / "egs/audiovisual/commands.gram"
SYSTEMS = ("synchronous", "coupled_1", "coupled_2", "articulatory")


def written(corpus: bridge.Corpus, folder: Path) -> Path:
    (folder / "speaker").mkdir(parents=True)
    rows = ["id\tvideo\tmouth"]
    for utterance in corpus:
        soundfile.write(folder / "speaker" / f"{utterance.id}.wav", utterance.load(RATE), RATE, "FLOAT")
        rows.append(f"{utterance.id}\t{utterance.recording.video}\t{utterance.labels['mouth']}")
    (folder / "utterances.tsv").write_text("\n".join(rows), encoding="utf-8")
    return folder


def costs(models: dict[str, Path], folder: Path, repeats: int) -> dict:
    """The least CPU seconds of several runs, taken in turn. `search` has the raw features in memory."""
    corpus, times = bridge.remembered(bridge.read_corpus(folder)), {name: ([], []) for name in models}
    list(bridge.Recognizer(models[SYSTEMS[0]], GRAMMAR, jobs=1).decode_all(corpus))
    for name, model in [*models.items()] * repeats:
        start = time.process_time()
        for lattice in bridge.Recognizer(model, GRAMMAR, jobs=1).decode_all(corpus):
            lattice.best()
        times[name][0].append(time.process_time() - start)
        flags = "--lm", GRAMMAR, "--overwrite", "--jobs", 1
        times[name][1].append(measure(PBRIDGE, "decode", model, folder, folder.with_name("out"), *flags).cpu)
    least = {
        name: dict(zip(("search", "command"), map(min, own), strict=True)) for name, own in times.items()
    }
    return {
        name: {part: [round(x, 2), round(x / least[SYSTEMS[0]][part], 2)] for part, x in own.items()}
        for name, own in least.items()
    }


def main() -> None:
    parser = make_parser("audiovisual", __doc__)
    parser.add_argument("recipe", type=Path, help="the --out of egs/audiovisual")
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    _, _, test = grid(flags.shared / "data/grid")
    noise = babble(librispeech(flags.shared / "data/librispeech", flags.out).train)[1]
    results = {}
    with tempfile.TemporaryDirectory() as work:
        for condition, corpus in (("clean", test), ("4dB", in_noise(test, noise, 4))):
            models = {name: flags.recipe / f"{name}-{condition}-model" for name in SYSTEMS}
            results[condition] = costs(models, written(corpus, Path(work, condition)), flags.repeats)
    save(flags.out / "audiovisual.json", results)
    rows = [
        (f"{condition}, {name}", *own["search"], *own["command"])
        for condition, systems in results.items()
        for name, own in systems.items()
    ]
    print(table([("", "search", "ratio", "command", "ratio"), *rows], numeric=True))


if __name__ == "__main__":
    main()
