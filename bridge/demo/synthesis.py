"""Synthetic speech from espeak-ng, which is GPL and therefore only an extra."""

import ctypes
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from lexicons import InputError
from lexicons.arrays import Floats

SAMPLING_RATE = 16000
DICTIONARY = """\
call K AO1 L
dial D AY1 AH0 L
page P EY1 JH
please P L IY1 Z
zero Z IH1 R OW0
zero Z IY1 R OW0
one W AH1 N
two T UW1
three TH R IY1
four F AO1 R
five F AY1 V
six S IH1 K S
seven S EH1 V AH0 N
eight EY1 T
nine N AY1 N
"""
WORDS = list(dict.fromkeys(line.split()[0] for line in DICTIONARY.splitlines()))

_SYNCHRONOUS, _RATE, _PITCH, _UTF8 = 2, 1, 3, 1  # from speak_lib.h
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)


@cache
def _espeak() -> tuple[Any, int]:
    import espeakng_loader

    library = ctypes.CDLL(espeakng_loader.get_library_path())
    return library, library.espeak_Initialize(_SYNCHRONOUS, 0, espeakng_loader.get_data_path().encode(), 0)


def speak(text: str, voice: str, words_per_minute: int = 160, pitch: int = 50) -> Floats:
    library, rate = _espeak()
    if library.espeak_SetVoiceByName(voice.encode()):
        raise InputError(f"espeak-ng has no voice {voice!r}")
    chunks: list[bytes] = []

    def collect(samples: Any, count: int, _: Any) -> int:
        chunks.append(ctypes.string_at(samples, 2 * count))
        return 0

    callback, encoded = _Callback(collect), text.encode()
    library.espeak_ng_SetRandSeed(ctypes.c_long(1))  # or breath noise differs from run to run
    library.espeak_SetSynthCallback(callback)
    library.espeak_SetParameter(_RATE, words_per_minute, 0)
    library.espeak_SetParameter(_PITCH, pitch, 0)
    library.espeak_Synth(encoded, ctypes.c_size_t(len(encoded) + 1), 0, 1, 0, _UTF8, None, None)
    samples: Floats = soxr.resample(np.frombuffer(b"".join(chunks), np.int16) / 32768, rate, SAMPLING_RATE)
    return samples


def write_corpus(folder: Path, voices: Sequence[str], sentences: int, seed: int) -> None:
    """Telephone commands in a little noise, with a subfolder for each of espeak-ng's voice variants."""
    random = np.random.default_rng(seed)
    for voice in voices:
        (folder / voice).mkdir(parents=True)
        for number in range(sentences):
            digits = random.choice(WORDS[4:], random.integers(2, 6))
            text = " ".join([random.choice(WORDS[:3]), *digits, *["please"] * random.integers(2)])
            speech = speak(
                text, f"en-us+{voice}", int(random.integers(130, 200)), int(random.integers(35, 65))
            )
            samples = 0.5 * np.pad(speech, random.integers(1500, 5000, 2))
            stem = folder / voice / f"{voice}-{number:02d}"
            soundfile.write(
                stem.with_suffix(".wav"), samples + random.normal(0, 0.002, len(samples)), SAMPLING_RATE
            )
            stem.with_suffix(".txt").write_text(text + "\n", encoding="utf-8")
