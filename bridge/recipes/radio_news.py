"""The ToBI-labelled part of the Boston University Radio News corpus (LDC96S36), split by story."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.audio import AUDIO_SUFFIXES
from bridge.corpus.folder import read_files
from bridge.corpus.pronunciations import read_prn
from bridge.corpus.sidecars import by_stem, visible_files
from bridge.corpus.tobi import has_tobi
from bridge.corpus.utterance import Corpus
from lexicons import InputError
from lexicons.caching import digest
from lexicons.lookup import tokenize

# f2bs01p1 is paragraph 1 of f2b's broadcast story 1. f2bjrlp1 is from story j, which all read in the lab.
_NAME = re.compile(r"(?P<speaker>[fm]\d[a-z])(?:(?P<broadcast>s\d+)|(?P<lab>[a-z]))\w*", re.IGNORECASE)
_HELD_OUT = 0.1  # of the files, for each of dev and test


class RadioNews(NamedTuple):
    train: Corpus
    dev: Corpus
    test: Corpus
    lexicon: Path


def radio_news(root: Path, out: Path) -> RadioNews:
    """From the folder that holds the speakers' folders, at any depth. The lexicon is written into `out`."""
    if not root.is_dir():
        raise InputError.at(root, None, "no such folder; the LDC licenses this corpus as LDC96S36")
    found = visible_files(root)
    labelled = {}
    for stem, own in by_stem(found).items():  # by name, for the discs repeat some files
        sounds = [path for suffix, path in own.items() if suffix in AUDIO_SUFFIXES]
        if _NAME.fullmatch(stem.name) and has_tobi(own) and sounds:
            labelled[stem.name] = [path for path in own.values() if path not in sounds[1:]]
    part_of = _split({name: _story(name) for name in labelled})
    if len(set(part_of.values())) < 3:
        raise InputError.at(root, None, "needs three stories with audio and ToBI labels, like f2bs01p1.brk")

    def part(wanted: str) -> Corpus:
        names = (name for name in labelled if part_of[name] == wanted)
        corpus = read_files(root, [path for name in names for path in labelled[name]])
        return Corpus((replace(u, speaker=u.id[:3].lower()) for u in corpus), corpus.failures)

    train, dev, test = map(part, ("train", "dev", "test"))
    lexicon = read_prn(sorted(path for path in found if path.suffix.lower() == ".prn"))
    tokens = {token for corpus in (train, dev, test) for u in corpus for token in tokenize(u.text or "")}
    out.mkdir(parents=True, exist_ok=True)
    lexicon.with_guesses(tokens).write(out / "lexicon.txt")
    return RadioNews(train, dev, test, out / "lexicon.txt")


def _story(name: str) -> str:
    """All readings of a lab story are one, so that no test sentence is trained on."""
    parts = _NAME.fullmatch(name.lower())
    assert parts
    return parts["lab"] or parts["speaker"] + parts["broadcast"]


def _split(story_of: dict[str, str]) -> dict[str, str]:
    """Stories in an order that looks random fill test, then dev, as nearly as whole stories can."""
    sizes, share = Counter(story_of.values()), _HELD_OUT * len(story_of)
    stories, part_of = sorted(sizes, key=lambda story: digest([story.encode()])), {}
    for part in ("test", "dev"):
        size = 0
        for story in (story for story in stories if story not in part_of):
            if size + sizes[story] / 2 < share:
                part_of[story], size = part, size + sizes[story]
        if not size and (left := [story for story in stories if story not in part_of]):
            part_of[min(left, key=sizes.__getitem__)] = part
    return {name: part_of.get(story, "train") for name, story in story_of.items()}
