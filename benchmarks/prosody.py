"""What explicit durations and prosody cost in decoding, with the models that egs/prosody trained."""

import json
import tempfile
from pathlib import Path

from benchmarks.measure import PBRIDGE, make_parser, measure, python, save
from bridge.recipes import librispeech

SYSTEMS = {
    "no durations": ("IND", None),
    "durations": ("IND+durations", None),
    "plain": ("plain", None),
    "H3 and H5": ("H3", "lm/large-H5.npz"),
}
_API = """
import sys, time, bridge
corpus, recognizer = bridge.read_corpus(sys.argv[2]), bridge.Recognizer(sys.argv[1], sys.argv[3], jobs=1)
recognizer.decode(corpus.utterances[0])
start = time.process_time()
recognizer.decode(corpus.utterances[0])
print(round(time.process_time() - start, 2))
"""


def main() -> None:
    parser = make_parser("prosody", __doc__)
    parser.add_argument("recipe", type=Path, help="the output of egs/prosody")
    flags, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as work:
        data = librispeech(flags.shared / "data/librispeech", flags.recipe)
        corpus, env = Path(work, "test"), {"PBRIDGE_CACHE": f"{work}/cache"}
        for utterance in data.test:
            link = corpus / utterance.speaker / utterance.recording.audio.source.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(utterance.recording.audio.source)
        for name, (model, lm) in SYSTEMS.items():
            model, lm = flags.recipe / model, flags.recipe / lm if lm else data.lm
            first = python(_API, model, corpus, lm, env=env)
            command = PBRIDGE, "decode", model, corpus, Path(work, name), "--lm", lm, "--jobs", 1
            results[name] = {
                "graph": first.figures(),
                "one utterance, in a running process": float(first.output),
                "test set": measure(*command, env=env).figures(),
            }
    save(flags.out / "prosody.json", results)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
