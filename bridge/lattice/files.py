"""Files and folders of lattices, in any format."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, get_args

from bridge.corpus.labels import file_name
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Utterance
from bridge.lattice.assembly import NO_WORD, token_of
from bridge.lattice.kaldi_text import kaldi_lines, parse_kaldi
from bridge.lattice.lattice import Lattice
from bridge.lattice.names import is_lattice_file
from bridge.lattice.slf import parse_slf, slf_lines
from bridge.runtime.failures import Failure
from lexicons import InputError
from lexicons.storage import replacing
from lexicons.text import AnyPath, is_count, numbered_lines, read_text

Format = Literal["npz", "kaldi", "slf", "pocketsphinx"]
FORMATS: tuple[Format, ...] = get_args(Format)
LatticesLike = Any  # a file, a folder, a Lattice, or any number of Lattices and Failures
WORDS_FILE, KALDI_FILE = "words.txt", "lat.txt"

_SLF_FIELD = re.compile(r"^\s*(#|(VERSION|V|UTTERANCE|N|NODES|I|J)=)", re.MULTILINE)


def read_lattices(
    source: LatticesLike,
    *,
    corpus: CorpusLike | None = None,
    words: AnyPath | None = None,
    frame_shift: float | None = None,
) -> Iterator[Lattice | Failure]:
    """Each lattice, or why it cannot be read. A `corpus` gives them their audio, for scorers that listen.

    For Kaldi's lattices, `words` is the table of words (by default `words.txt` beside them), and a
    `frame_shift` in seconds says that they have been word-aligned.
    """
    found: Iterable[Lattice | Failure] = [source] if isinstance(source, Lattice) else source
    if isinstance(source, str | os.PathLike):
        table = _names(words) if words else None
        found = (x for path in lattice_files(Path(source)) for x in _read_file(path, table, frame_shift))
    return _with_audio(found, {u.id: u for u in read_corpus(corpus)} if corpus is not None else {})


def _with_audio(
    found: Iterable[Lattice | Failure], utterances: dict[str, Utterance]
) -> Iterator[Lattice | Failure]:
    seen = set[str]()
    for lattice in found:
        if isinstance(lattice, Lattice):
            if lattice.id in seen:
                raise InputError(f"there are two lattices for {lattice.id}")
            seen.add(lattice.id)
            if utterance := utterances.get(lattice.id):
                lattice = replace(lattice, utterance=utterance, origin=utterance.origin)
        yield lattice


def lattice_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError.at(path, None, "no such file or folder")
    if not path.is_dir():
        return [path]
    folder = path / "lattices" if (path / "lattices").is_dir() else path
    if files := sorted(p for p in folder.iterdir() if p.is_file() and is_lattice_file(p)):
        return files
    raise InputError.at(folder, None, "found no lattices (*.npz, *.slf, *.lat, *.htk, *.ark or lat.N.gz)")


def _read_file(
    path: Path, words: dict[str, str] | None, frame_shift: float | None
) -> Iterator[Lattice | Failure]:
    name = Path(path.name.removesuffix(".gz")).stem
    try:
        if path.suffix.lower() == ".npz":
            yield Lattice.load(path)
        elif _SLF_FIELD.search(text := _text(path)):
            lines = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
            yield parse_slf(path, (pair for pair in lines if pair[1]), name)
        else:
            if words is None and path.with_name(WORDS_FILE).exists():
                words = _names(path.with_name(WORDS_FILE))
            yield from parse_kaldi(path, text, words, frame_shift)
    except InputError as error:
        yield Failure(name, str(error))


def _text(path: Path) -> str:
    hint = "if Kaldi wrote it, make it text with `lattice-copy ark:IN ark,t:OUT`"
    try:
        text = read_text(path)
    except InputError as error:
        raise InputError(f"{error}; {hint}") from None
    if not text.strip():
        raise InputError.at(path, None, "the file is empty")
    return text


def read_words(path: AnyPath) -> dict[str, int]:
    """A table such as Kaldi's and icefall's `words.txt`."""
    table = {}
    for number, line in numbered_lines(path):
        if len(fields := line.split()) != 2 or not is_count(fields[1]):
            raise InputError.at(path, number, "expected a word and its number")
        table[fields[0]] = int(fields[1])
    return table


def _names(path: AnyPath) -> dict[str, str]:
    return {str(id): word for word, id in read_words(path).items()}


def write_lattices(
    lattices: Iterable[Lattice], folder: AnyPath, format: Format = "npz", *, words: AnyPath | None = None
) -> None:
    """A file for each; or for Kaldi one `lat.txt`, and a `words.txt` that extends any table given."""
    if format not in FORMATS:
        raise InputError(f"{format!r} is not among the lattice formats: {', '.join(FORMATS)}")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if format == "kaldi":
        ids = (read_words(words) if words else {}) | {NO_WORD: 0}
        _write(folder / KALDI_FILE, (line for x in lattices for line in kaldi_lines(x, _numbered(x, ids))))
        return _write(
            folder / WORDS_FILE, (f"{word} {id}" for word, id in sorted(ids.items(), key=itemgetter(1)))
        )
    for lattice in lattices:
        if format == "npz":
            lattice.save(folder / f"{file_name(lattice.id)}.npz")
        else:
            _write(folder / f"{file_name(lattice.id)}.slf", slf_lines(lattice, sphinx=format != "slf"))


def _numbered(lattice: Lattice, ids: dict[str, int]) -> dict[str, int]:
    """The table, once the lattice's new words are added to it."""
    if new := [t for t in dict.fromkeys(token_of(word, NO_WORD) for word in lattice.symbols) if t not in ids]:
        ids.update((token, id) for id, token in enumerate(new, max(ids.values()) + 1))
    return ids


def _write(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
