"""Choosing how far to trust each stream, on development speech in one kind of noise (H10)."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bridge.acoustic.coupling import sides
from bridge.adaptation.adapt import save_adapted
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus
from bridge.corpus.video import without_video
from bridge.evaluation.errors import score
from bridge.features.extraction import remembered
from bridge.recognition.model import Model, ModelLike, as_model
from bridge.recognition.parts import checkpoints_for
from bridge.recognition.recognizer import Recognizer
from bridge.runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from bridge.runtime.failures import Failure, Outcome, first_reasons, log_left_out
from bridge.runtime.model_folders import language_model_for
from bridge.runtime.tables import write_table
from bridge.search.space import Beams
from lexicons import InputError
from lexicons.lm.grammar import LanguageModelLike
from lexicons.storage import output_folder
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)

TUNING_FILE = "stream_weights.tsv"
_STEPS = 10  # from no weight to all of it
_WORSE = 0.5  # standard deviations above the fewest errors, at which the search turns back


class TunedStreams(NamedTuple):
    model: Model  # with the chosen weights
    wer: float
    tried: dict[tuple[float, ...], float]  # the word error rate under each set of weights
    outcome: Outcome


def tune_streams(
    model: ModelLike, corpus: CorpusLike, lm: LanguageModelLike | None = None, **options: Any
) -> TunedStreams:
    """Share the weight between video and the rest, or else between the first stream and the rest.

    The options are `Recognizer`'s. Utterances that cannot be used are logged and left out.
    """
    tuned = _tune(model, read_corpus(corpus), language_model_for(model, lm), NO_CHECKPOINTS, options)
    log_left_out(logger, tuned.outcome.failures)
    return tuned


def tune_streams_into(
    model: ModelLike,
    corpus: CorpusLike,
    out: AnyPath,
    lm: LanguageModelLike | None = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Outcome:
    """As `tune_streams`, saving what `adapt_into` does and a table of the weights that were tried."""
    with output_folder(out, overwrite) as folder:
        corpus, lm = read_corpus(corpus), language_model_for(model, lm)
        with checkpoints_for(folder, "tune-streams", model, corpus, options | {"lm": lm}) as checkpoints:
            tuned = _tune(model, corpus, lm, checkpoints, options)
        save_adapted(tuned.model, model, tuned.outcome, folder)
        names = [stream.source.front_end for stream in tuned.model.acoustic.streams]
        write_table(folder / TUNING_FILE, [*names, "wer"], ([*own, wer] for own, wer in tuned.tried.items()))
    return tuned.outcome


def _tune(
    source: ModelLike,
    corpus: Corpus,
    lm: LanguageModelLike,
    checkpoints: Checkpoints,
    options: dict[str, Any],
) -> TunedStreams:
    if not isinstance(model := as_model(source), Model) or len(model.stream_weights) == 1:
        raise InputError("this model has one stream, so there are no weights to choose")
    is_second = np.array(sides([s.source.front_end for s in model.acoustic.streams]), bool)
    corpus = remembered(_usable(corpus, model))
    options = options | {"beams": replace(options.get("beams", Beams()), lattice_beam=0.0)}
    own = np.array(model.stream_weights) + 1e-9  # a side that weighs nothing is shared evenly
    within = own / np.where(is_second, own[is_second].sum(), own[~is_second].sum())
    errors, rates, failures = dict[int, int](), dict[int, float](), list[Failure]()

    def weights(step: int) -> tuple[float, ...]:
        return tuple((within * np.where(is_second, step, _STEPS - step) / _STEPS).round(3).tolist())

    def decode(step: int) -> None:
        recognizer = Recognizer(model.weighted(weights(step)), lm, **options)
        own = checkpoints.within(str(step))
        results = list(recognizer.map(corpus, lambda u, found: (u.id, found.best().text), own))
        failures[:] = sorted(result for result in results if isinstance(result, Failure))
        if len(failures) == len(results):
            raise InputError(f"there is no utterance to tune on. {first_reasons(failures)}")
        texts = dict(result for result in results if not isinstance(result, Failure))
        total = score(Corpus(corpus.subset(texts)), texts).total
        errors[step], rates[step] = total.errors, round(total.wer, 2)

    start = round(_STEPS * float(own[is_second].sum() / own.sum()))
    for steps in (range(start, _STEPS + 1), range(start - 1, -1, -1)):
        for step in steps:
            decode(step)
            if errors[step] > (fewest := min(errors.values())) + _WORSE * (fewest + 1) ** 0.5:
                break
    # The lowest of a few counts fits the data's accidents, so each is averaged with its neighbours.
    tried = sorted(errors)
    smooth = np.convolve(np.pad([errors[step] for step in tried], 1, mode="edge"), [1, 2, 1], "valid")
    _, _, best = min((total, abs(step - start), step) for total, step in zip(smooth, tried, strict=True))
    logger.info("The weights %s make %.2f%% errors", ",".join(map(str, weights(best))), rates[best])
    outcome = Outcome(len(corpus) + len(corpus.failures) - len(failures), failures)
    return TunedStreams(
        model.weighted(weights(best)), rates[best], {weights(n): rates[n] for n in tried}, outcome
    )


def _usable(corpus: Corpus, model: Model) -> Corpus:
    """With a failure in place of each utterance that says nothing of the weights."""
    reasons = without_video(corpus) if model.is_audiovisual else {}
    reasons |= {utterance.id: utterance.why_no_text for utterance in corpus if utterance.text is None}
    failures = [Failure(id, reason) for id, reason in reasons.items()]
    return Corpus((u for u in corpus if u.id not in reasons), corpus.failures + failures)
