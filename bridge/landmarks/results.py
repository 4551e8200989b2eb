"""Detecting the landmarks of a corpus, into a folder of results."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from bridge.corpus.labels import Interval
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.textgrids import textgrid_path, write_textgrid
from bridge.corpus.utterance import Corpus, Utterance
from bridge.landmarks.bank import Landmarks
from bridge.landmarks.detection import TYPES, Landmark
from bridge.recognition.parts import Labour, checkpoints_for
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, Outcome, UtteranceError, write_failures
from bridge.runtime.progress import progress
from bridge.runtime.tables import write_table
from lexicons.storage import output_folder
from lexicons.text import AnyPath

Found = tuple[Utterance, list[Landmark]]


def detect_landmarks(
    bank: Landmarks | AnyPath,
    corpus: CorpusLike,
    out: AnyPath,
    *,
    device: str = "cpu",
    jobs: int | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Write TextGrids with a point tier for each type, `landmarks.tsv` and `failures.tsv`."""
    with output_folder(out, overwrite) as folder:
        loaded, corpus = (
            bank if isinstance(bank, Landmarks) else Landmarks.load(bank, device),
            read_corpus(corpus),
        )
        checkpoints = checkpoints_for(folder, "landmarks detect", bank, corpus, {"device": device})
        results = list(Labour().in_parts(corpus, partial(_detected, loaded, jobs=jobs), checkpoints))
        failures = sorted(result for result in results if isinstance(result, Failure))
        found = sorted(
            (result for result in results if not isinstance(result, Failure)), key=lambda x: x[0].id
        )
        rows = (
            [u.id, f"{x.time:.3f}", x.type, x.manner, f"{x.confidence:.3f}"] for u, own in found for x in own
        )
        write_table(folder / "landmarks.tsv", ["utterance", "time", "type", "manner", "confidence"], rows)
        by_recording = defaultdict(list)
        for pair in found:
            by_recording[pair[0].recording.id].append(pair)
        for pairs in by_recording.values():
            recording, several = pairs[0][0].recording, len({utterance.speaker for utterance, _ in pairs}) > 1
            tiers: dict[str, list[Interval]] = defaultdict(list)
            for utterance, landmarks in pairs:
                for type in TYPES:
                    points = (Interval(x.label, x.time, x.time) for x in landmarks if x.type == type)
                    tiers[f"{utterance.speaker} - " * several + f"{type}s"] += (
                        p.shifted(utterance.start) for p in points
                    )
            write_textgrid(textgrid_path(folder, recording), tiers, recording.audio.duration, points=True)
        write_failures(folder, failures)
    return Outcome(len(found), failures)


def _detected(bank: Landmarks, corpus: Corpus, jobs: int | None) -> Iterator[Found | Failure]:
    def attempt(utterance: Utterance) -> Found | Failure:
        try:
            return utterance, bank.detect(utterance)
        except UtteranceError as error:
            return Failure(utterance.id, str(error))
        finally:
            advance(1)

    with progress("Detecting", len(corpus)) as advance, workers(jobs) as pool:
        yield from pool.map(attempt, corpus)
