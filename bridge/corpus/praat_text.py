"""Praat's long text format, streamed. praatio copies every interval several times to write it."""

from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from bridge.corpus.labels import Interval

_SHORTEST = 1e-7  # seconds: anything briefer is a rounding error


def textgrid_lines(tiers: Mapping[str, Sequence[Interval]], duration: float, points: bool) -> Iterator[str]:
    last = _time(duration)
    yield (
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
        f"xmin = 0 \nxmax = {last} \ntiers? <exists> \nsize = {len(tiers)} \nitem []: \n"
    )
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        yield (
            f"    item [{number}]:\n"
            f'        class = "{"TextTier" if points else "IntervalTier"}" \n'
            f"        name = {_quoted(name)} \n"
            f"        xmin = 0 \n        xmax = {last} \n"
        )
        yield from (_points if points else _intervals)(sorted(intervals, key=attrgetter("start")), duration)


def _points(marks: Sequence[Interval], duration: float) -> Iterator[str]:
    yield f"        points: size = {len(marks)} \n"
    for number, mark in enumerate(marks, 1):
        yield (
            f"        points [{number}]:\n"
            f"            number = {_time(min(mark.start, duration))} \n"
            f"            mark = {_quoted(mark.label)} \n"
        )


def _intervals(intervals: Sequence[Interval], duration: float) -> Iterator[str]:
    labels, ends = _tiled(intervals, duration)
    yield f"        intervals: size = {len(ends)} \n"
    start = "0"
    for number, (label, end) in enumerate(zip(labels, map(_time, ends), strict=True), 1):
        yield (
            f"        intervals [{number}]:\n"
            f"            xmin = {start} \n"
            f"            xmax = {end} \n"
            f"            text = {_quoted(label)} \n"
        )
        start = end


def _tiled(intervals: Sequence[Interval], duration: float) -> tuple[list[str], list[float]]:
    """The labels and ends of intervals that all have a length, and leave no gap and no overlap."""
    labels, ends, reached = [], [], 0.0
    for label, start, end, _ in intervals:
        end = duration if end > duration - _SHORTEST else end
        if end - start < _SHORTEST or end - reached < _SHORTEST:
            continue
        if start - reached >= _SHORTEST:
            labels.append("")
            ends.append(start)
        labels.append(label)
        ends.append(reached := end)
    return (labels, ends) if ends and reached == duration else ([*labels, ""], [*ends, duration])


def _time(seconds: float) -> str:
    # praatio cannot read an exponent.
    return f"{seconds}" if seconds >= 1e-4 else f"{seconds:.9f}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
