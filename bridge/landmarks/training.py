"""From a model and a transcribed corpus to a bank of landmark classifiers."""

import logging
import random
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.landmarks import fitting
from bridge.landmarks.bank import SLACK, Landmarks, margins
from bridge.landmarks.examples import Examples, examples_of
from bridge.landmarks.labels import sound_of
from bridge.landmarks.pronunciations import Articulatory
from bridge.landmarks.segments import fit
from bridge.landmarks.states import States
from bridge.recognition.aligner import Aligner
from bridge.recognition.alignment import Alignment
from bridge.recognition.model import Model, ModelLike, as_model
from bridge.recognition.parts import checkpoints_for
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.devices import torch_device
from bridge.runtime.executors import workers
from bridge.runtime.failures import Failure, Outcome, first_reasons, log_left_out, write_failures
from bridge.runtime.tables import write_table
from lexicons import InputError
from lexicons.arrays import Floats
from lexicons.storage import output_folder
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)

MOST_HOURS = 20.0  # with the copies at other speeds. The examples are held in memory: 90 MB an hour
_SPEEDS = (1.0, 0.9, 1.1)
_HELD_OUT = 10  # one speaker in this many calibrates
_FITTERS = {"svm": (fitting.fit_svms, 3072, 0.5), "network": (fitting.fit_network, 256, 2.0)}
_MAXENT_FRAMES, _MAXENT_EPOCHS = 1_200_000, 1.5
_HABIT_UTTERANCES, _NUDGE = 40, 1e-4


def train_landmarks(model: ModelLike, corpus: CorpusLike, **options: Any) -> Landmarks:
    """`kind` is `network` or `svm`, and `size` its hidden units or support vectors. Also takes `epochs`,
    `device` and `jobs`. Utterances that cannot be aligned are logged and left out."""
    bank, outcome = _train(model, read_corpus(corpus), NO_CHECKPOINTS, **options)
    log_left_out(logger, outcome.failures)
    return bank


def train_landmarks_into(
    model: ModelLike, corpus: CorpusLike, out: AnyPath, *, overwrite: bool = False, **options: Any
) -> Outcome:
    with output_folder(out, overwrite) as folder:
        corpus = read_corpus(corpus)
        with checkpoints_for(folder, "landmarks train", model, corpus, options) as checkpoints:
            bank, outcome = _train(model, corpus, checkpoints, **options)
        bank.save(folder)
        rows = ([name, f"{accuracy:.3f}"] for name, accuracy in bank.accuracies.items())
        write_table(folder / "accuracies.tsv", ["classifier", "accuracy"], rows)
        write_failures(folder, outcome.failures)
    return outcome


def _train(
    model: ModelLike,
    corpus: Corpus,
    checkpoints: Checkpoints,
    *,
    kind: str = "network",
    size: int | None = None,
    epochs: float | None = None,
    device: str = "cpu",
    jobs: int | None = None,
) -> tuple[Landmarks, Outcome]:
    if kind not in _FITTERS:
        raise InputError(f"{kind!r} is not among the kinds of classifier: {', '.join(_FITTERS)}")
    (fitter, usual_size, usual_epochs), where, hmm = _FITTERS[kind], torch_device(device), as_model(model)
    size, epochs = usual_size if size is None else size, usual_epochs if epochs is None else epochs
    if not (2 <= size <= 16384 and 0 < epochs < np.inf):
        raise InputError("the size must be from 2 to 16384, and the epochs positive")
    if not isinstance(hmm, Model) or not (language := hmm.lexicon.language):
        raise InputError("landmarks need a model from `train` whose lexicon has a language")
    for phone in hmm.lexicon.phones:
        sound_of(phone, language)

    aligner = Aligner(hmm, strict=True, refine=False, jobs=jobs)
    results = list(aligner.align_all(_sampled(corpus), checkpoints))
    aligned, failures = (
        [x for x in results if isinstance(x, Alignment)],
        [x for x in results if isinstance(x, Failure)],
    )
    if len(aligned) < 2:
        raise InputError(f"too few utterances could be aligned: {first_reasons(failures)}")
    states = States.chosen((entry.phones for x in aligned for entry in x.entries), language)
    held, rest = _divided(aligned)
    hours = sum(x.utterance.duration for x in rest) / 3600
    copies = [(x, speed) for speed in _SPEEDS[: max(int(MOST_HOURS / hours), 1)] for x in rest]
    random.Random(0).shuffle(copies)  # so that any part of the examples has all speakers
    with workers(jobs) as pool:
        made = checkpoints.map_small("examples", pool, lambda x: examples_of(x[0], hmm, states, x[1]), copies)
        examples = Examples.joined(list(made))
        unseen = list(pool.map(lambda alignment: examples_of(alignment, hmm, states, 1.0), held))
    scales = 1 / np.maximum(examples.observed[::7].std(axis=0, dtype=np.float32), 1e-2)
    np.multiply(examples.observed, scales, out=examples.observed, casting="unsafe")

    logger.info("Training on %.1f hours, with the copies at other speeds", len(examples.states) / 360_000)
    with fitting.seeded():
        classifiers = fitter(examples, size, epochs, where, checkpoints.within("classifiers"))
        found = [margins(classifiers, own.observed * scales) for own in unseen]
        calibration = fitting.calibrate(np.concatenate(found), Examples.joined(unseen).targets)
        log_odds = calibration.log_odds(margins(classifiers, examples.observed[:_MAXENT_FRAMES]))
        maxent = fitting.fit_maxent(
            log_odds,
            examples.states[:_MAXENT_FRAMES],
            len(states.names),
            _MAXENT_EPOCHS,
            checkpoints.within("maxent"),
        )
    rate, unlearned = hmm.acoustic.sampling_rate, np.zeros(SLACK + 2)
    bank = Landmarks(classifiers, rate, scales, calibration, hmm.lexicon, states, maxent, unlearned)
    habits = _habits(bank, held, list(map(calibration.log_odds, found)))
    return replace(bank, habits=habits), Outcome(len(aligned), sorted(failures))


def _sampled(corpus: Corpus) -> Corpus:
    """At most MOST_HOURS, spread over all speakers."""
    stride = int(np.ceil(corpus.duration / 3600 / MOST_HOURS)) or 1
    if stride > 1:
        logger.warning("Using one utterance in %d, which is at most %g hours", stride, MOST_HOURS)
    return Corpus(corpus.utterances[::stride], corpus.failures)


def _divided(aligned: list[Alignment]) -> tuple[list[Alignment], list[Alignment]]:
    """Those held out and the rest: by speaker, unless there are too few to spare one."""
    speakers = sorted({x.utterance.speaker for x in aligned})
    chosen = set(speakers[_HELD_OUT // 2 :: _HELD_OUT])
    held = [x.utterance.speaker in chosen if chosen else n % _HELD_OUT == 1 for n, x in enumerate(aligned)]
    return list(compress(aligned, held)), [x for x, own in zip(aligned, held, strict=True) if not own]


def _habits(bank: Landmarks, alignments: list[Alignment], log_odds: list[Floats]) -> Floats:
    """How often each degree of asynchrony fits best, and the odds of a blend, when none is favoured.

    One round of Viterbi training: more would drive all asynchrony out, as the classifiers learned none.
    The frames that the best paths spend in a degree are the slope of their score in that degree's bias.
    """
    heard, habits = bank.calibration.accuracies >= 0, bank.habits
    chosen = list(zip(alignments, log_odds, strict=True))[:: -(-len(alignments) // _HABIT_UTTERANCES)]
    model = Articulatory(bank, heard)
    frames = [model.columns(own).astype(np.float32) for _, own in chosen]

    def total(habits: Floats) -> float:
        model.habits, scores = habits, []
        for (alignment, _), own in zip(chosen, frames, strict=True):
            for entry, (_, start, end, _) in zip(alignment.entries, alignment.words, strict=True):
                span = (
                    np.rint(np.array([[start], [end]]) * FRAMES_PER_SECOND).astype(np.int64).clip(0, len(own))
                )
                if word := model.word(entry.phones):
                    fit(own, word, span[0], span[1], score := np.full(1, -np.inf))
                    scores.append(score[0])
        return float(np.sum(scores, where=np.isfinite(scores)))

    before = total(habits)
    *degrees, blends = (
        1 + (total(habits + nudge) - before) / _NUDGE for nudge in _NUDGE * np.eye(len(habits))
    )
    return np.log([*np.divide(degrees, sum(degrees)), blends / max(sum(degrees) - blends, 1)])
