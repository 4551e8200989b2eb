"""HTK's Standard Lattice Format, and PocketSphinx's dialect of it.

HTK puts a word on a link or on the link's end node. PocketSphinx puts it on the start node.
"""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bridge.lattice.assembly import NO_WORD, assemble, token_of, word_of
from bridge.lattice.lattice import SILENCE_WORD, Lattice
from lexicons import InputError
from lexicons.arrays import Floats, distinct_rows, ranges
from lexicons.dictionaries.reading import htk_unescaped
from lexicons.dictionaries.writing import htk_escaped

_FIELD = re.compile(r"""(\w+)=("(?:\\.|[^"\\])*"(?!\S)|\S*)|(\S+)""")
_LONG_NAMES = {"NODES": "N", "LINKS": "L", "UTTERANCE": "U", "time": "t", "WORD": "W", "START": "S"}
_LONG_NAMES |= {"END": "E", "acoustic": "a", "language": "l", "ngram": "n"}
# The column and the header's weight that go with each field. SRILM's x1 to x9 hold any others.
_COLUMNS = {"a": ("acoustic", "acscale"), "l": ("lm", "lmscale"), "r": ("pronunciation", "prscale")}
_COLUMNS |= {"n": ("ngram", "ngscale"), "p": ("posterior", "")}
_EXTRA = re.compile(r"x\d+")
_NAMING = re.compile(r"#\s*(x\d+) is (.+)")
_SPHINX, _SPHINX_LM_WEIGHT, _LEAST_PROBABILITY = "PocketSphinx", 9.5, 1e-30


class _Row(dict[str, str]):
    def __init__(self, path: Path, number: int, line: str) -> None:
        self._where = path, number
        for name, value, stray in _FIELD.findall(line):
            if stray:
                raise self.error(f"expected NAME=VALUE, not {stray!r}")
            self[_LONG_NAMES.get(name, name)] = value

    def error(self, problem: str) -> InputError:
        return InputError.at(*self._where, problem)

    def number(self, name: str, default: float | None = None) -> float:
        if name not in self and default is not None:
            return default
        try:
            return float(self[name])
        except (KeyError, ValueError):
            raise self.error(f"expected a number for {name}=") from None

    def text(self, name: str, default: str, raw: bool = False) -> str:
        value = self.get(name) or default
        quoted = len(value) > 2 and value[0] == value[-1] == '"'
        return value if raw else htk_unescaped(value[1:-1] if quoted else value)


def parse_slf(path: Path, lines: Iterable[tuple[int, str]], id: str) -> Lattice:
    """`id` serves where the file names no utterance."""
    header, nodes, links, sphinx = dict[str, _Row](), dict[float, _Row](), list[_Row](), False
    names: dict[str, str] = {}  # of the further columns
    for number, line in lines:
        if line.startswith("#"):
            sphinx |= _SPHINX in line
            names |= dict(_NAMING.findall(line))
        elif "J" in (row := _Row(path, number, line)):
            links.append(row)
        elif "SUBLAT" in row or ("I" in row and "L" in row):
            raise row.error("sub-lattices are not read; expand them with HBuild")
        elif "I" in row:
            nodes[row.number("I")] = row
        else:
            header |= dict.fromkeys(row, row)

    def setting(name: str, default: float) -> float:
        return header[name].number(name) if name in header else default

    if (counts := (setting("N", -1), setting("L", -1))) != (len(nodes), len(links)):
        declared = "N={:g} and L={:g}".format(*counts) if min(counts) >= 0 else "no N= and L="
        problem = f"the header has {declared}, but {len(nodes)} nodes and {len(links)} links follow"
        raise InputError.at(path, None, f"{problem}: is the file cut short?")
    src, dst = ([link.number(name) for link in links] for name in "SE")
    for link, *ends in zip(links, src, dst, strict=True):
        if not all(node in nodes for node in ends):
            raise link.error("this link names a node that is not listed")
    start, end = (
        {setting(name, -1)} & nodes.keys() or set(own) - set(other)
        for name, own, other in (("start", src, dst), ("end", dst, src))
    )
    if links and (len(start), len(end)) != (1, 1):
        problem = f"{len(start)} nodes could be its start and {len(end)} its end, but it needs one of each"
        raise InputError.at(path, None, problem if start and end else "the lattice has a cycle")

    tokens = [
        link.text("W", nodes[node].get("W", NO_WORD), raw=sphinx)
        for link, node in zip(links, src if sphinx else dst, strict=True)
    ]
    scores, weights = {}, {"words": setting("wdpenalty", 0) * math.log(setting("base", 0) or math.e)}
    for field in dict.fromkeys(["a", "l", *(field for link in links for field in link)]):
        if field in _COLUMNS or _EXTRA.fullmatch(field):
            name, scale = _COLUMNS.get(field) or (names.get(field, field), f"{field}scale")
            base = 0 if field == "p" else setting("base", math.e)
            scores[name] = _logs(np.array([link.number(field, float(not base)) for link in links]), base)
            usual = _SPHINX_LM_WEIGHT if sphinx and field == "l" else float(field in "alr")
            weights[name] = setting(scale, usual)

    # The word on the first node (in PocketSphinx, the last) has no link, so it is given one.
    first, last, spare = min(start, default=0), min(end, default=0), max(nodes, default=0) + 1
    times = {node: row.number("t", math.nan) * setting("tscale", 1) for node, row in nodes.items()}
    if links and word_of(edge := nodes[last if sphinx else first].text("W", NO_WORD, sphinx)) != SILENCE_WORD:
        times[spare] = times[last] if sphinx else 0.0
        src, dst = ([*src, last], [*dst, spare]) if sphinx else ([*src, spare], [*dst, first])
        first, last = (first, spare) if sphinx else (spare, last)
        tokens, scores = [*tokens, edge], {name: np.append(column, 0) for name, column in scores.items()}
    try:
        return assemble(
            *(header["U"].text("U", id) if "U" in header else id, src, dst, tokens, scores, weights),
            start=int(first),
            end=int(last),
            end_times=[times[node] for node in dst],
            start_time=times.get(first, math.nan),
        )
    except InputError as error:
        raise InputError.at(path, None, str(error)) from None


def _logs(values: Floats, base: float) -> Floats:
    """Base 0 means that the values are probabilities."""
    return values * math.log(base) if base else np.log(np.maximum(values, _LEAST_PROBABILITY))


def slf_lines(lattice: Lattice, *, sphinx: bool = False) -> Iterator[str]:
    fields = {name: field for field, (name, _) in _COLUMNS.items() if field != "p"}
    counted = np.array_equal(lattice.scores.get("words", ()), lattice.labels > 0)
    columns = [name for name in lattice.scores if name != "words" or not counted]
    extras = {name: f"x{n}" for n, name in enumerate((name for name in columns if name not in fields), 1)}
    scales = {**dict(_COLUMNS.values()), **{name: f"{field}scale" for name, field in extras.items()}}
    fields |= extras
    if sphinx:
        yield f"# In {_SPHINX}'s dialect: a node's time is the start of its word."
    yield from (f"# {field} is {name}" for name, field in extras.items())
    yield "VERSION=1.0"
    yield 'UTTERANCE="{}"'.format(re.sub(r'["\\]', r"\\\g<0>", lattice.id))
    yield " ".join(f"{scales[name]}={lattice.weights.get(name, 0):.9g}" for name in columns)
    yield f"wdpenalty={lattice.weights.get('words', 0) * counted:.9g}"

    words = [token_of(word, "!NULL") for word in lattice.symbols]
    table = np.column_stack([lattice.scores[name] for name in columns]).tolist()
    scores = [" ".join(f"{fields[n]}={x:.9g}" for n, x in zip(columns, row, strict=True)) for row in table]
    times = [f" t={time:.6g}" * lattice.timed for time in lattice.times.tolist()]
    nodes, links = (_on_start_nodes if sphinx else _on_links)(lattice, words, times, scores)
    yield from (f"start=0 end={len(nodes) - 1}",) * sphinx
    yield f"N={len(nodes)} L={len(links)}"
    yield from (f"I={n}{node}" for n, node in enumerate(nodes))
    yield from (f"J={n} S={src} E={dst} {rest}".rstrip() for n, (src, dst, rest) in enumerate(links))


_Listing = tuple[list[str], list[tuple[int, int, str]]]


def _on_links(lattice: Lattice, words: list[str], times: list[str], scores: list[str]) -> _Listing:
    rest = (
        f"W={htk_escaped(words[n])} {own}" for n, own in zip(lattice.labels.tolist(), scores, strict=True)
    )
    return times, list(zip(lattice.src.tolist(), lattice.dst.tolist(), rest, strict=True))


def _on_start_nodes(lattice: Lattice, words: list[str], times: list[str], scores: list[str]) -> _Listing:
    """A node for each word that leaves one of ours. An arc leads to every node made from its end."""
    pairs, of_arc = distinct_rows(np.column_stack([lattice.src, lattice.labels]))
    origins = np.append(pairs[:, 0], len(times) - 1)
    first, stop = (np.searchsorted(origins, lattice.dst, side) for side in ("left", "right"))
    arcs = np.repeat(np.arange(len(lattice)), stop - first).tolist()
    nodes = [f"{times[node]} W={words[label]}" for node, label in pairs.tolist()]
    links = [(0, n + 1, "") for n in np.flatnonzero(origins == 0).tolist()]
    targets = (ranges(first, stop - first) + 1).tolist()
    links += [(int(of_arc[arc]) + 1, dst, scores[arc]) for arc, dst in zip(arcs, targets, strict=True)]
    return [f"{times[0]} W=!SENT_START", *nodes, f"{times[-1]} W=!SENT_END"], links
