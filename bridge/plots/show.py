"""A picture of whatever a file holds."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bridge.corpus.audio import AUDIO_SUFFIXES
from bridge.lattice.names import is_lattice_file
from bridge.runtime.failures import Failure
from bridge.runtime.model_folders import lexicon_of
from lexicons import Fst, InputError, Lexicon
from lexicons.drawing import MOST_ARCS, save_picture
from lexicons.languages.language import LanguageLike
from lexicons.lm.grammar import as_language_model, is_language_model
from lexicons.pauses import SilenceLike
from lexicons.schemes import apply_schemes
from lexicons.storage import check_free, replacing
from lexicons.text import AnyPath, is_count, listed, numbered_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bridge.lattice.lattice import Lattice

VIEWS = ("paths", "tree", "network", "durations")


def show(
    thing: AnyPath,
    words: Sequence[str] = (),
    *,
    out: AnyPath | None = None,
    view: str = "paths",
    language: LanguageLike | None = None,
    schemes: Iterable[str] = (),
    silence: SilenceLike = "optional",
    landmarks: AnyPath | None = None,
    asynchrony: AnyPath | None = None,
    overwrite: bool = False,
) -> Path:
    """Draw a binary FST, a grammar, a language model, a lattice, words of a lexicon or the durations of
    a model's phones. Of a recording, draw the `landmarks` that a bank finds, or the `asynchrony` that
    a model does. Returns the picture's path."""
    path = Path(thing)
    out = Path(out or f"{path.resolve().stem}.svg")
    check_free(out, overwrite)
    if view not in VIEWS:
        raise InputError(f"{view!r} is not among the views: {', '.join(VIEWS)}")
    if view == "durations":
        from bridge.plots.durations import plot_durations
        from bridge.recognition.model import Model

        return save_plot(lambda: plot_durations(Model.load(path), words), out)
    if asynchrony:
        from bridge.plots.asynchrony import plot_asynchrony

        return save_plot(lambda: plot_asynchrony(asynchrony, path), out)
    if landmarks or path.suffix.lower() in AUDIO_SUFFIXES:
        return _show_landmarks(path, landmarks, out)
    if path.is_file() and is_lattice_file(path):
        graph = _one_lattice(path, words).draw()
    elif path.suffix == ".fst" or is_language_model(path):
        if words:
            raise InputError.at(path, None, "words can be chosen only from a lexicon")
        graph = (_read_fst(path) if path.suffix == ".fst" else as_language_model(path).to_fst()).draw()
    else:
        lexicon = _chosen(apply_schemes(lexicon_of(path, language), schemes), words)
        network = lexicon.to_network()
        graph = (
            lexicon.to_fst(silence) if view == "paths" else network.tree if view == "tree" else network
        ).draw()
    save_picture(graph, out)
    return out


def _show_landmarks(path: Path, bank: AnyPath | None, out: Path) -> Path:
    if bank is None:
        raise InputError.at(path, None, "audio is drawn with --landmarks BANK or --asynchrony MODEL")
    from bridge.corpus.utterance import Utterance
    from bridge.landmarks.bank import Landmarks
    from bridge.plots.spectrogram import plot_landmarks

    def plot() -> "Figure":
        utterance = Utterance.from_file(path)
        return plot_landmarks(utterance, Landmarks.load(bank).detect(utterance))

    return save_plot(plot, out)


def save_plot(plot: Callable[[], "Figure"], out: Path) -> Path:
    if out.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError.at(out, None, "a plot is drawn as .svg, .png or .pdf")
    with replacing(out) as partial:
        plot().savefig(partial, format=out.suffix[1:].lower(), dpi=120)
    return out


def _one_lattice(path: Path, ids: Sequence[str]) -> "Lattice":
    from bridge.lattice.files import read_lattices

    for found in read_lattices(path):
        if not ids or (found.utterance if isinstance(found, Failure) else found.id) in ids:
            if isinstance(found, Failure):
                raise found.error()
            return found
    raise InputError.at(path, None, f"it has no lattice for {listed(list(ids))}")


def _chosen(lexicon: Lexicon, words: Sequence[str]) -> Lexicon:
    lexicon = lexicon.with_guesses(words)
    if unknown := [word for word in words if word not in lexicon]:
        raise InputError(f"not in the lexicon: {listed(unknown)}")
    return lexicon.rewritten(entry for word in words for entry in lexicon[word]) if words else lexicon


def _read_fst(path: Path) -> Fst:
    """Its symbols come from the tables of the lang directory that it is in; otherwise they are numbers."""
    import kaldifst

    try:
        fst = kaldifst.StdVectorFst.read(str(path.absolute())) if path.is_file() else None
    except (MemoryError, ValueError):  # OpenFst reserves whatever room the file asks for
        fst = None
    if fst is None:
        raise InputError.at(path, None, "this is not an OpenFst file of the vector type, with standard arcs")
    if fst.num_states > MOST_ARCS:
        raise InputError.at(
            path, None, f"{fst.num_states} states are too many to draw: show some words instead"
        )

    try:
        found = Fst.from_openfst(fst, (), ())
    except IndexError:
        raise InputError.at(path, None, "it is damaged: it names states that it does not have") from None
    words, labels = _table(path.with_name("words.txt")), found.arcs[["ilabel", "olabel"]].tolist()
    inputs = (
        words if path.stem == "G" else _table(path.with_name("phones.txt")) if path.stem[:1] == "L" else {}
    )
    used = sorted({0, *(label for pair in labels for label in pair)})
    for side in ("ilabel", "olabel"):
        found.arcs[side] = np.searchsorted(used, found.arcs[side])
    return Fst(found.arcs, found.final, *([table.get(n, str(n)) for n in used] for table in (inputs, words)))


def _table(path: Path) -> dict[int, str]:
    rows = (line.split() for _, line in numbered_lines(path)) if path.exists() else ()
    return {int(row[1]): row[0] for row in rows if len(row) == 2 and is_count(row[1])}
