"""Each torch path gives on a GPU what it gives on the CPU. None of them needs k2."""

import numpy as np
import pytest
import torch

import bridge
from bridge import InputError, Landmarks, LandmarkScorer, NeuralModel
from bridge.acoustic.torch_densities import TorchDensities
from bridge.features.encoder import Encoder
from tests.bridge.features.test_encoder import save_encoder


def test_a_network_is_refused_a_missing_device_and_a_gmm_is_sent_to_k2(model, flat_lm):
    with pytest.raises(InputError, match="cannot use 'cuda:99'"):
        bridge.Aligner(NeuralModel.ctc({}, ["_", "a"], frames_per_second=50), device="cuda:99")
    with pytest.raises(InputError, match="use the k2 engine"):
        bridge.Recognizer(model, flat_lm, device="cuda")


SMALL = bridge.Settings(stages=("mono", "tri"), speeds=())
KINDS = {
    "continuous": SMALL,
    "semi-continuous": SMALL.changed(streams=(bridge.StreamSettings(semi_continuous=True),)),
    "discrete": SMALL.with_codebooks(),
}


@pytest.mark.parametrize("kind", KINDS)
def test_densities(cuda, spoken, flat_lm, kind):
    model = bridge.train(spoken / "train", spoken / "lexicon.txt", KINDS[kind])
    densities, columns = model.acoustic.densities, bridge.Recognizer(model, flat_lm).space.graph.columns
    raw = np.random.default_rng(0).normal(0, 10, size=(500, 13)).astype(np.float32)
    frames = np.hstack([stream.projection(raw, np.array([0, 500])) for stream in model.acoustic.streams])
    here, there = (TorchDensities(densities, columns, torch.device(name))(frames) for name in ("cpu", cuda))
    assert there.is_cuda
    np.testing.assert_allclose(there.cpu(), here, rtol=1e-4)


@pytest.mark.parametrize(("kind", "size"), [("network", 32), ("svm", 300)])
def test_landmarks_train_and_listen(cuda, model, spoken, flat_lm, tmp_path, kind, size):
    bridge.train_landmarks_into(model, spoken / "train", tmp_path, kind=kind, size=size, device=cuda)
    here, there = Landmarks.load(tmp_path), Landmarks.load(tmp_path, cuda)
    lattices = list(bridge.Recognizer(model, flat_lm, lm_weight=150).decode_all(spoken / "test"))
    np.testing.assert_allclose(*(bank.log_odds(lattices[0].utterance) for bank in (there, here)), atol=0.05)
    scorer = LandmarkScorer(there)
    found = {x.id: x.rescore(landmark=scorer).best(acoustic=0, lm=1, words=0).text for x in lattices}
    assert bridge.score(spoken / "test", found).wer < 25


def test_a_network_scores_there_for_the_native_engine(cuda, spoken, flat_lm):
    class Letters(torch.nn.Conv1d):
        def forward(self, samples):
            return 50 * super().forward(samples).T

    torch.manual_seed(0)
    network = Letters(1, 27, 400, stride=320)
    model = NeuralModel.ctc(network, list("_abcdefghijklmnopqrstuvwxyz"), frames_per_second=50)
    here, there = (
        [x.best().score for x in bridge.Recognizer(model, flat_lm, device=name).decode_all(spoken / "test")]
        for name in ("cpu", cuda)
    )
    assert network.weight.is_cuda
    assert there == pytest.approx(here, rel=0.01)
    utterance = bridge.read_corpus(spoken / "test").utterances[0]
    spotters = (bridge.Spotter(model, ["page"], false_alarms=None, device=name) for name in ("cpu", cuda))
    here, there = (max(hit.score for hit in spotter.spot(utterance).hits) for spotter in spotters)
    assert there == pytest.approx(here, abs=0.02)


def test_an_encoder(cuda, tmp_path):
    network, encoder = save_encoder(tmp_path), Encoder(str(tmp_path), layer=3)
    samples = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    with torch.no_grad():
        here = network(torch.as_tensor(samples)[None]).last_hidden_state[0].numpy()
    there = encoder(samples, 16000)
    assert encoder._loaded().device.type == cuda
    centres = ((np.arange(100) + 0.5) * 160 - 200) / 320
    expected = np.column_stack([np.interp(centres, np.arange(len(here)), column) for column in here.T])
    np.testing.assert_allclose(there, expected, atol=0.02)


def test_a_causal_language_model(cuda, tmp_path):
    transformers, texts = pytest.importorskip("transformers"), ["I KNOW THE WAY", "I NO THE WAY", "I KNOW"]
    vocabulary = {token: n for n, token in enumerate(["<|endoftext|>", *"Iabcdeghiknotwy.Ġ"])}
    transformers.GPT2Tokenizer(vocabulary, []).save_pretrained(tmp_path)
    sizes = transformers.GPT2Config(vocab_size=len(vocabulary), n_embd=48, n_layer=2, initializer_range=0.3)
    transformers.GPT2LMHeadModel(sizes).save_pretrained(tmp_path)
    here, there = (
        bridge.CausalLmScorer(str(tmp_path), device=name).log_probabilities(texts) for name in ("cpu", cuda)
    )
    assert len(set(here)) == len(texts)
    assert there == pytest.approx(here, abs=1e-2)
