"""Lhotse manifests to utterances and back. Importing this imports torch, so callers do it late."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import lhotse
import numpy as np
from lhotse.audio import VideoInfo
from lhotse.audio.utils import AudioLoadingError, DurationMismatchError
from lhotse.cut import Cut
from lhotse.cut.data import DataCut
from lhotse.serialization import deserialize_item
from lhotse.supervision import AlignmentItem

from bridge.corpus.audio import COMMANDS_REFUSED, Audio, AudioFile, Samples
from bridge.corpus.labels import alignment_items, label_fields, labels_of
from bridge.corpus.manifest_checks import check_fields, reaches_outside
from bridge.corpus.supervisions import aligned_words, alignment_tiers
from bridge.corpus.utterance import VIDEO, Corpus, CorpusBuilder, Recording, Utterance, identifier
from bridge.corpus.video import ARRAY_SUFFIX, pictures
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.text import numbered_lines, read_text

_SECONDS_AT_ONCE = 120


@dataclass(frozen=True, eq=False)
class LhotseAudio:
    """Some channels of a Lhotse recording, or a mixed cut, read with all their transforms."""

    manifest: Any
    channels: list[int] | None = None

    @property
    def sampling_rate(self) -> int:
        return int(self.manifest.sampling_rate)

    @property
    def duration(self) -> float:
        return float(self.manifest.duration)

    def blocks(self, start: float, duration: float) -> Iterator[Floats]:
        try:
            if isinstance(self.manifest, Cut):
                yield from Samples(self.manifest.load_audio(), self.sampling_rate).blocks(start, duration)
                return
            count = math.ceil(duration / _SECONDS_AT_ONCE - 0.1)  # so that the last is never tiny
            for first, stop in pairwise([*(n * _SECONDS_AT_ONCE for n in range(max(count, 1))), duration]):
                yield np.asarray(
                    self.manifest.load_audio(self.channels, start + first, stop - first), np.float32
                )
        except (
            AudioLoadingError,
            DurationMismatchError,
            AssertionError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise UtteranceError(f"Lhotse cannot load {self.manifest.id}: {str(error)[:300]}") from None


def read_manifests(paths: list[Path], allow_commands: bool) -> Corpus:
    """Cuts, or else recordings and any supervisions of them."""
    items = [item for path in paths for item in _read_items(path)]
    trusted = [item for item, outside in items if allow_commands or not outside]
    refused = [item for item, outside in items if outside and not allow_commands]
    return from_manifests(trusted, refused)


def from_manifests(items: Iterable[Any], refused: Iterable[Any] = ()) -> Corpus:
    """From Lhotse's cuts, recordings and supervisions. The audio of `refused` is never read."""
    corpus = CorpusBuilder()
    refused = list(refused)
    refused_ids, items = {item.id for item in refused}, [*items, *refused]
    cuts = [item for item in items if isinstance(item, Cut)]
    seen = set()
    for owner, manifest, offset, segment in _cut_segments(cuts) if cuts else _recording_segments(items):
        name, start = identifier(segment.id), round(offset + segment.start, 8)
        if manifest is None or owner in refused_ids:
            reason = COMMANDS_REFUSED if owner in refused_ids else f"no recording for {owner!r}"
            corpus.fail(name, reason, segment.text)
        elif (name, manifest.id, start) not in seen:  # overlapping cuts repeat a supervision
            seen.add((name, manifest.id, start))
            channels = np.atleast_1d(segment.channel).tolist()
            recording = Recording(
                identifier(manifest.id), LhotseAudio(manifest, channels), video=_video(manifest)
            )
            speaker = identifier(str(segment.speaker or manifest.id))
            utterance = Utterance(
                name,
                speaker,
                recording,
                start,
                segment.duration,
                segment.text,
                channel=channels[0],
                labels=labels_of(segment),
            )
            try:
                corpus.add(_labelled(utterance, segment.alignment, is_mixed=isinstance(manifest, Cut)))
            except UtteranceError as error:
                corpus.fail(name, error, segment.text)
    return corpus.build()


def _video(manifest: Any) -> Path | None:
    sources = (own for own in getattr(manifest, "sources", ()) if own.has_video and own.type == "file")
    return next((Path(own.source) for own in sources), None)


def _with_video(manifest: Any, utterance: Utterance) -> tuple[Any, Utterance]:
    """Lhotse describes a video as one more source. What it cannot describe is named by a label."""
    if (path := utterance.recording.video) is None or _video(manifest) == path:
        return manifest, utterance
    if not manifest.has_video and path.suffix.lower() != ARRAY_SUFFIX:
        with suppress(InputError):
            info = VideoInfo(*pictures().describe(path))
            source = lhotse.AudioSource("file", [], str(path.absolute()), video=info)
            return replace(manifest, sources=[*manifest.sources, source]), utterance
    return manifest, replace(utterance, labels={**utterance.labels, VIDEO: str(path.absolute())})


def _labelled(utterance: Utterance, alignment: Any, is_mixed: bool) -> Utterance:
    if not alignment or not (words := aligned_words(utterance.text, alignment, "its alignment")):
        return utterance
    # Lhotse leaves an alignment where it was when it moves a supervision into a mix.
    return utterance.labelled([word._replace(span=None) for word in words] if is_mixed else words)


def to_cuts(corpus: Corpus) -> Any:
    cuts = []
    for utterance in corpus:
        recording, channels = _lhotse_recording(utterance.recording.id, utterance.recording.audio)
        recording, utterance = _with_video(recording, utterance)
        channel = channels[0] if len(channels) == 1 else channels
        tiers = alignment_tiers(utterance).items()
        alignment = {name: [AlignmentItem(*item) for item in alignment_items(own)] for name, own in tiers}
        segment = lhotse.SupervisionSegment(
            utterance.id,
            recording.id,
            0,
            utterance.duration,
            channel,
            utterance.text,
            speaker=utterance.speaker,
            alignment=alignment or None,
            **label_fields(utterance),
        )
        kind = lhotse.MonoCut if len(channels) == 1 else lhotse.MultiCut
        cuts.append(
            kind(utterance.id, utterance.start, utterance.duration, channel, [segment], recording=recording)
        )
    return lhotse.CutSet.from_cuts(cuts)


_Segment = tuple[str, Any, float, Any]  # the id of its cut or recording, its audio, an offset, a supervision


def _cut_segments(cuts: list[Any]) -> Iterator[_Segment]:
    for cut in cuts:
        # Times refer to the recording wherever a cut is a plain piece of one.
        manifest, offset = (cut.recording, cut.start) if isinstance(cut, DataCut) else (cut, 0.0)
        for segment in cut.supervisions or [_untranscribed(cut, getattr(cut, "channel", 0))]:
            yield cut.id, manifest, offset, segment


def _recording_segments(items: list[Any]) -> Iterator[_Segment]:
    recordings = {item.id: item for item in items if isinstance(item, lhotse.Recording)}
    segments = [item for item in items if isinstance(item, lhotse.SupervisionSegment)]
    supervised = {segment.recording_id for segment in segments}
    segments += [_untranscribed(r, r.channel_ids) for r in recordings.values() if r.id not in supervised]
    for segment in segments:
        yield segment.recording_id, recordings.get(segment.recording_id), 0.0, segment


def _untranscribed(manifest: Any, channel: Any) -> Any:
    return lhotse.SupervisionSegment(manifest.id, manifest.id, 0, manifest.duration, channel)


def _read_items(path: Path) -> Iterator[tuple[Any, bool]]:
    """Each item, and whether loading its audio would run a command or reach the network."""
    lines: Iterable[tuple[int | None, str]]
    lines = numbered_lines(path) if ".jsonl" in path.name.lower() else [(None, read_text(path))]
    for number, line in lines:
        try:
            parsed = json.loads(line)
            for data in parsed if isinstance(parsed, list) else [parsed]:
                check_fields(data)
                outside = reaches_outside(data)
                yield deserialize_item(data), outside
        except (ValueError, LookupError, TypeError, AttributeError, AssertionError, RecursionError) as error:
            raise InputError.at(path, number, f"this is not a Lhotse manifest ({error})") from None


def _lhotse_recording(id: str, audio: Audio) -> tuple[Any, list[int]]:
    if isinstance(audio, LhotseAudio) and audio.channels and not isinstance(audio.manifest, Cut):
        return audio.manifest, audio.channels
    if not isinstance(audio, AudioFile):
        raise InputError(f"{id} is mixed or in memory, so no recording manifest can describe it")
    channels, rate = list(range(audio.channels)), audio.sampling_rate
    kind, source = (
        ("command", audio.source) if isinstance(audio.source, str) else ("file", audio.source.absolute())
    )
    sources = [lhotse.AudioSource(kind, channels, str(source))]
    return lhotse.Recording(id, sources, rate, round(audio.duration * rate), audio.duration), channels
