"""Giving a corpus's utterances their prosodic labels."""

from pathlib import Path

from bridge.corpus.prosody_tables import PROSODY_FILE
from bridge.corpus.utterance import Corpus
from bridge.runtime.failures import Failure, UtteranceError
from lexicons import InputError
from lexicons.label_tables import read_label_table
from lexicons.prosody import Labels
from lexicons.text import AnyPath


def read_labels(source: AnyPath) -> Labels:
    path = Path(source)
    return read_label_table(path / PROSODY_FILE if path.is_dir() else path)


def attach(corpus: Corpus, labels: Labels) -> Corpus:
    """An utterance whose labels are for other words fails. One that has none stays as it is."""
    utterances, failures = [], list(corpus.failures)
    for utterance in corpus:
        try:
            words = labels.get(utterance.id)
            utterances.append(utterance.labelled(words) if words else utterance)
        except UtteranceError as error:
            failures.append(Failure(utterance.id, str(error)))
    return Corpus(utterances, failures, corpus.transcripts)


def with_labels(corpus: Corpus, source: AnyPath) -> Corpus:
    labels = read_labels(source)
    if corpus.utterances and not any(utterance.id in labels for utterance in corpus):
        example = corpus.utterances[0].id
        raise InputError.at(source, None, f"it labels none of the corpus's utterances, such as {example!r}")
    return attach(corpus, labels)
