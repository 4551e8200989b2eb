"""HTK's monophones, biphones or tied triphones, as a model."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from bridge.acoustic.topology import EXIT, Topology
from bridge.features.compatible import HtkCepstra
from bridge.features.extraction import FeatureSource
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.features.projection import Projection
from bridge.importing.assembly import Features, Hmms, Split, assembled, joined, phone_named
from bridge.importing.htk_files import HmmSet, HtkHmm
from bridge.importing.options import Options
from bridge.recognition.model import Model
from lexicons import SILENCE, InputError, Lexicon, Phone
from lexicons.arrays import Bools, Floats, Ints
from lexicons.dictionaries.reading import htk_unescaped
from lexicons.languages.language import LanguageLike
from lexicons.lexicon import LexiconLike, as_lexicon
from lexicons.schemes.scopes import word_internal
from lexicons.text import AnyPath, numbered_lines

_UNITS = 10_000_000  # in a second
_MOST_PHONES = 300  # in context, each of which has a table of all pairs
_NAME = re.compile(r"(?:([^-]+)-)?(.+?)(?:\+([^+]+))?")
_SETTING = re.compile(r"(?:\w+\s*:\s*)?(\w+)\s*=\s*([\"']?)(.*)\2")
_KIND = re.compile(r"(MFCC|PLP)(_[0EZNDATCK])*")
_WINDOWS = {"D": "deltawindow", "A": "accwindow", "T": "thirdwindow"}
# These concern files, or other parts of HTK. Dither is left out, as it matters only to digital silence.
_IGNORED = """sourceformat sourcekind targetformat savecompressed savewithcrc byteorder naturalreadorder
naturalwriteorder nonumescapes trace adddither forcecxtexp allowxwrdexp allowcxtexp forceleftbi forcerightbi
cfwordboundary keepdistinct savebinary warplcutoff warpucutoff"""
_Window = Annotated[int, msgspec.Meta(ge=1, le=20)]
_Period = Annotated[float, msgspec.Meta(ge=1, le=_UNITS)]

_Triphone = tuple[Phone | None, Phone, Phone | None]


def import_htk(
    definitions: AnyPath | Sequence[AnyPath],
    lexicon: LexiconLike,
    config: AnyPath,
    *,
    hmm_list: AnyPath | None = None,
    sampling_rate: int | None = None,
    language: LanguageLike | None = None,
) -> Model:
    """From files such as `macros` and `hmmdefs`, and the configuration with which `HCopy` made features.

    `hmm_list`, such as `tiedlist`, defaults to every model defined. The rate defaults to SOURCERATE's.
    """
    paths = (
        [Path(definitions)] if isinstance(definitions, str | os.PathLike) else list(map(Path, definitions))
    )
    lexicon, models = as_lexicon(lexicon, language), HmmSet(paths)
    named = _read_list(Path(hmm_list), models.hmms) if hmm_list else models.hmms
    windows = _windows(named, lexicon, Path(hmm_list or paths[-1]))
    contexts = {phone for left, _, right in windows for phone in (left, right)} - {None}
    if contexts and SILENCE not in contexts:
        lexicon = word_internal(lexicon)
        windows = {(a or SILENCE, b, c or SILENCE): hmm for (a, b, c), hmm in windows.items()}
    gmm = joined(models.mixtures)
    features = _features(Path(config), models.kind, sampling_rate, gmm.dimension)
    phones = sorted({phone for window in windows for phone in window if phone})
    if contexts and len(phones) > _MOST_PHONES:
        raise InputError.at(paths[-1], None, f"{len(phones)} phones are too many to have contexts")
    hmms = _hmms(windows, phones, int(bool(contexts)), paths[-1])
    return assembled(hmms, dict(enumerate(phones)), features, lexicon, gmm)


def _read_list(path: Path, defined: dict[str, HtkHmm]) -> dict[str, HtkHmm]:
    """Each line is a model, or a name and the model that it stands for."""
    named = {}
    for number, line in numbered_lines(path):
        names = [htk_unescaped(name.strip('"')) if "\\" in name else name.strip('"') for name in line.split()]
        if len(names) > 2 or names[-1] not in defined:
            raise InputError.at(path, number, f"no model {' '.join(names[1:] or names)!r} is defined")
        named[names[0]] = defined[names[-1]]
    return named


def _windows(named: dict[str, HtkHmm], lexicon: Lexicon, path: Path) -> dict[_Triphone, HtkHmm]:
    """Pauses are `sil`, or else `sp`."""
    parts = {name: found.groups() for name in named if (found := _NAME.fullmatch(name))}
    phones = {x: x and phone_named(x, lexicon) for x in {x for own in parts.values() for x in own}}
    centres = {centre for _, centre, _ in parts.values()}
    if SILENCE not in map(phones.get, centres):
        if "sp" not in centres:
            raise InputError.at(path, None, "there is no model named sil or sp, which pauses need")
        phones["sp"] = SILENCE
    windows: dict[Any, HtkHmm] = {tuple(map(phones.get, own)): named[name] for name, own in parts.items()}
    return windows


def _hmms(windows: dict[_Triphone, HtkHmm], phones: list[Phone], context: int, path: Path) -> Hmms:
    """A name without one of its contexts stands for any that has no model of its own."""
    numbers: dict[Phone | None, Any] = {phone: number for number, phone in enumerate(phones)}
    numbers[None] = slice(None)
    bases: dict[str, dict[Phone, list[tuple[Any, Any, HtkHmm]]]] = defaultdict(lambda: defaultdict(list))
    for (left, centre, right), hmm in sorted(windows.items(), key=lambda item: -item[0].count(None)):
        bases[centre.base][centre].append((numbers[left], numbers[right], hmm))
    hmms, every = Hmms({}, context, context, [], []), np.arange(len(phones) if context else 1)

    for base, variants in bases.items():
        models = {id(hmm): hmm for own in variants.values() for _, _, hmm in own}
        if len({len(hmm.states) for hmm in models.values()}) > 1:
            raise InputError.at(path, None, f"the models of {base} differ in their numbers of states")
        index = {key: number for number, key in enumerate(models)}
        states = np.array([hmm.states for hmm in models.values()])
        matrices = np.array([hmm.transitions for hmm in models.values()])
        hmms.topologies[base] = _topology(matrices.mean(axis=0))
        tables = {}
        for centre, own in variants.items():
            tables[numbers[centre]] = table = np.full((len(every), len(every)), -1)
            for left, right, hmm in own:
                table[left, right] = index[id(hmm)]
        for state, moves in enumerate(hmms.topologies[base].moves):
            columns = [to + 1 if to != EXIT else -1 for to, _ in moves]
            rows = np.log(matrices[:, state + 1, columns].clip(1e-30))
            hmms.pdfs.append(_tree(tables, states[:, state].tolist(), context))
            hmms.transitions.append(_tree(tables, list(map(tuple, rows.tolist())), context))
    return hmms


def _topology(matrix: Floats) -> Topology:
    """A tee model, as `sp` is, loses its transition from the entry straight to the exit."""
    targets = [*range(len(matrix) - 2), EXIT]
    entries, *moves = (
        [(to, p) for to, p in zip(targets, row[1:].tolist(), strict=True) if p] for row in matrix
    )
    return Topology.normalized(moves[:-1], [move for move in entries if move[0] != EXIT])


def _tree(tables: dict[int, Ints], leaves: list[Any], centre: int) -> Any:
    """From each central phone's table of models by left and right phone, and each model's leaf."""
    distinct = {leaf: number for number, leaf in enumerate(dict.fromkeys(leaves))}
    numbered, values = np.array([*map(distinct.get, leaves), -1]), list(distinct)

    def grown(table: Ints, sides: tuple[Ints, Ints]) -> Any:
        if len(present := np.unique(table[table >= 0])) == 1:
            return values[present[0]]
        (_, yes), side = min(((_division(t, present), n) for n, t in enumerate((table, table.T))), key=_cost)
        parts = [
            grown(
                table.compress(kept, side), (sides[0], sides[1][kept]) if side else (sides[0][kept], sides[1])
            )
            for kept in (yes, ~yes)
        ]
        return Split(2 * side, frozenset(sides[side][yes].tolist()), *parts)

    node = None
    for phone, table in tables.items():
        own = grown(numbered[table], (np.arange(len(table)),) * 2)
        node = own if node is None or node == own else Split(centre, frozenset([phone]), own, node)
    return node


def _cost(choice: tuple[tuple[float, Bools], int]) -> float:
    return choice[0][0]


def _division(table: Ints, leaves: Ints) -> tuple[float, Bools]:
    """The rows to part from the others so that few leaves are on both sides, and the cost of that.

    This finds the questions again that tied the states. Empty rows stay with the larger part.
    """
    has = np.zeros((len(table), leaves[-1] + 2), np.float32)
    has[np.arange(len(table))[:, None], table] = 1
    has = has[:, leaves]
    used, linked = has.any(axis=1), has @ has.T
    candidates = [np.eye(len(table), dtype=bool), has.T > 0]
    for _ in range(3):
        candidates.append(candidates[-1] @ linked > 0)
    yes = np.concatenate(candidates) & used
    no = ~yes & used
    smaller = np.minimum(yes.sum(axis=1), no.sum(axis=1))
    costs = ((yes @ has > 0) & (no @ has > 0)).sum(axis=1) - smaller / len(table)
    best = np.where(smaller > 0, costs, np.inf).argmin()
    return costs[best] if smaller[best] else np.inf, min(yes[best], no[best], key=np.count_nonzero)


def _features(path: Path, kind: str | None, sampling_rate: int | None, dimension: int) -> Features:
    """The models' own kind of parameters comes first, since HTK adds deltas as it reads features."""
    options = _read_options(path)
    kind = kind or options.take("targetkind", "", str).upper()
    if not _KIND.fullmatch(kind):
        raise InputError.at(path, None, f"only MFCC and PLP can be imported, not {kind or 'no TARGETKIND'}")
    if not sampling_rate and "sourcerate" not in options:
        raise InputError.at(path, None, "it has no SOURCERATE, so give the audio's with --sampling-rate")
    rate = sampling_rate or round(_UNITS / options.take("sourcerate", 1.0, _Period))
    options.require("targetrate", _UNITS / FRAMES_PER_SECOND)
    for name, usual in (("warpfreq", 1.0), ("simplediffs", False), ("v1compat", False)):
        options.require(name, usual)
    front_end, qualifiers = options.front_end(f"htk:{kind}", HtkCepstra), kind.split("_")
    windows = {letter: options.take(name, 2, _Window) for letter, name in _WINDOWS.items()}
    options.finish(f"{_IGNORED} sourcerate targetkind")
    width = options.width(front_end, rate)
    projection = Projection.deltas(width, [size for letter, size in windows.items() if letter in qualifiers])
    if "N" in qualifiers:  # the absolute energy is dropped
        projection = Projection(projection.context, np.delete(projection.matrix, width - 1, axis=0))
    if (found := len(projection.matrix)) != dimension:
        raise InputError.at(path, None, f"it leads to {found} dimensions, but the models have {dimension}")
    return Features(rate, FeatureSource(front_end, "none"), projection)


def _read_options(path: Path) -> Options:
    values = {}
    for number, line in numbered_lines(path):
        if line := line.partition("#")[0].strip():
            if not (setting := _SETTING.fullmatch(line)):
                raise InputError.at(path, number, "expected a setting like NUMCHANS = 26")
            values[setting[1].lower()] = (number, setting[3])
    return Options(path, values)
