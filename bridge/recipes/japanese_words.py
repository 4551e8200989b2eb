"""Tofugu and WaniKani's recordings of Japanese words, whose two voices are not labelled."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridge.corpus.reading import read_corpus
from bridge.corpus.utterance import Corpus, Utterance
from bridge.features.pitch import track_pitch
from lexicons import InputError

_RATE = 16000
_LOWEST_FEMALE_HZ = 175.0
_PARTS = ("dev", "test", "train", "train", "test", "train", "train")


class JapaneseWords(NamedTuple):
    """A word is its reading in kana, so homophones are one word. No word is in two parts."""

    train: Corpus
    dev: Corpus
    test: Corpus
    vocabulary: list[str]


def japanese_words(root: Path) -> JapaneseWords:
    """Readings are the `kana` of `utterances.tsv`, or are in the files' names as in `仮面【かめん】.ogg`.

    The speaker, and the label `gender`, are guessed from each word's median F0.
    """
    utterances = []
    for utterance in read_corpus(root):
        named = re.search("【(.+)】", utterance.id)
        if not (kana := utterance.labels.get("kana") or (named and named[1])):
            raise InputError.at(
                root, None, f"{utterance.id} has no reading, in its name or in utterances.tsv"
            )
        gender = _gender(utterance)
        utterances.append(replace(utterance, text=kana, speaker=gender, labels={"gender": gender}))
    vocabulary = sorted({u.text for u in utterances if u.text})
    part = {word: _PARTS[n % len(_PARTS)] for n, word in enumerate(vocabulary)}
    train, dev, test = (
        Corpus(u for u in utterances if part[u.text or ""] == name) for name in ("train", "dev", "test")
    )
    return JapaneseWords(train, dev, test, vocabulary)


def _gender(utterance: Utterance) -> str:
    f0 = track_pitch(utterance.load(_RATE), _RATE).f0
    voiced = f0[~np.isnan(f0)]
    return "female" if 2 * (voiced > _LOWEST_FEMALE_HZ).sum() > len(voiced) else "male"
