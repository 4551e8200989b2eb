"""Seeded ways to damage a text file, a binary file or one of our archives."""

import io
import json
import re
import zipfile

import numpy as np

PIECES = [
    *("", "0", "1", "-1", "2", "3", "0.0", "-0.5", "1e400", "-1e400", "1e-400", "1e30", "nan", "inf", "-inf"),
    *(
        "99999999999",
        "9" * 5000,
        "1_0",
        "1,5",
        "0x1",
        "²",
        "٣",
        "é",
        "İ",
        "中",
        "\0",
        "\x85",
        "\ufeff",
        "\u200b",
    ),
    *(
        "\n",
        "\n\n",
        " ",
        "\t",
        "x" * 300,
        "a" * 140_000,
        "(" * 2000,
        "[" * 2000,
        "../x",
        "\\351",
        "\\9",
        "#0",
    ),
    *("<s>", "</s>", "<eps>", "sil", "BRK", "a[b=c]", "null", "true", '""', '"\\ud800"', "[]", "{}"),
    *"\"'\\#$%&*+,-./:;<=>?@[]^_{|}~()",
]
VALUES = [
    None,
    True,
    0,
    -1,
    1,
    2,
    1000,
    10**9,
    10**30,
    0.5,
    -1e300,
    "",
    "x",
    "a b",
    "\n",
    "../x",
    [],
    [[]],
    {},
]
_TOKEN = re.compile(r"\s+|[-+]?\d[\d.]*|\w+|.", re.DOTALL)


def damaged(name, content, random):
    if name.endswith(".npz") and random.random() < 0.9:
        return _archive(content, random)
    if isinstance(content, bytes) or random.random() < 0.05:
        return _bytes(content if isinstance(content, bytes) else content.encode(), random)
    if name.endswith(".jsonl") and random.random() < 0.8:
        items = list(map(json.loads, content.splitlines()))
        _change_json(random.choice(items), random)
        return "\n".join(map(json.dumps, items)).encode()
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        content = _text(content, random)
    return content.encode()


def _text(text, random):
    parts = text.splitlines(keepends=True) if (by_line := random.random() < 0.25) else _TOKEN.findall(text)
    if not parts:
        return text
    at, way = random.randrange(len(parts)), random.random()
    if way < 0.05:
        del parts[at:]
    elif way < 0.25:
        del parts[at : at + random.choice([1, 1, 2, 5])]
    elif way < 0.45 or by_line:
        parts[at : at + random.randrange(2)] = [random.choice(parts)]
    else:
        parts[at : at + (way < 0.85)] = [random.choice(PIECES)]
    return "".join(parts)


def _bytes(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 8])):
        # Headers and directories are at the ends.
        near = random.randrange(min(len(data), 80) or 1)
        at = random.choice([near, max(len(data) - 4 * near, 0), random.randrange(len(data) or 1)])
        if random.random() < 0.1:
            del data[at:]
        else:
            new = random.choice(
                [random.randbytes(1), random.randbytes(1), b"\0" * 4, b"\xff" * 4, b"\x7f", b""]
            )
            data[at : at + max(len(new), 1)] = new
    return bytes(data)


def _change_json(node, random):
    while True:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and random.random() < 0.85):
            break
        node = node[key]
    if random.random() < 0.15:
        del node[key]
    elif isinstance(node[key], str) and random.random() < 0.5:
        node[key] = _text(node[key], random)
    else:
        node[key] = random.choice(VALUES)


def _archive(data, random):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = "header.json" if random.random() < 0.45 else random.choice(sorted(members))
    if name == "header.json":
        _change_json(header := json.loads(members[name]), random)
        members[name] = json.dumps(header).encode()
    else:
        np.save(member := io.BytesIO(), _array(np.load(io.BytesIO(members[name])), random))
        members[name] = member.getvalue()
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return result.getvalue()


def _array(array, random):
    if array.size and random.random() < 0.6:
        odd = [np.nan, np.inf, -np.inf, 0.5] if array.dtype.kind == "f" else [7, 100]
        at = random.choice([0, -1, random.randrange(array.size), slice(None)])
        with np.errstate(all="ignore"):
            array.flat[at] = np.array(random.choice([0, 1, -1, 10**9, -(10**9), *odd])).astype(array.dtype)
        return array
    array = np.atleast_1d(array)
    shapes = [array[:0], array[1:], array[..., 1:], array[None], array.ravel(), array[::-1], array.sum()]
    with np.errstate(all="ignore"):
        return random.choice([*shapes, *(array.astype(kind) for kind in (float, np.int8, np.uint64, bool))])
