"""The video front end, on pictures whose content is known at every moment."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.fft
import soundfile

import bridge
from bridge import InputError, Utterance
from bridge.corpus.video import without_video
from bridge.features.extraction import open_front_end
from bridge.features.lips import Lips

av = pytest.importorskip("av")
STILL = Lips(follow=False)


def film(path, pictures, rate=25, codec="ffv1", sound=False, turn=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, Fraction(rate))
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape
        stream.codec_context.pix_fmt = "gray" if codec == "ffv1" else "yuv420p"
        if turn:
            stream.set_display_rotation(turn)
        if sound:
            heard = container.add_stream("pcm_s16le", 16000, layout="mono")
            samples = np.zeros((1, round(16000 * len(pictures) / rate)), np.int16)
            frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
            frame.sample_rate = 16000
            container.mux([*heard.encode(frame), *heard.encode()])
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture.astype(np.uint8), format="gray")))
        container.mux(stream.encode())
    return path


def silent(seconds):
    return Utterance.from_samples(np.zeros(round(16000 * seconds)), 16000)


def brightening(seconds, rate):
    """Striped, and 20 shades brighter each second."""
    return [
        30 + 20 * (n + 0.5) / rate + 30 * (np.indices((32, 32))[0] // 16)
        for n in range(round(seconds * rate))
    ]


def centred(rows):
    return rows - rows.mean(axis=0)


def test_the_coefficients_are_the_lowest_of_the_rectangles_dct(tmp_path):
    pictures = np.random.default_rng(0).integers(256, size=(10, 50, 90))
    utterance = silent(0.1).with_video(film(tmp_path / "a.mkv", pictures, 100), mouth=(7, 3, 72, 36))
    halved = pictures[:, 3:39, 7:79].reshape(10, 36, 36, 2).mean(axis=3)
    table = scipy.fft.dctn(halved, axes=(1, 2)) / (4 * 36 * 36)
    order = sorted(np.ndindex(9, 9), key=lambda pair: (sum(pair), pair))[:35]
    assert STILL(utterance, 10) == pytest.approx(centred(table[:, *np.transpose(order)]), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.mkv", "ffv1", 25), ("a.mp4", "libx264", "30000/1001"), ("a.mpg", "mpeg1video", 25)],
)
def test_frames_keep_time_with_the_audio_in_any_part_and_at_any_speed(tmp_path, name, codec, rate):
    whole = silent(6).with_video(film(tmp_path / name, brightening(6, float(Fraction(rate))), rate, codec))
    for start, speed in [(0.1, 1.0), (3.3, 1.0), (2.0, 1.1)]:
        found = STILL(replace(whole, start=start, duration=2.2), 200, speed)[:, 0]
        assert found == pytest.approx(centred(0.2 * speed * np.arange(200)), abs=2)
    flash = [
        picture + 60 * (n / float(Fraction(rate)) >= 4) for n, picture in enumerate(brightening(6, 25) * 2)
    ]
    film(tmp_path / name, flash[: round(6 * float(Fraction(rate)))], rate, codec)
    found = STILL(replace(whole, start=3.5, duration=1.0), 100)[:, 0]
    assert abs(np.argmax(found > found[0] + 40) - 50) <= (
        4 if name == "a.mpg" else 2
    )  # its times are guessed


def test_the_rectangle_follows_a_mouth_that_has_drifted(tmp_path):
    def speaking(down, across):
        rows, columns = np.indices((72, 72))
        bowl = ((columns - 36 - across) / 6) ** 2
        return [200 - 150 * np.exp(-bowl - ((rows - 36 - down) / size) ** 2) for size in [1, 3, 5, 2] * 3]

    first, second = (
        silent(0.48).with_video(film(tmp_path / f"{n}.mkv", speaking(*drift)), mouth=(18, 18, 36, 36))
        for n, drift in enumerate([(0, 0), (4, -5)])
    )
    moved, followed = (abs(lips(first, 48) - lips(second, 48)).max() for lips in (STILL, Lips()))
    assert followed < moved / 10


def test_a_turned_video_is_read_upright_and_blank_pictures_are_passed_over(tmp_path):
    pictures = np.random.default_rng(0).integers(256, size=(5, 8, 12)).repeat(4, axis=1).repeat(4, axis=2)
    upright = silent(0.2).with_video(film(tmp_path / "a.mkv", pictures), mouth=(30, 2, 16, 12))
    turned = upright.with_video(film(tmp_path / "b.mkv", np.rot90(pictures, -1, (1, 2)), turn=90))
    assert STILL(turned, 20) == pytest.approx(STILL(upright, 20))
    blank = upright.with_video(film(tmp_path / "c.mkv", [0 * pictures[0] + 128, *pictures[1:]]))
    held = upright.with_video(film(tmp_path / "d.mkv", pictures[[1, 1, 2, 3, 4]]))
    assert STILL(blank, 20) == pytest.approx(STILL(held, 20), abs=1e-4)


def test_a_frame_short_is_fine_and_a_gross_mismatch_fails(tmp_path):
    video = film(tmp_path / "a.mkv", brightening(1.96, 25))
    found = STILL(silent(2).with_video(video), 200)
    assert found.shape == (200, 35) and np.array_equal(found[-1], found[-5])
    for seconds in (1.2, 2.6):
        with pytest.raises(InputError, match=rf"lasts 1\.96 s, but its sound {seconds}0 s"):
            STILL(silent(seconds).with_video(video), round(100 * seconds))


def test_own_features_are_brought_to_the_frame_rate(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(50)[:, None] * [1, -2])
    found = Lips("2")(replace(silent(1).with_video(path, rate=50), start=0.2, duration=0.5), 50)
    assert found == pytest.approx((9.75 + np.arange(50)[:, None] / 2) * [1, -2])
    with pytest.raises(InputError, match="video_rate"):
        Lips()(silent(1).with_video(path), 100)
    with pytest.raises(InputError, match="has 2 features a frame, not 3"):
        Lips("3")(silent(1).with_video(path, rate=50), 100)
    np.save(path, np.full((50, 2), np.nan))
    with pytest.raises(InputError, match="not finite"):
        Lips("2")(silent(1).with_video(path, rate=50), 100)
    np.save(path, np.array([{}]))
    with pytest.raises(InputError, match="as an array"):
        Lips()(silent(1).with_video(path, rate=1), 100)


def test_bad_descriptions_and_files_say_what_is_wrong(tmp_path):
    utterance = silent(0.2).with_video(film(tmp_path / "a.mkv", brightening(0.2, 25)))
    same = [replace(utterance, labels={"mouth": x}) for x in ("1 2 20 10", "1,2, 20,10", "[1, 2, 20.0, 10]")]
    assert all(np.array_equal(STILL(own, 20), STILL(same[0], 20)) for own in same)
    for mouth, message in [("1 2 3", "LEFT TOP"), ("open", "LEFT TOP"), ("20 0 20 9", "not within 32x32")]:
        with pytest.raises(InputError, match=message):
            STILL(replace(utterance, labels={"mouth": mouth}), 20)
    with pytest.raises(InputError, match="stands still"):
        STILL(silent(1).with_video(film(tmp_path / "c.mkv", brightening(0.04, 25) * 25)), 100)
    (tmp_path / "b.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"b\.mp4 as video"):
        STILL(utterance.with_video(tmp_path / "b.mp4"), 20)
    with pytest.raises(InputError, match="coefficients"):
        open_front_end("lips:0")
    assert not open_front_end("lips:20,follow=false").follow


def test_every_form_of_corpus_carries_its_video(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    pictures = brightening(0.4, 25)
    for name in ("beside", "named", "own", "none"):
        soundfile.write(folder / f"{name}.wav", np.zeros(6400), 16000)
    film(folder / "beside.mkv", pictures), film(folder / "within.mkv", pictures, sound=True)
    film(tmp_path / "far.mkv", pictures), np.save(folder / "own.npy", np.ones((10, 2)))
    rows = "id\tvideo\tmouth\tvideo_rate\nnamed\t../far.mkv\t1 2 20 10\nown\town.npy\t\t25\n"
    (folder / "utterances.tsv").write_text(rows)
    corpus = bridge.read_corpus(folder)
    expected = {"beside": "beside.mkv", "within": "within.mkv", "named": "far.mkv", "own": "own.npy"}

    def videos(corpus):
        return {
            u.id: u.recording.video.name for u in corpus if u.recording.video and u.recording.video.exists()
        }

    assert (videos(corpus), without_video(corpus)) == (expected, {"none": "it has no video"})
    assert videos(bridge.read_corpus(folder / "beside.wav")) == {"beside": "beside.mkv"}

    cuts = corpus.to_cuts()
    assert vars(cuts["named"].recording.video) == {"fps": 25, "num_frames": 10, "height": 32, "width": 32}
    cuts["named"].supervisions[0].custom = {"mouth": [1, 2, 20, 10]}
    cuts.to_file(tmp_path / "cuts.jsonl")
    again = bridge.read_corpus(tmp_path / "cuts.jsonl")
    assert videos(again) == expected
    first, second = (own.subset({"named"}).utterances[0] for own in (corpus, again))
    assert np.array_equal(STILL(first, 40), STILL(second, 40)) and len(second.load(16000)) == 6400

    (tmp_path / "wav.scp").write_text("u corpus/none.wav\n")
    (tmp_path / "utt2video").write_text("u far.mkv\n")
    assert videos(bridge.read_corpus(tmp_path)) == {"u": "far.mkv"}
