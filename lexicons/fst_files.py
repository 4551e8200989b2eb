"""OpenFst's and torch's files, written straight from arrays.

OpenFst's bindings take arcs one by one, and importing torch takes longer than making most lang directories.
"""

import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from lexicons.arrays import Floats, Ints, Records

_MAGIC, _VERSION, _EXPANDED_AND_MUTABLE = 2125659606, 2, 0x3
_SORTED = {None: 0, "ilabel": 0x1000_0000, "olabel": 0x4000_0000}  # OpenFst works out other properties itself


def write_vector_fst(path: Path, arcs: Records, final: Floats, sort: str | None) -> None:
    """Each state is its final cost, its number of arcs in 64 bits, and then four words for each arc."""
    keys = {None: [], "ilabel": ["olabel", "ilabel"], "olabel": ["ilabel", "olabel"]}[sort]
    arcs = arcs[np.lexsort([arcs[key] for key in (*keys, "src")])]
    counts, states = np.bincount(arcs["src"], minlength=len(final)), np.arange(len(final))
    words, heads = (
        np.zeros(3 * len(final) + 4 * len(arcs), "<i4"),
        3 * states + 4 * (counts.cumsum() - counts),
    )
    words[heads], words[heads + 1] = final.astype(np.float32).view(np.int32), counts
    places = 3 * (arcs["src"].astype(np.int64) + 1) + 4 * np.arange(len(arcs))
    for offset, field in enumerate(("ilabel", "olabel", "cost", "dst")):
        words[places + offset] = arcs[field].view(np.int32)
    kinds = 6, b"vector", 8, b"standard"
    sizes = _EXPANDED_AND_MUTABLE | _SORTED[sort], 0, len(final), 0  # after the properties, the start
    with path.open("wb") as file:
        file.writelines([struct.pack("<ii6si8siiQqqq", _MAGIC, *kinds, _VERSION, 0, *sizes), words.data])


def write_tensors(path: Path, arrays: Mapping[str, Ints]) -> None:
    """What `torch.save` makes of a dictionary of int32 tensors: a pickle that names a raw file for each."""

    def text(value: str) -> bytes:
        return b"X" + struct.pack("<i", len(value)) + value.encode()

    def number(value: int) -> bytes:
        return b"J" + struct.pack("<i", value)

    def together(*items: bytes) -> bytes:
        return b"(" + b"".join(items) + b"t"

    items, files = [], {"version": b"3\n"}
    for key, (name, array) in enumerate(arrays.items()):
        array = np.ascontiguousarray(array, "<i4")
        storage = text("storage"), b"ctorch\nIntStorage\n", text(str(key)), text("cpu"), number(array.size)
        shape, strides = (together(*map(number, x)) for x in (array.shape, [s // 4 for s in array.strides]))
        no_gradient = b"\x89", b"ccollections\nOrderedDict\n)R"
        arguments = together(together(*storage) + b"Q", number(0), shape, strides, *no_gradient)
        items += [text(name), b"ctorch._utils\n_rebuild_tensor_v2\n", arguments, b"R"]
        files[f"data/{key}"] = array.tobytes()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in ({"data.pkl": b"\x80\x02}(" + b"".join(items) + b"u."} | files).items():
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), content)
