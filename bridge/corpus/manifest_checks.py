"""What Lhotse takes on trust in a manifest: the types of its fields, and that its audio is safe to load."""

import os
import re
from typing import Annotated, Any

import msgspec

from bridge.corpus.supervisions import Item, Seconds

_Channel = Annotated[int, msgspec.Meta(ge=0, le=1 << 16)]
_NOT_A_FILE = re.compile(r"\w\w+:|.*://", re.DOTALL)  # such as `pipe:`, and FFmpeg's protocols
_SAFE_IN_A_SHELL = re.compile(r"[\w@%+=:,./][\w@%+=:,./-]*")


class _OldItem(msgspec.Struct):
    symbol: str | int
    start: Seconds
    duration: Seconds


class _Fields(msgspec.Struct):
    """Of cuts, tracks, recordings, sources and supervisions alike. Lhotse says which each needs."""

    id: str = ""
    recording_id: str | None = None
    start: Seconds = 0
    offset: Seconds = 0
    duration: Seconds = 0
    sampling_rate: Annotated[float, msgspec.Meta(ge=1, le=1 << 22)] = 1
    num_samples: Annotated[float, msgspec.Meta(ge=0, le=1 << 53)] | None = None
    channel: _Channel | Annotated[list[_Channel], msgspec.Meta(min_length=1)] = 0
    channels: _Channel | list[_Channel] | None = None
    channel_ids: list[_Channel] | None = None
    source: str = ""
    text: str | None = None
    speaker: str | int | None = None
    custom: dict[str, Any] | None = None
    alignment: dict[str, list[Item | _OldItem]] | None = None
    recording: "_Fields | None" = None
    cut: "_Fields | None" = None
    sources: "list[_Fields]" = []
    supervisions: "list[_Fields]" = []
    tracks: "list[_Fields]" = []


def check_fields(data: Any) -> None:
    msgspec.convert(data, _Fields)


def reaches_outside(data: Any) -> bool:
    """Whether loading its audio could run a command or reach the network."""
    if isinstance(data, list):
        return any(map(reaches_outside, data))
    if not isinstance(data, dict):
        return False
    if "source" in data and "type" in data and (data["type"] != "file" or not _is_file(str(data["source"]))):
        return True
    return any(map(reaches_outside, data.values()))


def _is_file(source: str) -> bool:
    """Lhotse puts the names of SPHERE files into a shell command unquoted, and of Opus files if so set."""
    through_shell = (".sph", ".opus") if os.environ.get("LHOTSE_LEGACY_OPUS_LOADING") == "1" else ".sph"
    if source.lower().endswith(through_shell) and not _SAFE_IN_A_SHELL.fullmatch(source):
        return False
    return not _NOT_A_FILE.match(source)
