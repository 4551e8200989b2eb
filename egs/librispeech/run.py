"""LibriSpeech's test-clean, split by speaker into training, development and test sets."""

from pathlib import Path

import bridge
from bridge.recipes import Recipe, fetch
from lexicons.text import numbered_lines

OPENSLR = "https://www.openslr.org/resources"
HELD_OUT = {"dev": {"260", "1580", "4970", "5105"}, "test": {"4446", "5683", "7021", "8230"}}


def read_parts(root: Path) -> dict[str, bridge.Corpus]:
    """From the makers' `test-clean` folder, or from one that is already split."""
    parts = {"train": [], "dev": [], "test": []}
    top = root / "test-clean" if (root / "test-clean").exists() else root
    for transcript in top.rglob("*.trans.txt"):
        speaker, audio = (
            transcript.name.split("-")[0],
            {path.stem: path for path in transcript.parent.iterdir()},
        )
        part = next((name for name, speakers in HELD_OUT.items() if speaker in speakers), "train")
        for number, line in numbered_lines(transcript):
            name, _, text = line.partition(" ")
            if name not in audio:
                raise bridge.InputError.at(transcript, number, f"{name} has no audio")
            parts[part].append(bridge.Utterance.from_file(audio[name], text, speaker))
    return {name: bridge.Corpus(utterances) for name, utterances in parts.items()}


def run(recipe: Recipe) -> dict:
    root = fetch(f"{OPENSLR}/12/test-clean.tar.gz", recipe.corpus)
    parts, lexicon, lm = read_parts(root), root / "lexicon.txt", root / "bigram-20k.arpa.gz"
    if not lexicon.exists():
        lexicon = fetch(f"{OPENSLR}/11/librispeech-lexicon.txt", recipe.out / "lexicon.txt")
    if not lm.exists():
        lm = fetch(f"{OPENSLR}/11/3-gram.pruned.3e-7.arpa.gz", recipe.out / "3-gram.pruned.3e-7.arpa.gz")

    model = recipe.train("model", parts["train"], lexicon)
    tuned = bridge.tune(recipe.decode("dev", model, parts["dev"], lm), parts["dev"])
    decoded = recipe.decode("test", model, parts["test"], lm)
    result = bridge.score(parts["test"], recipe.reweigh("test-tuned", decoded, tuned.weights))
    return {
        "headline": {"wer": round(result.wer, 2)},
        "language_model": lm.name,
        "dev": tuned._asdict(),
        "test": result.to_dict(),
    }


if __name__ == "__main__":
    Recipe.main(run)
