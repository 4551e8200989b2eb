"""Lists of prompts that make speakers repeat themselves, with simulated errors (S1, O4)."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bridge.analysis.confusions import Confusion, count_confusions
from bridge.analysis.tables import Analysis, Table
from bridge.corpus.labels import file_name
from bridge.corpus.utterance import identifier
from bridge.evaluation.transcripts import TranscriptsLike
from bridge.runtime.model_folders import lexicon_of
from lexicons import InputError
from lexicons.lexicon import LexiconLike

logger = logging.getLogger(__name__)

_FIELD = re.compile(r"\{(\w*)\}")


class Protocol(NamedTuple):
    items: str
    size: int
    repeats: Mapping[int, float]  # the probability that a word is asked for again so many times
    wording: str


PROTOCOLS = {
    "pairs": Protocol(
        "pairs", 50, {1: 0.7, 2: 0.2, 3: 0.1}, "“{word}” was confused with “{other}”. Please repeat “{word}”."
    ),
    "rejections": Protocol(
        "words", 210, {0: 0.6, 2: 0.2, 3: 0.1, 4: 0.05, 5: 0.05}, "Not recognised. Please repeat “{word}”."
    ),
}


class Prompt(NamedTuple):
    """One thing to record."""

    utterance: str  # an id, which sorts in the order of recording
    speaker: str
    session: int
    word: str
    other: str  # what it is said to have been confused with
    repeat: int  # 0 for a first reading
    mode: str  # normal or hyper
    prompt: str
    response: str  # what to tell the speaker afterwards: accept or reject


@dataclass(frozen=True)
class Prompts(Analysis):
    confusions: list[Confusion]
    lists: dict[str, list[Prompt]]  # by speaker

    def tables(self) -> dict[str, Table]:
        every = (prompt for prompts in self.lists.values() for prompt in prompts)
        return {"confusions": Table.of(Confusion, self.confusions), "prompts": Table.of(Prompt, every)}

    def details(self) -> dict[str, Table]:
        return {f"lists/{file_name(name)}": Table.of(Prompt, own) for name, own in self.lists.items()}


class _Turn(NamedTuple):
    session: int
    word: str
    other: str
    repeat: int
    accepted: bool


def make_prompts(
    reference: TranscriptsLike,
    hypothesis: TranscriptsLike,
    *,
    protocol: str = "pairs",
    speakers: int | Sequence[str] = 1,
    size: int | None = None,
    seed: int = 0,
    lexicon: LexiconLike | None = None,
    wording: str | None = None,
) -> Prompts:
    """A list for each speaker, of the `size` commonest confused `pairs`, or words for `rejections`.

    A speaker's list depends only on the confusions, the seed and the speaker's name.
    """
    if protocol not in PROTOCOLS:
        raise InputError(f"{protocol!r} is not among the protocols: {', '.join(PROTOCOLS)}")
    plan, names = PROTOCOLS[protocol], _names(speakers)
    size, wording = plan.size if size is None else size, wording or plan.wording
    if size < 1 or seed < 0:
        raise InputError("the size must be at least 1, and the seed at least 0")
    fields = _FIELD.findall(plan.wording)
    if unknown := [name for name in _FIELD.findall(wording) if name not in fields]:
        allowed = " and ".join(f"{{{name}}}" for name in dict.fromkeys(fields))
        raise InputError(f"the wording may have {allowed}, but not {{{unknown[0]}}}")
    confusions = count_confusions(reference, hypothesis, None if lexicon is None else lexicon_of(lexicon))
    if not confusions:
        raise InputError("the hypotheses take no word for another, so there is nothing to prompt")
    items = [(x.word, x.other) for x in confusions] if protocol == "pairs" else _misrecognized(confusions)
    if len(items) < size:
        logger.warning("There are only %d confused %s, of the %d wanted", len(items), plan.items, size)
    lists = {}
    for name in names:
        random = np.random.default_rng([seed, *name.encode()])
        turns = list((_pairs if protocol == "pairs" else _rejections)(items[:size], plan.repeats, random))
        digits = len(str(len(turns)))
        lists[name] = [_prompt(f"{name}-{n:0{digits}}", name, x, wording) for n, x in enumerate(turns, 1)]
    return Prompts(confusions, lists)


def _names(speakers: int | Sequence[str]) -> list[str]:
    if isinstance(speakers, int):
        speakers = [f"s{n:02}" for n in range(1, speakers + 1)]
    names = [identifier(name) for name in ([speakers] if isinstance(speakers, str) else speakers)]
    if not names or not all(names) or len({name.casefold() for name in names}) < len(names):
        raise InputError("there must be at least one speaker, and each needs a name of their own")
    return names


def _misrecognized(confusions: Sequence[Confusion]) -> list[tuple[str, str]]:
    counts = Counter[str]()
    for x in confusions:
        counts.update({x.word: x.errors - x.reverse, x.other: x.reverse})
    return [(word, "") for word, count in counts.most_common() if count]


def _scheduled(
    items: Sequence[tuple[str, str]], repeats: Mapping[int, float], random: np.random.Generator
) -> list[tuple[str, str, int]]:
    """Shuffled, each with its number of repeats.

    Sampling is systematic: every item has the stated probabilities, and every list the stated shares.
    """
    points = (np.arange(len(items)) + random.random()) / len(items)
    drawn = np.array(list(repeats))[np.searchsorted(np.cumsum(list(repeats.values()))[:-1], points, "right")]
    rows = zip(random.permutation(len(items)).tolist(), random.permutation(drawn).tolist(), strict=True)
    return [(*items[n], count) for n, count in rows]


def _pairs(
    pairs: Sequence[tuple[str, str]], repeats: Mapping[int, float], random: np.random.Generator
) -> Iterator[_Turn]:
    both = [*pairs, *((b, a) for a, b in pairs)]
    yield from (_Turn(1, both[n][0], "", 0, True) for n in random.permutation(len(both)).tolist())
    for word, other, count in _scheduled(both, repeats, random):
        yield from (_Turn(2, word, other, n, n == count) for n in range(1, count + 1))


def _rejections(
    words: Sequence[tuple[str, str]], repeats: Mapping[int, float], random: np.random.Generator
) -> Iterator[_Turn]:
    for word, _, count in _scheduled(words, repeats, random):
        yield from (_Turn(1, word, "", n, n == count) for n in range(count + 1))


def _prompt(id: str, speaker: str, turn: _Turn, wording: str) -> Prompt:
    text = _FIELD.sub(lambda field: getattr(turn, field[1]), wording) if turn.repeat else turn.word
    mode, response = "hyper" if turn.repeat else "normal", "accept" if turn.accepted else "reject"
    return Prompt(id, speaker, turn.session, turn.word, turn.other, turn.repeat, mode, text, response)
