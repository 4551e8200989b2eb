"""GRID: commands of six words, with video (Cooke, Barker, Cunningham and Shao)."""

import zlib
from pathlib import Path

from bridge.corpus.audio import SOUND_SUFFIXES, VIDEO_SUFFIXES
from bridge.corpus.sidecars import visible_files
from bridge.corpus.utterance import Corpus, Utterance
from lexicons import InputError
from lexicons.text import numbered_lines

_PAUSES = ("sil", "sp")


def grid(root: Path, mouth: tuple[int, ...] | None = None) -> tuple[Corpus, Corpus, Corpus]:
    """One speaker's sentences, split 60/20/20 for training, development and test.

    Each has an `.align` file and a video somewhere below the root, and perhaps its sound apart.
    """
    files = sorted(visible_files(root))
    aligns, videos, sounds = (
        {path.stem: path for path in files if path.suffix.lower() in suffixes}
        for suffixes in ({".align"}, VIDEO_SUFFIXES, SOUND_SUFFIXES)
    )
    # Names follow the words, so their own order would keep some words out of training.
    names = sorted(aligns.keys() & videos.keys(), key=lambda name: zlib.crc32(name.encode()))
    if len(names) < 5:
        raise InputError.at(root, None, "expected one GRID speaker's videos and .align files")

    def utterance(name: str) -> Utterance:
        words = (line.split()[-1] for _, line in numbered_lines(aligns[name]))
        text = " ".join(word for word in words if word not in _PAUSES)
        own = Utterance.from_file(sounds.get(name, videos[name]), text, root.name or "grid")
        return own.with_video(videos[name], mouth=mouth)

    fifth = len(names) // 5
    train, development, test = names[2 * fifth :], names[:fifth], names[fifth : 2 * fifth]
    return Corpus(map(utterance, train)), Corpus(map(utterance, development)), Corpus(map(utterance, test))
