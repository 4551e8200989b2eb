"""The closures and releases that TIMIT's hand-placed phone boundaries imply."""

from pathlib import Path

from bridge import Landmark

RATE = 16000
_CLASSES = {
    "closure": "bcl dcl gcl pcl tcl kcl",
    "burst": "b d g p t k jh ch",
    "fricative": "s sh z zh f th v dh",
    "nasal": "m n ng em en eng",
    "pause": "h# pau epi",
}
CLASS_OF = {phone: name for name, phones in _CLASSES.items() for phone in phones.split()}


def reference_landmarks(path: Path) -> list[Landmark]:
    """TIMIT marks a stop's closure and burst. A fricative or nasal has a landmark beside an open mouth."""
    rows = [line.split() for line in path.read_text().splitlines()]
    classes = ["pause", *(CLASS_OF.get(phone, "open") for _, _, phone in rows), "pause"]
    found = []
    for (start, end, _), before, own, after in zip(rows, classes, classes[1:], classes[2:], strict=False):
        if own == "burst":
            found.append(Landmark(int(start) / RATE, "release", "stop"))
        elif own == "closure" and before not in ("closure", "pause"):
            found.append(Landmark(int(start) / RATE, "closure", "stop"))
        elif own in ("fricative", "nasal"):
            edges = (start, "closure", before), (end, "release", after)
            found += [Landmark(int(at) / RATE, type, own) for at, type, beside in edges if beside == "open"]
    return found
