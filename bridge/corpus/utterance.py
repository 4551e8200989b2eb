"""The unit of work, and the list of them that every form of corpus becomes."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, repeat, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bridge.corpus.audio import VIDEO_SUFFIXES, Audio, Samples
from bridge.corpus.files import open_audio
from bridge.corpus.mixing import mono, resampled
from bridge.runtime.failures import Failure, Outcome, UtteranceError
from lexicons import InputError, Lexicon
from lexicons.arrays import Floats
from lexicons.lookup import bare, tokenize
from lexicons.prosody import UNLABELLED, LabelledWord, Span, WordProsody
from lexicons.text import AnyPath, listed

if TYPE_CHECKING:
    from lhotse import CutSet

SPEAKER_GROUP_SECONDS = 900.0
MOST_OVERSHOOT_SECONDS = 0.5  # as Kaldi allows a segment
VIDEO, MOUTH, VIDEO_RATE = "video", "mouth", "video_rate"  # the labels that describe pictures


@dataclass(frozen=True)
class Recording:
    id: str
    audio: Audio
    path: tuple[str, ...] = ()  # its folders and name within a corpus folder, which outputs mirror
    video: Path | None = None  # begins with the audio, and may be the same file


class Origin(NamedTuple):
    """Where an utterance is, as CTM files tell it."""

    recording: str
    channel: int
    start: float


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    recording: Recording
    start: float  # seconds into the recording
    duration: float
    text: str | None = None
    why_no_text: str = "it has no transcript"
    channel: int = 0
    prosody: tuple[WordProsody, ...] | None = None  # one for each token of the text
    word_times: tuple[Span, ...] | None = None  # likewise, where a label file gave them
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)  # of the whole, such as `gender`

    @classmethod
    def from_file(cls, path: AnyPath, text: str | None = None, speaker: str | None = None) -> "Utterance":
        file = Path(path)
        video = file if file.suffix.lower() in VIDEO_SUFFIXES else None
        return cls.whole(Recording(identifier(file.stem), open_audio(file), video=video), text, speaker)

    def with_video(
        self, path: AnyPath, *, mouth: Sequence[int] | None = None, rate: float | None = None
    ) -> "Utterance":
        """A video and its mouth's left, top, width and height; or an `.npy` file and its rows a second."""
        labels = {MOUTH: None if mouth is None else " ".join(map(str, mouth)), VIDEO_RATE: rate}
        return replace(
            self,
            recording=replace(self.recording, video=Path(path)),
            labels={**self.labels, **{name: str(x) for name, x in labels.items() if x is not None}},
        )

    @classmethod
    def from_samples(
        cls, samples: Floats, sampling_rate: int, text: str | None = None, id: str = "audio"
    ) -> "Utterance":
        """From floats in [-1, 1], of shape [samples] or [channels, samples]."""
        samples = np.atleast_2d(samples)
        if samples.dtype.kind != "f" or samples.ndim > 2 or len(samples) > max(samples.shape[1], 2):
            raise InputError("samples must be floats of shape [samples] or [channels, samples]")
        return cls.whole(Recording(id, Samples(samples, sampling_rate)), text, None)

    @classmethod
    def whole(cls, recording: Recording, text: str | None, speaker: str | None) -> "Utterance":
        return cls(recording.id, speaker or recording.id, recording, 0.0, recording.audio.duration, text)

    @property
    def origin(self) -> Origin:
        return Origin(self.recording.id, self.channel, float(self.start))

    def clipped(self) -> "Utterance":
        """Trimmed to its recording, which it may overshoot only slightly."""
        length, end = self.recording.audio.duration, self.start + self.duration
        if not 0 <= self.start < min(end, length) or end > length + MOST_OVERSHOOT_SECONDS:
            raise UtteranceError(f"{self.start:g} s to {end:g} s is not within its recording of {length:g} s")
        return self if end <= length else replace(self, duration=length - self.start)

    def load(self, sampling_rate: int) -> Floats:
        """Mono samples at the given rate."""
        # Rounding at the recording's rate, and again at this one, may add samples.
        room = (max(self.duration, 0) + 1 / self.recording.audio.sampling_rate) * sampling_rate + 2
        samples, count = np.empty(int(room), np.float32), 0
        for block in self.blocks(sampling_rate):
            samples[count : count + len(block)] = block
            count += len(block)
        return samples[:count]

    def blocks(self, sampling_rate: int) -> Iterator[Floats]:
        """What `load` gives, some seconds at a time."""
        audio = self.recording.audio
        return resampled(mono(audio.blocks(self.start, self.duration)), audio.sampling_rate, sampling_rate)

    def words(self, lexicon: Lexicon) -> list[str]:
        """The transcript's tokens, all of which the lexicon must know."""
        if failure := self.unpronounced(lambda token: token not in lexicon):
            raise UtteranceError(failure.reason)
        return tokenize(self.text or "")

    def unpronounced(self, is_unknown: Callable[[str], bool]) -> Failure | None:
        """Its failure, if it has no transcript or one with unknown tokens."""
        if self.text is None:
            return Failure(self.id, self.why_no_text)
        unknown = list(filter(is_unknown, dict.fromkeys(tokenize(self.text))))
        return Failure(self.id, f"not in the lexicon: {listed(unknown)}") if unknown else None

    def labelled(self, words: Sequence[LabelledWord]) -> "Utterance":
        """With the labels and times of these words, which must be its own unless it has no transcript."""
        text = " ".join(word.word for word in words) if self.text is None else self.text
        for number, (token, word) in enumerate(zip_longest(tokenize(text), words), 1):
            if not (token and word and bare(token) == bare(word.word)):
                has = f"has {word.word!r}" if word else "ends"
                own = f"word {number} of the transcript is {token!r}" if token else "the transcript has ended"
                raise UtteranceError(f"{(word or words[-1]).place} {has} where {own}")
        prosody, spans = tuple(word.prosody for word in words), tuple(w.span for w in words if w.span)
        return replace(
            self,
            text=text,
            prosody=prosody if set(prosody) - {UNLABELLED} else self.prosody,
            word_times=spans if spans and len(spans) == len(words) else self.word_times,
        )

    def labelled_words(self) -> list[LabelledWord]:
        """The transcript's tokens, with whatever labels and times they have."""
        tokens = tokenize(self.text or "")
        return list(
            map(LabelledWord, tokens, self.prosody or repeat(UNLABELLED), self.word_times or repeat(None))
        )


def identifier(name: str) -> str:
    """A name fit for files whose fields are separated by white space."""
    return "_".join(name.split())


class Corpus:
    """Utterances in order of speaker and id, and the failures of those that could not be opened."""

    def __init__(
        self,
        utterances: Iterable[Utterance],
        failures: Iterable[Failure] = (),
        transcripts: dict[str, str] | None = None,
    ) -> None:
        self.utterances = sorted(utterances, key=lambda utterance: (utterance.speaker, utterance.id))
        self.failures = sorted(failures)
        # Transcripts of failed utterances too, so that scoring counts their words as missed.
        self.transcripts = (transcripts or {}) | {u.id: u.text for u in self if u.text is not None}
        uses = Counter([u.id for u in self] + [failure.utterance for failure in self.failures])
        if repeated := [name for name, count in uses.items() if count > 1]:
            raise InputError(f"these utterance ids are used more than once: {listed(repeated)}")

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def __len__(self) -> int:
        return len(self.utterances)

    @property
    def duration(self) -> float:
        return sum(utterance.duration for utterance in self)

    def outcome(self, failures: Collection[Failure]) -> Outcome:
        """Of a run over it that had these failures, its own among them."""
        return Outcome(len(self) + len(self.failures) - len(failures), sorted(failures))

    def subset(self, ids: Container[str]) -> "Corpus":
        return Corpus(
            (utterance for utterance in self if utterance.id in ids),
            (failure for failure in self.failures if failure.utterance in ids),
            {id: text for id, text in self.transcripts.items() if id in ids},
        )

    def token_counts(self) -> Counter[str]:
        return Counter(token for _, text in sorted(self.transcripts.items()) for token in tokenize(text))

    def speaker_groups(self) -> Iterator[list[Utterance]]:
        """The utterances that are normalised and adapted together: a speaker's, in bounded portions."""
        for _, spoken in groupby(self, key=lambda utterance: utterance.speaker):
            utterances = list(spoken)
            ends = np.cumsum([utterance.duration for utterance in utterances]) + 1e-6
            portion = np.ceil(ends / ends[-1] * np.ceil(ends[-1] / SPEAKER_GROUP_SECONDS))
            for _, members in groupby(zip(portion, utterances, strict=True), key=lambda pair: pair[0]):
                yield [utterance for _, utterance in members]

    def batches(self, seconds: float) -> Iterator[list[list[Utterance]]]:
        """The speaker groups, gathered until they hold that much speech."""
        batch, total = [], 0.0
        for group in self.speaker_groups():
            batch.append(group)
            if (total := total + sum(utterance.duration for utterance in group)) >= seconds:
                yield batch
                batch, total = [], 0.0
        if batch:
            yield batch

    def transcribed(self, lexicon: Lexicon) -> "Corpus":
        """With a failure in place of each utterance whose words are missing, or unknown to the lexicon."""
        usable, failures = [], list(self.failures)
        for utterance in self:
            try:
                utterance.words(lexicon)
                usable.append(utterance)
            except UtteranceError as error:
                failures.append(Failure(utterance.id, str(error)))
        return Corpus(usable, failures, self.transcripts)

    def to_cuts(self) -> "CutSet":
        """The corpus as Lhotse manifests: a cut with one supervision for each utterance."""
        from bridge.corpus.manifests import to_cuts

        return to_cuts(self)


class CorpusBuilder:
    """Collects a reader's utterances, and the failures of the ones that it cannot open."""

    def __init__(self) -> None:
        self._utterances: list[Utterance] = []
        self._failures: list[Failure] = []
        self._transcripts: dict[str, str] = {}

    def add(self, utterance: Utterance) -> None:
        try:
            self._utterances.append(utterance.clipped())
        except UtteranceError as error:
            self.fail(
                utterance.id, error if utterance.recording.audio.duration else "no audio", utterance.text
            )

    def fail(self, utterance: str, reason: object, text: str | None) -> None:
        self._failures.append(Failure(utterance, str(reason)))
        if text is not None:
            self._transcripts[utterance] = text

    def build(self) -> Corpus:
        return Corpus(self._utterances, self._failures, self._transcripts)
