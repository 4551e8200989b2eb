"""The stored form of a model. Changing it means a new MODEL_VERSION and a migration from the last."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from bridge.acoustic.coupling import ARTICULATORS, MOST_SLACK, Across, Coupling
from bridge.acoustic.durations import Durations, Unit
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.model import AcousticModel, Stream
from bridge.acoustic.topology import Topology
from bridge.acoustic.tree import Question, Tree
from bridge.acoustic.tying import Tying
from bridge.corpus.audio import SamplingRate
from bridge.features.extraction import FeatureSource, Normalization
from bridge.features.filterbank import WARP_RANGE
from bridge.features.projection import Projection
from bridge.recognition.model import Model
from bridge.runtime.model_folders import MODEL_VERSION
from bridge.runtime.pretrained import check_at_hand
from lexicons import Silence
from lexicons.archives import Arrays, halved, open_archive, save_archive
from lexicons.arrays import Floats, Ints
from lexicons.lexicon_file import LexiconHeader, pack_lexicon, unpack_lexicon

_Context = Annotated[int, msgspec.Meta(ge=0, le=400)]


class _StreamHeader(msgspec.Struct):
    source: tuple[str, Normalization]
    context: _Context
    weight: float
    adaptive: bool
    fingerprint: str | None = None
    warp: float = 1.0


class _CouplingHeader(msgspec.Struct):
    slack: Annotated[int, msgspec.Meta(ge=0, le=MOST_SLACK)]
    across: Across
    chains: tuple[Literal[0, 1], ...]
    weight: float
    gestures: dict[str, tuple[str, ...]]


class _Header(msgspec.Struct):
    sampling_rate: SamplingRate
    topologies: dict[str, Topology]
    left: _Context
    right: _Context
    questions: list[tuple[Question, ...]]  # of each stream's tree, then of the duration tree
    streams: Annotated[list[_StreamHeader], msgspec.Meta(min_length=1)]
    lexicon: LexiconHeader
    silence: Silence
    spelled: bool
    durations: tuple[Unit, float] | None = None  # and their weight
    vtln: bool = False
    coupling: _CouplingHeader | None = None


def write_model(model: Model, path: Path, compact: bool) -> None:
    acoustic, tying, durations = model.acoustic, model.acoustic.tying, model.acoustic.durations
    lexicon, arrays = pack_lexicon(model.lexicon)
    header = _Header(
        acoustic.sampling_rate,
        tying.topologies,
        tying.left,
        tying.right,
        [tree.questions for tree in tying.trees],
        [
            _StreamHeader(
                s.source[:2],
                s.projection.context,
                s.weight,
                bool(s.unadapted),
                s.source.fingerprint,
                s.source.warp,
            )
            for s in acoustic.streams
        ],
        lexicon,
        model.silence,
        model.spelled,
        (durations.unit, durations.weight) if durations else None,
        acoustic.vtln,
    )
    if coupling := tying.coupling:
        header.coupling = msgspec.convert(coupling, _CouplingHeader, from_attributes=True)
        arrays["coupling"] = coupling.table
    if durations:
        arrays |= {"durations.table": durations.table, "durations.decay": durations.decay}
    arrays["transitions"] = acoustic.transitions
    for n, tree in enumerate(tying.trees):
        arrays |= {f"tree{n}.roots": tree.roots, f"tree{n}.splits": tree.splits}
    for n, stream in enumerate(acoustic.streams):
        arrays[f"stream{n}.projection"] = stream.projection.matrix
        if stream.projection.codebook is not None:
            arrays[f"stream{n}.codebook"] = stream.projection.codebook
        if stream.source.basis is not None:
            arrays[f"stream{n}.basis"] = stream.source.basis
        for name, gmm in (("gmm", stream.gmm), ("unadapted", stream.unadapted)):
            if gmm:
                arrays |= {
                    f"stream{n}.{name}.{field.name}": array
                    for field in fields(gmm)
                    if len(array := getattr(gmm, field.name))
                }
    if compact:
        arrays |= {name: halved(x) for name, x in arrays.items() if name.endswith((".means", ".variances"))}
    save_archive(path, "model", MODEL_VERSION, header, arrays, compressed=compact)


def read_model(path: Path) -> Model:
    with open_archive(path, "model", MODEL_VERSION) as (content, arrays):
        header = msgspec.convert(content, _Header)
        *trees, durations = (
            _tree(arrays, f"tree{n}", questions, header.left + 1 + header.right)
            for n, questions in enumerate(header.questions)
        )
        streams = tuple(
            Stream(
                FeatureSource(
                    *stream.source,
                    _matrix(arrays, f"stream{n}.basis") if f"stream{n}.basis" in arrays else None,
                    stream.fingerprint,
                    stream.warp,
                ),
                Projection(
                    stream.context,
                    _matrix(arrays, f"stream{n}.projection"),
                    _matrix(arrays, f"stream{n}.codebook") if f"stream{n}.codebook" in arrays else None,
                ),
                stream.weight,
                _gmm(arrays, f"stream{n}.gmm"),
                _gmm(arrays, f"stream{n}.unadapted") if stream.adaptive else None,
            )
            for n, stream in enumerate(header.streams)
        )
        coupling = None
        if header.coupling:
            table = arrays.real("coupling", None, None, None, None, least=-np.inf)
            coupling = Coupling(**msgspec.structs.asdict(header.coupling), table=table)
        tying = Tying(header.topologies, header.left, header.right, tuple(trees), durations, coupling)
        explicit = None
        if header.durations:
            unit, weight = header.durations
            table, decay = arrays.real("durations.table", None, None), arrays.real("durations.decay", None)
            explicit = Durations(unit, table.astype(float), decay.astype(float), weight)
        transitions = arrays.real("transitions", None, None, least=-np.inf, most=1e-3).astype(float)
        acoustic = AcousticModel(header.sampling_rate, tying, streams, transitions, explicit, header.vtln)
        _check_sizes(acoustic)
        for stream in streams:
            check_at_hand(stream.source.front_end, path)
        return Model(acoustic, unpack_lexicon(header.lexicon, arrays), header.silence, header.spelled)


def _matrix(arrays: Arrays, name: str) -> Floats:
    return arrays.real(name, None, None).astype(np.float32)


def _tree(arrays: Arrays, name: str, questions: tuple[Question, ...], width: int) -> Tree:
    roots, splits = (
        arrays.whole(f"{name}.{part}", *shape, least=-(1 << 31)).astype(np.int64)
        for part, shape in (("roots", [None]), ("splits", [None, 4]))
    )
    if not ((splits[:, :2] >= 0) & (splits[:, :2] < (width, len(questions)))).all():
        raise ValueError(f"{name} asks questions that do not exist")
    return Tree(questions, roots, splits)


def _gmm(arrays: Arrays, name: str) -> Gmm:
    def positive(part: str, *shape: int | None) -> Floats:
        return arrays.real(f"{name}.{part}", *shape, least=1e-31).astype(float)

    def whole(part: str) -> Ints:
        return arrays.whole(f"{name}.{part}", None).astype(np.int64)

    means = arrays.real(f"{name}.means", None, None).astype(float)
    if not means.size:
        raise ValueError(f"{name} is empty")
    lent = (whole("codebooks"), positive("borrowed_weights", None)) if f"{name}.codebooks" in arrays else ()
    return Gmm(
        whole("bounds"), positive("weights", len(means)), means, positive("variances", None, None), *lent
    )


def _check_sizes(acoustic: AcousticModel) -> None:
    """The kernels do not check indices, so the parts of a model must fit each other."""
    tying = acoustic.tying
    fits = acoustic.transitions.shape == (tying.durations.leaves, tying.moves[0].shape[1])
    if durations := acoustic.durations:
        fits &= durations.table.shape[:-1] == durations.decay.shape == (tying.durations.leaves,)
    if coupling := tying.coupling:
        fits &= coupling.table.shape == (len(tying.root_bases), *coupling.possible.shape)
        fits &= len(coupling.chains) == len(tying.streams)
        fits &= not coupling.gestures or coupling.gestures.keys() == tying.topologies.keys()
        fits &= all(len(own) == len(ARTICULATORS) for own in coupling.gestures.values())
    for tree in tying.trees:
        nodes, children = np.append(tree.roots, tree.splits[:, 2:]), tree.splits[:, 2:]
        fits &= np.array_equal(np.sort(nodes), np.arange(-tree.leaves, len(tree.splits)))
        fits &= bool(((children < 0) | (children > np.arange(len(children))[:, None])).all())
        fits &= len(tree.roots) == len(tying.root_bases)
    for tree, stream in zip(tying.streams, acoustic.streams, strict=True):
        fits &= WARP_RANGE[0] <= stream.source.warp <= WARP_RANGE[1]
        if (codebook := stream.projection.codebook) is not None:
            fits &= codebook.shape == (stream.gmm.bounds[1], len(stream.projection.matrix))
        if (basis := stream.source.basis) is not None:
            spliced = len(basis) * (2 * stream.projection.context + 1)
            fits &= basis.ndim == 2 and stream.projection.matrix.shape[1:] == (spliced,)
        for gmm in filter(None, (stream.gmm, stream.unadapted)):
            fits &= gmm.means.shape == gmm.variances.shape == (len(gmm), stream.projection.dimension)
            fits &= np.array_equal(gmm.bounds, stream.gmm.bounds) and bool((np.diff(gmm.bounds) > 0).all())
            fits &= (gmm.leaves, gmm.bounds[0], gmm.bounds[-1]) == (tree.leaves, 0, len(gmm))
            fits &= np.array_equal(gmm.codebooks, stream.gmm.codebooks)
            fits &= bool(((gmm.codebooks >= 0) & (gmm.codebooks < len(gmm.bounds) - 1)).all())
            fits = fits and len(gmm) + len(gmm.borrowed_weights) == gmm.components[0][-1]
    if not fits:
        raise ValueError("its parts do not fit together")
