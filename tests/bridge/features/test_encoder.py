import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soxr

import bridge
from bridge.features import encoder
from bridge.features.encoder import Encoder
from bridge.features.extraction import FeatureSource, extract, open_front_end
from bridge.features.frames import frame_count
from bridge.runtime import pretrained
from bridge.runtime.executors import Workers
from bridge.training.settings import StreamSettings
from lexicons import InputError

NOISE = np.random.default_rng(0).normal(0, 0.1, 32000).astype(np.float32)
WIDTH = 16


def save_encoder(folder, seed=0):
    """With wav2vec2's frames, of 400 samples every 320. Only its attention sees far."""
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    sizes = transformers.Wav2Vec2Config(
        hidden_size=WIDTH,
        num_hidden_layers=3,
        num_attention_heads=1,
        intermediate_size=16,
        conv_dim=(24,),
        conv_kernel=(400,),
        conv_stride=(320,),
        feat_extract_norm="layer",
        num_conv_pos_embeddings=3,
        num_conv_pos_embedding_groups=1,
    )
    torch.manual_seed(seed)
    network = transformers.Wav2Vec2Model(sizes).eval()
    network.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(folder)
    return network


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    save_encoder(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PBRIDGE_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("layer", [0, 2, 3])
def test_frames_are_the_layers_states_at_the_times_of_the_frame_clock(tmp_path, layer):
    network, torch = save_encoder(tmp_path), pytest.importorskip("torch")
    with torch.no_grad():
        states = network(torch.from_numpy(NOISE)[None], output_hidden_states=True).hidden_states[layer][0]
    theirs, ours = np.arange(len(states)) * 0.02 + 0.0125, np.arange(200) * 0.01 + 0.005
    expected = np.column_stack([np.interp(ours, theirs, column) for column in states.numpy().T])
    assert Encoder(str(tmp_path), layer)(NOISE, 16000) == pytest.approx(expected, abs=3e-3)


def test_a_gpu_is_used_and_agrees_with_the_cpu(cuda, tiny, tmp_path, monkeypatch):
    front_end = Encoder(tiny)
    there = front_end(NOISE, 16000)
    assert front_end._loaded().device.type == cuda
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert there == pytest.approx(Encoder(tiny)(NOISE, 16000), abs=1e-2)


def test_other_rates_are_resampled(tiny):
    front_end, fast = Encoder(tiny, 1), soxr.resample(NOISE, 16000, 48000)
    assert np.array_equal(front_end(fast, 48000), front_end(soxr.resample(fast, 48000, 16000), 16000))


@pytest.mark.parametrize("samples", [80, 399, 400, 721])
def test_very_short_audio_has_its_frames(tiny, samples):
    frames = Encoder(tiny)(NOISE[:samples], 16000)
    assert frames.shape == (frame_count(samples, 16000), WIDTH)
    assert np.isfinite(frames).all()


@pytest.mark.parametrize("samples", [32000, 31 * 320, 35 * 320 + 79, 36 * 320])
def test_windows_join_without_a_seam(tiny, monkeypatch, tmp_path, samples):
    front_end = Encoder(tiny, 0)  # which has no attention, and so sees less than a margin
    whole = front_end(NOISE[:samples], 16000)
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setattr(pretrained, "WINDOW_FRAMES", 15)
    monkeypatch.setattr(pretrained, "MARGIN_FRAMES", 5)
    assert front_end(NOISE[:samples], 16000) == pytest.approx(whole, abs=3e-3)


def test_the_cache_spares_the_weights_and_tells_layers_and_encoders_apart(tiny, tmp_path, monkeypatch):
    first = Encoder(tiny, 1)(NOISE, 16000)
    save_encoder(tmp_path / "other", seed=1)
    for other in (Encoder(tiny, 2), Encoder(str(tmp_path / "other"), 1)):
        assert not np.array_equal(other(NOISE, 16000), first)
    moved = Encoder(str(shutil.copytree(tiny, tmp_path / "moved")), 1)
    monkeypatch.setattr(encoder, "load_pretrained", None)
    assert np.array_equal(moved(NOISE, 16000), first)


def test_a_model_with_an_encoder_beside_cepstra_is_stored_and_decodes(
    tiny, spoken, flat_lm, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(tiny, tmp_path / "relative").parent)
    stream = StreamSettings(features="hf:relative", components=6, weight=0.2)
    settings = bridge.Settings(streams=(StreamSettings(), stream), stages=("mono", "lda"))
    corpus = bridge.read_corpus(spoken / "train")
    corpus = bridge.Corpus(corpus.utterances[::3])
    model = bridge.train(corpus, spoken / "lexicon.txt", settings, jobs=2)
    assert len(list((tmp_path / "cache/encodings").iterdir())) == len(corpus)  # no copies at other speeds
    model.save(tmp_path / "model")
    monkeypatch.chdir(spoken)
    loaded = bridge.Model.load(tmp_path / "model")
    source = loaded.acoustic.streams[1].source
    assert source.front_end == f"hf:{tmp_path / 'relative'},layer=2"
    assert source.basis @ source.basis.T == pytest.approx(np.eye(6), abs=1e-5)
    before, after = (
        [lattice.best() for lattice in bridge.Recognizer(own, flat_lm).decode_all(corpus)]
        for own in (model, loaded)
    )
    assert [path.scores for path in before] == [path.scores for path in after]
    assert sum(path.text == u.text for path, u in zip(after, corpus, strict=True)) > 0.8 * len(corpus)

    first, second = model.acoustic.streams
    cut = replace(second, source=source._replace(basis=source.basis[:5]))
    replace(model, acoustic=replace(model.acoustic, streams=(first, cut))).save(tmp_path / "cut")
    with pytest.raises(InputError, match="damaged"):
        bridge.Model.load(tmp_path / "cut")


def test_an_encoder_that_changed_since_training_is_reported(tiny, caplog):
    speakers = [[bridge.Utterance.from_samples(NOISE, 16000)]]
    source = FeatureSource(f"hf:{tiny}", basis=np.eye(3, WIDTH + 1, dtype=np.float32), fingerprint="another")
    with pytest.raises(InputError, match="gives 16 dimensions, but gave 17"):
        extract(speakers, [source], 16000, Workers())
    assert "have changed since training" in caplog.text


def test_mistakes_in_naming_an_encoder_are_explained(tiny, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    unweighted = shutil.copytree(
        tiny, tmp_path / "unweighted", ignore=shutil.ignore_patterns("*.safetensors")
    )
    for spec, message in {
        f"hf:{tiny},layer=4": "has layers 0 to 3, not 4",
        f"hf:{tiny},layer=-1": "has layers 0 to 3",
        f"hf:{tiny},layer=top": "layer=top",
        f"hf:{tiny},level=1": "no option 'level'",
        f"hf:{tmp_path}": "does not read samples",
        f"hf:{tmp_path}/absent": "cannot load",
        f"hf:{unweighted}": "cannot load",
    }.items():
        with pytest.raises(InputError, match=message):
            open_front_end(spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("hf:a/b", r"\[pretrained\]"), ("hf", "missing a required"), ("mfcc:13", "takes no")],
)
def test_mistakes_that_need_no_encoder_are_explained(monkeypatch, spec, message):
    monkeypatch.setattr(pretrained, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=message):
        open_front_end(spec)


def test_threads_that_load_at_once_leave_the_library_as_it_was(tiny):
    transformers = pytest.importorskip("transformers")
    before = transformers.PreTrainedModel.tie_weights
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(pretrained.load_pretrained, ["AutoModel"] * 32, [tiny] * 32))
    assert transformers.PreTrainedModel.tie_weights is before
