"""The lang directory: a lexicon's tables and FSTs, as icefall, Kaldi, OpenFst and HTK read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from lexicons.archives import open_archive, save_archive
from lexicons.arrays import distinct_rows
from lexicons.determinization import BudgetError, determinized
from lexicons.dictionaries.writing import Format, dictionary_lines
from lexicons.errors import InputError
from lexicons.fst import BACKOFF, Fst, is_reserved, write_openfst
from lexicons.languages.language import LanguageLike
from lexicons.lexicon import Lexicon, LexiconLike, as_lexicon
from lexicons.lexicon_file import LexiconHeader, pack_lexicon, unpack_lexicon
from lexicons.lexicon_fst import disambiguation_marks
from lexicons.lm.binding import grammar_fst, words_of
from lexicons.lm.grammar import LanguageModelLike, as_language_model
from lexicons.lm.texts import TextLike, read_sentences
from lexicons.lookup import SENTENCE_MARKS
from lexicons.memory import collector_paused
from lexicons.pauses import Silence, SilenceLike
from lexicons.schemes import apply_schemes
from lexicons.storage import output_folder
from lexicons.text import AnyPath, listed

if TYPE_CHECKING:
    import kaldifst

FORMAT_VERSION = 1
LANG_FILE = "lang.npz"
DICTIONARIES: dict[Format, str] = {
    "kaldi": "lexicon.txt",
    "lexiconp": "lexiconp.txt",
    "htk": "htk.dict",
    "mfa": "mfa.dict",
    "cmudict": "cmudict.dict",
    "sphinx": "sphinx.dict",
}
_GRAMMAR_FILES = ("G.fst", "G.fst.txt", "LG.fst")


class _Header(msgspec.Struct):
    lexicon: LexiconHeader
    silence: Silence


class Lang(NamedTuple):
    lexicon: Lexicon
    sizes: dict[str, int]  # states of each FST


@collector_paused()
def make_lang(
    lexicon: LexiconLike,
    out: AnyPath,
    *,
    language: LanguageLike | None = None,
    schemes: Iterable[str] = (),
    silence: SilenceLike = "optional",
    lm: LanguageModelLike | None = None,
    text: TextLike | None = None,
    guess: bool = False,
    formats: Iterable[Format] = (),
    determinize: bool = True,
    overwrite: bool = False,
) -> Lang:
    """Write a lang directory.

    Schemes that choose units suit them to `text`. With `guess`, its words and the model's that the
    lexicon lacks are added. `formats` are dictionaries to write besides Kaldi's and HTK's.
    """
    silence, formats = Silence.of(silence), ["kaldi", "lexiconp", "htk", *formats]
    with output_folder(out, overwrite) as folder:
        lexicon, lm = as_lexicon(lexicon, language), None if lm is None else as_language_model(lm)
        counts = Counter(chain.from_iterable(() if text is None else read_sentences(text)))
        if guess and not lexicon.language:
            raise InputError("guessing needs the lexicon's language: give it with --language")
        lexicon = apply_schemes(lexicon.with_counts(counts or lexicon.counts), schemes)
        if guess:
            lexicon = lexicon.with_guesses([*counts, *(words_of(lm.vocabulary) if lm else ())])
        lexicon = lexicon.rewritten(entry for entry in lexicon if entry.word.plain not in SENTENCE_MARKS)
        fsts = {"L": lexicon.to_fst(silence), "L_disambig": lexicon.to_fst(silence, disambiguate=True)}
        _write_tables(folder, lexicon, fsts["L_disambig"], formats)
        header, arrays = pack_lexicon(lexicon)
        save_archive(folder / LANG_FILE, "lang directory", FORMAT_VERSION, _Header(header, silence), arrays)
        sizes = {name: len(fst.final) for name, fst in fsts.items()}
        for name, fst in fsts.items():
            fst.write(folder / f"{name}.pt")
            fst.write(folder / f"{name}.fst", sort="olabel")
        if lm is not None:
            grammar = grammar_fst(lm, lexicon)
            grammar.write(folder / "G.fst", sort="ilabel")
            grammar.write(folder / "G.fst.txt")
            both = _composed(folder, grammar, determinize)
            write_openfst(both, folder / "LG.fst")
            sizes |= {"G": len(grammar.final), "LG": both.num_states}
        stale = [name for name in _optional_files(Path(out)) if not (folder / name).exists()]
    for name in stale:
        Path(out, name).unlink(missing_ok=True)
    return Lang(lexicon, sizes)


def read_lang(folder: Path) -> Lexicon:
    if not (folder / LANG_FILE).exists():
        raise InputError.at(folder, None, f"this folder has no {LANG_FILE}; name the dictionary in it")
    with open_archive(folder / LANG_FILE, "lang directory", FORMAT_VERSION) as (content, arrays):
        return unpack_lexicon(msgspec.convert(content, _Header).lexicon, arrays)


def _optional_files(folder: Path) -> list[str]:
    """Those that an earlier run into this folder may have left. They would not fit the new tables."""
    optional = [*_GRAMMAR_FILES, "guessed.txt", "bpe.model"]
    return optional if (folder / LANG_FILE).exists() else []


def _write_tables(folder: Path, lexicon: Lexicon, fst: Fst, formats: Iterable[Format]) -> None:
    def write(name: str, lines: Iterable[str]) -> None:
        (folder / name).write_text("".join(lines), encoding="utf-8", newline="\n")

    def table(symbols: Sequence[str]) -> list[str]:
        return [f"{symbol} {label}\n" for label, symbol in enumerate(symbols)]

    own = fst.input_symbols[1 : len(lexicon.phones) + 1]
    if clashes := [s for s, n in Counter(own).items() if n > 1 or is_reserved(s)]:
        raise InputError(f"these symbols are reserved, or stand for two phones: {listed(clashes)}")
    for format in formats:
        lines = list(dictionary_lines(lexicon.entries, lexicon.spell, format))
        write(DICTIONARIES[format], lines)
        if format == "kaldi":
            marked = zip(lines, disambiguation_marks(lexicon).tolist(), strict=True)
            write(
                "lexicon_disambig.txt", (f"{line[:-1]} #{mark}\n" if mark else line for line, mark in marked)
            )
    write("words.txt", table(fst.output_symbols))
    for name in ("tokens.txt", "phones.txt"):
        write(name, table(fst.input_symbols))
    write("disambig.int", (f"{n}\n" for n in range(fst.input_symbols.index(BACKOFF), len(fst.input_symbols))))
    lexicon.write_guesses(folder)
    if lexicon.background.bpe_model:
        (folder / "bpe.model").write_bytes(lexicon.background.bpe_model)


def _composed(folder: Path, grammar: Fst, determinize: bool) -> "kaldifst.StdVectorFst":
    import kaldifst

    def read(name: str) -> "kaldifst.StdVectorFst":
        return kaldifst.StdVectorFst.read(str(folder.absolute() / name))

    left, right = read("L_disambig.fst"), read("G.fst")
    if not determinize:
        return kaldifst.compose(left, right)
    # L is disambiguated, so only G can be at fault, and it is the quicker to try.
    ambiguous = _ambiguous_words(grammar)
    try:
        right = determinized(right, use_log=True) if ambiguous else right
        return determinized(kaldifst.compose(left, right), use_log=True)
    except BudgetError as error:
        cause = f", as the model has several tokens (cases, tags, composites) for {listed(ambiguous)}"
        raise InputError(f"{error}{cause * bool(ambiguous)}; --no-determinize writes LG without it") from None


def _ambiguous_words(grammar: Fst) -> list[str]:
    """Those that lead from one state to several, the commonest first."""
    moves, _ = distinct_rows(np.column_stack([grammar.arcs[field] for field in ("src", "ilabel", "dst")]))
    repeated = moves[1:, 1][(moves[1:, :2] == moves[:-1, :2]).all(axis=1)]
    return [grammar.input_symbols[label] for label, _ in Counter(repeated.tolist()).most_common()]
