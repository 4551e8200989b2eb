"""Asterisk's Spanish telephone prompts, and strings of words joined from their recordings."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridge.corpus.labels import Interval
from bridge.corpus.reading import read_corpus
from bridge.corpus.utterance import Corpus, Utterance
from bridge.corpus.utterance_table import UTTERANCES_FILE
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.lookup import comparable
from lexicons.text import numbered_lines, without_accents

RATE = 8000
_NUMBER = re.compile(r"digits-(\d+|100-and|hundred|thousand|and)")
_DATE = re.compile(r"digits-((day|mon|h)-\d+)")
_UNREADABLE = re.compile(r"(letters|spy)-.*|digits-(.-m|oh)")  # their texts are not what is said
_ACCENTED = """
dieciséis veintidós veintitrés veintiséis miércoles sábado décimo undécimo duodécimo vigésimo trigésimo
séptimo número números mañana teléfono próximo dólares música aquí
"""
_QUIET = 0.03  # of the loudest frame's amplitude, below which a recording's ends are trimmed


class SpanishPrompts(NamedTuple):
    """The words are by speaker and then by text. Each was recorded once, and none is among the prompts."""

    prompts: Corpus  # of speaker `mx`
    numbers: dict[str, dict[str, Utterance]]
    dates: dict[str, dict[str, Utterance]]  # days, months and ordinals


def spanish_prompts(root: Path) -> SpanishPrompts:
    """From a folder with `utterances.tsv`, or one with the makers' sounds and their text in it."""
    prompts, numbers, dates = [], dict[str, dict[str, Utterance]](), dict[str, dict[str, Utterance]]()
    accented = {without_accents(word): word for word in _ACCENTED.split()} | {"cient": "cien"}
    for utterance in read_corpus(root) if (root / UTTERANCES_FILE).exists() else _as_distributed(root):
        name, text = utterance.id.partition("-")[2], (utterance.text or "[").lower()
        text = re.sub(
            r"\w+", lambda word: accented.get(word[0], re.sub("(?<=[csxz])i?on$", _stressed, word[0])), text
        )
        utterance = replace(utterance, text=text)
        if _NUMBER.fullmatch(name) or _DATE.fullmatch(name):
            words = numbers if _NUMBER.fullmatch(name) else dates
            words.setdefault(utterance.speaker, {})[comparable(text)] = utterance
        elif utterance.speaker == "mx" and not (_UNREADABLE.fullmatch(name) or set(text) & set("[(<")):
            prompts.append(utterance)
    if not prompts or "mx" not in numbers:
        raise InputError.at(root, None, "found no Spanish prompts and digits of Asterisk here")
    return SpanishPrompts(Corpus(prompts), numbers, dates)


def joined_words(
    strings: Iterable[Sequence[str]], recordings: Mapping[str, Utterance]
) -> tuple[Corpus, dict[str, list[Interval]]]:
    """Each string's words, trimmed of silence and end to end; and where they then are, by utterance."""
    trimmed = {word: _trimmed(utterance.load(RATE)) for word, utterance in recordings.items()}
    speaker, pause = next(iter(recordings.values())).speaker, np.zeros(RATE // 5, np.float32)
    utterances, timed = [], {}
    for number, words in enumerate(strings):
        id, parts = f"{speaker}-{number:03d}", [pause, *map(trimmed.__getitem__, words), pause]
        edges = (np.cumsum([len(part) for part in parts]) / RATE).tolist()
        timed[id] = list(map(Interval, words, edges, edges[1:]))
        utterance = Utterance.from_samples(np.concatenate(parts), RATE, " ".join(words), id)
        utterances.append(replace(utterance, speaker=speaker))
    return Corpus(utterances), timed


def _stressed(ending: re.Match[str]) -> str:
    return ending[0].replace("o", "ó")


def _trimmed(samples: Floats) -> Floats:
    hop = RATE // 100
    amplitudes = samples[: len(samples) // hop * hop].reshape(-1, hop).std(axis=1)
    first, *_, last = np.flatnonzero(amplitudes > _QUIET * amplitudes.max()).tolist()
    return samples[max(first - 3, 0) * hop : (last + 4) * hop]


def _as_distributed(root: Path) -> Iterator[Utterance]:
    """The Mexican voice is in WAV files. The Colombian one has the same names, in GSM files."""
    lines = (line for path in root.rglob("core-sounds-es.txt*") for _, line in numbered_lines(path))
    # The makers list `digits/0` a second time, for ten.
    texts = {name: text.strip() for name, _, text in (line.partition(":") for line in [*lines][::-1])}
    for speaker, suffix in (("mx", "wav"), ("co", "gsm")):
        found = {}
        for path in sorted(root.rglob(f"*.{suffix}")):
            if name := next((x for x in (f"{path.parent.name}/{path.stem}", path.stem) if x in texts), None):
                found[f"{speaker}-{name.replace('/', '-')}"] = Utterance.from_file(path, texts[name], speaker)
        yield from (replace(utterance, id=id) for id, utterance in found.items())
