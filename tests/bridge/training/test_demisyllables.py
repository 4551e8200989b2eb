from dataclasses import replace

import numpy as np
import pytest

import bridge
from bridge import Corpus, InputError, Interval, Settings, StreamSettings, Utterance
from bridge.acoustic.posteriors import Occupancy, log_likelihood
from bridge.corpus.textgrids import write_textgrid
from bridge.demo import synthesis
from bridge.training.cuts import cut_units, read_segmentation
from lexicons import Lexicon, schemes

LEXICON = schemes.demisyllable(Lexicon.from_words(["dos", "ocho"], "es"))
DOS = Corpus(
    [replace(Utterance.from_samples(np.zeros(16000), 8000, "dos dos", "a"), start=0.5, duration=1.5)]
)


def intervals(labels, edges):
    return list(map(Interval, labels.split(), edges, edges[1:]))


def test_units_are_cut_in_the_middle_of_the_vowel_and_sized_by_their_means():
    phones = intervals("d o1 s", [0.1, 0.14, 0.24, 0.34]) + intervals("D o S", [0.5, 0.54, 0.72, 0.9])
    cuts = cut_units(DOS, LEXICON, {"a": phones})
    units, starts = cuts.utterances["a"]
    assert [LEXICON.phones[unit].base for unit in units] == ["SIL", *["d_o/", "/o1_s", "SIL"] * 2]
    assert starts == pytest.approx([0, 10, 19, 34, 50, 63, 90])
    assert (cuts.lengths["d_o/"], cuts.lengths["/o1_s"]) == pytest.approx((11, 21))
    assert [cuts.states(unit, (5, 10, 20)) for unit in ("d_o/", "/o1_s")] == [3, 4]


@pytest.mark.parametrize("kind", ["ctm", "TextGrid"])
def test_a_segmentation_into_units_is_taken_as_it_is(tmp_path, kind):
    units = intervals("sil d_o/ /o1_s d_o/ /o1_s", [0.5, 0.6, 0.7, 1.0, 1.2, 1.4])
    (tmp_path / "a.ctm").write_text("".join(f"a 1 {x.start} {x.end - x.start} {x.label}\n" for x in units))
    write_textgrid(tmp_path / "a.TextGrid", {"phones": intervals("x", [0, 1]), "demisyllables": units}, 2.0)
    segments = read_segmentation(tmp_path / "a.ctm" if kind == "ctm" else tmp_path, DOS)
    assert cut_units(DOS, LEXICON, segments).lengths["/o1_s"] == pytest.approx(25)
    with pytest.raises(InputError, match="fits no utterance"):
        cut_units(DOS, LEXICON, {"a": segments["a"][1:]})


@pytest.mark.parametrize(
    "settings",
    [
        Settings(segmentation="a.ctm"),
        Settings(state_lengths=(3, 2)),
        Settings(streams=(StreamSettings(codewords=8),), stages=("mono",)),
        Settings(streams=(StreamSettings(codewords=8, transform=False),)),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(settings):
    with pytest.raises(InputError):
        settings.checked()


@pytest.fixture(scope="module")
def discrete(spoken, tmp_path_factory):
    corpus = Corpus(bridge.read_corpus(spoken / "train").utterances[::2])
    settings = Settings(schemes=("demisyllable:fewest=15",)).with_demisyllables().with_codebooks()
    folder = tmp_path_factory.mktemp("discrete")
    bridge.train(corpus, spoken / "lexicon.txt", settings.changed(method="viterbi")).save(folder)
    return bridge.Model.load(folder)


def test_a_discrete_density_is_the_product_of_its_codewords_probabilities(discrete):
    streams, random = discrete.acoustic.streams, np.random.default_rng(0)
    assert [stream.projection.codebook.shape for stream in streams] == [(64, 12), (64, 12), (32, 1)]
    raw, bounds = random.normal(0, 10, (50, 13)).astype(np.float32), np.array([0, 50])
    leaves = random.integers(streams[0].gmm.leaves, size=50)
    occupancy = Occupancy(np.arange(50), np.tile(leaves[:, None], 3), np.ones(50))
    for n, stream in enumerate(streams):
        codebook, frames = stream.projection.codebook, replace(stream.projection, codebook=None)(raw, bounds)
        symbols = np.linalg.norm(frames[:, None] - codebook, axis=2).argmin(axis=1)
        table = np.append(stream.gmm.weights, stream.gmm.borrowed_weights).reshape(-1, len(codebook))
        assert table.sum(axis=1) == pytest.approx(1)
        found = log_likelihood(discrete.acoustic.densities, n, stream.projection(raw, bounds), occupancy)
        assert found == pytest.approx(np.log(table[leaves, symbols]).sum(), abs=0.01)


def test_discrete_demisyllables_decode_on_either_engine(discrete, spoken, flat_lm, engine):
    recognizer, test = (
        bridge.Recognizer(discrete, flat_lm, engine=engine),
        bridge.read_corpus(spoken / "test"),
    )
    assert bridge.score(test, {x.id: x.best().text for x in recognizer.decode_all(test)}).wer < 15


def test_longer_units_have_more_states_and_unseen_ones_back_off_to_phones(discrete, spoken):
    topologies = discrete.tying.topologies
    assert topologies["/EY1_JH"].states > topologies["P_EY/"].states > 2
    assert [target for target, _ in topologies["/EY1_JH"].moves[0]] == [0, 1, 2]
    assert {entry.word.plain for entry in discrete.lexicon} == set(synthesis.WORDS)
    spotter = bridge.Spotter(discrete, ["page", "wake"], false_alarms=30)
    spelled = [[phone.base for phone in keyword.ways[0][0]] for keyword in spotter.keywords]
    assert spelled == [["P_EY/", "/EY1_JH"], ["W", "EY", "K"]]
    best = {True: [], False: []}
    for utterance, hits, _ in spotter.spot_all(spoken / "test"):
        best["page" in utterance.text].append(max((x.score for x in hits if x.word == "page"), default=-9))
    assert min(best[True]) > max(best[False])
