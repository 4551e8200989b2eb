"""The stages of training: monophones, tied contexts, LDA+MLLT, and speaker-adaptive training."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bridge.acoustic.adaptation import SpeakerAdapter
from bridge.acoustic.coupling import Coupling
from bridge.acoustic.durations import Durations
from bridge.acoustic.gmm import Gmm
from bridge.acoustic.model import AcousticModel, Stream
from bridge.acoustic.strengthening import scaled, with_prominent_leaves, with_twins
from bridge.acoustic.topology import Topology
from bridge.acoustic.tying import PhoneTying, Tying
from bridge.features.extraction import FeatureSource
from bridge.features.projection import Projection
from bridge.graph.compiler import GraphCompiler
from bridge.runtime.checkpoints import Checkpoints
from bridge.runtime.progress import progress
from bridge.search.engine import open_engine
from bridge.search.space import Beams
from bridge.training import alignment, statistics
from bridge.training.coupling import couple, coupling_for
from bridge.training.cuts import Cuts
from bridge.training.discrete import CODEBOOK_FRAMES, discretized, sample_frames
from bridge.training.mixture_tying import tied_mixtures, weight_statistics
from bridge.training.pool import ShardPool
from bridge.training.settings import Settings, Stage
from bridge.training.shards import Shard, with_stream
from bridge.training.sources import first_projection, spliced_frames
from bridge.training.tagging import Tagger
from bridge.training.trees import CODEBOOK_SIZE, LEAF_SIZE, default_size, grow_trees, stream_splits
from bridge.training.warping import speaker_warps, warp_features
from lexicons import SILENCE, InputError, Lexicon, Silence
from lexicons.arrays import Floats
from lexicons.forms import with_form_priors
from lexicons.pauses import Junction

logger = logging.getLogger(__name__)

R = TypeVar("R")


class Schedule(NamedTuple):
    iterations: int
    realign: tuple[int, ...]  # before these iterations
    transform: tuple[int, ...] = ()  # re-estimate MLLT or fMLLR before these
    size: float = 1.0  # of the final model's leaves and Gaussians


SCHEDULES: dict[Stage, Schedule] = {
    "mono": Schedule(20, (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18)),
    "tri": Schedule(12, (4, 8), size=0.6),
    "lda": Schedule(14, (5, 10), (1, 2, 4, 7), size=0.8),
    "sat": Schedule(20, (5, 10, 15), (2, 6, 11)),
}
ASYNCHRONOUS = Schedule(13, (2, 5, 8, 11))
GROWING_PART = 0.7  # of a stage's iterations, in which mixtures grow
MONOPHONE_GAUSSIANS = 6  # for each state, on average
MONOPHONE_FRAMES = 300_000
MLLT_FRAMES = 200_000  # are enough
TRANSITION_SMOOTHING = 5.0  # frames
DISCRETE_ITERATIONS = 6
WARP_ROUNDS = 2
TYING_ROUNDS, TYING_ITERATIONS = 2, 2  # for mixture weights: alignments, and iterations before each


def variance_smoothing(speakers: int) -> float:
    """In frames. However much a few speakers say, their variances understate those of new ones."""
    return min(max(1000 / speakers, 20.0), 300.0)


def _topology(base: str, lexicon: Lexicon, settings: Settings, cuts: Cuts | None) -> Topology:
    """A unit has states by its mean length in the cuts, or else in proportion to its length in phones."""
    if base == SILENCE.base:
        return Topology.silence()
    if cuts:
        return Topology.left_to_right(cuts.states(base, settings.state_lengths or ()), skips=settings.skips)
    length = (lexicon.background.units or {}).get(base, 1.0)
    return Topology.left_to_right(max(round(settings.states * length), 1), skips=settings.skips)


class Trainer:
    def __init__(
        self,
        shards: list[Shard],
        sources: list[FeatureSource],
        lexicon: Lexicon,
        settings: Settings,
        silence: Silence,
        sampling_rate: int,
        tagger: Tagger,
        cuts: Cuts | None,
    ) -> None:
        self._lexicon, self._settings, self._done = lexicon, settings, 0
        self._silence, self.tagger = silence, tagger
        self._shards = [shard for shard in shards if shard.speed == 1]
        self._copies = [shard for shard in shards if shard.speed != 1]
        self._counts: alignment.AlignmentCounts  # of the alignment that ended the last stage
        self._all: list[Shard] = []  # while `_shards` is only a sample
        self._frames = sum(int(shard.bounds[-1]) for shard in self._shards)
        self._smoothing = variance_smoothing(sum(len(shard.speaker_bounds) - 1 for shard in self._shards))
        self._transformed = [n for n, stream in enumerate(settings.streams) if stream.transform]
        self._cuts = cuts.utterances if cuts else {}
        self._engine, self._coupling = open_engine(), coupling_for(settings, lexicon)
        topologies = {phone.base: _topology(phone.base, lexicon, settings, cuts) for phone in lexicon.phones}
        tying = Tying.monophone(topologies, len(settings.streams))
        streams = tuple(
            Stream(source, first_projection(own, source, raw.shape[1]), own.weight, Gmm.flat(0, 0))
            for own, source, raw in zip(settings.streams, sources, shards[0].features("raw"), strict=True)
        )
        self.model = AcousticModel(sampling_rate, tying, streams, tying.initial_transitions())

    def run(self, pool: ShardPool, checkpoints: Checkpoints) -> alignment.AlignmentCounts:
        """Train `self.model` through all stages. Returns the counts of its last alignment.

        A checkpoint is all of the trainer's attributes, between two steps.
        """
        if state := checkpoints.load("trainer"):
            vars(self).update(state)
            pool.keep(self._every_shard)
        self._pool, steps = pool, list(self._steps())
        for label, group in groupby(steps[self._done :], key=itemgetter(0)):
            with progress(label, len(own := list(group))) as advance:
                for _, step in own:
                    step()
                    self._done += 1
                    advance(1)
                    state = vars(self) | {"_pool": None}
                    if checkpoints.save_running("trainer", state, last=self._done == len(steps)):
                        pool.keep(self._every_shard)
        return self._counts

    def junctions(self) -> Counter[Junction]:
        """Of the last alignment."""
        total = Counter[Junction]()
        for shard in self._shards:
            total.update(alignment.junctions(shard))
        return total

    def _steps(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """With their labels. They follow from the settings alone, so a number says how far a run has got."""
        stages = self._settings.stages
        for number, stage in enumerate(stages, 1):
            label, last = f"Training {stage}", number == len(stages)
            schedule = SCHEDULES[stage]._replace(size=1.0) if last else SCHEDULES[stage]
            if last:
                yield label, self._admit_copies
            yield label, partial(self._begin, stage, schedule.size)
            if stage == "mono" and not last:
                yield label, self._set_most_aside
            for iteration in range(schedule.iterations):
                yield label, partial(self._iterate, stage, schedule, iteration)
            yield label, partial(self._end, stage)
            if stage == "mono" and not last and self.tagger.stated:
                yield label, self._tag_transcripts
            if stage == "mono" and not last and self._settings.vtln:
                yield label, self._warp_speakers
        if any(stream.semi_continuous for stream in self._settings.streams):
            yield "Training mixture weights", self._tie_mixtures
        if any(stream.codewords for stream in self._settings.streams):
            label = "Training discrete densities"
            yield label, self._discretize
            yield from [(label, self._iterate_discrete)] * DISCRETE_ITERATIONS
            yield label, partial(self._end, "discrete")
        if self._coupling:
            label = "Training asynchrony"
            yield label, partial(self._desynchronize, self._coupling)
            for iteration in range(ASYNCHRONOUS.iterations):
                yield label, partial(self._iterate, stage, ASYNCHRONOUS, iteration)
            yield label, partial(self._end, "asynchrony")
        yield label, self._finish

    def _end(self, stage: str) -> None:
        """With a Viterbi alignment of every shard, from which the next stage starts."""
        self._shards, self._all = self._all or self._shards, []
        self._counts = counts = self._align(alignment.VITERBI)
        leaves = sum(tree.leaves for tree in self.model.tying.streams)
        gaussians = sum(len(stream.gmm) for stream in self.model.streams)
        message = "%s: %d leaves, %d Gaussians, log likelihood %.2f a frame"
        logger.info(message, stage, leaves, gaussians, counts.log_likelihood / counts.frames)

    def _finish(self) -> None:
        if self._settings.stages[-1] == "sat":
            for n in self._transformed:
                plain = self._sum(statistics.mixture_statistics, stream=n, kind="plain")
                self._change(n, unadapted=self.model.streams[n].gmm.reestimated(plain, self._smoothing))
        if self.model.durations and (own := self._settings.durations):
            self._fit_durations(self._counts.durations, own.weight)
        for n, stream in enumerate(self._settings.streams):
            if stream.strengthening:
                self._strengthen(n)

    @property
    def _every_shard(self) -> list[Shard]:
        return [*(self._all or self._shards), *self._copies]

    def _tag_transcripts(self) -> None:
        """Monophones cannot hear tags, but they find the pauses from which missing labels are guessed."""
        spans = {id: own for shard in self._shards for id, own in alignment.word_spans(shard).items()}
        tagged = self.tagger.transcripts(spans, self._pool.threads)
        for shard in self._every_shard:
            shard.save_transcripts([tagged[id] for id in shard.ids])
        self._lexicon = with_form_priors(self._lexicon, self.tagger.counts)
        self._compiler = GraphCompiler(self.model.tying, self._lexicon, self._silence)
        self._compile_graphs()
        self._align(alignment.VITERBI)

    def _compile_graphs(self) -> None:
        self._each(partial(alignment.compile_graph, compiler=self._compiler, labelled=self.tagger.stated))

    def _warp_speakers(self) -> None:
        """By single Gaussians, because a mixture has learned every voice as it is, and would move none."""
        trained, warps = self.model, dict[str, float]()
        for _ in range(WARP_ROUNDS):
            for n, (tree, stream) in enumerate(zip(trained.tying.streams, trained.streams, strict=True)):
                self._change(n, gmm=(flat := Gmm.flat(tree.leaves, stream.gmm.dimension)))
                sums = self._sum(statistics.mixture_statistics, stream=n)
                self._change(n, gmm=flat.reestimated(sums, self._smoothing))
            for own in self._pool.map(partial(speaker_warps, model=self.model), self._shards, listens=True):
                warps |= own
            self._pool.map(partial(warp_features, model=self.model, warps=warps), self._shards, listens=True)
            self._each(partial(statistics.project, model=self.model))
        self._pool.map(partial(warp_features, model=self.model, warps=warps), self._copies, listens=True)
        self.model = replace(self.model, vtln=True)
        logger.info("Speakers' warps lie between %.2f and %.2f", min(warps.values()), max(warps.values()))

    def _tie_mixtures(self) -> None:
        """The last stage's leaves become codebooks. Transitions and durations stay tied as they were."""
        tying, phones, old = self.model.tying, self._lexicon.phones, self._compiler.phones
        tied = {}
        for n, own in enumerate(self._settings.streams):
            if own.semi_continuous:
                codebooks, gmm = tying.streams[n].leaves, self.model.streams[n].gmm
                more = (LEAF_SIZE - CODEBOOK_SIZE) * stream_splits(own, n, self._frames)
                shares = self._sum(weight_statistics, stream=n, phones=old)
                leaves = own.leaves or codebooks + round(more)
                tied[n] = tied_mixtures(old, n, gmm, phones, self._questions[n], shares, leaves)
                logger.info("%d leaves share %d codebooks", tied[n][0].leaves, codebooks)
        for n, (_, gmm) in tied.items():
            self._change(n, gmm=gmm)
        trees = tuple(tied[n][0] if n in tied else tree for n, tree in enumerate(tying.streams))
        self.model = replace(self.model, tying=replace(tying, streams=trees))
        self._compiler = GraphCompiler(self.model.tying, self._lexicon, self._silence)
        self._each(partial(alignment.retie, phones=self._compiler.phones))
        self._compile_graphs()
        for _ in range(TYING_ROUNDS):
            for n in [*tied] * TYING_ITERATIONS:
                gmm = self.model.streams[n].gmm.reweighted(self._sum(statistics.component_counts, stream=n))
                sums = self._sum(statistics.mixture_statistics, stream=n)
                self._change(n, gmm=gmm.reestimated(sums, self._smoothing))
            self._counts = self._align(alignment.VITERBI)

    def _discretize(self) -> None:
        """The mixtures have served to align the frames, whose codewords now take their place."""
        stride = -(-self._frames // CODEBOOK_FRAMES)
        for n, own in enumerate(self._settings.streams):
            if own.codewords:
                frames = self._pool.map(partial(sample_frames, stream=n, stride=stride), self._shards)
                stream = discretized(self.model.streams[n], np.concatenate(list(frames)), own.codewords)
                self._change(n, projection=stream.projection, gmm=stream.gmm)
        self._each(partial(statistics.project, model=self.model))
        self._count_codewords()

    def _iterate_discrete(self) -> None:
        self._realign()
        self._count_codewords()

    def _count_codewords(self) -> None:
        for n, own in enumerate(self._settings.streams):
            if own.codewords:
                counts = self._sum(statistics.component_counts, stream=n)
                self._change(n, gmm=self.model.streams[n].gmm.reweighted(counts))

    def _desynchronize(self, coupling: Coupling) -> None:
        """Mixtures grow afresh, because the grown ones would hold every chain to its old alignment."""
        self._retie(couple(self.model, coupling, self._shards, self._pool))
        self._flatten()

    def _retie(self, tying: Tying) -> None:
        self.model = replace(self.model, tying=tying)
        self._compiler = GraphCompiler(tying, self._lexicon, self._silence)
        self._compile_graphs()

    def _admit_copies(self) -> None:
        """Faster and slower copies act as new speakers. Only the last stage is worth their cost."""
        if not self._copies:
            return
        originals, self._shards = self._shards, self._copies
        self._each(partial(statistics.project, model=self.model))
        self._compile_graphs()
        self._sum(alignment.align, compiler=self._compiler, engine=self._engine, beams=alignment.VITERBI)
        self._shards, self._copies = originals + self._copies, []

    def _begin(self, stage: Stage, size: float) -> None:
        """Prepare the stage's features and trees, and fit one Gaussian to each leaf."""
        tying = self.model.tying
        if stage == "lda":
            for n in self._transformed:
                own = self._settings.streams[n]
                context = spliced_frames(own)
                lda = self._sum(statistics.lda_statistics, stream=n, context=context).estimate(own.dimension)
                self._change(n, projection=Projection(context, lda.astype(np.float32)))
        if stage in ("mono", "lda"):
            self._each(partial(statistics.project, model=self.model))
        if stage == "sat":
            self._adapt()
        if stage != "mono":
            tying, self._questions = grow_trees(
                self._shards, self._compiler, self._settings, self._frames, size, self._pool
            )
        self.model = replace(self.model, tying=tying, transitions=tying.initial_transitions(), durations=None)
        self._compiler = GraphCompiler(tying, self._lexicon, self._silence)
        if stage == "mono":
            self._each(partial(alignment.align_evenly, compiler=self._compiler, cuts=self._cuts))
        self._each(partial(alignment.retie, phones=self._compiler.phones))
        if (timed := self._settings.durations) and (stage != "mono" or len(self._settings.stages) == 1):
            task = partial(statistics.duration_counts, unit=timed.unit, phones=self._compiler.phones)
            self._fit_durations(self._pool.sum(task, self._shards))
        self._compile_graphs()
        self._flatten()

    def _flatten(self) -> None:
        for n, (tree, stream) in enumerate(zip(self.model.tying.streams, self.model.streams, strict=True)):
            self._change(n, gmm=Gmm.flat(tree.leaves, len(stream.projection.matrix)))

    def _set_most_aside(self) -> None:
        """Monophones only start the alignments, and a sample that has every phone is enough for that."""
        stride, heard, sample = max(self._frames // MONOPHONE_FRAMES, 1), set[str](), []
        for number, shard in enumerate(self._shards):
            bases = shard.base_phones(self._lexicon)
            if number % stride == 0 or not bases <= heard:
                sample.append(shard)
                heard |= bases
        self._all, self._shards = self._shards, sample

    def _iterate(self, stage: Stage, schedule: Schedule, iteration: int) -> None:
        if iteration in schedule.realign or (self._settings.method == "baum-welch" and iteration):
            self._realign()
        if iteration in schedule.transform:
            (self._rotate if stage == "lda" else self._adapt)()
        growing = int(GROWING_PART * schedule.iterations)
        for n, own in enumerate(self._settings.streams):
            sums = self._sum(statistics.mixture_statistics, stream=n)
            gmm = self.model.streams[n].gmm.reestimated(sums, self._smoothing)
            if iteration <= growing:
                leaves = self.model.tying.streams[n].leaves
                final = schedule.size * (own.gaussians or own.size * default_size(self._frames)[1])
                if stage == "mono" and len(self._settings.stages) > 1:
                    final = min(final, MONOPHONE_GAUSSIANS * leaves)
                gmm = gmm.resized(sums[:, 0], round(leaves + (final - leaves) * iteration / growing))
            self._change(n, gmm=gmm)

    def _realign(self) -> None:
        """Also re-estimates all that is not a density."""
        soft = self._settings.method == "baum-welch"
        counts = self._align(alignment.BAUM_WELCH if soft else alignment.VITERBI)
        self._reestimate_transitions(counts)
        if self.model.durations:
            self._fit_durations(counts.durations)
        if coupling := self.model.tying.coupling:
            self._retie(replace(self.model.tying, coupling=coupling.fitted(counts.events)))

    def _align(self, beams: Beams) -> alignment.AlignmentCounts:
        counts = self._sum(alignment.align, compiler=self._compiler, engine=self._engine, beams=beams)
        if not counts.frames:
            raise InputError(f"no utterance can be aligned; for example, {counts.failures[0].error()}")
        return counts

    def _reestimate_transitions(self, counts: alignment.AlignmentCounts) -> None:
        """S4. The topology's own probabilities act as a prior, so no move becomes impossible."""
        if self._settings.train_transitions:
            prior = np.exp(self.model.tying.initial_transitions())
            smoothed = counts.transitions.reshape(prior.shape) + TRANSITION_SMOOTHING * prior
            with np.errstate(divide="ignore"):
                self.model = replace(
                    self.model, transitions=np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
                )

    def _fit_durations(self, counts: Floats, weight: float = 0.0) -> None:
        if own := self._settings.durations:
            self.model = replace(self.model, durations=Durations.fitted(own.unit, counts, own.family, weight))

    def _strengthen(self, n: int) -> None:
        tying, stream, language = self.model.tying, self.model.streams[n], self._lexicon.language
        sounds = [language and language.sound(base) for base in tying.root_bases]
        is_vowel = np.array([bool(sound and sound.manner == "vowel") for sound in sounds])
        vowels, old = np.flatnonzero(is_vowel[tying.streams[n].leaf_roots]), tying.streams[n]
        tree = with_prominent_leaves(old, vowels, tying.left)
        tying = replace(tying, streams=tuple(tree if k == n else t for k, t in enumerate(tying.streams)))
        gmm, unadapted = (
            with_twins(stream.gmm, vowels),
            stream.unadapted and with_twins(stream.unadapted, vowels),
        )
        self.model = replace(self.model, tying=tying)
        self._change(n, gmm=gmm, unadapted=unadapted)
        self._each(partial(alignment.retie, phones=PhoneTying(tying, self._lexicon.phones)))
        sums = self._sum(statistics.mixture_statistics, stream=n)
        gmm, factors = scaled(gmm, sums, [np.isin(gmm.leaf_of, vowels), gmm.leaf_of >= old.leaves])
        self._change(n, gmm=gmm)
        logger.info("Prominent vowels lie %.2f times as far from neutral as others", factors[1] / factors[0])

    def _rotate(self) -> None:
        """One step of MLLT."""
        for n in self._transformed:
            sums = self._sum(statistics.rotation_statistics, stream=n, stride=-(-self._frames // MLLT_FRAMES))
            stream = self.model.streams[n]
            if sums.count > 10 * stream.gmm.dimension:
                rotation = sums.estimate()
                gmm = replace(stream.gmm, means=stream.gmm.means @ rotation.T)
                self._change(n, projection=stream.projection.then(rotation), gmm=gmm)
        self._each(partial(statistics.project, model=self.model))

    def _adapt(self) -> None:
        adapter = SpeakerAdapter(self.model, self._transformed)
        self._each(partial(statistics.adapt_speakers, model=self.model, adapter=adapter))

    def _change(self, stream: int, **changes: Any) -> None:
        streams = tuple(replace(s, **changes) if n == stream else s for n, s in enumerate(self.model.streams))
        self.model = replace(self.model, streams=streams)

    def _each(self, task: Callable[[Shard], None]) -> None:
        self._pool.map(task, self._shards)

    def _sum(self, task: Callable[..., R], **arguments: Any) -> R:
        """A statistic of the current model, added in the order of the shards whatever the number of jobs."""
        shards = with_stream(self._shards, arguments.get("stream"))
        return self._pool.sum(partial(task, model=self.model, **arguments), shards)
