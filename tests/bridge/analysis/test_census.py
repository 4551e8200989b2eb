import numpy as np
import pytest

from bridge.acoustic.topology import EXIT, Topology
from bridge.acoustic.tree import BASE, Question, Tree
from bridge.acoustic.tying import Tying
from bridge.analysis.census import census
from lexicons import Language

QUESTIONS = (Question("mode", ("hyper",)), Question(BASE, ("AA",)), Question("stress", ("1",)))
LEFT, SELF = 0, 1


@pytest.fixture
def tying():
    """One state each of silence, AA, K, M and Z. Z's tree has the shape of the paper's figure."""
    splits = [
        (SELF, 0, ~0, ~1),  # silence, which is not counted
        (SELF, 2, ~2, ~3),  # AA: stress
        (LEFT, 0, ~4, ~5),  # K: its neighbour's mode
        (LEFT, 1, 4, 5),  # Z: a context, and then the mode on one side
        (SELF, 0, 6, ~7),
        (LEFT, 2, ~8, ~9),
        (LEFT, 2, ~10, ~11),
    ]
    tree = Tree(QUESTIONS, np.array([0, 1, 2, ~6, 3]), np.array(splits))
    topology = Topology((((0, 0.5), (EXIT, 0.5)),))
    return Tying(dict.fromkeys(["SIL", "AA", "K", "M", "Z"], topology), 1, 1, (tree,), tree)


def test_mode_splits_are_counted_by_manner_and_place(tying):
    rows = {row.name: row for row in census(tying, "mode", Language.load("en")).counts}
    counts = {
        name: (x.tag_splits, x.splits, x.tag_leaves, x.leaves)
        for name, x in rows.items()
        if x.kind != "phone"
    }
    assert counts == {
        "all": (2, 6, 5, 10),
        "vowels": (0, 1, 0, 2),
        "consonants": (2, 5, 5, 8),
        "plosives": (1, 1, 2, 2),
        "fricatives": (1, 4, 3, 5),
        "nasals": (0, 0, 0, 1),
        "bilabial": (0, 0, 0, 1),
        "alveolar": (1, 4, 3, 5),
        "velar": (1, 1, 2, 2),
    }
    assert (rows["Z"].split_share, rows["Z"].leaf_share, rows["all"].own_splits) == (25, 60, 1)
    assert np.isnan(rows["nasals"].split_share) and rows["nasals"].leaf_share == 0


def test_any_tag_can_be_counted(tying):
    whole = census(tying, "stress", Language.load("en")).counts[0]
    assert (whole.tag_splits, whole.own_splits, whole.tag_leaves) == (3, 1, 6)


def test_the_command_counts_a_trained_tree(model, spoken, pbridge, tmp_path):
    status, _, error = pbridge("analyze", "splits", spoken / "model", tmp_path)
    assert status == 2 and "no tag 'mode'" in error and "stress" in error
    assert pbridge("analyze", "splits", spoken / "model", tmp_path, "--tag", "stress")[0] == 0
    tree, whole = model.tying.streams[0], (tmp_path / "census.tsv").read_text().splitlines()[1].split("\t")
    asked = [tree.questions[question].key for question in tree.splits[:, 1]]
    assert whole[2:5] == ["all", str(len(asked)), str(asked.count("stress"))]
    assert (tmp_path / "census.png").exists()
