"""EmoDB: acted German, with the phone and syllable times that its makers placed by hand."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from bridge.corpus.labels import Interval
from bridge.corpus.utterance import Corpus, Utterance
from lexicons import Language
from lexicons.lookup import comparable, tokenize

# By the code in a file's name. The makers' list has "Stück Papier" in a05, where the actors say "Blatt".
_SENTENCES = {
    "a01": "Der Lappen liegt auf dem Eisschrank.",
    "a02": "Das will sie am Mittwoch abgeben.",
    "a04": "Heute abend könnte ich es ihm sagen.",
    "a05": "Das schwarze Blatt Papier befindet sich da oben neben dem Holzstück.",
    "a07": "In sieben Stunden wird es soweit sein.",
    "b01": "Was sind denn das für Tüten, die da unter dem Tisch stehen.",
    "b02": "Sie haben es gerade hochgetragen und jetzt gehen sie wieder runter.",
    "b03": "An den Wochenenden bin ich jetzt immer nach Hause gefahren und habe Agnes besucht.",
    "b09": "Ich will das eben wegbringen und dann mit Karl was trinken gehen.",
    "b10": "Die wird auf dem Platz sein, wo wir sie immer hinlegen.",
}
_EMOTIONS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}
_WOMEN = ("08", "09", "13", "14", "16")
_NARROW = {
    "4": "ʁ",
    "X": "ʁ",
    "H": "h",
    "B": "b",
    "D": "d",
    "G": "g",
    "V": "v",
    "L": "l",
    "J": "j",
    "dsap": "d",
}
_NARROW |= dict.fromkeys(("AO", "aO", "AU"), "aʊ")
_PAUSES = (".", "(")
# A time, perhaps xlabel's colour, and a label. Lines that only change a diacritic have none.
_ROW = re.compile(r"^ *(\d+\.\d+)(?:\t| +-?\d+ )([^\s+-]\S*)", re.MULTILINE)
_RELEASE = re.compile(r"!(.)|(.)asp")


class EmoDb(NamedTuple):
    corpus: Corpus
    words: dict[str, list[Interval]]  # those whose edges the syllables' spellings give
    phones: dict[str, list[Interval]]  # as `in_german` names them, with closures joined to their releases


def emodb(root: Path) -> EmoDb:
    sounds = sorted(path for path in root.glob("*/*") if path.suffix in (".flac", ".wav"))
    corpus = Corpus(map(_utterance, sounds))
    syllables, phones = (
        {x.name[:7]: _segments(x) for x in root.glob(f"{kind}/*")} for kind in ("silb", "lablaut")
    )
    return EmoDb(
        corpus,
        {u.id: list(_words(u.text or "", syllables.get(u.id, []))) for u in corpus},
        {u.id: in_german(_joined(phones.get(u.id, []))) for u in corpus},
    )


def _utterance(path: Path) -> Utterance:
    """A name such as 03a01Wa gives the speaker, the sentence, the emotion's German initial and the take."""
    speaker, sentence, emotion = path.stem[:2], path.stem[2:5], path.stem[5]
    labels = {"emotion": _EMOTIONS[emotion], "gender": "female" if speaker in _WOMEN else "male"}
    return replace(Utterance.from_file(path, _SENTENCES[sentence], speaker), labels=labels)


def in_german(phones: list[Interval]) -> list[Interval]:
    """From SAMPA or IPA to the language's own names, without stress."""
    name_of = Language.load("de").name_of
    found = (name_of(phone.label) or name_of(phone.label.rstrip("012")) for phone in phones)
    return [phone._replace(label=name or phone.label) for phone, name in zip(phones, found, strict=True)]


def plain_phones(phones: list[Interval]) -> list[str]:
    """Only the language's own phones: lenited ones count as what they stand for, and vowel glides as two."""
    language, plain = Language.load("de"), list[str]()
    for phone in phones:
        label = phone.label.lstrip("!").partition("+")[0]
        parts = (
            [label] if language.sound(label) else _NARROW.get(label, " ".join(dict.fromkeys(label))).split()
        )
        plain += (language.name_of(part) or part for part in parts)
    return [name for name in plain if language.sound(name)]


def _segments(path: Path) -> list[Interval]:
    """Its times are where segments start. Pauses are left out."""
    rows = pairwise(_ROW.findall(path.read_text("latin-1")))
    return [
        Interval(label, float(a), float(b)) for (a, label), (b, _) in rows if not label.startswith(_PAUSES)
    ]


def _joined(segments: list[Interval]) -> list[Interval]:
    phones: list[Interval] = []
    for segment in segments:
        release = _RELEASE.fullmatch(segment.label)
        label = release[1] or release[2] if release else segment.label.lstrip("_")
        if release and phones and (phones[-1].label, phones[-1].end) == (label, segment.start):
            phones[-1] = phones[-1]._replace(end=segment.end)
        else:
            phones.append(segment._replace(label=label))
    return phones


def _words(text: str, syllables: list[Interval]) -> Iterator[Interval]:
    """The syllables are spelled as they were said, so their letters match the text's only roughly."""
    words, spellings = [comparable(word) for word in tokenize(text)], [x.label.lower() for x in syllables]
    blocks = SequenceMatcher(None, "".join(words), "".join(spellings), False).get_matching_blocks()
    heard = {a + n: b + n for a, b, size in blocks for n in range(size or 1)}  # the last block is both ends
    starts = {at: number for number, at in enumerate(accumulate(map(len, spellings), initial=0))}
    firsts = [starts.get(heard.get(at, -1)) for at in accumulate(map(len, words), initial=0)]
    for word, (first, stop) in zip(words, pairwise(firsts), strict=True):
        if first is not None and stop is not None and first < stop:
            yield Interval(word, syllables[first].start, syllables[stop - 1].end)
