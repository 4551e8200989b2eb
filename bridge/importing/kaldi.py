"""A folder from Kaldi's train_mono, train_deltas, train_lda_mllt or train_sat, as a model."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from bridge.acoustic.gmm import Gmm
from bridge.corpus.kaldi import read_table
from bridge.features.compatible import KaldiCepstra
from bridge.features.extraction import FeatureSource, Normalization
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.features.projection import Projection
from bridge.importing.assembly import Features, Hmms, Split, assembled, phone_named
from bridge.importing.kaldi_files import (
    PDF_CLASS,
    Choice,
    EventMap,
    KaldiModel,
    KaldiTree,
    read_matrix,
    read_model,
    read_tree,
)
from bridge.importing.options import Options
from bridge.recognition.model import Model
from lexicons import SILENCE, InputError, Lexicon, Phone
from lexicons.arrays import Floats
from lexicons.languages.language import LanguageLike
from lexicons.lexicon import LexiconLike, as_lexicon
from lexicons.schemes.position import WORD_POSITION, word_position
from lexicons.text import AnyPath, numbered_lines

_POSITIONS = {"_B": "initial", "_I": "medial", "_E": "final", "_S": "single"}
_OPTION = re.compile(r"--([\w-]+)(?:=(.*))?")
# These matter only to Kaldi's own handling of files, or with a warp.
_IGNORED = "allow_downsample allow_upsample channel debug_mel min_duration verbose vtln_low vtln_high"
_Frames = Annotated[int, msgspec.Meta(ge=0, le=20)]
_Window = Annotated[int, msgspec.Meta(ge=1, le=20)]
_Rate = Annotated[float, msgspec.Meta(gt=0, lt=1e9)]


def import_kaldi(
    folder: AnyPath,
    lexicon: LexiconLike,
    config: AnyPath,
    *,
    phones: AnyPath | None = None,
    language: LanguageLike | None = None,
) -> Model:
    """From a folder with `final.mdl` and `tree`, and the `mfcc.conf` or `plp.conf` of its training.

    `phones` defaults to the folder's `phones.txt`.
    """
    folder, lexicon = Path(folder), as_lexicon(lexicon, language)
    model, tree = read_model(folder / "final.mdl"), read_tree(folder / "tree")
    inventory = _read_phones(Path(phones or folder / "phones.txt"), model, lexicon)
    if any(phone.tag(WORD_POSITION) for phone in inventory.values()):
        lexicon = word_position(lexicon)
    features, offset = _features(folder, Path(config), model.gmm.dimension)
    gmms = [model.gmm]
    if (path := folder / "final.alimdl").exists():
        gmms.append(twin := read_model(path).gmm)
        if twin.means.shape != model.gmm.means.shape or not np.array_equal(twin.bounds, model.gmm.bounds):
            raise InputError.at(path, None, "it does not have the Gaussians of final.mdl")
    shifted: list[Gmm] = [replace(gmm, means=gmm.means - offset) for gmm in gmms]
    return assembled(_hmms(folder, model, tree, inventory), inventory, features, lexicon, *shifted)


def _read_phones(path: Path, model: KaldiModel, lexicon: Lexicon) -> dict[int, Phone]:
    if not path.exists():
        raise InputError.at(path, None, "no such file; give the lang directory's phones.txt with --phones")
    symbols = {}
    for symbol, (line, digits) in read_table(path).items():
        if not re.fullmatch("[0-9]{1,9}", digits):
            raise InputError.at(path, line, "expected a phone and its number")
        symbols[int(digits)] = symbol
    if missing := model.hmms.keys() - symbols.keys():
        raise InputError.at(path, None, f"it does not name the model's phone {min(missing)}")
    phones = {}
    for number in sorted(model.hmms):
        symbol = symbols[number]
        if position := _POSITIONS.get(symbol[-2:]):
            phones[number] = phone_named(symbol[:-2], lexicon).tagged(**{WORD_POSITION: position})
        else:
            phones[number] = phone_named(symbol, lexicon)
    if list(phones.values()).count(SILENCE) != 1:
        raise InputError.at(path, None, "the optional silence, and no other phone, must be named SIL or sil")
    return phones


def _hmms(folder: Path, model: KaldiModel, tree: KaldiTree, phones: dict[int, Phone]) -> Hmms:
    """The tree, cut down to each state of each base phone in turn."""
    variants = defaultdict(list)
    for number, phone in phones.items():
        variants[phone.base].append(number)
    hmms = Hmms({}, tree.centre, tree.width - 1 - tree.centre, [], [])

    def add(state: int, pdf_class: int, centres: frozenset[int]) -> None:
        def pdf(number: int, _: frozenset[int]) -> int:
            if not 0 <= number < model.gmm.leaves:
                raise InputError.at(folder, None, f"the tree has a pdf {number}, and final.mdl has not")
            return number

        def moves(number: int, centres: frozenset[int]) -> Any:
            """Kaldi keeps them for each phone and pdf."""
            groups = defaultdict(set)
            for phone in sorted(centres):
                if (row := model.transitions.get((phone, state, number))) is None:
                    raise InputError.at(folder, None, "the tree is not the one that final.mdl was trained on")
                groups[row].add(phone)
            node: Any = groups.popitem()[0]
            for row, members in groups.items():
                node = Split(tree.centre, frozenset(members), row, node)
            return node

        for trees, leaf in ((hmms.pdfs, pdf), (hmms.transitions, moves)):
            if (top := _narrowed(tree.top, tree.centre, pdf_class, centres, leaf)) is None:
                raise InputError.at(folder / "tree", None, f"it has no pdf for {phones[min(centres)]}")
            trees.append(top)

    for base, own in variants.items():
        if len({model.hmms[number] for number in own}) > 1:
            raise InputError.at(folder / "final.mdl", None, f"the forms of {base} have different topologies")
        hmms.topologies[base], pdf_classes = model.hmms[own[0]]
        for state, pdf_class in enumerate(pdf_classes):
            add(state, pdf_class, frozenset(own))
    return hmms


def _narrowed(
    node: EventMap,
    centre: int,
    pdf_class: int,
    centres: frozenset[int],
    leaf: Callable[[int, frozenset[int]], Any],
) -> Any:
    """Without the questions that the state and these central phones settle."""
    while isinstance(node, Choice):
        if node.key == PDF_CLASS:
            node = node.yes if pdf_class in node.values else node.no
        elif node.key == centre and (centres <= node.values or centres.isdisjoint(node.values)):
            node = node.yes if centres <= node.values else node.no
        else:
            sides = (centres & node.values, centres - node.values) if node.key == centre else (centres,) * 2
            yes = _narrowed(node.yes, centre, pdf_class, sides[0], leaf)
            no = _narrowed(node.no, centre, pdf_class, sides[1], leaf)
            if yes is None or no is None or yes == no:
                return no if yes is None else yes
            return Split(node.key, sides[0] if node.key == centre else node.values, yes, no)
    return None if node is None else leaf(node, centres)


def _features(folder: Path, config: Path, dimension: int) -> tuple[Features, Floats]:
    """And the offset of an affine transform, which our projections lack."""
    options = _read_options(config)
    rate = round(options.take("sample_frequency", 16000.0, _Rate))
    options.require("frame_shift", 1000 / FRAMES_PER_SECOND)
    options.require("vtln_warp", 1.0)
    kind = "plp" if "plp" in config.name.lower() else "mfcc"
    front_end = options.front_end(f"kaldi:{kind}", KaldiCepstra)
    options.finish(_IGNORED)
    width = options.width(front_end, rate)

    options = _read_options(folder / "cmvn_opts", required=False)
    means, variances = options.take("norm_means", True), options.take("norm_vars", False)
    normalization: Normalization = "variance" if variances else "mean" if means else "none"
    options.finish()

    if (folder / "final.mat").exists():
        projection, offset = _spliced(folder, width)
    else:
        options = _read_options(folder / "delta_opts", required=False)
        windows = [options.take("delta_window", 2, _Window)] * options.take("delta_order", 2, _Frames)
        projection, offset = Projection.deltas(width, windows), np.zeros(dimension)
        options.finish()
    if (found := len(projection.matrix)) != dimension:
        problem = f"it leads to {found} dimensions, but the model has {dimension} (pitch cannot be imported)"
        raise InputError.at(config, None, problem)
    return Features(rate, FeatureSource(front_end, normalization), projection), offset


def _spliced(folder: Path, width: int) -> tuple[Projection, Floats]:
    matrix, options = read_matrix(folder / "final.mat"), _read_options(folder / "splice_opts", required=False)
    usual = 4 if options.path.exists() else matrix.shape[1] // width // 2
    left, right = (options.take(name, usual, _Frames) for name in ("left_context", "right_context"))
    options.finish()
    columns, context = (left + 1 + right) * width, max(left, right)
    if matrix.shape[1] - columns not in (0, 1):
        problem = (
            f"its {matrix.shape[1]} columns do not fit {left + 1 + right} frames of {width} coefficients"
        )
        raise InputError.at(folder / "final.mat", None, f"{problem} (pitch cannot be imported)")
    padded = np.pad(matrix[:, :columns], ((0, 0), ((context - left) * width, (context - right) * width)))
    return Projection(context, padded.astype(np.float32)), matrix[:, columns:].sum(axis=1)


def _read_options(path: Path, required: bool = True) -> Options:
    values = {}
    for number, line in numbered_lines(path) if required or path.exists() else ():
        for written in re.sub(r"\s*=\s*", "=", line.partition("#")[0]).split():
            if not (option := _OPTION.fullmatch(written)):
                raise InputError.at(path, number, f"expected an option like --name=value, not {written!r}")
            values[option[1].replace("-", "_").lower()] = (number, option[2] or "true")
    return Options(path, values)
