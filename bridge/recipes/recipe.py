"""A recipe's flags, downloads, steps that resume, and results."""

import argparse
import json
import logging
import shutil
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.error import URLError

from bridge.analysis.tables import Analysis
from bridge.corpus.state import audio_state
from bridge.corpus.utterance import Corpus
from bridge.plots.analysis import write_analysis
from bridge.recipes.report import report
from bridge.recognition.aligner import Aligner
from bridge.recognition.results import align, decode
from bridge.rescoring.results import rescore
from bridge.runtime.failures import Outcome
from bridge.runtime.fingerprints import file_content, fingerprint
from bridge.runtime.model_folders import MODEL_FILE
from bridge.training.settings import Settings
from bridge.training.train import train_into
from lexicons import InputError, Lexicon
from lexicons.caching import digest
from lexicons.storage import output_folder, replacing

logger = logging.getLogger(__name__)


class Recipe:
    def __init__(
        self, corpus: Path, out: Path, settings: Settings, engine: str, device: str, jobs: int | None
    ) -> None:
        self.corpus, self.out, self.settings = corpus, out, settings
        self._search: dict[str, Any] = {"engine": engine, "device": device}
        self._jobs = jobs
        self._steps: dict[str, Any] = {}
        (out / "steps").mkdir(parents=True, exist_ok=True)

    @classmethod
    def main(cls, run: Callable[["Recipe"], dict[str, Any]]) -> None:
        """Parse the command line, call `run`, and write what it returns to `results.json`.

        `report.html` shows the same, with the PNG pictures that `run` leaves directly in `--out`.
        """
        description = sys.modules[run.__module__].__doc__ or "Results"
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--corpus", type=Path, required=True, help="see the README beside this recipe")
        parser.add_argument(
            "--out", type=Path, required=True, help="finished steps found here are not repeated"
        )
        parser.add_argument("--config", type=Path, help="training settings, in TOML")
        parser.add_argument("--engine", default="native", help="native or k2")
        parser.add_argument("--device", default="cpu", help="for k2 and neural models: cpu, cuda or cuda:N")
        parser.add_argument("--jobs", type=int, help="threads; by default, one per core")
        flags = parser.parse_args()
        logging.basicConfig(format="%(message)s")
        logging.getLogger("bridge").setLevel(logging.INFO)
        try:
            settings = Settings.read(flags.config) if flags.config else Settings()
            recipe = cls(flags.corpus, flags.out, settings, flags.engine, flags.device, flags.jobs)
            results = run(recipe) | {"steps": recipe._steps}
            recipe._write_results(description.strip().splitlines()[0].removesuffix("."), results)
        except (InputError, OSError) as error:
            parser.exit(2, f"Error: {error}\n")
        print(json.dumps(results["headline"]))

    def train(
        self, name: str, corpus: Corpus, lexicon: Path | Lexicon | None, settings: Settings | None = None
    ) -> Path:
        settings = settings or self.settings
        work = partial(train_into, corpus, lexicon=lexicon, settings=settings)
        words = lexicon.read_bytes() if isinstance(lexicon, Path) else b""
        if isinstance(lexicon, Lexicon):
            words = repr((lexicon.entries, lexicon.background.units)).encode()
        cuts = fingerprint(settings.segmentation and Path(settings.segmentation), file_content)
        return self._step(name, corpus, [repr(settings).encode(), words, cuts], work)

    def decode(self, name: str, model: Path, corpus: Corpus, lm: Path, **options: Any) -> Path:
        options |= self._search
        inputs = [repr(options).encode(), lm.read_bytes(), *_contents(model)]
        return self._step(name, corpus, inputs, partial(decode, model, corpus, lm=lm, **options))

    def adapt(self, name: str, model: Path, corpus: Corpus, method: str, **options: Any) -> Path:
        from bridge.adaptation.adapt import adapt_into

        work = partial(adapt_into, model, corpus, method=method, **options, **self._search)
        return self._step(name, corpus, [repr((method, options)).encode(), *_contents(model)], work)

    def tune_streams(self, name: str, model: Path, corpus: Corpus, lm: Path, **options: Any) -> Path:
        from bridge.adaptation.stream_weights import tune_streams_into

        options |= self._search
        inputs = [repr(options).encode(), lm.read_bytes(), *_contents(model)]
        return self._step(name, corpus, inputs, partial(tune_streams_into, model, corpus, lm=lm, **options))

    def align(self, name: str, model: Path, corpus: Corpus) -> Path:
        return self._step(name, corpus, _contents(model), partial(align, model, corpus))

    def aligner(self, model: Path | str, **options: Any) -> Aligner:
        return Aligner(model, jobs=self._jobs, **self._search, **options)

    def train_landmarks(self, name: str, model: Path, corpus: Corpus, **options: Any) -> Path:
        from bridge.landmarks.training import train_landmarks_into

        work = partial(train_landmarks_into, model, corpus, device=self._search["device"], **options)
        return self._step(name, corpus, [repr(options).encode(), *_contents(model)], work)

    def train_labeller(self, name: str, model: Path, corpus: Corpus, text: Path | None) -> Path:
        """A copy of the model, with a labeller."""
        from bridge.prosody.fitting import train_labeller

        def work(out: Path, jobs: int | None, overwrite: bool) -> Outcome:
            with output_folder(out, overwrite) as folder:
                shutil.copy(model / MODEL_FILE, folder)
                train_labeller(model, corpus, text, jobs=jobs).save(folder)
            return Outcome(len(corpus), [])

        return self._step(name, corpus, [text.read_bytes() if text else b"", *_contents(model)], work)

    def label_prosody(self, name: str, model: Path, corpus: Corpus) -> Path:
        from bridge.prosody.results import label_prosody

        return self._step(name, corpus, _contents(model), partial(label_prosody, model, corpus))

    def reweigh(self, name: str, decoded: Path, weights: Mapping[str, float]) -> Path:
        """The results of `decode` under other weights. It takes a moment, so it is always done."""
        rescore(decoded, self.out / name, weights=weights, jobs=self._jobs, overwrite=True)
        return self.out / name

    def write_analysis(self, name: str, analysis: Analysis) -> None:
        """Into `analyses/`. Its plots are also left where the report finds them."""
        folder = self.out / "analyses" / name
        write_analysis(analysis, folder, overwrite=True)
        for picture in folder.glob("*.png"):
            shutil.copy(picture, self.out / f"{name}-{picture.name}")

    def _write_results(self, title: str, results: dict[str, Any]) -> None:
        stored = self.out / "results.json"
        _write_json(stored, results)
        page = report(title, json.loads(stored.read_bytes()), sorted(self.out.glob("[!.]*.png")))
        with replacing(self.out / "report.html") as file:
            file.write_text(page, encoding="utf-8")
        logger.info("The report is %s", self.out / "report.html")

    def _step(self, name: str, corpus: Corpus, inputs: list[bytes], work: Callable[..., Outcome]) -> Path:
        """`work` takes the step's folder, `jobs`, and `overwrite` if an earlier run of this step made it."""
        described = repr(
            [(u.id, u.speaker, u.duration, u.text, u.prosody, *u.labels.items()) for u in corpus]
        )
        key = digest([described.encode(), fingerprint(audio_state(corpus), file_content), *inputs])
        record = self.out / "steps" / f"{name}.json"
        begun = record.exists()
        if not (begun and (self.out / name).exists() and json.loads(record.read_bytes()).get("key") == key):
            logger.info("Step %s", name)
            if not (self.out / name).exists() or begun:
                _write_json(record, {})
            start, outcome = time.process_time(), work(self.out / name, jobs=self._jobs, overwrite=begun)
            seconds = round(time.process_time() - start, 1)
            summary = {
                "utterances": outcome.succeeded,
                "failures": len(outcome.failures),
                "cpu_seconds": seconds,
            }
            _write_json(record, {"key": key, "summary": summary})
        self._steps[name] = json.loads(record.read_bytes())["summary"]
        return self.out / name


def _contents(model: Path) -> list[bytes]:
    return [file.read_bytes() for file in sorted(model.glob("*.npz"))]


def fetch(url: str, target: Path) -> Path:
    """Download to `target` unless it exists. An archive's one folder becomes `target`."""
    if not target.exists():
        logger.info("Downloading %s to %s", url, target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            download = Path(work, url.rpartition("/")[2])
            archived = download.name.endswith(".tar.gz")
            try:
                urllib.request.urlretrieve(url, download)
            except URLError as error:
                remedy = "unpack it and move its folder" if archived else "move it"
                raise InputError(
                    f"cannot download {url} ({error.reason}). Get it another way, then {remedy} to {target}"
                ) from error
            if archived:
                shutil.unpack_archive(download, Path(work, "unpacked"), filter="data")
                (download,) = Path(work, "unpacked").iterdir()
            download.rename(target)
    return target


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
