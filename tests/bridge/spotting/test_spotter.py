import csv
import io
import json
import tracemalloc
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import bridge
from bridge import Corpus, InputError, NeuralModel, Spotter, Utterance
from bridge.demo import synthesis
from bridge.recipes import librispeech
from lexicons import Grammar

RATE = synthesis.SAMPLING_RATE
WORDS = ["seven", "zero", "please"]


@pytest.fixture(scope="module")
def corpus(spoken):
    return bridge.read_corpus(spoken / "test")


@pytest.fixture(scope="module")
def reference(model, corpus):
    return {x.utterance.id: x.words for x in bridge.Aligner(model).align_all(corpus)}


@pytest.fixture(scope="module")
def speech(corpus):
    return np.concatenate([utterance.load(RATE) for utterance in corpus.utterances[:5]])


def scored(spotter, corpus, reference):
    hits = {x.utterance.id: x.hits for x in spotter.spot_all(corpus)}
    return bridge.compare_hits(reference, hits, [k.text for k in spotter.keywords], corpus.duration)


def test_words_phrases_and_numerals_are_found_where_they_were_aligned(model, corpus, reference):
    phrase = " ".join(corpus.utterances[0].text.split()[:2])
    spotter = Spotter(model, [*WORDS, phrase], false_alarms=20)
    score = scored(spotter, corpus, reference)
    assert score.occurrences.min() > 0
    assert score.misses(0).sum() <= 0.2 * score.occurrences.sum()
    digits = Spotter(model, ["seven", "7"], false_alarms=20).spot_all(corpus)
    hits = [hit for x in digits for hit in x.hits]
    assert (
        [hit[1:] for hit in hits if hit.word == "7"] == [hit[1:] for hit in hits if hit.word == "seven"] != []
    )


def test_a_phrase_may_hold_a_pause(model):
    call, seven = (synthesis.speak(word, "en-us+m1") / 2 for word in ("call", "seven"))
    samples = np.concatenate([np.zeros(4000), call, np.zeros(5000), seven, np.zeros(4000)])
    samples += np.random.default_rng(0).normal(0, 0.002, len(samples))
    (hit,) = Spotter(model, ["call seven"]).spot(Utterance.from_samples(samples, RATE)).hits
    assert hit.start < 0.4 and hit.end > (9000 + len(call)) / RATE + 0.2


@pytest.mark.parametrize("rate", [RATE, 22050])
def test_chunked_equals_whole(model, speech, flat_lm, rate):
    import soxr

    spotter, samples = Spotter(model, WORDS, false_alarms=50, lm=flat_lm), soxr.resample(speech, RATE, rate)
    whole = list(spotter.listen([samples], rate))
    cuts = np.sort(np.random.default_rng(0).integers(len(samples), size=200))
    assert list(spotter.listen(np.split(samples, [0, 1, *cuts]), rate)) == whole != []


def test_a_live_hit_comes_soon_after_its_word_even_after_long_silence(model, speech):
    quiet = np.random.default_rng(0).normal(0, 0.002, 60 * RATE)
    spotter, heard = Spotter(model, WORDS, false_alarms=20), [0.0]

    def chunks():
        for chunk in np.split(samples := np.append(quiet, speech), range(160, len(samples), 160)):
            heard[0] += len(chunk) / RATE
            yield chunk

    hits = [(hit, heard[0]) for hit in spotter.listen(chunks(), RATE)]
    assert all(hit.start > 60 and time < hit.end + 1.2 for hit, time in hits)
    assert len(hits) >= len(list(spotter.listen([speech], RATE))) - 1 > 0


def test_a_streams_memory_does_not_grow(model, speech, flat_lm):
    spotter, sizes = Spotter(model, WORDS, lm=flat_lm), []

    def chunks():
        for _ in range(8):
            yield speech
            sizes.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        assert sum(1 for _ in spotter.listen(chunks(), RATE))
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[2] < speech.nbytes / 2


def test_results_do_not_depend_on_jobs(model, corpus):
    one, two = ([x.hits for x in Spotter(model, WORDS, jobs=jobs).spot_all(corpus)] for jobs in (1, 2))
    assert one == two and any(one)


def test_a_grammar_picks_its_best_string_from_the_lattice(model, corpus):
    digits = " | ".join(synthesis.WORDS[4:])
    grammar = bridge.GrammarScorer(
        Grammar.parse(f"$digit = {digits}; (call | dial | page) <$digit> [please]")
    )
    found = list(Spotter(model, synthesis.WORDS, lattices=True).spot_all(corpus))
    texts = {x.utterance.id: x.lattice.rescore(grammar=grammar).best().text for x in found}
    assert bridge.score(corpus, texts).wer < 10
    with pytest.raises(InputError, match="allows none"):
        found[0].lattice.rescore(grammar=bridge.GrammarScorer(Grammar.from_words(["unheard"])))


def test_a_keyword_that_cannot_be_said_is_named_before_any_audio_is_read(pbridge, model, spoken, tmp_path):
    (tmp_path / "words").write_text("seven\n\n東京\n[noise]\n", encoding="utf-8")
    status, _, errors = pbridge(
        "spot", spoken / "model", "absent", tmp_path / "out", "--words", tmp_path / "words"
    )
    assert status == 2 and "'東京'" in errors and "words:3" in errors and "words:4" in errors
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "saved",
    [
        "seven\r\nCall  please\r\n\r\nSEVEN\r\n".encode("utf-16"),
        b'\xef\xbb\xbf"seven",\n"Call please",\n,\n',
        b"seven; Call please",
        b"seven\tCall please\t\n",
    ],
)
def test_a_list_reads_alike_however_it_is_saved(model, tmp_path, saved):
    (tmp_path / "words.csv").write_bytes(saved)
    assert (
        Spotter(model, tmp_path / "words.csv").keywords == Spotter(model, ["seven", "Call please"]).keywords
    )


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ([], {}, "1 to 20000 keywords"),
        ([f"w{n}" for n in range(20_001)], {}, "1 to 20000 keywords"),
        (["one " * 13], {}, "over 12 words"),
        (["one"], {"false_alarms": 0}, "positive"),
        (["one"], {"lm": Grammar.from_words(["one"])}, "n-gram"),
        (["one"], {"device": "cuda"}, "neural"),
    ],
)
def test_bad_requests_are_refused(model, words, options, message):
    with pytest.raises(InputError, match=message):
        Spotter(model, words, **options)


def test_audio_of_any_length_is_searched_and_broken_audio_fails_alone(model):
    audio = {"a": np.zeros(1), "b": np.zeros(200), "c": np.full(9000, np.nan), "d": np.zeros(3 * RATE)}
    corpus = Corpus(replace(Utterance.from_samples(x, RATE, id=id), speaker="s") for id, x in audio.items())
    a, b, c, d = Spotter(model, WORDS, lattices=True).spot_all(corpus)
    assert "NaN" in c.reason
    assert [(x.hits, x.lattice.best().words) for x in (a, b, d)] == [([], [])] * 3


def test_a_network_spots_too():
    frames = "____aa_bb__c____b_a____cab_____"
    emissions = np.where(np.array(list(frames))[:, None] == list("_abc"), 0.97, 0.01)
    model = NeuralModel.ctc({"x": emissions}, ["_", "a", "b", "c"], frames_per_second=50)
    found = Spotter(model, ["abc", "cab"], false_alarms=None).spot(
        Utterance.from_samples(np.zeros(9920), RATE, id="x")
    )
    best = [
        max((hit for hit in found.hits if hit.word == word), key=lambda hit: hit.score)
        for word in ("abc", "cab")
    ]
    assert [round(50 * hit.end) for hit in best] == [12, 26]


def test_the_commands_spot_score_rescore_and_listen(pbridge, model, spoken, speech, tmp_path, monkeypatch):
    (tmp_path / "words").write_text("\n".join([*WORDS, "-one"]))
    search = spoken / "model", spoken / "test", tmp_path / "out", "--words", tmp_path / "words"
    assert pbridge("spot", *search, "--false-alarms", 20, "--lattices")[0] == 0
    heading, *rows = csv.reader((tmp_path / "out/hits.tsv").read_text().splitlines(), delimiter="\t")
    assert heading == ["recording", "word", "start", "end", "score"]
    found = Spotter(model, tmp_path / "words", false_alarms=20, lattices=True).spot_all(spoken / "test")
    assert [(row[0], row[1].lstrip("'"), float(row[2])) for row in rows] == sorted(
        ((x.utterance.id, *hit[:2]) for x in found for hit in x.hits), key=lambda row: (row[0], row[2])
    )

    bridge.align(model, spoken / "test", tmp_path / "aligned")
    status, output, _ = pbridge(
        "score-hits", tmp_path / "aligned", tmp_path / "out", "--json", "--plot", tmp_path / "det.png"
    )
    assert (status, json.loads(output)["hits"]) == (0, len(rows))
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    assert "term-weighted value" in pbridge("score-hits", tmp_path / "aligned", tmp_path / "out")[1]

    (tmp_path / "any.gram").write_text("{seven}")
    assert (
        pbridge(
            "rescore", tmp_path / "out", tmp_path / "parsed", "--scorer", f"grammar:{tmp_path / 'any.gram'}"
        )[0]
        == 0
    )
    assert {
        word for line in (tmp_path / "parsed/text").read_text().splitlines() for word in line.split()[1:]
    } == {"seven"}

    pcm = (speech * 32768).astype("<i2")
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(pcm.tobytes() + b"\0")))
    lines = pbridge("listen", spoken / "model", *search[3:])[1].splitlines()
    hits = Spotter(model, tmp_path / "words").listen([pcm / 32768], RATE)
    assert [line.split("\t")[:2] for line in lines] == [[hit.word, f"{hit.start:.2f}"] for hit in hits] != []


def test_real_speech_without_the_keywords_stays_near_the_rate_whatever_their_length(shared, tmp_path):
    corpus = Corpus(librispeech(shared / "librispeech", tmp_path).dev.utterances[::12])
    model, said = bridge.Model.load("en"), " ".join(utterance.text for utterance in corpus).lower()
    groups = {
        2: "ache awe ebb egg hoe jaw joy owl pie toe",
        3: "bug cat fog goat gym kite leg mud ship van",
        8: "accident ambulance calendar elephant fantasy hospital magazine mechanic pacific volcano",
    }
    absent = [[word for word in words.split() if word not in said] for words in groups.values()]
    asked = 60
    found = Spotter(model, [word for words in absent for word in words], false_alarms=asked).spot_all(corpus)
    hits = [hit.word for x in found for hit in x.hits]
    rates = [sum(word in words for word in hits) / len(words) / (corpus.duration / 3600) for words in absent]
    assert all(asked / 4 < rate < asked * 2.5 for rate in rates), rates


def test_an_interrupted_search_resumes(model, spoken, tmp_path, monkeypatch):
    monkeypatch.setattr("bridge.recognition.passes.BATCH_SECONDS", 1)
    monkeypatch.setattr("bridge.spotting.spotter._PART_SECONDS", 1)
    search, speakers = Spotter._speaker, []

    def interrupted(self, utterances, advance):
        speakers.append(utterances[0].speaker)
        if len(speakers) == 2:
            raise KeyboardInterrupt
        return search(self, utterances, advance)

    run = partial(bridge.spot, spoken / "model", spoken / "test", words=WORDS, false_alarms=20, jobs=1)
    run(tmp_path / "whole")
    monkeypatch.setattr(Spotter, "_speaker", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "resumed")
    run(tmp_path / "resumed")
    assert speakers == ["f4", "m7", "m7"]
    assert (tmp_path / "resumed/hits.tsv").read_text() == (tmp_path / "whole/hits.tsv").read_text()
