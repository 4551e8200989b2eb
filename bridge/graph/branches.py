"""Multi-path units (O6, O7): further arcs at the edges of syllables, once phones are in context.

    t-a+k  ->  t-a+k | t-a+sil | t-a+*   then a pause, or none
    a-k+i  ->  a-k+i | sil-k+i

A branch joins the same two states as its arc, so branches combine freely and add no history to remember.
Until they are added, a phone is numbered `place * len(lexicon.phones) + phone`, which carries its place in
its syllable through the earlier steps.
"""

import numpy as np

from bridge.acoustic.multipath import BIPHONE, BRANCH, PAUSE, Branching, pause_root
from bridge.acoustic.topology import EXIT
from bridge.acoustic.tying import PhoneTying
from bridge.graph.context import Contexts
from bridge.graph.lexical import SILENT_PHONE, Pronunciations
from bridge.graph.network import ARC, JUMP, NONE, Network
from bridge.graph.states import Shapes, tied_units
from lexicons import SILENCE, InputError, Lexicon, Phone
from lexicons.arrays import Bools, Ints, Records
from lexicons.schemes.position import WORD_POSITION

# Bits of a place: the phone begins its syllable, and it ends it. The same bits, and one more, tell a
# branch's form: silence is taken to precede it, silence to follow it, or nothing is known of what follows.
_FIRST, _LAST, _OPEN = 1, 2, 4
_PLACES, _FORMS = 4, 6
_POSITIONS = ("medial", "initial", "final", "single")  # in a word, by the same bits


class Branches:
    def __init__(self, branching: Branching, lexicon: Lexicon) -> None:
        if not (lexicon.language or any(e.syllables for e in lexicon)) or lexicon.background.bpe_model:
            raise InputError("multi-path models need syllables: train with --language, or mark them")
        self._lexicon, self._paths, self._count = lexicon, branching.paths, len(lexicon.phones)
        forms = [_in_form(phone, form) for form in range(_FORMS) for phone in lexicon.phones]
        self.phones = PhoneTying(branching.tying, [*forms, SILENCE.tagged(**{BRANCH: PAUSE})])
        self.marks = np.arange(len(forms) + 1) % self._count
        # The pause is one more base phone: the last state of silence alone, with mixtures of its own.
        last = pause_root(branching.tying)
        self.phones.bases[-1] = len(branching.tying.topologies)
        self.phones.first_root[-1], self.phones.states[-1] = last, 1
        shapes = Shapes.of(branching.tying)
        self.shapes = Shapes(
            np.vstack([shapes.targets, np.where(shapes.targets[last] == EXIT, EXIT, 0)]),
            np.append(shapes.move_counts, shapes.move_counts[last]),
            np.append(shapes.entry_costs, 0.0),
            np.append(shapes.first_root, shapes.first_root[-1] + 1),
            np.append(shapes.has_cycles, False),
        )

    def placed(self, words: Pronunciations) -> Pronunciations:
        """The lexicon's words, with their phones numbered by place. Noises have no syllables."""
        lexicon, edges = self._lexicon, list[tuple[int, int]]()
        for first, entry in zip(words.bounds.tolist(), lexicon, strict=False):
            starts = [first + start for start in lexicon.syllable_starts(entry)]
            edges += zip(starts, [*starts[1:], first + len(entry.phones)], strict=False)
        places, (firsts, stops) = np.zeros_like(words.symbols), np.array(edges, np.int64).reshape(-1, 2).T
        places[firsts] += _FIRST
        places[stops - 1] += _LAST
        places[words.symbols >> 1 == SILENT_PHONE] = 0
        return words.respelled(words.symbols + 2 * self._count * places)

    def contexts(self, plain: Contexts) -> Contexts:
        """For phones numbered by place, which no neighbour can see."""
        own = self.marks[: _PLACES * self._count]
        by_column = (np.ascontiguousarray(table[:, own]) for table in plain[:4])
        partitions, phones = plain.partitions[own], self._lexicon.phones
        # Once retagged, a phone may meet questions about its right that it otherwise would not.
        retagged = np.array([_in_form(phone, _FIRST) != phone for phone in phones])
        first = np.arange(len(own)) // self._count & _FIRST > 0
        partitions[first & retagged[own]] = np.arange(partitions.shape[1])
        return Contexts._make([*by_column, partitions, plain.ends_scope[own], plain.bits])

    def added(self, units: Network, windows: Ints) -> tuple[Network, Ints]:
        """With the branches and pauses, and with windows of `phones`."""
        paths, states = self._paths, len(units.offsets) - 1
        forms, allowed = self._forms(windows)
        pause = np.zeros((1, windows.shape[1]), np.int64)
        pause[0, self.phones.tying.left] = len(self.marks) - 1
        labels, sources = units.arcs["label"], np.repeat(np.arange(states), np.diff(units.offsets))
        # Pauses between words are the lexicon's business.
        ends_syllable = windows[:, self.phones.tying.left] // self._count & _LAST > 0
        inner = (labels != JUMP) & ends_syllable[labels] & (units.arcs["word"] == NONE) & paths.pause
        resumed = np.unique(units.arcs["dst"][inner])
        parts: list[tuple[Ints, Records]] = [(sources, units.arcs)]

        def add(chosen: Bools, form: int, paused: bool) -> None:
            arcs = units.arcs[chosen]
            arcs["label"] += form * len(windows)
            cost = paths.branch_cost * form.bit_count() + paths.pause_cost * paused
            arcs["cost"] += cost
            arcs["pronunciation"] += cost
            if paused:
                arcs["dst"] = states + np.searchsorted(resumed, arcs["dst"])
            parts.append((sources[chosen], arcs))

        for form in range(_FORMS):
            chosen = (labels != JUMP) & allowed[form, labels]
            if form:
                add(chosen, form, False)
            add(chosen & inner, form, True)
        pauses = np.full(len(resumed), np.array((0, _FORMS * len(windows), NONE, NONE, 0, 0, 0), ARC))
        pauses["dst"] = resumed
        parts.append((states + np.arange(len(resumed)), pauses))
        network = Network.from_parts(parts, states + len(resumed), units.starts, units.end)
        return network, np.concatenate([*forms, pause])

    def _forms(self, windows: Ints) -> tuple[Ints, Bools]:
        """Each window in each form, and whether that form is a branch of it."""
        paths, centre = self._paths, self.phones.tying.left
        places, phones = np.divmod(windows[:, centre], self._count)
        wanted = (_FIRST | _LAST) * paths.silence_branch | _OPEN * paths.biphone_branch
        possible = (places | _OPEN * (places & _LAST > 0)) & wanted
        allowed = np.arange(_FORMS)[:, None] & ~possible == 0
        forms = np.tile(windows % self._count, (_FORMS, 1, 1))
        for form, own in enumerate(forms):
            rows = allowed[form]
            own[rows, centre] = form * self._count + phones[rows]
            own[rows, : centre if form & _FIRST else 0] = SILENT_PHONE
            if form & (_LAST | _OPEN):
                own[rows, centre + 1 :] = SILENT_PHONE
        # A branch that is tied just as a cheaper one is would only count its paths twice.
        tied = tied_units(np.concatenate(forms), self.phones, self.marks)[0].of_window.reshape(allowed.shape)
        order = sorted(range(_FORMS), key=int.bit_count)
        for at, form in enumerate(order):
            allowed[form] &= (tied[form] != tied[order[:at]]).all(axis=0)
        return forms, allowed


def _in_form(phone: Phone, form: int) -> Phone:
    """In training, only the edge of a word was ever next to silence, and trees may have asked about that."""
    if (position := phone.tag(WORD_POSITION)) in _POSITIONS:
        place = _POSITIONS.index(position) | form & (_FIRST | _LAST)
        phone = phone.tagged(**{WORD_POSITION: _POSITIONS[place]})
    return phone.tagged(**{BRANCH: BIPHONE}) if form & _OPEN else phone
