"""Training a model together with what `prosody` needs beside it."""

import logging
from pathlib import Path

from bridge.corpus.labelling import read_labels
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.evaluation.transcripts import read_transcripts
from bridge.prosody.fitting import train_labeller
from bridge.runtime.executors import Executor
from bridge.runtime.failures import Outcome
from bridge.runtime.model_folders import LM_FILE
from bridge.training.settings import Settings
from bridge.training.train import train_staged
from lexicons import kneser_ney
from lexicons.lexicon import LexiconLike
from lexicons.prosody import UNLABELLED
from lexicons.storage import output_folder
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)


def train_prosody_into(
    corpus: CorpusLike,
    folder: AnyPath,
    lexicon: LexiconLike | None = None,
    settings: Settings | None = None,
    *,
    text: AnyPath | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> Outcome:
    """As `train_into`, by default with prosody, plus a labeller and a bigram of the transcripts.

    `text` is a table of more labelled words, without audio, for the labeller.
    """
    corpus = read_corpus(corpus)
    if text:
        read_labels(text)  # refuses now what would otherwise fail after training
    with output_folder(folder, overwrite) as staging:
        outcome = train_staged(
            corpus, staging, lexicon, settings or Settings().with_prosody(), jobs, executor
        )
        kneser_ney(read_transcripts(corpus).texts.values(), 2).write(Path(staging, LM_FILE))
        if any(label != UNLABELLED for utterance in corpus for label in utterance.prosody or ()):
            train_labeller(staging, corpus, text, jobs=None if executor else jobs).save(staging)
        else:
            logger.info("With no labels to learn from, `prosody` will label by rule")
    return outcome
