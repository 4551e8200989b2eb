"""The closures and releases that TIMIT's hand-placed phone boundaries imply."""

from pathlib import Path

import numpy as np

from bridge import Interval, Landmark, Landmarks, count_matches
from bridge.recipes import timit

_CLASSES = {
    "closure": "bcl dcl gcl pcl tcl kcl",
    "burst": "b d g p t k jh ch",
    "fricative": "s sh z zh f th v dh",
    "nasal": "m n ng em en eng",
    "pause": "h# pau epi",
}
CLASS_OF = {phone: name for name, phones in _CLASSES.items() for phone in phones.split()}


def reference_landmarks(phones: list[Interval]) -> list[Landmark]:
    """TIMIT marks a stop's closure and burst. A fricative or nasal has a landmark beside an open mouth."""
    classes = ["pause", *(CLASS_OF.get(phone.label, "open") for phone in phones), "pause"]
    found = []
    for (_, start, end, _), before, own, after in zip(
        phones, classes, classes[1:], classes[2:], strict=False
    ):
        if own == "burst":
            found.append(Landmark(start, "release", "stop"))
        elif own == "closure" and before not in ("closure", "pause"):
            found.append(Landmark(start, "closure", "stop"))
        elif own in ("fricative", "nasal"):
            edges = (start, "closure", before), (end, "release", after)
            found += [Landmark(at, type, own) for at, type, beside in edges if beside == "open"]
    return found


def detection_scores(bank: Landmarks, root: Path, regions: str) -> dict:
    """Closures and releases, matched one to one by type within 20 ms. Intervals resample sentences."""
    counts, data = {"all": [], "stops": []}, timit(root, regions)
    utterances = {utterance.id: utterance for utterance in data.corpus}
    for id, phones in data.phones.items():
        both = reference_landmarks(phones), bank.detect(utterances[id])
        for name, manners in (("all", ("stop", "fricative", "nasal")), ("stops", ("stop",))):
            expected, found = ([x for x in own if x.manner in manners] for own in both)
            counts[name].append((count_matches(expected, found), len(expected), len(found)))
    return {name: _rates(np.array(rows)) for name, rows in counts.items()}


def _rates(counts: np.ndarray) -> dict:
    matches, expected, found = counts.sum(axis=0).tolist()
    drawn = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
    return {
        "f1": round(200 * matches / (expected + found), 1),
        "interval": np.percentile(200 * drawn[:, 0] / drawn[:, 1:].sum(axis=1), [2.5, 97.5])
        .round(1)
        .tolist(),
        "precision": round(100 * matches / max(found, 1), 1),
        "recall": round(100 * matches / expected, 1),
        "landmarks": expected,
    }
