"""How every text file is read. Fields are separated by any Unicode white space, as `str.split` does."""

import gzip
import json
import tomllib
import unicodedata
import zlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from lexicons.errors import InputError

AnyPath = str | PathLike[str]
# Latin letters that Unicode does not take apart.
_UNCOMPOSED = str.maketrans(
    {
        "æ": "ae",
        "œ": "oe",
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "th",
        "þ": "th",
        "\N{LATIN SMALL LETTER DOTLESS I}": "i",
    }
)


def read_bytes(path: AnyPath) -> bytes:
    """A file, gzipped if so named."""
    try:
        data = Path(path).read_bytes()
        return gzip.decompress(data) if Path(path).suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError.at(path, None, getattr(error, "strerror", None) or str(error)) from None


def read_text(path: AnyPath) -> str:
    """A Unicode file, gzipped if so named, in composed form and with `\\n` line ends."""
    data = read_bytes(path)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError.at(path, line, "this is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    text = text.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "")  # the byte-order marks of files that were joined
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def numbered_lines(path: AnyPath) -> Iterator[tuple[int, str]]:
    """The stripped lines that are not blank, with their numbers."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if stripped := line.strip():
            yield number, stripped


def read_toml(path: AnyPath) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError.at(path, None, str(error)) from None


def is_count(field: str) -> bool:
    """Whether it is a whole number that an index can hold."""
    return field.isdecimal() and len(field) < 10


def listed(items: list[str], most: int = 8) -> str:
    """The first few items, for a message."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def without_accents(text: str) -> str:
    """In lower case, too."""
    bare = (c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return "".join(bare).translate(_UNCOMPOSED)
