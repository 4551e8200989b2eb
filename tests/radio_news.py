"""A miniature corpus laid out as the Boston University Radio News corpus is, spoken by espeak-ng.

Words are synthesised one by one, so their times are exact. A word before a boundary is slower, a strong
boundary is followed by a pause, and an accented word is higher.
"""

import re
from functools import cache

import numpy as np
import soundfile

from bridge.demo.synthesis import DICTIONARY, SAMPLING_RATE, WORDS, speak
from lexicons.prosody import NONE, STRONG, WEAK, LabelledWord, WordProsody

VOICES = {"f1a": "f1", "f2b": "f2", "f3a": "f3", "m1b": "m1", "m2b": "m2", "m3b": "m3", "m4b": "m7"}
WORDS_PER_MINUTE = {NONE: 210, WEAK: 165, STRONG: 115}
PITCH = {NONE: 35, STRONG: 80}
BREAKS = {NONE: ["1", "1", "0", "2", "1p", "2p"], WEAK: ["3", "3-"], STRONG: ["4", "4", "4-", "4p", "4?"]}
ACCENTS = ["H*", "L+H*", "!H*"]
PHONES = dict(line.split(maxsplit=1) for line in reversed(DICTIONARY.splitlines()))


def write_radio_news(root, stories=2, paragraphs=2, phrases=3, seed=0):
    """Each speaker gets that many broadcast stories, lab story j, and a paragraph that has no ToBI labels.

    Returns the labelled paragraphs' words by id. The defaults give about four minutes of speech.
    """
    random, truth = np.random.default_rng(seed), {}
    for speaker, voice in VOICES.items():
        stems = [root / speaker / "labnews/j/radio" / f"{speaker}jrlp1"] + [
            root / speaker / f"radio/s{story:02d}" / f"{speaker}s{story:02d}p{paragraph}"
            for story in range(1, stories + 1)
            for paragraph in range(1, paragraphs + 1)
        ]
        for stem in stems:
            truth[stem.name] = _write_paragraph(stem, voice, phrases, random)
            _write_tobi(stem, truth[stem.name], random)
        _write_paragraph(root / speaker / "radio/s99" / f"{speaker}s99p1", voice, 1, random)
    return truth


@cache
def _spoken(word, voice, prosody):
    samples = speak(word, f"en-us+{voice}", WORDS_PER_MINUTE[prosody.boundary], PITCH[prosody.prominence])
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    return 0.5 * samples[loud[0] : loud[-1]]


def _write_paragraph(stem, voice, phrases, random):
    pieces, words = [], []
    for _ in range(phrases):
        pieces.append(np.zeros(random.integers(2400, 5600)))
        phrase = [random.choice(WORDS[:3]), *random.choice(WORDS[3:], random.integers(2, 6))]
        for at, word in enumerate(map(str, phrase), 1):
            boundary = STRONG if at == len(phrase) else WEAK if random.random() < 0.15 else NONE
            prosody = WordProsody(boundary, STRONG if random.random() < 0.45 else NONE)
            start = sum(map(len, pieces))
            pieces.append(_spoken(word, voice, prosody))
            span = (round(start / SAMPLING_RATE, 6), round((start + len(pieces[-1])) / SAMPLING_RATE, 6))
            words.append(LabelledWord(word, prosody, span))
    samples = np.concatenate([*pieces, np.zeros(4000)])
    stem.parent.mkdir(parents=True, exist_ok=True)
    sound = stem.with_suffix(".spn" if random.random() < 0.2 else ".sph")
    soundfile.write(sound, samples + random.normal(0, 0.002, len(samples)), SAMPLING_RATE, format="NIST")
    text = " ".join(word.word + ". brth" * (word.prosody.boundary == STRONG) for word in words)
    stem.with_suffix(".txt").write_text(text.capitalize() + "\n")
    stem.with_suffix(".prn").write_text("".join(f"{w.word}\t{_phones(w.word)}\n" for w in words))
    return words


def _phones(word):
    return re.sub("[12]", "+1", PHONES[word].lower()).replace("0", "")


def _write_tobi(stem, words, random):
    tiers, time = {".wrd": [], ".brk": [], ".ton": []}, 0
    for word, (boundary, prominence), (start, end), _ in words:
        tiers[".wrd"] += [(start, "sil")] * (start > time) + [(end, word)]
        tiers[".brk"].append((end, random.choice(BREAKS[boundary])))
        tiers[".ton"] += [((start + end) / 2, random.choice(ACCENTS))] * bool(prominence)
        tiers[".ton"] += [(end, "L-L%" if boundary == STRONG else "L-")] * bool(boundary)
        time = end
    header = f"signal {stem.name}\ntype 0\ncolor 76\nseparator ;\nnfields 1\n#\n"
    for suffix, rows in tiers.items():
        stem.with_suffix(suffix).write_text(header + "".join(f"{t:12.6f}   76 {x}\n" for t, x in rows))
