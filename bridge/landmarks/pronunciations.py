"""H16's three pronunciation models. Each turns the bank's outputs into columns, and a word into states."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Protocol, get_args

import numpy as np

from bridge.acoustic.asynchrony import asynchronous
from bridge.acoustic.topology import EXIT
from bridge.landmarks.bank import MAXENT_OFFSETS, SLACK, Landmarks
from bridge.landmarks.inventory import CLOSURE, DETECTORS, QUIET, STOP, landmarks_of, stricture, values_of
from bridge.landmarks.labels import sound_of
from bridge.landmarks.segments import Moves, WordModel
from bridge.landmarks.states import STATES
from lexicons import SILENCE, Phone
from lexicons.arrays import Bools, Floats, Ints, distinct_rows, sigmoid
from lexicons.articulators import Gestures, Glottis, Lips, blend_glottis, blend_lips, blend_tongue
from lexicons.languages.language import Sound


class Pronunciations(Protocol):
    def columns(self, log_odds: Floats) -> Floats:
        """A score for each frame and column."""

    def word(self, phones: Sequence[Phone]) -> WordModel | None:
        """None if it has no model of one of the phones."""


@cache
def _chain(loops: tuple[bool, ...]) -> Moves:
    pairs = [(state, state) for state, own in enumerate(loops) if own]
    return Moves.of([*pairs, *((state, state - 1) for state in range(1, len(loops)))], len(loops))


def _in_turn(columns: Sequence[int], loops: Sequence[bool]) -> WordModel:
    return WordModel(_chain(tuple(loops)), np.array([columns, columns]).T.copy(), np.zeros((len(columns), 2)))


class _Bundles:
    """A column for each bundle of values: the sum of their log ratios of posterior to prior."""

    def __init__(self, bank: Landmarks, heard: Bools, values: Ints) -> None:
        bundles, self.numbers = distinct_rows(values * heard)
        self._weights = np.vstack([(bundles > 0).T, (bundles < 0).T]).astype(np.float32)
        priors = bank.calibration.priors
        self._priors = np.log(np.append(priors, 1 - priors))

    def columns(self, log_odds: Floats) -> Floats:
        absent = -np.logaddexp(0, log_odds)
        return (np.hstack([log_odds + absent, absent]) - self._priors) @ self._weights


def _sounds(bank: Landmarks) -> dict[Phone, Sound]:
    return {phone: sound_of(phone, bank.states.language) for phone in bank.lexicon.phones}


def _values(sound: Sound, landmark: str | None = None) -> Ints:
    return np.append([name == landmark for name in DETECTORS], values_of(sound))


class Canonical(_Bundles):
    """Dynamic programming against the dictionary's landmarks, with each phone's features between them."""

    def __init__(self, bank: Landmarks, heard: Bools) -> None:
        self._sounds = _sounds(bank)
        pairs = list(product(dict.fromkeys(self._sounds.values()), (None, *DETECTORS)))
        super().__init__(bank, heard, np.array([_values(*pair) for pair in pairs]))
        self._columns = dict(zip(pairs, self.numbers.tolist(), strict=True))

    def word(self, phones: Sequence[Phone]) -> WordModel | None:
        if not all(phone in self._sounds for phone in phones):
            return None
        sounds = [self._sounds[phone] for phone in phones]
        marks: list[list[str | None]] = [[None] * (1 if sound == QUIET else STATES) for sound in sounds]
        for n, name in landmarks_of(sounds):
            # A stop's release is followed by its burst and aspiration.
            middle = " " not in name or stricture(sounds[n]) == STOP
            marks[n][0 if name.endswith(CLOSURE) else 1 if middle else 2] = name
        states = [(sound, name) for sound, own in zip(sounds, marks, strict=True) for name in own]
        # A stop that has both landmarks holds its closure on the first of them.
        loops = [name is None or name == f"{STOP} {CLOSURE}" for _, name in states]
        model = _in_turn([self._columns[state] for state in states], loops)
        model.columns[:, 1] = [
            self._columns[sound, None if own else name]
            for (sound, name), own in zip(states, loops, strict=True)
        ]
        return model


class Articulatory(_Bundles):
    """Lips, tongue and glottis each go through the word at their own pace (H8), and what is heard is what
    they make together. At a phone's edge their gestures may blend with the next phone's (H20)."""

    def __init__(self, bank: Landmarks, heard: Bools) -> None:
        self.habits = bank.habits
        gestures = {phone: Gestures.of(sound) for phone, sound in _sounds(bank).items()}
        tongues = list(dict.fromkeys(own.tongue for own in gestures.values()))
        tongues = list(
            dict.fromkeys([*tongues, *(blend_tongue(*pair) for pair in product(tongues, tongues))])
        )
        tiers: list[list[object]] = [list(get_args(Lips)), list(tongues), list(get_args(Glottis))]
        super().__init__(bank, heard, np.array([_values(Gestures._make(x).sound()) for x in product(*tiers)]))
        self._table = self.numbers.reshape([len(tier) for tier in tiers])
        self._places = {
            p: [tier.index(x) for tier, x in zip(tiers, own, strict=True)] for p, own in gestures.items()
        }
        self._blends = [
            np.array([[_place(tier, blend(a, b), n) for b in tier] for n, a in enumerate(tier)])  # type: ignore[operator]
            for tier, blend in zip(tiers, (blend_lips, blend_tongue, blend_glottis), strict=True)
        ]

    def word(self, phones: Sequence[Phone]) -> WordModel | None:
        if not all(phone in self._places for phone in phones):
            return None
        length = 1 if tuple(phones) == (SILENCE,) else STATES * len(phones)
        moves, own, beside, degrees = _product(length)
        values = np.array([self._places[phone] for phone in phones])
        underlying, other = (np.take_along_axis(values, at, axis=0).T for at in (own, beside))
        surface = tuple(table[a, b] for table, a, b in zip(self._blends, underlying, other, strict=True))
        columns = np.column_stack([self._table[tuple(underlying)], self._table[surface]])
        return WordModel(moves, columns, self.habits[degrees, None] + [0, self.habits[-1]])


def _place(tier: list[object], value: object, otherwise: int) -> int:
    return tier.index(value) if value in tier else otherwise


@cache
def _product(length: int) -> tuple[Moves, Ints, Ints, Ints]:
    """Also, for each state and articulator, its phone and the one that it overlaps; and its asynchrony."""
    joint = asynchronous(length, len(Gestures._fields), SLACK)
    pairs = [(to, state) for state, own in enumerate(joint.topology.moves) for to, _ in own if to != EXIT]
    phones, within = np.divmod(joint.places, STATES)
    beside = np.clip(phones + within - 1, 0, phones.max())
    return Moves.of(pairs, joint.topology.states), phones, beside, joint.asynchrony


def maxent_inputs(windows: Floats) -> Floats:
    """From log odds of shape [frames, offsets, classifiers]: those, and the posteriors too."""
    return np.concatenate([windows.clip(-12, 12) / 8, sigmoid(windows)], axis=2).reshape(len(windows), -1)


class Discriminative:
    """A maximum-entropy model says which part of which phone each frame is."""

    def __init__(self, bank: Landmarks, heard: Bools) -> None:
        weights, biases, means, covariance = bank.maxent
        used = np.resize(heard, len(means))
        if not used.all():
            # What the classifiers that are left out would have said is predicted from the others.
            known = covariance[used][:, used] + 1e-6 * np.eye(used.sum())
            weights = np.linalg.solve(known, covariance[used] @ weights).astype(np.float32)
        self._weights, self._biases, self._used = weights, biases - means[used] @ weights, used
        self._states = bank.states

    def columns(self, log_odds: Floats) -> Floats:
        windows = log_odds.take(np.arange(len(log_odds))[:, None] + MAXENT_OFFSETS, axis=0, mode="clip")
        return maxent_inputs(windows)[:, self._used] @ self._weights + self._biases

    def word(self, phones: Sequence[Phone]) -> WordModel | None:
        columns = [0] if tuple(phones) == (SILENCE,) else self._states.of(phones)
        return None if columns is None else _in_turn(columns, [True] * len(columns))


MODELS: dict[str, Callable[[Landmarks, Bools], Pronunciations]] = {
    "canonical": Canonical,
    "articulatory": Articulatory,
    "maxent": Discriminative,
}
