"""Timed labels, and the line-based files that hold them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from bridge.corpus.utterance import Origin, Utterance
from bridge.runtime.cache import digest

_LONGEST_NAME = 200  # bytes; file systems allow 255, suffix included


class Interval(NamedTuple):
    label: str
    start: float  # seconds
    end: float
    confidence: float | None = None

    def shifted(self, seconds: float) -> "Interval":
        return self._replace(start=round(self.start + seconds, 6), end=round(self.end + seconds, 6))


def file_name(id: str) -> str:
    """An id as one harmless path component. Different ids give different names."""
    name = "".join(c if c.isalnum() else quote(c, safe="+=,@()") for c in id)
    name = "%2E" + name[1:] if name.startswith(".") else name
    return name if 0 < len(name.encode()) <= _LONGEST_NAME else digest([id.encode()])


def ctm_text(rows: Iterable[tuple[Origin, Interval]]) -> str:
    """Intervals, timed from the start of their recordings, as a CTM file in the order that sclite needs."""
    lines = []
    for origin, (label, start, end, confidence) in sorted(
        rows, key=lambda row: (row[0].recording, row[0].channel, row[1].start)
    ):
        line = f"{origin.recording} {origin.channel + 1} {start:.3f} {end - start:.3f} {label}"
        lines.append(f"{line}\n" if confidence is None else f"{line} {confidence:.3f}\n")
    return "".join(lines)


def supervision(utterance: Utterance, alignment: Mapping[str, Sequence[Interval]]) -> dict[str, Any]:
    """A Lhotse supervision as its manifests store it. Building Lhotse's class would import torch."""
    return {
        "id": utterance.id,
        "recording_id": utterance.recording.id,
        "start": utterance.start,
        "duration": utterance.duration,
        "channel": utterance.channel,
        "text": utterance.text,
        "speaker": utterance.speaker,
        "alignment": {
            tier: [[i.label, i.start, round(i.end - i.start, 6), i.confidence] for i in intervals]
            for tier, intervals in alignment.items()
        },
    }
