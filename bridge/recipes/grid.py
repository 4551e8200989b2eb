"""GRID: commands of six words, with video (Cooke, Barker, Cunningham and Shao)."""

import zlib
from pathlib import Path

import numpy as np

from bridge.corpus.audio import SOUND_SUFFIXES, VIDEO_SUFFIXES
from bridge.corpus.sidecars import visible_files
from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.video import Rectangle, pictures
from lexicons import InputError
from lexicons.text import numbered_lines

_PAUSES = ("sil", "sp")
# The face from nose to chin in the makers' pictures. Smaller pictures are taken to show only that.
_FULL_WIDTH, _LOWER_FACE = 360, Rectangle(left=108, top=168, width=112, height=80)
# Left, top, width and height, as shares of it.
VIEWS = {"lips": (0.18, 0.1, 0.59, 0.68), "mouth": (0.11, 0.03, 0.75, 0.85), "face": (0, 0, 1, 1)}


def grid(root: Path, view: str = "mouth") -> tuple[Corpus, Corpus, Corpus]:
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

    _, _, height, width = pictures().describe(videos[names[0]])
    face = _LOWER_FACE if width == _FULL_WIDTH else Rectangle(0, 0, width, height)
    mouth = np.rint(np.multiply(VIEWS[view], 2 * face[2:]) + np.array([face.left, face.top, 0, 0]))

    def utterance(name: str) -> Utterance:
        words = (line.split()[-1] for _, line in numbered_lines(aligns[name]))
        text = " ".join(word for word in words if word not in _PAUSES)
        own = Utterance.from_file(sounds.get(name, videos[name]), text, root.name or "grid")
        return own.with_video(videos[name], mouth=mouth.astype(int).tolist())

    fifth = len(names) // 5
    train, development, test = names[2 * fifth :], names[:fifth], names[fifth : 2 * fifth]
    return Corpus(map(utterance, train)), Corpus(map(utterance, development)), Corpus(map(utterance, test))
