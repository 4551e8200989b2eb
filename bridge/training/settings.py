"""The settings of training, and their TOML form."""

import difflib
import math
import re
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from bridge.acoustic.coupling import MOST_SLACK, Across
from bridge.acoustic.durations import Family, Unit
from bridge.features.cepstra import CEPSTRA
from bridge.features.extraction import Normalization, is_video
from lexicons import InputError, Silence
from lexicons.modes import SCHEME
from lexicons.pauses import SilenceKind
from lexicons.plugins import load_plugin
from lexicons.schemes.naming import parse_scheme
from lexicons.schemes.rhythm import PROMINENT, TO_BOUNDARY
from lexicons.text import AnyPath, read_toml

Stage = Literal["mono", "tri", "lda", "sat"]
STAGES: tuple[Stage, ...] = ("mono", "tri", "lda", "sat")
PITCH_SIZE = 0.1  # of the spectral stream's splits and Gaussians
STATE_LENGTHS = (2.5, 4.0, 6.0, 8.0, 10.0, 12.5, 15.0, 18.0, 22.0)
VIDEO_WEIGHT = 0.3
Count = Annotated[int, Meta(ge=1)]
Row = Annotated[int, Meta(ge=0)]
Width = Annotated[int, Meta(ge=0, le=8)]


class TreeSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    tags: tuple[str, ...] | None = None  # that the tree may ask about; None is all of them
    ignored_tags: tuple[str, ...] = ()
    leaves: Count | None = None  # None sizes it to the data

    def asks_about(self, tag: str) -> bool:
        return tag not in self.ignored_tags and (self.tags is None or tag in self.tags)


T = TypeVar("T", bound=TreeSettings)


class DurationSettings(TreeSettings, frozen=True, kw_only=True):
    """Explicit durations (B6), with a tree of their own."""

    unit: Unit = "phone"
    family: Family = "histogram"
    weight: Annotated[float, Meta(ge=0)] = 6.0  # of the `duration` score, in decoding


class StreamSettings(TreeSettings, frozen=True, kw_only=True):
    """One stream of features, with a tree and mixtures of its own."""

    features: str = "mfcc"
    normalization: Normalization = "mean"
    weight: Annotated[float, Meta(gt=0)] = 1.0
    gaussians: Count | None = None  # None sizes them to the data
    semi_continuous: bool = False  # whether leaves share codebooks, by two-stage clustering (S2)
    codebooks: Count | None = None  # likewise sized to the data
    codewords: Annotated[int, Meta(ge=2, le=1024)] | None = None  # that make its densities discrete (M1)
    rows: tuple[Row, Row] | None = None  # the first and the stop of those to keep, of features and deltas
    size: Annotated[float, Meta(gt=0)] = 1.0  # a factor on the splits and Gaussians that the data would get
    components: Count | None = None  # principal ones to keep; None reduces only an encoder
    splice: Width | None = None  # frames on each side, for LDA; None suits the features
    dimension: Count = 40  # after LDA
    transform: bool = True  # whether it takes part in LDA, MLLT and fMLLR, or keeps its deltas
    strengthening: bool = False  # whether prominence scales a vowel's distance from the neutral one (H20)

    @property
    def is_video(self) -> bool:
        return is_video(self.features)


class AsynchronySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A chain for audio and one for video (H9), or one each for tongue, lips and glottis (H8)."""

    kind: Literal["coupled", "articulatory"] = "coupled"
    slack: Annotated[int, Meta(ge=0, le=MOST_SLACK)] = 2  # states that one chain may be ahead of another
    across: Across = "none"  # the word boundaries that they may cross apart
    weight: Annotated[float, Meta(ge=0, le=10)] = 0.1  # of the coupling, against the language model


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    streams: Annotated[tuple[StreamSettings, ...], Meta(min_length=1)] = (StreamSettings(),)
    durations: DurationSettings | None = None
    asynchrony: AsynchronySettings | None = None
    language: str | None = None  # a name or a file
    schemes: tuple[str, ...] = ("word-position",)
    guess: bool = True  # the pronunciations of unknown words
    modes: str | None = None  # a label of utterances, about which trees may ask (S6)
    normal_mode: str | None = None  # its unmarked value; None is normal, neutral or the commonest
    separate: bool = False  # whether trees ask about the mode first, so that modes share no state (O1, S3)
    vtln: bool = False
    stages: tuple[Stage, ...] = STAGES
    method: Literal["viterbi", "baum-welch"] = "viterbi"
    left_context: Width = 1
    right_context: Width = 1
    states: Annotated[int, Meta(ge=1, le=32)] = 3
    skips: bool = False
    # Instead of `states`: a unit has one, and another for each of these that its mean frames reach (M3).
    state_lengths: Annotated[tuple[float, ...], Meta(max_length=31)] | None = None
    segmentation: str | None = None  # a CTM file or a folder of TextGrids, from which those are measured
    speeds: tuple[Annotated[float, Meta(ge=0.5, le=2)], ...] | None = None  # of copies, for the last stage
    train_transitions: bool = True
    train_pronunciations: bool = True
    silence: SilenceKind | Silence = "optional"
    sampling_rate: Annotated[int, Meta(ge=4000, le=96000, multiple_of=100)] | None = None

    @classmethod
    def read(cls, path: AnyPath) -> "Settings":
        table = read_toml(path)
        try:
            return _converted(table)
        except (InputError, msgspec.ValidationError) as error:
            raise InputError.at(path, None, str(error)) from None

    def checked(self) -> "Settings":
        """Structs made in Python skip the checks on their fields."""
        return _converted(msgspec.to_builtins(self))

    def with_features(self, name: str) -> "Settings":
        first = msgspec.structs.replace(self.streams[0], features=name)
        return self.changed(streams=(first, *self.streams[1:]))

    def with_schemes(self, *schemes: str) -> "Settings":
        """With these before its own, which by default only tag the positions of what they leave."""
        return self.changed(schemes=(*schemes, *self.schemes))

    def with_prosody(self) -> "Settings":
        """H3: prominence bears only on a new stream of pitch and energy, and finality only on durations."""
        spectra = (_ignoring(stream, "final", TO_BOUNDARY, PROMINENT) for stream in self.streams)
        pitch = StreamSettings(
            features="pitch",
            normalization="variance",
            transform=False,
            size=PITCH_SIZE,
            weight=0.5,
            ignored_tags=("final", TO_BOUNDARY),
        )
        # They need real phones, so they precede every scheme but the one that adds entries.
        added = ["prominence", *["final-rhyme"] * all(not s.startswith("final-") for s in self.schemes)]
        return self.changed(
            schemes=tuple(sorted([*added, *self.schemes], key=lambda scheme: scheme != "disfluency")),
            streams=(*spectra, pitch),
            durations=_ignoring(self.durations or DurationSettings(), PROMINENT),
            silence="phrasal" if self.silence == "optional" else self.silence,
        )

    def with_demisyllables(self) -> "Settings":
        """M2 to M4: units without context, with skips, sized by their lengths and scored on them."""
        has_scheme = any(scheme.startswith("demisyllable") for scheme in self.schemes)
        return self.changed(
            schemes=self.schemes if has_scheme else ("demisyllable", *self.schemes),
            stages=("mono",),
            method="baum-welch",
            skips=True,
            state_lengths=self.state_lengths or STATE_LENGTHS,
            durations=self.durations or DurationSettings(family="gaussian"),
        )

    def with_codebooks(self) -> "Settings":
        """M1: discrete streams of the spectrum, its slope and the slope of energy, in place of the first."""
        parts = ((1, CEPSTRA), 64), ((CEPSTRA + 1, 2 * CEPSTRA), 64), ((CEPSTRA, CEPSTRA + 1), 32)
        streams = (
            msgspec.structs.replace(self.streams[0], rows=rows, codewords=codewords, transform=False)
            for rows, codewords in parts
        )
        stages = tuple(stage for stage in self.stages if stage in STAGES[:2])
        return self.changed(streams=(*streams, *self.streams[1:]), stages=stages)

    def with_video(self) -> "Settings":
        """H10: with a stream of the lips, which takes a share of the others' weight."""
        if any(stream.is_video for stream in self.streams):
            return self
        heard = (msgspec.structs.replace(s, weight=s.weight * (1 - VIDEO_WEIGHT)) for s in self.streams)
        return self.changed(streams=(*heard, StreamSettings(features="lips", weight=VIDEO_WEIGHT)))

    def with_asynchrony(self, **changes: Any) -> "Settings":
        """H8, H9. The changes are to the fields of `AsynchronySettings`."""
        own = self.asynchrony or AsynchronySettings()
        return self.changed(asynchrony=msgspec.structs.replace(own, **changes))

    def changed(self, **changes: Any) -> "Settings":
        return msgspec.structs.replace(self, **changes)


def _ignoring(tree: T, *tags: str) -> T:
    return msgspec.structs.replace(tree, ignored_tags=(*tree.ignored_tags, *tags))


def _converted(table: dict[str, Any]) -> Settings:
    try:
        settings = msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        unknown = re.search(r"unknown field `(.*?)`", str(error))
        homes = dict.fromkeys(AsynchronySettings.__struct_fields__, "under [asynchrony]")
        homes |= dict.fromkeys(DurationSettings.__struct_fields__, "under [durations]")
        homes |= dict.fromkeys(StreamSettings.__struct_fields__, "under [[streams]]")
        homes |= dict.fromkeys(Settings.__struct_fields__, "at the top")
        close = difflib.get_close_matches(unknown[1], homes, n=1) if unknown else []
        raise InputError(
            f"{error}" + "".join(f"; did you mean `{key}`, {homes[key]}?" for key in close)
        ) from None
    if settings.stages[:1] != ("mono",) or settings.stages != tuple(
        s for s in STAGES if s in settings.stages
    ):
        raise InputError(f"`stages` must begin with mono and keep the order {', '.join(STAGES)}")
    if settings.speeds and (1 in settings.speeds or len(settings.stages) == 1):
        raise InputError("`speeds` lists copies at speeds other than 1, for a stage after mono")
    if (settings.modes or settings.vtln) and len(settings.stages) == 1:
        raise InputError("`modes` and `vtln` need a stage after mono")
    has_scheme = any(scheme.startswith(SCHEME) for scheme in settings.schemes)
    if settings.modes and has_scheme:
        raise InputError(f"`modes` adds the scheme {SCHEME} itself, so leave that out")
    if not settings.modes and (settings.normal_mode or (settings.separate and not has_scheme)):
        raise InputError("`separate` and `normal_mode` need `modes`: the name of a label, such as gender")
    if settings.asynchrony and settings.asynchrony.kind == "coupled" and len(settings.streams) == 1:
        raise InputError("a coupled model needs a second stream, such as --video gives")
    if settings.segmentation and settings.state_lengths is None:
        raise InputError("a `segmentation` needs `state_lengths`, which --demisyllables sets")
    if list(lengths := settings.state_lengths or ()) != sorted(lengths):
        raise InputError("`state_lengths` must rise")
    for stream in settings.streams:
        if (stream.codewords or stream.rows) and stream.transform:
            raise InputError("`codewords` and `rows` need `transform = false`")
        continuous = stream.semi_continuous or stream.strengthening or settings.asynchrony or settings.vtln
        if stream.codewords and (continuous or "sat" in settings.stages):
            others = "`semi_continuous`, `strengthening`, `asynchrony`, `vtln` and the stage sat"
            raise InputError(f"`codewords` excludes {others}")
        if settings.asynchrony and (stream.semi_continuous or stream.strengthening):
            raise InputError("`asynchrony` excludes `semi_continuous` and `strengthening`")
        if stream.semi_continuous and (stream.strengthening or len(settings.stages) == 1):
            raise InputError("`semi_continuous` needs a stage after mono, and excludes `strengthening`")
        if stream.codebooks and not (
            stream.semi_continuous and stream.codebooks <= (stream.leaves or math.inf)
        ):
            raise InputError("`codebooks` needs `semi_continuous = true`, and no fewer `leaves` than that")
        load_plugin("front_ends", stream.features.partition(":")[0])
    for scheme in settings.schemes:
        parse_scheme(scheme)
    return settings
