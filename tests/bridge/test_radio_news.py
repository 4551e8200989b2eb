import numpy as np
import pytest

import bridge
from bridge.recipes import radio_news
from bridge.recipes.radio_news import _split
from lexicons import Lexicon
from tests.radio_news import VOICES, write_radio_news


def test_the_labelled_paragraphs_are_split_by_story(tmp_path):
    truth = write_radio_news(tmp_path / "discs/BU_RADIO_1", stories=1, phrases=1)
    data = radio_news(tmp_path / "discs", tmp_path / "out")
    utterances = [utterance for corpus in data[:3] for utterance in corpus]
    assert {u.id: u.labelled_words() for u in utterances} == truth
    assert {u.speaker for u in utterances} == set(VOICES)
    assert [len(corpus) for corpus in data[:3]] == [17, 2, 2]
    assert sum("jrl" in u.id for u in data.train) == len(VOICES)
    assert len({u.id[:6] for u in data.test}) == len({u.id[:6] for u in data.dev}) == 1

    lexicon = Lexicon.read(data.lexicon)
    assert [lexicon.spell(entry) for entry in lexicon["seven"]] == ["s eh1 v ah0 n"]
    assert not bridge.check(data.train, lexicon).failures

    def seconds(boundary):
        words = [w for own in truth.values() for w in own if w.prosody.boundary == boundary]
        return np.mean([word.span[1] - word.span[0] for word in words])

    assert seconds(2) > 1.3 * seconds(0)


def test_a_tenth_goes_to_each_held_out_part_whatever_the_order():
    sizes = np.random.default_rng(0).integers(1, 9, 90)
    story_of = {f"{story}-{n}": f"s{story}" for story, size in enumerate(sizes) for n in range(size)}
    part_of = _split(story_of)
    assert part_of == _split(dict(reversed(story_of.items())))
    assert len({(story_of[name], part) for name, part in part_of.items()}) == len(sizes)
    for part in ("dev", "test"):
        assert list(part_of.values()).count(part) / len(story_of) == pytest.approx(0.1, abs=0.01)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(bridge.InputError, match="needs three stories"):
        radio_news(tmp_path, tmp_path / "out")
    with pytest.raises(bridge.InputError, match="LDC96S36"):
        radio_news(tmp_path / "absent", tmp_path / "out")
