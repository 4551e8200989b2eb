"""The Helsinki Prosody Corpus of Talman and others: automatic labels for LibriSpeech's readings."""

from collections import defaultdict
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from bridge.corpus.utterance import Corpus, Utterance
from bridge.recipes.recipe import fetch
from lexicons.label_tables import read_label_table
from lexicons.lookup import comparable, tokenize
from lexicons.prosody import UNLABELLED, WordProsody

_SOURCE = "https://raw.githubusercontent.com/Helsinki-NLP/prosody/master/data"
_SHORTEST_MATCH = 4  # words; shorter runs also agree by chance


def helsinki_text(folder: Path, downloads: Path) -> Path:
    """Its development part, whose speakers and passages are not those of test-clean."""
    found = sorted(folder.glob("helsinki-prosody-dev.txt*"))
    return found[0] if found else fetch(f"{_SOURCE}/dev.txt", downloads / "helsinki-prosody-dev.txt")


def with_helsinki_labels(corpus: Corpus, downloads: Path) -> Corpus:
    """For utterances of test-clean, unless they have labels. The two cut chapters differently."""
    if any(utterance.prosody for utterance in corpus):
        return corpus
    chapters = defaultdict[tuple[str, ...], list[tuple[str, WordProsody]]](list)
    table = read_label_table(fetch(f"{_SOURCE}/test.txt", downloads / "helsinki-prosody-test.txt"))
    for name, rows in sorted(table.items()):
        chapter = chapters[tuple(name.split("_")[:2])]
        chapter += [(word, row.prosody) for row in rows if (word := comparable(row.word).strip("'"))]

    def labelled(utterance: Utterance) -> Utterance:
        words, chapter = tokenize(utterance.text or ""), chapters[tuple(utterance.id.split("-")[:2])]
        matcher = SequenceMatcher(None, list(map(comparable, words)), [word for word, _ in chapter], False)
        labels = [UNLABELLED] * len(words)
        for at, first, size in matcher.get_matching_blocks():
            if size >= min(_SHORTEST_MATCH, len(words)):
                labels[at : at + size] = [label for _, label in chapter[first : first + size]]
        return replace(utterance, prosody=tuple(labels))

    return Corpus(map(labelled, corpus), corpus.failures, corpus.transcripts)
