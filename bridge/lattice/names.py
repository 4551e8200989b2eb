"""Which files are lattices, for callers that may not need to load Numba."""

import re
from pathlib import Path

_NAME = re.compile(r"(.*\.(npz|slf|lat|htk|ark)|lat(tices?\d*)?(\.\d+)?(\.txt)?)(\.gz)?", re.IGNORECASE)


def is_lattice_file(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))
