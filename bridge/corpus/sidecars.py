"""The files beside a recording that say what is in it: transcripts, TextGrids, ToBI and HTK labels."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from bridge.corpus.htk import is_timed, read_lab
from bridge.corpus.textgrids import read_passages
from bridge.corpus.tiers import Passage
from bridge.corpus.tobi import has_tobi, read_tobi
from lexicons.text import numbered_lines

TEXTGRID = ".textgrid"
TRANSCRIPT_SUFFIXES = (".lab", ".txt", TEXTGRID)  # in order of preference

Sidecars = Mapping[str, Path]  # by suffix, in lower case


def visible_files(root: Path) -> list[Path]:
    """Every visible file below the root. Links are followed, but not round a loop."""
    files = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        above = {path.resolve() for path in (Path(folder), *Path(folder).parents)}
        subfolders[:] = [n for n in subfolders if n[0] != "." and Path(folder, n).resolve() not in above]
        files += [Path(folder, name) for name in names if name[0] != "."]
    return files


def by_stem(files: Iterable[Path]) -> dict[Path, dict[str, Path]]:
    groups: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in sorted(files):
        groups[path.with_suffix("")][path.suffix.lower()] = path
    return dict(groups)


def transcript_of(files: Sidecars) -> Path | None:
    return next((files[suffix] for suffix in TRANSCRIPT_SUFFIXES if suffix in files), None)


def read_sidecars(files: Sidecars) -> list[Passage]:
    """ToBI's files come first, because their labels fit only their own words."""
    if has_tobi(files):
        passage = Passage.of(read_tobi(files))
    elif not (path := transcript_of(files)):
        return []
    elif path.suffix.lower() == TEXTGRID:
        return read_passages(path)
    else:
        lines = [line for _, line in numbered_lines(path)]
        is_htk = path.suffix.lower() == ".lab" and is_timed(lines)
        passage = Passage.of(read_lab(path)) if is_htk else Passage(" ".join(" ".join(lines).split()))
    return [passage] if passage.text else []


def read_label_files(files: Sidecars) -> list[Passage]:
    """Those with labels or word times. A TextGrid counts even where a plain transcript is beside it."""
    passages = [passage for passage in read_sidecars(files) if passage.words]
    if not passages and TEXTGRID in files and transcript_of(files) != files[TEXTGRID]:
        return [passage for passage in read_passages(files[TEXTGRID]) if passage.words]
    return passages
