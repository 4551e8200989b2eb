"""Timed labels, and the line-based files that hold them."""

import io
from collections import defaultdict
from collections.abc import Iterable
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import quote

from bridge.corpus.utterance import MOUTH, Origin, Utterance, identifier
from lexicons.caching import digest

_LONGEST_NAME = 200  # bytes; file systems allow 255, suffix included
_LABEL_FIELDS = ("gender", "language")  # of a Lhotse supervision; other labels are `custom`


class Interval(NamedTuple):
    label: str
    start: float  # seconds
    end: float
    confidence: float | None = None

    def shifted(self, seconds: float) -> "Interval":
        return Interval(
            self.label, round(self.start + seconds, 6), round(self.end + seconds, 6), self.confidence
        )


def file_name(id: str) -> str:
    """An id as one harmless path component. Different ids give different names."""
    name = "".join(c if c.isalnum() else quote(c, safe="+=,@()") for c in id)
    name = "%2E" + name[1:] if name.startswith(".") else name
    return name if 0 < len(name.encode()) <= _LONGEST_NAME else digest([id.encode()])


def ctm_text(rows: Iterable[tuple[Origin, Interval]]) -> str:
    """Intervals, timed from the start of their recordings, as a CTM file in the order that sclite needs.

    Those without length are left out.
    """
    channels = defaultdict(list)
    for origin, interval in rows:
        if interval.end > interval.start:
            channels[origin.recording, origin.channel].append(interval)
    text = io.StringIO()
    for (recording, channel), intervals in sorted(channels.items()):
        for label, start, end, confidence in sorted(intervals, key=attrgetter("start")):
            # Rounding the duration instead of the end could carry a row into the next.
            first, last = round(start * 1000) / 1000, round(end * 1000) / 1000
            score = "" if confidence is None else f" {confidence:.3f}"
            text.write(
                f"{recording} {channel + 1} {first:.3f} {last - first:.3f} {identifier(label)}{score}\n"
            )
    return text.getvalue()


def supervision(utterance: Utterance) -> dict[str, Any]:
    """A Lhotse supervision as stored, less its alignment. Building Lhotse's class would import torch."""
    return {
        "id": utterance.id,
        "recording_id": utterance.recording.id,
        "start": utterance.start,
        "duration": utterance.duration,
        "channel": utterance.channel,
        "text": utterance.text,
        "speaker": utterance.speaker,
        **label_fields(utterance),
    }


def label_fields(utterance: Utterance) -> dict[str, Any]:
    """The fields of a supervision that hold its labels."""
    custom = dict(utterance.labels)
    own = {name: custom.pop(name) for name in _LABEL_FIELDS if name in custom}
    return own | ({"custom": custom} if custom else {})


def labels_of(segment: Any) -> dict[str, str]:
    """Those of a supervision. Custom fields that hold arrays or other structures are not labels,
    except for the rectangle of a mouth."""
    own = {name: value for name in _LABEL_FIELDS if (value := getattr(segment, name))}
    fields = ((name, value) for name, value in ((segment.custom or {}) | own).items() if value is not None)
    kept = {name: str(value) for name, value in fields if isinstance(value, str | Real) or name == MOUTH}
    return {name: value for name, value in kept.items() if value}


def alignment_items(intervals: Iterable[Interval]) -> list[tuple[str, float, float, float | None]]:
    """A tier of a supervision's alignment."""
    return [(label, start, round(end - start, 6), score) for label, start, end, score in intervals]
