import struct
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import av
import numpy as np
import pytest
import soundfile
import soxr

import bridge
from bridge.corpus import audio, files
from bridge.corpus.utterance import Utterance

RATE = 16000


def chirp(seconds, rate=RATE):
    """No part of it is like another, so a shift of one sample shows."""
    times = np.arange(round(seconds * rate) - 37) / rate
    return (0.4 * np.sin(2 * np.pi * (400 + 100 * times) * times)).astype(np.float32)


def encode(path, codec, wave, rate=RATE, *, layout="mono", muxing=None, jitter=0):
    with av.open(str(path), "w", options=muxing) as container:
        # AAC may code noise as its level alone, which no two decodings render alike.
        options = {"aac_pns": "0", "aac_coder": "fast"} if codec == "aac" else {"compression_level": "0"}
        stream = container.add_stream(codec, rate=rate, layout=layout, options=options, bit_rate=48000)
        channels = np.tile(wave, (av.AudioLayout(layout).nb_channels, 1))
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        for number, packet in enumerate([*stream.encode(frame), *stream.encode(None)]):
            packet.pts = packet.dts = packet.pts + jitter * (number % 3)
            container.mux(packet)
    return path


def assert_pieces_match(path, tolerance):
    """Returns the whole."""
    utterance = Utterance.from_file(path)
    rate = utterance.recording.audio.sampling_rate
    whole = utterance.load(rate)
    assert len(whole) == round(utterance.duration * rate)
    firsts = [len(whole) - 5, 1, *np.random.default_rng(0).integers(len(whole), size=6).tolist()]
    with ThreadPoolExecutor(3) as pool:
        pieces = pool.map(lambda n: replace(utterance, start=n / rate, duration=0.25).load(rate), firsts)
        for first, piece in zip(firsts, pieces, strict=True):
            np.testing.assert_allclose(piece, whole[first : first + rate // 4], atol=tolerance)
    return whole


def assert_sounds_like(samples, wave):
    assert len(samples) == len(wave)
    assert np.std(samples - wave) < 0.02


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("a.m4a", "aac", RATE, {}),
        ("a.mkv", "aac", 11025, {"layout": "stereo"}),
        ("a.webm", "libopus", 48000, {"muxing": {"live": "1"}, "jitter": 150}),
        ("a.mov", "pcm_s24le", 8000, {"layout": "7.1"}),
        ("misnamed.wav", "alac", RATE, {}),
    ],
)
def test_media_are_read_to_the_sample(tmp_path, name, codec, rate, options):
    wave = chirp(3, rate)
    path = encode(tmp_path / name.replace(".wav", ".m4a"), codec, wave, rate, **options).rename(
        tmp_path / name
    )
    assert_sounds_like(assert_pieces_match(path, 1e-3), wave)


@pytest.mark.parametrize(
    ("name", "rate"), [("a.mp3", 8000), ("a.mp3", 44100), ("a.ogg", RATE), ("a.flac", RATE)]
)
def test_compressed_pieces_match_the_whole(tmp_path, capfd, monkeypatch, name, rate):
    monkeypatch.setattr(audio, "BLOCK", 2 * rate)
    soundfile.write(tmp_path / name, wave := chirp(60000 / rate + 2, rate), rate)
    assert_sounds_like(assert_pieces_match(tmp_path / name, 1e-6), wave)
    assert not capfd.readouterr().err


def test_an_mp3_with_tags_and_junk_but_no_length_header_is_read_to_its_end(tmp_path):
    path, wave = tmp_path / "a.mp3", chirp(6)
    wave[:RATE] += np.random.default_rng(0).normal(0, 0.1, RATE)  # large frames, which suggest a short file
    soundfile.write(path, wave, RATE, bitrate_mode="VARIABLE", compression_level=0.5)
    sound = path.read_bytes()
    sound = sound[sound.index(sound[:2], 100) :]
    path.write_bytes(b"ID3\3\0\0\0\0\x10\0" + sound[:2048] + sound + b"TAG" + b"\xff" * 125)
    delayed = assert_pieces_match(path, 1e-6)[1105:]
    assert_sounds_like(delayed[2 * RATE : len(wave)], wave[2 * RATE :])


@pytest.mark.parametrize("stated", [0, 600, 0x7FFFF000, 0xFFFFFFFF])
@pytest.mark.parametrize("subtype", ["PCM_24", "FLOAT", "ULAW"])
def test_a_wrong_length_in_a_wav_header_is_ignored(tmp_path, stated, subtype):
    soundfile.write(path := tmp_path / "a.wav", np.tile(chirp(0.5)[:, None], 2), RATE, subtype)
    expected, data = soundfile.read(path, dtype="float32")[0][:, 0], bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, min(stated + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, data.index(b"data") + 4, stated)
    path.write_bytes(data)
    assert np.array_equal(assert_pieces_match(path, 0), expected)


@pytest.mark.parametrize("form", ["WAV", "RF64"])
def test_chunks_after_the_samples_are_not_sound(tmp_path, form):
    soundfile.write(path := tmp_path / "a.wav", wave := chirp(0.1, 96000), 96000, "FLOAT", format=form)
    path.write_bytes(path.read_bytes() + b"iXML\x10\0\0\0" + b"x" * 16)
    assert np.array_equal(Utterance.from_file(path).load(96000), wave)


def test_channels_of_opposite_phase_do_not_cancel():
    wave, noise = chirp(1), np.random.default_rng(0).normal(0, 0.3, RATE - 37).astype(np.float32)
    opposed, apart = (Utterance.from_samples(np.stack([wave, x]), RATE) for x in (-wave, noise))
    assert np.array_equal(opposed.load(RATE), wave)
    assert np.array_equal(apart.load(RATE), (wave + noise) / 2)


def test_loading_holds_only_the_result_and_a_block(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "BLOCK", 1 << 13)
    soundfile.write(tmp_path / "a.wav", np.tile((wave := chirp(4, 48000))[:, None], 4), 48000, "FLOAT")
    utterance = Utterance.from_file(tmp_path / "a.wav")
    tracemalloc.start()
    samples, (_, peak) = utterance.load(RATE), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * samples.nbytes
    np.testing.assert_allclose(samples, soxr.resample(wave, 48000, RATE), atol=1e-7)


def test_a_video_beside_its_sound_is_one_utterance(tmp_path):
    soundfile.write(tmp_path / "talk.wav", chirp(0.2), RATE)
    for name in ("talk.mp4", "memo.m4a"):
        encode(tmp_path / name, "aac", chirp(0.2))
    sources = {u.id: u.recording.audio.source.name for u in bridge.read_corpus(tmp_path)}
    assert sources == {"memo": "memo.m4a", "talk": "talk.wav"}
    assert [u.recording.audio.source.name for u in bridge.read_corpus(tmp_path / "talk.mp4")] == ["talk.mp4"]


def test_media_without_the_extra_say_how_to_install_it(tmp_path, monkeypatch):
    encode(tmp_path / "memo.m4a", "aac", chirp(0.2))
    monkeypatch.setattr(files, "has_media", lambda: False)
    (failure,) = bridge.read_corpus(tmp_path).failures
    assert "pip install 'prosody-bridge[media]'" in failure.reason


def test_playlists_and_damaged_media_fail_alone(tmp_path):
    whole = encode(tmp_path / "real.m4a", "aac", chirp(0.2)).read_bytes()
    (tmp_path / "cut.m4a").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.webm").touch()
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.m4a\n")
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.m4a\n#EXT-X-ENDLIST\n"
    (tmp_path / "stream.m4a").write_text(playlist)
    corpus = bridge.read_corpus(tmp_path)
    assert [u.id for u in corpus] == ["real"]
    assert [failure.utterance for failure in corpus.failures] == ["cut", "empty", "list", "stream"]
