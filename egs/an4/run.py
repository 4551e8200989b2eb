"""AN4: letters and numbers, with a flat language model."""

import re
from pathlib import Path

import bridge
from bridge.recipes import Recipe, fetch
from lexicons.text import numbered_lines

URL = "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz"
SAME = {"OH": "O"}  # they sound alike, and tie under a flat language model


def read_part(root: Path, part: str) -> bridge.Corpus:
    audio = {
        path.stem: path for path in (root / "wav").glob("*/*/*") if path.suffix in (".flac", ".wav", ".sph")
    }
    transcription, utterances = root / f"etc/an4_{part}.transcription", []
    for number, line in numbered_lines(transcription):
        match = re.fullmatch(r"(.*) \((.*)\)", line)
        if not match or match[2] not in audio:
            raise bridge.InputError.at(
                transcription, number, "expected words, then a file under wav/ in brackets"
            )
        utterances.append(bridge.Utterance.from_file(audio[match[2]], match[1], audio[match[2]].parent.name))
    return bridge.Corpus(utterances)


def run(recipe: Recipe) -> dict:
    root = fetch(URL, recipe.corpus)
    train, test = read_part(root, "train"), read_part(root, "test")
    lexicon, lm = root / "etc/an4.dic", root / "etc/an4.lm"
    lm = lm if lm.exists() else root / "etc/an4.ug.lm"

    held_out = sorted({utterance.speaker for utterance in train})[::7]
    dev = bridge.Corpus(u for u in train if u.speaker in held_out)
    trial = recipe.train("model-dev", bridge.Corpus(u for u in train if u.speaker not in held_out), lexicon)
    tuned = bridge.tune(recipe.decode("dev", trial, dev, lm), dev, same=SAME)

    decoded = recipe.decode("test", recipe.train("model", train, lexicon), test, lm)
    decoded = recipe.reweigh("test-tuned", decoded, tuned.weights)
    merged = bridge.score(test, decoded, same=SAME)
    return {
        "headline": {"wer": round(merged.wer, 2)},
        "dev": tuned._asdict(),
        "test": merged.to_dict(),
        "test_unmerged": bridge.score(test, decoded).total.to_dict(),
    }


if __name__ == "__main__":
    Recipe.main(run)
