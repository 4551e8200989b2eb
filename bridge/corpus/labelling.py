"""Giving a corpus's utterances their prosodic labels and word times."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from bridge.corpus.htk import is_mlf, read_mlf
from bridge.corpus.prosody_tables import PROSODY_FILE
from bridge.corpus.sidecars import Sidecars, by_stem, read_label_files, transcript_of, visible_files
from bridge.corpus.supervisions import SUPERVISIONS_FILE, read_supervisions
from bridge.corpus.textgrids import recording_stem
from bridge.corpus.tiers import Passage
from bridge.corpus.tobi import has_tobi
from bridge.corpus.utterance import Corpus, Utterance, identifier
from bridge.runtime.failures import Failure, UtteranceError
from lexicons import InputError
from lexicons.label_tables import read_label_table
from lexicons.prosody import LabelledWord, Labels
from lexicons.text import AnyPath

_Labeller = Callable[[Utterance], Utterance | None]  # None if it has nothing for the utterance


def with_labels(corpus: Corpus, source: AnyPath) -> Corpus:
    """An utterance whose labels are for other words fails. One that has none stays as it is."""
    found = False
    for label in [_from_file(path) for path in _label_files(Path(source))] or [_from_folder(Path(source))]:
        utterances, failures = [], list(corpus.failures)
        for utterance in corpus:
            try:
                labelled = label(utterance)
                utterances.append(labelled or utterance)
                found |= labelled is not None
            except InputError as error:
                failures.append(Failure(utterance.id, str(error)))
                found = True
        corpus = Corpus(utterances, failures, corpus.transcripts)
    if corpus.utterances and not found:
        example = corpus.utterances[0].id
        raise InputError.at(source, None, f"it labels none of the corpus's utterances, such as {example!r}")
    return corpus


def with_missing_texts(corpus: Corpus, source: Path) -> Corpus:
    """Only the utterances that have no transcript take their words from that file."""
    if all(utterance.text is not None for utterance in corpus):
        return corpus
    label = _from_file(source)
    utterances = (u if u.text is not None else label(u) or u for u in corpus)
    return Corpus(utterances, corpus.failures, corpus.transcripts)


def read_labels(source: AnyPath) -> Labels:
    """Without a corpus. In a folder of label files, each recording is one utterance."""
    labels: Labels = {}
    for path in (files := _label_files(Path(source))):
        own, refusals = _read_file(path)
        if refusals:
            raise next(iter(refusals.values()))
        labels |= own
    if files:
        return labels
    passages = {stem: read_label_files(own) for stem, own in _sidecars(Path(source)).items()}
    passages = {stem: own for stem, own in passages.items() if own}
    distinct = len({stem.name for stem in passages}) == len(passages)
    return {
        identifier(stem.name if distinct else stem.as_posix()): [w for passage in own for w in passage.words]
        for stem, own in passages.items()
    }


def with_passages(utterance: Utterance, passages: Sequence[Passage]) -> Utterance | None:
    """From those of its recording: the words within its time, on the first tier where they are its own."""
    errors = []
    for passage in sorted(passages, key=lambda own: identifier(own.speaker or "") not in utterance.speaker):
        end = utterance.start + utterance.duration
        if words := [w for w in passage.words if not w.span or utterance.start <= sum(w.span) / 2 <= end]:
            try:
                return utterance.labelled(words)
            except UtteranceError as error:
                errors.append(error)
    if errors:
        raise errors[0]
    return None


def _label_files(path: Path) -> list[Path]:
    """Those that label many utterances. In a folder of results, the table has the last word."""
    if not path.is_dir():
        return [path]
    tables = [path / name for name in (SUPERVISIONS_FILE, PROSODY_FILE) if (path / name).is_file()]
    return tables or sorted(file for file in path.iterdir() if is_mlf(file) and file.name[0] != ".")


def _read_file(path: Path) -> tuple[Labels, dict[str, UtteranceError]]:
    if ".jsonl" in path.name.lower():
        return read_supervisions(path)
    return read_mlf(path) if is_mlf(path) else read_label_table(path), {}


def _from_file(path: Path) -> _Labeller:
    labels, refusals = _read_file(path)

    def label(utterance: Utterance) -> Utterance | None:
        if utterance.id in refusals:
            raise refusals[utterance.id]
        if not (words := labels.get(utterance.id)):
            return None
        return utterance.labelled(
            [_later(word, utterance.start) for word in words] if is_mlf(path) else words
        )

    return label


def _later(word: LabelledWord, seconds: float) -> LabelledWord:
    if not word.span:
        return word
    return word._replace(span=(round(word.span[0] + seconds, 7), round(word.span[1] + seconds, 7)))


def _sidecars(root: Path) -> dict[Path, Sidecars]:
    groups = by_stem(visible_files(root)).items()
    return {
        stem.relative_to(root): files for stem, files in groups if has_tobi(files) or transcript_of(files)
    }


def _from_folder(root: Path) -> _Labeller:
    """A recording's files are in the corpus's own subfolders, or anywhere if their name is unique."""
    files = _sidecars(root)
    uses = Counter(identifier(stem.name) for stem in files)
    named = {identifier(stem.name): stem for stem in files if uses[identifier(stem.name)] == 1}

    @cache
    def passages(stem: Path) -> list[Passage]:
        return read_label_files(files[stem])

    def label(utterance: Utterance) -> Utterance | None:
        own = recording_stem(Path(), utterance.recording)
        stem = own if own in files else named.get(utterance.recording.id)
        return with_passages(utterance, passages(stem)) if stem else None

    return label
