"""From a model and a corpus to an adapted model."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.adaptation.gathering import gather
from bridge.adaptation.methods import METHODS, AdaptationSettings, estimate
from bridge.adaptation.statistics import Statistics
from bridge.adaptation.vtln import WarpScores
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus
from bridge.features.frames import FRAMES_PER_SECOND
from bridge.recognition.model import Model, ModelLike, as_model
from bridge.recognition.parts import checkpoints_for
from bridge.recognition.recognizer import Recognizer, with_recognized_text
from bridge.runtime.builtin import companion
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.failures import Outcome, log_left_out, write_failures
from bridge.runtime.model_folders import LM_FILE
from lexicons import InputError
from lexicons.lm.grammar import LanguageModelLike
from lexicons.storage import output_folder
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)

VTLN = "vtln"
_COMPANIONS = (LM_FILE, "prosody.npz", "landmarks.npz")
_ALIGNING_ONLY = ("guess", "strict")


def adapt(model: ModelLike, corpus: CorpusLike, method: str = "combined", **options: Any) -> Model:
    """One model for the whole corpus, be that a speaker, a style or a channel.

    `method` is `map`, `map-vfs`, `mllr`, `transitions`, `vtln`, or `combined` for MLLR and then MAP-VFS.
    Utterances without a transcript, or all if `unsupervised`, are recognised with `lm` or the model's own.
    The other options are `settings` and `Aligner`'s. Utterances that cannot be used are logged and left out.
    """
    adapted, outcome = _adapt(model, read_corpus(corpus), method, NO_CHECKPOINTS, **options)
    log_left_out(logger, outcome.failures)
    return adapted


def adapt_into(
    model: ModelLike,
    corpus: CorpusLike,
    out: AnyPath,
    method: str = "combined",
    *,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """As `adapt`, saving the model, `failures.tsv`, and the labellers and language model that it had."""
    with output_folder(out, overwrite) as folder:
        corpus = read_corpus(corpus)
        with checkpoints_for(folder, f"adapt {method}", model, corpus, options) as checkpoints:
            adapted, outcome = _adapt(model, corpus, method, checkpoints, **options)
        save_adapted(adapted, model, outcome, folder)
    return outcome


def save_adapted(adapted: Model, source: ModelLike, outcome: Outcome, folder: Path) -> None:
    adapted.save(folder)
    for name in _COMPANIONS:
        if path := companion(source, name):
            shutil.copyfile(path, folder / name)
    write_failures(folder, outcome.failures)


def _adapt(
    source: ModelLike,
    corpus: Corpus,
    method: str,
    checkpoints: Checkpoints,
    *,
    lm: LanguageModelLike | None = None,
    unsupervised: bool = False,
    settings: AdaptationSettings | None = None,
    **options: Any,
) -> tuple[Model, Outcome]:
    if method not in (*METHODS, VTLN):
        raise InputError(f"there is no method {method!r}; choose from {', '.join(METHODS)}, {VTLN}")
    if not isinstance(model := as_model(source), Model):
        raise InputError("only a GMM-HMM can be adapted, and this model is a network")
    lm = companion(source, LM_FILE) if lm is None else lm
    if unsupervised:
        corpus = Corpus(
            (replace(u, text=None, prosody=None, word_times=None) for u in corpus), corpus.failures
        )
    unknown = {utterance.id for utterance in corpus if utterance.text is None}
    if lm is None and len(unknown) == len(corpus) > 0:
        raise InputError("without transcripts this model needs a language model; give one with --lm")
    adapted, settings = model, settings or AdaptationSettings()
    for iteration in range(settings.iterations):
        evidence: WarpScores | Statistics
        evidence = WarpScores(model.acoustic) if method == VTLN else Statistics(model.acoustic, unknown)
        own = checkpoints.within(str(iteration))
        transcribed = _transcribed(adapted, corpus, lm, own, options)
        evidence, outcome = gather(adapted, transcribed, evidence, own, **options)
        if (seconds := evidence.speech / FRAMES_PER_SECOND) < settings.least_speech or not seconds:
            logger.warning("%.1f s of usable speech is too little, so the model stays as it is", seconds)
            return model, outcome
        if isinstance(evidence, WarpScores):
            acoustic = evidence.warped(model.acoustic)
        else:
            acoustic = estimate(model.acoustic, evidence, METHODS[method], settings)
        adapted = replace(model, acoustic=acoustic)
    logger.info("Adapted to %.1f s of speech", seconds)
    return adapted, outcome


def _transcribed(
    model: Model,
    corpus: Corpus,
    lm: LanguageModelLike | None,
    checkpoints: Checkpoints,
    options: dict[str, Any],
) -> Corpus:
    own = {name: value for name, value in options.items() if name not in _ALIGNING_ONLY}
    return with_recognized_text(
        corpus, None if lm is None else lambda: Recognizer(model, lm, **own), checkpoints
    )
