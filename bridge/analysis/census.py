"""How much of a model's trees depends on a tag, by manner and place (S7)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bridge.acoustic.tree import Tree
from bridge.acoustic.tying import Tying
from bridge.analysis.classes import language_for, phone_classes
from bridge.analysis.tables import Analysis, Table, percent
from bridge.recognition.model import ModelLike, as_model
from lexicons import InputError, Language
from lexicons.arrays import Bools
from lexicons.languages.language import LanguageLike
from lexicons.schemes.voice import MODE
from lexicons.text import listed


class Count(NamedTuple):
    """In the trees of the phones of one class. Silence is in no class."""

    tree: str
    kind: str  # all, manner, place or phone
    name: str
    splits: int
    tag_splits: int  # those that ask about the tag, of the phone itself or of a neighbour
    own_splits: int  # of the phone itself
    split_share: float  # tag_splits, in percent of splits
    leaves: int
    tag_leaves: int  # those below any such split
    leaf_share: float


@dataclass(frozen=True)
class Census(Analysis):
    tag: str
    counts: list[Count]

    def tables(self) -> dict[str, Table]:
        return {"census": Table.of(Count, self.counts)}

    def to_dict(self) -> dict[str, Any]:
        return {"tag": self.tag} | super().to_dict()


def analyze_splits(model: ModelLike, tag: str = MODE, *, language: LanguageLike | None = None) -> Census:
    """Count the splits that ask about the tag, in each stream's tree and in the durations' if it differs."""
    model = as_model(model)
    tags = {name for phone in model.lexicon.phones for name, _ in phone.tags}
    if tag not in tags and not any(q.key == tag for tree in model.tying.trees for q in tree.questions):
        others = f"; they have {listed(sorted(tags))}" * bool(tags)
        raise InputError(f"the model's phones have no tag {tag!r}{others}")
    return census(model.tying, tag, language_for(model.lexicon, language))


def census(tying: Tying, tag: str, language: Language) -> Census:
    trees = {f"stream {n}": tree for n, tree in enumerate(tying.streams, 1)}
    if len(tying.durations.splits) and not any(_same(tying.durations, tree) for tree in tying.streams):
        trees["durations"] = tying.durations
    return Census(tag, [row for name in trees for row in _counts(name, trees[name], tying, tag, language)])


def _same(a: Tree, b: Tree) -> bool:
    return a.questions == b.questions and np.array_equal(a.splits, b.splits)


def _counts(name: str, tree: Tree, tying: Tying, tag: str, language: Language) -> Iterator[Count]:
    asks = np.array([question.key == tag for question in tree.questions], bool)[tree.splits[:, 1]]
    own, below = asks & (tree.splits[:, 0] == tying.left), _leaves_below(tree, asks)
    for group, phones in phone_classes(tying.topologies, language).items():
        roots = np.isin(tying.root_bases, phones)
        splits, leaves = roots[tree.split_roots], roots[tree.leaf_roots]
        total, tagged, central = int(splits.sum()), int(asks[splits].sum()), int(own[splits].sum())
        size, dependent = int(leaves.sum()), int(below[leaves].sum())
        shares = percent(tagged, total), percent(dependent, size)
        yield Count(
            name, group.kind, group.name, total, tagged, central, shares[0], size, dependent, shares[1]
        )


def _leaves_below(tree: Tree, chosen: Bools) -> Bools:
    below = np.zeros(len(tree.splits) + tree.leaves, bool)  # `~leaf` indexes it from the end
    for split, (_, _, no, yes) in enumerate(tree.splits.tolist()):
        below[no] = below[yes] = below[split] | chosen[split]
    return below[len(tree.splits) :][::-1]
