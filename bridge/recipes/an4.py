"""AN4: letters and numbers, spoken into a close microphone."""

import re
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.utterance import Corpus, Utterance
from bridge.recipes.recipe import fetch
from lexicons import InputError
from lexicons.text import numbered_lines

_URL = "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz"


class An4(NamedTuple):
    train: Corpus
    dev: Corpus  # every seventh speaker of the makers' training set
    test: Corpus
    lexicon: Path
    lm: Path


def an4(root: Path) -> An4:
    """Fetched if the folder does not exist."""
    root = fetch(_URL, root)
    train, lm = _part(root, "train"), root / "etc/an4.lm"
    held_out = sorted({utterance.speaker for utterance in train})[::7]
    return An4(
        Corpus(u for u in train if u.speaker not in held_out),
        Corpus(u for u in train if u.speaker in held_out),
        Corpus(_part(root, "test")),
        root / "etc/an4.dic",
        lm if lm.exists() else root / "etc/an4.ug.lm",
    )


def _part(root: Path, part: str) -> list[Utterance]:
    audio = {
        path.stem: path for path in (root / "wav").glob("*/*/*") if path.suffix in (".flac", ".wav", ".sph")
    }
    transcription, utterances = root / f"etc/an4_{part}.transcription", []
    for number, line in numbered_lines(transcription):
        match = re.fullmatch(r"(.*) \((.*)\)", line)
        if not match or match[2] not in audio:
            raise InputError.at(transcription, number, "expected words, then a file under wav/ in brackets")
        utterances.append(Utterance.from_file(audio[match[2]], match[1], audio[match[2]].parent.name))
    return utterances
