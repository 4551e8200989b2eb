"""The pitch tracker against Praat, and the creak detector against TIMIT's glottal stops.

    python benchmarks/pitch.py TIMIT/dr3* TIMIT/dr4*

It needs praat-parselmouth and scikit-learn. Folders without `.phn` files give the figures for pitch alone.
"""

import sys
import time
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
from sklearn.metrics import roc_auc_score

from bridge.corpus.audio import AUDIO_SUFFIXES
from bridge.features.creak import THRESHOLD, creak_scores
from bridge.features.pitch import track_pitch

VOWELS = "iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr"


def timed(function, sounds):
    function(*sounds[0])
    start = time.process_time()
    results = [function(*sound) for sound in sounds]
    speed = sum(len(samples) / rate for samples, rate in sounds) / (time.process_time() - start)
    print(f"{function.__name__}: {speed:.0f} times real time")
    return results


def praat(samples, rate):
    return parselmouth.Sound(samples, rate).to_pitch_ac(0.01, pitch_floor=60, pitch_ceiling=600)


def compare_pitch(sounds):
    tracks, references = timed(track_pitch, sounds), timed(praat, sounds)
    ours = np.concatenate([x.f0[(y.xs() * 100).astype(int)] for x, y in zip(tracks, references, strict=True)])
    theirs = np.concatenate([reference.selected_array["frequency"] for reference in references])
    both = (ours > 0) & (theirs > 0)
    errors = abs(ours[both] / theirs[both] - 1)
    print(f"voicing agrees in {np.mean((ours > 0) == (theirs > 0)):.1%} of frames")
    print(f"F0 is over 20% apart in {np.mean(errors > 0.2):.1%}; median difference {np.median(errors):.2%}")


def compare_creak(paths, sounds):
    means = {"q": [], "vowel": [], "other": []}
    for path, (_, rate), scores in zip(paths, sounds, timed(creak_scores, sounds), strict=True):
        for start, end, phone in map(str.split, path.with_suffix(".phn").read_text().splitlines()):
            kind = "vowel" if phone in VOWELS.split() else "q" if phone == "q" else "other"
            if len(own := scores[round(int(start) * 100 / rate) : round(int(end) * 100 / rate)]):
                means[kind].append(own.mean())
    for kind, own in means.items():
        print(f"{kind}: {np.mean(np.array(own) > THRESHOLD):.1%} of {len(own)} segments are creaky")
    for kind in ("vowel", "other"):
        truth = [1] * len(means["q"]) + [0] * len(means[kind])
        print(f"AUC of q against {kind}: {roc_auc_score(truth, means['q'] + means[kind]):.3f}")


if __name__ == "__main__":
    paths = sorted(p for name in sys.argv[1:] for p in Path(name).rglob("*") if p.suffix in AUDIO_SUFFIXES)
    sounds = [soundfile.read(path, dtype="float32") for path in paths]
    compare_pitch(sounds)
    if all(path.with_suffix(".phn").exists() for path in paths):
        compare_creak(paths, sounds)
