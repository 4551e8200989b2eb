"""Where silence may fall and what it costs, and learning that from alignments."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from lexicons.arrays import Bools, Floats, Ints
from lexicons.entries import Pauses, Tags
from lexicons.errors import InputError
from lexicons.lexicon import Lexicon

SilenceKind = Literal["none", "optional", "learned", "phrasal", "multipath"]
SILENCE_KINDS: tuple[SilenceKind, ...] = get_args(SilenceKind)
LEARNED = ("learned", "phrasal")
Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Junction = tuple[int, int, bool]  # an entry, the next one, and whether a pause parts them
EDGE = -1  # in a junction, the start or the end of the utterance

_SMOOTHING = 2.0  # junctions
_RAREST = 0.005  # dictionaries round to two places, and a word must never be barred from pausing


class Silence(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`none`; `optional` between words; the same with `learned` probabilities for each word; `phrasal`,
    which learns only what follows a word; or `multipath`, which also allows a pause between syllables."""

    kind: SilenceKind = "optional"
    probability: Probability = 0.5  # at the start, and after each word
    syllable_probability: Probability = 0.1

    @staticmethod
    def of(source: "SilenceLike") -> "Silence":
        silence = source if isinstance(source, Silence) else Silence(source)
        if silence.kind not in SILENCE_KINDS:
            raise InputError(f"{silence.kind!r} is not among the silences: {', '.join(SILENCE_KINDS)}")
        if not (0 < silence.probability < 1 and 0 < silence.syllable_probability < 1):
            raise InputError("a probability of silence must be in (0, 1); for none, ask for `none`")
        return silence


SilenceLike = Silence | SilenceKind


class PauseCosts(NamedTuple):
    """The last axis of each is (no pause, pause). Row 0 is the utterance's edge, and row n + 1 entry n."""

    after: Floats
    before: Floats
    within: Floats
    inside: Bools  # for each of the lexicon's `spellings.phones`: whether a pause within its word may follow

    @classmethod
    def of(cls, lexicon: Lexicon, source: SilenceLike) -> "PauseCosts":
        silence, (bounds, phones) = Silence.of(source), lexicon.spellings
        default = Pauses(0.0 if silence.kind == "none" else silence.probability)
        table, inside = np.tile(default, (len(lexicon) + 1, 1)), np.zeros(len(phones), bool)
        if silence.kind in LEARNED:
            if not any(entry.pauses for entry in lexicon):
                raise InputError(
                    f"{silence.kind} silence needs a trained model, or a dictionary with silence statistics"
                )
            table = np.array([lexicon.background.edges or default, *(e.pauses or default for e in lexicon)])
            table[:, 0] = table[:, 0].clip(_RAREST, 1 - _RAREST)
        if silence.kind == "phrasal":
            table[:, 1:] = 1
        if silence.kind == "multipath":
            if not lexicon.language and not any(entry.syllables for entry in lexicon):
                raise InputError("multipath silence needs syllables: give the language with --language")
            firsts = zip(bounds.tolist(), map(lexicon.syllable_starts, lexicon), strict=False)
            inside[[first + start - 1 for first, starts in firsts for start in starts[1:]]] = True
        with np.errstate(divide="ignore"):
            after = -np.log(np.column_stack([1 - table[:, 0], table[:, 0]]))
        within = -np.log([1 - silence.syllable_probability, silence.syllable_probability])
        return cls(after, -np.log(np.column_stack([table[:, 2], table[:, 1]])), within, inside)


def count_junctions(utterances: Iterable[Iterable[int | None]]) -> Counter[Junction]:
    """Each utterance is the numbers of its entries, with None for a pause."""
    counts = Counter[Junction]()
    for said in utterances:
        last, paused = EDGE, False
        for entry in (*said, EDGE):
            if entry is not None:
                counts[last, entry, paused] += 1
            last, paused = (last, True) if entry is None else (entry, False)
    return counts


def learn_pauses(lexicon: Lexicon, junctions: Mapping[Junction, int]) -> Lexicon:
    """Silence statistics for every entry, by the method of Chen et al. (Interspeech 2015) that Kaldi uses."""
    if not junctions:
        raise InputError("there are no alignments to learn pauses from")
    rows = np.array([(*junction, count) for junction, count in sorted(junctions.items())])
    left, right, paused, count = rows[:, 0] + 1, rows[:, 1] + 1, rows[:, 2], rows[:, 3]

    def total(entries: Ints, weights: Floats) -> Floats:
        return np.bincount(entries, weights * count, len(lexicon) + 1).astype(float)

    overall = (count @ paused + 1) / (count.sum() + 2)
    pauses, said = total(left, paused), total(left, np.ones(len(rows)))
    # A phrase's last word pauses far more than others do, so each form is smoothed toward its own kind.
    kinds: dict[Tags, int] = {(): 0}
    kind = np.array([0, *(kinds.setdefault(entry.word.tags, len(kinds)) for entry in lexicon)])
    usual = (np.bincount(kind, pauses) + _SMOOTHING * overall) / (np.bincount(kind, said) + _SMOOTHING)
    after = (pauses + _SMOOTHING * (usual[kind] if len(kinds) > 1 else overall)) / (said + _SMOOTHING)
    # Each correction is what was seen before a word, over what the words before it would predict.
    corrections = [
        (total(right, seen) + _SMOOTHING) / (total(right, expected) + _SMOOTHING)
        for seen, expected in ((paused, after[left]), (1 - paused, 1 - after[left]))
    ]
    edges, *statistics = map(Pauses._make, np.column_stack([after, *corrections]).tolist())
    return lexicon.rewritten(
        (entry._replace(pauses=own) for entry, own in zip(lexicon, statistics, strict=True)), edges=edges
    )
