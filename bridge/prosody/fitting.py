"""Training a labeller."""

import logging
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from bridge.corpus.labelling import read_labels
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.utterance import Corpus
from bridge.prosody.boosting import fit_trees
from bridge.prosody.labeller import Labeller, Learned, tree_inputs
from bridge.prosody.measures import Measures
from bridge.prosody.measuring import measure_corpus
from bridge.prosody.priors import WordPriors
from bridge.prosody.rule import rule_scores
from bridge.recognition.aligner import Aligner
from bridge.recognition.model import ModelLike
from bridge.runtime.failures import Failure
from lexicons import InputError
from lexicons.prosody import UNLABELLED, LabelledWord
from lexicons.text import AnyPath, listed

logger = logging.getLogger(__name__)

_FOLDS = 5


def train_labeller(
    model: ModelLike,
    corpus: CorpusLike,
    text: AnyPath | None = None,
    *,
    jobs: int | None = None,
    **options: Any,
) -> Labeller:
    """From the utterances that have prosodic labels. The options are `Aligner`'s.

    `text` is a table of more labelled words, without audio, which tells how each word tends to be said.
    """
    more = list(chain.from_iterable(read_labels(text).values())) if text else []
    labelled = Corpus(u for u in read_corpus(corpus) if set(u.prosody or ()) - {UNLABELLED})
    if not labelled:
        raise InputError("no utterance has prosodic labels to train a labeller on")
    measured, reasons = [], []
    for result in measure_corpus(Aligner(model, jobs=jobs, **options), labelled, jobs):
        if isinstance(result, Failure):
            reasons.append(str(result.error()))
        else:
            measured += [measures for measures in result if measures.cues]
    if not measured:
        raise InputError(f"there is no labelled utterance to train on. {listed(reasons, most=3)}")
    if reasons:
        logger.warning("The labeller is trained without these: %s", listed(reasons, most=3))
    return fit_labeller(measured, more)


def fit_labeller(measured: Sequence[Measures], more: Sequence[LabelledWord] = ()) -> Labeller:
    def counted(fold: int | None) -> WordPriors:
        others = (words for number, words in enumerate(sentences) if number % _FOLDS != fold)
        return WordPriors.count(chain(more, *others))

    cues = list(measured[0].cues)
    sentences = [measures.alignment.utterance.labelled_words() for measures in measured]
    # A word's prior must not hold its own label, or the trees would trust priors too far.
    priors = [counted(fold) for fold in range(_FOLDS)]
    by_rule = [rule_scores(measures) for measures in measured]
    inputs = np.concatenate(
        [tree_inputs(x, cues, priors[n % _FOLDS], by_rule[n]) for n, x in enumerate(measured)]
    )
    scores, trees = np.concatenate(by_rule), []
    levels = np.array([[-1 if x is None else x for x in word.prosody] for word in chain(*sentences)])
    for kind, own in enumerate(levels.T):
        trees.append(fit_trees(inputs[own >= 0], scores[own >= 0, kind], own[own >= 0]))
    return Labeller(Learned(cues, counted(None), trees))
