"""TIMIT's sentences, with the word and phone times that its makers placed by hand."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.files import open_audio
from bridge.corpus.labels import Interval
from bridge.corpus.utterance import Corpus, Recording, Utterance
from lexicons.text import numbered_lines

_RATE, _AUDIO = 16000, (".flac", ".wav")
_FOLDS = "aa:ao ah:ax ah:ax-h er:axr hh:hv ih:ix l:el m:em n:en n:nx ng:eng sh:zh uw:ux"
_FOLDED = {narrow: broad for broad, narrow in (pair.split(":") for pair in _FOLDS.split())}
_UNSCORED = {"h#", "pau", "epi", "q"}
_AFFRICATES = {"tcl": "ch", "dcl": "jh"}


class Timit(NamedTuple):
    corpus: Corpus
    words: dict[str, list[Interval]]
    phones: dict[str, list[Interval]]  # as TIMIT writes them


def timit(root: Path, regions: str) -> Timit:
    """The dialect regions with these digits."""
    utterances, words, phones = [], {}, {}
    for labels in sorted(root.rglob("*.[pP][hH][nN]")):
        if re.search(f"dr[{regions}]", labels.relative_to(root).as_posix(), re.IGNORECASE):
            beside = {path.suffix.lower(): path for path in labels.parent.glob(f"{labels.stem}.*")}
            speaker, audio = labels.parent.name, next(beside[x] for x in _AUDIO if x in beside)
            id = f"{speaker}-{labels.stem}"
            words[id], phones[id] = _read(beside[".wrd"]), _read(labels)
            text = " ".join(word.label for word in words[id])
            utterances.append(Utterance.whole(Recording(id, open_audio(audio)), text, speaker))
    return Timit(Corpus(utterances), words, phones)


def folded(phones: Iterable[Interval]) -> list[Interval]:
    """TIMIT's or CMUdict's phones in Lee and Hon's 39, less silence, with closures joined to releases."""
    result: list[Interval] = []
    before = ""
    for phone in phones:
        name = phone.label.lower().rstrip("012")
        if before.endswith("cl") and name in (before[0], _AFFRICATES.get(before)):
            result[-1] = Interval(name, result[-1].start, phone.end)
        elif name not in _UNSCORED:
            result.append(phone._replace(label=_FOLDED.get(name, name.removesuffix("cl"))))
        before = name
    return result


def _read(path: Path) -> list[Interval]:
    rows = (line.split() for _, line in numbered_lines(path))
    return [Interval(label, int(start) / _RATE, int(end) / _RATE) for start, end, label in rows]
