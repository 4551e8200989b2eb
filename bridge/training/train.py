"""From a corpus and a lexicon to a model."""

import logging
import tempfile
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any

import msgspec

from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.state import corpus_state
from bridge.corpus.utterance import Corpus
from bridge.corpus.utterance_table import UTTERANCES_FILE
from bridge.corpus.video import write_without_video
from bridge.features.extraction import can_warp
from bridge.recognition.aligner import Aligner
from bridge.recognition.model import Model
from bridge.recognition.warping import CANNOT_WARP
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.cluster import cluster, exchange_folder
from bridge.runtime.executors import Executor, Workers, workers
from bridge.runtime.failures import Failure, Outcome, first_reasons, log_left_out, write_failures
from bridge.runtime.model_folders import lexicon_of
from bridge.training.backing_off import with_phones_heard, without_aliases
from bridge.training.cuts import Segments, cut_units, read_segmentation
from bridge.training.pool import ShardPool
from bridge.training.settings import Settings
from bridge.training.shards import Shard, make_shards
from bridge.training.sources import feature_source, is_encoded
from bridge.training.tagging import LABELLED_TAGS, Tagger
from bridge.training.trainer import Trainer
from bridge.training.transcripts import spelled_out
from lexicons import InputError, Lexicon, Silence, Word
from lexicons.entries import BREAK, EDGES, NAME
from lexicons.forms import with_form_priors
from lexicons.lexicon import LexiconLike
from lexicons.lookup import comparable
from lexicons.modes import Modes
from lexicons.pauses import EDGE, LEARNED, Junction, PauseCosts, learn_pauses
from lexicons.schemes import apply_schemes
from lexicons.schemes.position import UTTERANCE
from lexicons.schemes.rhythm import PROMINENT
from lexicons.schemes.scopes import ends_scope
from lexicons.schemes.voice import MODE
from lexicons.storage import output_folder, work_folder
from lexicons.text import AnyPath, listed

logger = logging.getLogger(__name__)

HIGHEST_SAMPLING_RATE = 16000
SPEEDS, MOST_HOURS_TO_PERTURB = (0.9, 1.1), 30  # a large corpus has voices enough of its own


def train(
    corpus: CorpusLike,
    lexicon: LexiconLike | None = None,
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
) -> Model:
    """Train from a flat start. Without a lexicon, words are pronounced by the language, or else spelled.

    Utterances that cannot be used are logged and left out.
    """
    with tempfile.TemporaryDirectory(prefix="pbridge-", dir=exchange_folder() if executor else None) as work:
        model, outcome = _train(read_corpus(corpus), lexicon, settings, jobs, executor, Path(work), False)
    log_left_out(logger, outcome.failures)
    return model


def train_into(
    corpus: CorpusLike,
    folder: AnyPath,
    lexicon: LexiconLike | None = None,
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> Outcome:
    """As `train`, saving the model and `failures.tsv` in a folder. An interrupted call can be resumed."""
    with output_folder(folder, overwrite) as staging:
        return train_staged(read_corpus(corpus), staging, lexicon, settings, jobs, executor)


def train_staged(
    corpus: Corpus,
    staging: Path,
    lexicon: LexiconLike | None,
    settings: Settings | None,
    jobs: int | None,
    executor: Executor | None,
) -> Outcome:
    """As `train_into`, for a caller that has opened the `output_folder`."""
    model, outcome = _train(corpus, lexicon, settings, jobs, executor, work_folder(staging), True)
    model.save(staging)
    if model.is_audiovisual:
        write_without_video(staging, corpus)
    model.lexicon.write_guesses(staging)
    write_failures(staging, outcome.failures)
    return outcome


def _train(
    corpus: Corpus,
    given: LexiconLike | None,
    settings: Settings | None,
    jobs: int | None,
    executor: Executor | None,
    work: Path,
    resumable: bool,
) -> tuple[Model, Outcome]:
    settings = (settings or Settings()).checked()
    if settings.vtln and not any(can_warp(stream.features) for stream in settings.streams):
        raise InputError(CANNOT_WARP)
    if label := settings.modes:
        corpus = _labelled(corpus, label)
        modes = Modes.from_values(label, Counter(u.labels[label] for u in corpus), settings.normal_mode)
        settings = settings.changed(schemes=(*settings.schemes, modes.scheme))
    lexicon, silence = _lexicon_for(corpus.token_counts(), given, settings), Silence.of(settings.silence)
    if label and Modes.of(lexicon) != modes:
        raise InputError("the lexicon has other speaking modes already; give the dictionary it was made from")
    learning = silence.kind in LEARNED and not any(entry.pauses for entry in lexicon)
    meanwhile = msgspec.structs.replace(silence, kind="optional") if learning else silence
    PauseCosts.of(lexicon, meanwhile)  # refuses now what would otherwise fail after the features
    corpus = spelled_out(corpus, lexicon).transcribed(lexicon)
    rates = [utterance.recording.audio.sampling_rate for utterance in corpus] or [HIGHEST_SAMPLING_RATE]
    rate = settings.sampling_rate or min(max(median_low(rates) // 1000 * 1000, 4000), HIGHEST_SAMPLING_RATE)
    cuts = None
    if settings.state_lengths is not None:
        segments = _segments(corpus, given, settings, jobs=jobs, executor=executor)
        phones = _lexicon_for(corpus.token_counts(), given, _for_phones(settings))
        corpus, lexicon = with_phones_heard(corpus, lexicon, phones)
        cuts = cut_units(corpus, lexicon, segments)
    speeds = settings.speeds
    if speeds is None:
        # An encoder has heard voices enough too, and would take three times as long.
        small = corpus.duration < MOST_HOURS_TO_PERTURB * 3600 and not any(map(is_encoded, settings.streams))
        speeds = SPEEDS if len(settings.stages) > 1 and small else ()
    checkpoints = Checkpoints(work, (settings, lexicon, cuts, corpus_state(corpus)) if resumable else None)
    with checkpoints, workers(None if executor else jobs) as threads:
        pool = cluster(executor, jobs) if executor else threads
        source = partial(feature_source, corpus=corpus, sampling_rate=rate, pool=threads)
        sources = list(checkpoints.map("source", Workers(), source, settings.streams))
        every, failures = make_shards(checkpoints, corpus, sources, rate, speeds, lexicon, pool)
        shards, failures = [shard for shard in every if shard.speed == 1], corpus.failures + failures
        if not shards:
            reasons = first_reasons(failures)
            raise InputError(f"there is no utterance to train on. {reasons}")
        if shards[0].blank:
            raise InputError(f"no utterance has video that can be used. {first_reasons(failures)}")
        _warn_of_unheard_phones(lexicon, shards)
        trainer = Trainer(
            every, sources, lexicon, settings, meanwhile, rate, Tagger(corpus, lexicon, rate), cuts
        )
        counts = trainer.run(ShardPool(pool, threads, every if resumable else []), checkpoints)
        junctions = trainer.junctions()
    if settings.train_pronunciations:
        lexicon = _reweighted(lexicon, junctions)
    if trainer.tagger.counts:
        lexicon = with_form_priors(lexicon, trainer.tagger.counts)
    lexicon = learn_pauses(lexicon, junctions)
    model = Model(
        trainer.model, without_aliases(lexicon) if cuts else lexicon, silence, spelled=given is None
    )
    used = sum(len(shard.ids) for shard in shards) - len(counts.failures)
    return model, Outcome(used, sorted(failures + counts.failures))


def _for_phones(settings: Settings) -> Settings:
    shared = {name: getattr(settings, name) for name in ("language", "guess", "sampling_rate")}
    return Settings(stages=("mono", "tri"), speeds=(), **shared)


def _segments(corpus: Corpus, given: LexiconLike | None, settings: Settings, **workers: Any) -> Segments:
    """The user's own, or else an automatic alignment by a model of phones."""
    if settings.segmentation:
        return read_segmentation(settings.segmentation, corpus)
    logger.info("Training phones, from whose alignment the units are cut")
    usable = Corpus(corpus)
    model = train(usable, given, _for_phones(settings), **workers)
    aligned = Aligner(model, strict=True, refine=False, **workers).align_all(usable)
    return {x.utterance.id: x.phones for x in aligned if not isinstance(x, Failure)}


def _labelled(corpus: Corpus, label: str) -> Corpus:
    """With a failure in place of each utterance that lacks the label."""
    lacking = [Failure(u.id, f"it has no label `{label}`") for u in corpus if not u.labels.get(label)]
    if len(lacking) == len(corpus):
        names = sorted({name for utterance in corpus for name in utterance.labels})
        where = f"give it in {UTTERANCES_FILE}, in utt2{label} or in the supervisions"
        raise InputError(
            f"no utterance has the label `{label}`; {f'there are {listed(names)}' if names else where}"
        )
    return Corpus((u for u in corpus if u.labels.get(label)), corpus.failures + lacking, corpus.transcripts)


def _lexicon_for(tokens: Counter[str], given: LexiconLike | None, settings: Settings) -> Lexicon:
    if given is None:
        if settings.language is None:
            logger.info("No lexicon or language was given, so letters stand for phones")
        suffix = BREAK * any(scheme.startswith(EDGES) for scheme in settings.schemes)
        lexicon = Lexicon.from_words((comparable(t).removesuffix(suffix) for t in tokens), settings.language)
    else:
        lexicon = lexicon_of(given, settings.language)
    lexicon = apply_schemes(lexicon.with_counts(tokens), settings.schemes)
    if any(stream.strengthening for stream in settings.streams) and PROMINENT not in lexicon.index.tags:
        raise InputError("`strengthening` needs the scheme `prominence`")
    # Positions are known without labels, and an HTK name is not a label.
    known = {*LABELLED_TAGS, UTTERANCE, NAME, *[MODE] * bool(Modes.of(lexicon))}
    if unlabelled := lexicon.index.tags - lexicon.index.stated(tokens) - known:
        message = "No transcript has a word such as `own[%s=...]`, so that tag cannot be learned"
        logger.warning(message, min(unlabelled))
    return lexicon.with_guesses(tokens) if settings.guess and given is not None else lexicon


def _warn_of_unheard_phones(lexicon: Lexicon, shards: list[Shard]) -> None:
    heard = {base for shard in shards for base in shard.base_phones(lexicon)}
    if not heard:
        raise InputError("the transcripts have no words")
    if unheard := sorted({phone.base for phone in lexicon.phones[1:]} - heard):
        logger.warning(
            "No transcript uses these phones, so words with them will be recognised badly: %s",
            listed(unheard),
        )


def _reweighted(lexicon: Lexicon, junctions: Counter[Junction]) -> Lexicon:
    """Each variant by how often it was chosen, its given probability counting once. A word's best has 1."""
    # The forms of a word share their counts.
    keys = [(e.word.plain, *((p.spelling, ends_scope(p)) for p in e.phones)) for e in lexicon]
    counts = Counter[object]()
    for (number, _, _), count in junctions.items():
        counts[keys[number]] += count * (number != EDGE)
    weights = [counts[key] + entry.probability for key, entry in zip(keys, lexicon, strict=True)]
    highest: dict[Word, float] = defaultdict(lambda: 1.0)
    for entry, weight in zip(lexicon, weights, strict=True):
        highest[entry.word] = max(highest[entry.word], weight)
    return lexicon.rewritten(
        e._replace(probability=weight / highest[e.word]) for e, weight in zip(lexicon, weights, strict=True)
    )
