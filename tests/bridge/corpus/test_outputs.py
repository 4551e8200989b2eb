import gzip
import json
from decimal import Decimal
from itertools import pairwise

import numpy as np
from praatio import textgrid

from bridge.corpus.labels import Interval, ctm_text
from bridge.corpus.prosody_tables import write_prosody_table
from bridge.corpus.supervisions import SUPERVISIONS_FILE, write_supervisions
from bridge.corpus.textgrids import read_passages, write_textgrid, write_textgrids
from bridge.corpus.utterance import Utterance
from lexicons.label_tables import read_label_table
from lexicons.prosody import WordProsody

UTTERANCE = Utterance.from_samples(np.zeros(3000), 1000, "a lost [door slams]")
WORDS = [Interval("a", 0.5, 1), Interval("lost", 1, 1), Interval("[door slams]", 1, np.float64(2))]


def entries(path):
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="error")
    return {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}


def test_a_tier_is_tiled_from_start_to_end(tmp_path):
    marks = [("late", 2.5, 9), ('"ʃ"', 0.00005, 0.3), ("b", 0.1 + 0.2, 1), ("over", 0.9, 2), ("past", 3, 4)]
    write_textgrid(tmp_path / "a", {'"x"': [Interval(*mark) for mark in marks], "none": []}, 3)
    times = pairwise([0, 0.00005, 0.3, 1, 2, 2.5, 3])
    tiled = [(*span, label) for span, label in zip(times, ["", '"ʃ"', "b", "over", "", "late"], strict=True)]
    assert entries(tmp_path / "a") == {'"x"': tiled, "none": [(0, 3, "")]}


def test_unspoken_words_are_only_in_supervisions(tmp_path):
    write_textgrids(tmp_path, [(UTTERANCE, {"word": WORDS, "flag": []})])
    write_supervisions(tmp_path, [(UTTERANCE, {"word": WORDS, "flag": [], "phone": WORDS * 700})])
    tiers = entries(tmp_path / "audio.TextGrid")
    assert [label for *_, label in tiers["words"]] == ["", "a", "[door slams]", ""]
    assert tiers["flags"] == [(0, 3, "")]
    ctm = ctm_text((UTTERANCE.origin, word) for word in WORDS)
    assert ctm == "audio 1 0.500 0.500 a\naudio 1 1.000 1.000 [door_slams]\n"
    stored = json.loads(gzip.decompress((tmp_path / SUPERVISIONS_FILE).read_bytes()))
    assert stored["alignment"]["word"][1:] == [["lost", 1, 0, None], ["[door slams]", 1, 1, None]]
    assert [len(tier) for tier in stored["alignment"].values()] == [3, 0, 2100]


def test_flags_are_nobody_s_words(tmp_path):
    other = Utterance("other", "bo", UTTERANCE.recording, 0, 3)
    flags = [Interval("unsure", 0.5, 2)]
    write_textgrids(tmp_path, [(u, {"word": WORDS[:2], "flag": flags}) for u in (UTTERANCE, other)])
    passages = read_passages(tmp_path / "audio.TextGrid")
    assert [(passage.speaker, passage.text) for passage in passages] == [("audio", "a"), ("bo", "a")]


def test_rounding_leaves_ctm_rows_end_to_end():
    times = np.random.default_rng(0).uniform(0.01, 0.1, 200).cumsum()
    rows = ctm_text((UTTERANCE.origin, Interval("a", *span)) for span in pairwise(times))
    spans = [list(map(Decimal, row.split()[2:4])) for row in rows.splitlines()]
    assert [sum(span) for span in spans[:-1]] == [start for start, _ in spans[1:]]


def test_a_table_of_prosody_holds_no_formula_and_reads_back(tmp_path):
    write_prosody_table(tmp_path / "prosody.tsv", [("=A1", 0, "@home", WordProsody(2, 0), ())])
    assert (tmp_path / "prosody.tsv").read_text().splitlines()[1] == "'=A1\t0\t'@home\t2\t0"
    assert read_label_table(tmp_path / "prosody.tsv")["=A1"][0].word == "@home"
