"""LibriSpeech's test-clean, split by speaker as several recipes use it."""

from itertools import chain
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.labelling import with_labels
from bridge.corpus.prosody_tables import PROSODY_FILE
from bridge.corpus.utterance import Corpus, Utterance
from bridge.recipes.recipe import fetch
from lexicons import InputError
from lexicons.text import numbered_lines

_OPENSLR = "https://www.openslr.org/resources"
_HELD_OUT = {"dev": {"260", "1580", "4970", "5105"}, "test": {"4446", "5683", "7021", "8230"}}


class LibriSpeech(NamedTuple):
    train: Corpus
    dev: Corpus
    test: Corpus
    lexicon: Path
    lm: Path


def librispeech(root: Path, downloads: Path) -> LibriSpeech:
    """From the makers' `test-clean` folder, or one that is already split. What it lacks is fetched.

    A `prosody.tsv` in the folder labels the utterances.
    """
    root = fetch(f"{_OPENSLR}/12/test-clean.tar.gz", root)
    parts: dict[str, list[Utterance]] = {"train": [], "dev": [], "test": []}
    for transcript in (root / "test-clean" if (root / "test-clean").exists() else root).rglob("*.trans.txt"):
        speaker = transcript.name.split("-")[0]
        audio = {path.stem: path for path in transcript.parent.iterdir()}
        part = next((name for name, speakers in _HELD_OUT.items() if speaker in speakers), "train")
        for number, line in numbered_lines(transcript):
            name, _, text = line.partition(" ")
            if name not in audio:
                raise InputError.at(transcript, number, f"{name} has no audio")
            parts[part].append(Utterance.from_file(audio[name], text, speaker))
    if not any(parts.values()):
        raise InputError(
            f"{root} holds no *.trans.txt. To download test-clean, name a folder that does not exist"
        )
    lexicon, lm = root / "lexicon.txt", root / "bigram-20k.arpa.gz"
    if not lexicon.exists():
        lexicon = fetch(f"{_OPENSLR}/11/librispeech-lexicon.txt", downloads / "lexicon.txt")
    if not lm.exists():
        lm = fetch(f"{_OPENSLR}/11/3-gram.pruned.3e-7.arpa.gz", downloads / "3-gram.pruned.3e-7.arpa.gz")
    corpus = Corpus(chain.from_iterable(parts.values()))
    if (root / PROSODY_FILE).exists():
        corpus = with_labels(corpus, root / PROSODY_FILE)
    train, dev, test = (corpus.subset({utterance.id for utterance in own}) for own in parts.values())
    return LibriSpeech(train, dev, test, lexicon, lm)
