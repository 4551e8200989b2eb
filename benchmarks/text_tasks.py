"""Time lexicons, language models and decoding graphs beside Pynini, KenLM and Kaldi.

The graphs need the models that `tools/bench librispeech` leaves.
"""

import json
import shutil
from pathlib import Path

from benchmarks import language_models, lexicon_fsts
from benchmarks.kaldi_steps import kaldi_step
from benchmarks.measure import make_parser, python, save
from lexicons import make_lm

OUR_GRAPH = """
import bridge, sys
graph = bridge.Recognizer(*sys.argv[1:3], lexicon=sys.argv[3]).space.graph
print(len(graph), len(graph.arcs))
"""
THEIR_LANG = 'kaldi.make_lang(kaldi.read("../lexicon.txt"), pathlib.Path(sys.argv[2]))'


def graphs(flags, lms: dict[str, Path]) -> dict:
    """Ours runs from the dictionary and ARPA files. Kaldi's graph stage starts from L and G."""
    work, results = flags.out / "librispeech", {}
    kaldi = work / "kaldi-graphs"
    shutil.copytree(
        work / "kaldi", kaldi, ignore=shutil.ignore_patterns("*.ark", "*.fsts", "lat*"), dirs_exist_ok=True
    )
    env = {"PBRIDGE_CACHE": str(work / "cache")}
    lexicon = flags.shared / "data/librispeech/lexicon.txt"
    for name, lm in lms.items():
        shutil.rmtree(work / "cache", ignore_errors=True)
        ours = python(OUR_GRAPH, work / "model", lm, lexicon, env=env)
        results[name] = {
            "kaldi_lang": kaldi_step(flags, kaldi, THEIR_LANG, lm).figures(),
            "kaldi": kaldi_step(flags, kaldi, 'kaldi.make_graph("sat")').figures(),
            "ours": ours.figures() | dict(zip(("nodes", "arcs"), map(int, ours.output.split()), strict=True)),
        }
    return results


def main() -> None:
    parser = make_parser("text", __doc__)
    parser.add_argument("--kenlm", type=Path, default=".bench/kenlm/build/bin")
    flags = parser.parse_args()
    data, out = flags.shared / "data", flags.out / "text"
    out.mkdir(parents=True, exist_ok=True)
    cmudict, texts = lexicon_fsts.write_cmudict(out), language_models.write_gutenberg(data, out)
    results = {
        "networks": lexicon_fsts.networks(cmudict),
        "schemes": lexicon_fsts.scheme_times(cmudict),
        "lang": lexicon_fsts.lang_directories(cmudict, data, out),
        "kneser_ney": language_models.against_kenlm(flags.kenlm, *texts),
        "class_bigrams": language_models.class_bigrams(*texts),
        "prosodic_bigrams": language_models.prosodic_bigrams(data),
    }
    if (flags.out / "librispeech/model").exists():
        (out / "upper.txt").write_text(texts[0].read_text().upper())  # as Kaldi's lexicon is
        make_lm(
            out / "upper.txt",
            out / "trigram.arpa",
            vocabulary=data / "librispeech/lexicon.txt",
            overwrite=True,
        )
        lms = {"20k bigram": flags.out / "librispeech/bigram.arpa", "trigram": out / "trigram.arpa"}
        results["graphs"] = graphs(flags, lms)
    save(flags.out / "text.json", results)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
