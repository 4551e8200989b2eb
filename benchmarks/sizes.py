"""Inputs of every kind at three sizes. Each is made when it is first asked for, and then kept.

The tenfold ones repeat or recombine real data, so they show time and memory, and say nothing of accuracy.
"""

import gzip
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import chain, cycle, islice
from pathlib import Path

import soundfile

from benchmarks.language_models import write_gutenberg
from benchmarks.measure import PBRIDGE, measure
from lexicons import NgramModel
from lexicons.lm.arpa import write_arpa

SIZES = {"small": 0.01, "usual": 1, "tenfold": 10}
USUAL_WORDS, USUAL_RECORDING_SECONDS = 100_000, 360
TWO_STREAMS = 'stages = ["mono", "tri"]\nspeeds = []\nstreams = [{features = "mfcc"}, {features = "pitch"}]\n'
TENFOLD_TEXT = 13  # copies, since each adds fewer n-grams than the first


def kept(make: Callable[["Inputs", Path], object]) -> property:
    """A path named after the method, which makes it. An underscore in the name stands for a suffix's dot."""

    def path(inputs: "Inputs") -> Path:
        target = inputs.folder / make.__name__.replace("_", ".")
        if not target.exists():
            make(inputs, partial := target.with_name(f"partial-{target.name}"))
            partial.rename(target)
        return target

    return property(path)


def pbridge(*arguments: object) -> None:
    measure(PBRIDGE, *arguments, "--overwrite")


class Inputs:
    def __init__(self, shared: Path, out: Path, size: str) -> None:
        self.data, self.times, self.folder = shared / "data", SIZES[size], out / "sizes" / size
        self.arguments = shared, out, size
        self.folder.mkdir(parents=True, exist_ok=True)
        self.dictionary, self._waves = self.data / "librispeech/lexicon.txt", out / "librispeech"
        self.bigram = self._waves / "bigram.arpa"
        if not self.bigram.exists():
            prepare = shared / "peers/prepare_data.py"
            subprocess.run(
                [sys.executable, "-B", prepare, self.data / "librispeech", self._waves], check=True
            )

    @kept
    def train(self, path: Path) -> None:
        """3.65 hours, usually."""
        self._corpus("train", path)

    @kept
    def test(self, path: Path) -> None:
        """32 minutes, usually."""
        self._corpus("test", path)

    @kept
    def tenth(self, path: Path) -> None:
        """Of the test utterances, for what decodes them many times."""
        path.mkdir(exist_ok=True)
        for name in ("wav.scp", "text", "utt2spk"):
            (path / name).write_text("".join((self.test / name).read_text().splitlines(True)[::10]))

    @kept
    def repeated(self, path: Path) -> None:
        """Every other test utterance, twice."""
        path.mkdir(exist_ok=True)
        for name in ("wav.scp", "text", "utt2spk", "utt2style"):
            rows = list(_table(self.test / name).items())[::2]
            copies = ((id, x, style) for id, x in rows for style in ("neutral", "other"))
            lines = (f"{id}-{style} {style if name == 'utt2style' else x}\n" for id, x, style in copies)
            (path / name).write_text("".join(lines))

    @kept
    def recording(self, path: Path) -> None:
        """One file of six minutes, usually."""
        path.mkdir(exist_ok=True)
        audio, texts = (_table(self._waves / "test" / name) for name in ("wav.scp", "text"))
        said = []
        with soundfile.SoundFile(path / "long.wav", "w", 16000, 1) as file:
            for id in cycle(audio):
                file.write(soundfile.read(audio[id], dtype="int16")[0])
                said.append(texts[id])
                if file.frames > USUAL_RECORDING_SECONDS * self.times * 16000:
                    break
        (path / "long.txt").write_text(" ".join(said))

    @kept
    def lexicon_txt(self, path: Path) -> None:
        """100,000 words, usually: the dictionary's, and then random compounds of two."""
        real, chance, wanted = _table(self.dictionary), random.Random(0), round(USUAL_WORDS * self.times)
        words, parts = dict(list(real.items())[:: len(real) // wanted + 1]), list(real)
        while len(words) < wanted:
            first, second = chance.choices(parts, k=2)
            words.setdefault(first + second, f"{real[first]} {real[second]}")
        path.write_text("".join(f"{word} {phones}\n" for word, phones in sorted(words.items())))

    @kept
    def text_txt(self, path: Path) -> None:
        """800,000 words of novels, usually. Further copies have their sentences shuffled, for new n-grams."""
        novels, chance = write_gutenberg(self.data, self.folder)[0], random.Random(0)
        lines = [line.upper().split() for line in novels.read_text().splitlines()]
        copies = chain(lines, (chance.sample(words, len(words)) for words in cycle(lines)))
        count = round(len(lines) * (TENFOLD_TEXT if self.times > 1 else self.times))
        path.write_text("".join(" ".join(words) + "\n" for words in islice(copies, count)))

    @kept
    def trigram_arpa(self, path: Path) -> None:
        pbridge("lm", self.text_txt, path)

    @kept
    def decoded(self, path: Path) -> None:
        pbridge("decode", "en", self.test, path, "--lm", self.bigram)

    @kept
    def lattice(self, path: Path) -> None:
        """That of the one long recording."""
        pbridge("decode", "en", self.recording, path, "--lm", self.bigram)

    @kept
    def labelled(self, path: Path) -> None:
        pbridge("prosody", "en", self.test, path)

    @kept
    def lang(self, path: Path) -> None:
        pbridge("lang", self.dictionary, path)

    @kept
    def two_streams(self, path: Path) -> None:
        (config := self.folder / "streams.toml").write_text(TWO_STREAMS)
        pbridge("train", self.test, path, "--lexicon", self.dictionary, "--config", config)

    @property
    def streams(self) -> Path:
        """A model of cepstra and pitch, the same at every size."""
        return self._at("usual").two_streams

    @kept
    def keywords_txt(self, path: Path) -> None:
        path.write_text("alexander\nbefore\nlittle\nnothing\npeople\n")

    @kept
    def spotted(self, path: Path) -> None:
        pbridge("spot", "en", self.test, path, "--words", self.keywords_txt)

    @kept
    def markup_txt(self, path: Path) -> None:
        """36 calls, usually."""
        calls = gzip.decompress((self.data / "text/switchboard-disfluency.txt.gz").read_bytes())
        lines = calls.splitlines(keepends=True)
        path.write_bytes(b"".join(islice(cycle(lines), round(len(lines) * self.times))))

    @property
    def sentence(self) -> Path:
        """Three, at every size."""
        return self._at("small").test

    @property
    def sentence_decoded(self) -> Path:
        return self._at("small").decoded

    @kept
    def unperturbed_toml(self, path: Path) -> None:
        """By default only a corpus of under 30 hours has speed copies, so sizes would not compare."""
        path.write_text("speeds = []\n")

    @kept
    def recording_text(self, path: Path) -> None:
        path.write_text(f"long {(self.recording / 'long.txt').read_text()}\n")

    @kept
    def numbered_arpa(self, path: Path) -> None:
        """The trigram as Kaldi reads it, with numbers for words."""
        lm = NgramModel.read(self.trigram_arpa)
        write_arpa(path, [str(n or len(lm.vocabulary)) for n in range(len(lm.vocabulary))], lm.orders)

    def _at(self, size: str) -> "Inputs":
        return Inputs(*self.arguments[:2], size)

    def _corpus(self, part: str, path: Path) -> None:
        """A Kaldi directory, in which each copy of a speaker is a new one. Styles are arbitrary."""
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        tables = {name: _table(self._waves / part / name) for name in ("wav.scp", "text", "utt2spk")}
        ids = list(tables["text"])
        tables["utt2style"] = {id: ("neutral", "other")[n % 2] for n, id in enumerate(ids)}
        chosen = [(n // len(ids), ids[n % len(ids)]) for n in range(round(len(ids) * self.times))]
        for name, table in tables.items():
            rows = (f"{n}{id} {str(n) * (name == 'utt2spk')}{table[id]}\n" for n, id in chosen)
            (path / name).write_text("".join(rows))


def _table(path: Path) -> dict[str, str]:
    return dict(line.split(maxsplit=1) for line in path.read_text().splitlines())
