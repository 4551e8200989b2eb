"""English keywords with the built-in model, beside PocketSphinx's keyword search."""

import math
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

import bridge
from bridge import Corpus, Hit, HitScore
from bridge.evaluation.bootstrap import percent_interval, resampled
from bridge.recipes import Recipe, degraded, librispeech
from lexicons import Lexicon

FEWEST_PHONES, FEWEST_OCCURRENCES = 5, 3
FALSE_ALARMS, PLOTTED = 2.0, 20.0  # per keyword and hour
ASKED = (0.5, 2.0, 10.0)
RATE = 16000

Hits = dict[str, list[Hit]]


def keywords_of(corpus: Corpus, lexicon: Lexicon) -> list[str]:
    counts = Counter(word.lower() for utterance in corpus for word in utterance.text.split())
    common = (word for word, count in sorted(counts.items()) if count >= FEWEST_OCCURRENCES)
    return [word for word in common if len(lexicon[word][0].phones) >= FEWEST_PHONES]


def spotted(corpus: Corpus, keywords: list[str], **options: object) -> Hits:
    return {
        x.utterance.id: x.hits for x in bridge.Spotter("en", keywords, jobs=1, **options).spot_all(corpus)
    }


def listened(corpus: Corpus, keywords: list[str]) -> Hits:
    """Each speaker as one live stream."""
    spotter, hits = bridge.Spotter("en", keywords), {}
    for own in corpus.speaker_groups():
        audio = [utterance.load(RATE) for utterance in own]
        starts = np.cumsum([0, *map(len, audio)]) / RATE
        hits |= {utterance.id: [] for utterance in own}
        for word, start, end, score in spotter.listen(audio, RATE):
            n = min(starts.searchsorted((start + end) / 2), len(own)) - 1
            hits[own[n].id].append(Hit(word, start - starts[n], end - starts[n], score))
    return hits


def pocketsphinx_hits(corpus: Corpus, keywords: list[str], lexicon: Lexicon, folder: Path) -> Hits:
    """With its own model, the pronunciations that it lacks, and a threshold low enough to sweep."""
    import pocketsphinx

    decoder, hits = pocketsphinx.Decoder(lm=None, loglevel="FATAL"), {}
    for word in keywords:
        if not decoder.lookup_word(word):
            decoder.add_word(word, " ".join(phone.base for phone in lexicon[word][0].phones), False)
    (folder / "keywords.kws").write_text("".join(f"{word} /1e-20/\n" for word in keywords), encoding="utf-8")
    decoder.add_kws("keywords", str(folder / "keywords.kws"))
    decoder.activate_search("keywords")
    for utterance in corpus:
        decoder.start_utt()
        decoder.process_raw((utterance.load(RATE).clip(-1, 1) * 32767).astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()
        hits[utterance.id] = [
            Hit(x.word.strip(), x.start_frame / 100, x.end_frame / 100, 1024 * math.log(x.prob))
            for x in decoder.seg() or ()
        ]
    return hits


def per_phone(hits: Hits, lexicon: Lexicon) -> Hits:
    """A threshold that suits each keyword's length. The offset was tuned on dev."""
    return {
        id: [hit._replace(score=(hit.score + 150) / len(lexicon[hit.word][0].phones)) for hit in own]
        for id, own in hits.items()
    }


def timed(search: Callable[[], Hits]) -> tuple[Hits, float]:
    start = time.process_time()
    return search(), round(time.process_time() - start, 1)


def false_alarm_rates(model: Path | str, corpus: Corpus, keywords: list[str]) -> dict[str, float]:
    """Those found, by those asked for, with keywords that are not said."""
    found = bridge.Spotter(model, keywords, false_alarms=max(ASKED)).spot_all(corpus)
    scores, hours = np.array([hit.score for x in found for hit in x.hits]), corpus.duration / 3600
    return {f"{x:g}": round((scores >= -math.log10(x)).sum() / len(keywords) / hours, 2) for x in ASKED}


def english_keywords(recipe: Recipe, root: Path) -> dict:
    data = librispeech(root, recipe.out)
    test, lexicon = data.test, Lexicon.read(data.lexicon)
    keywords, aligner = keywords_of(test, lexicon), recipe.aligner("en", strict=True)
    reference = {alignment.utterance.id: alignment.words for alignment in aligner.align_all(test)}

    def scored(hits: Hits) -> HitScore:
        return bridge.compare_hits(reference, hits, keywords, test.duration)

    spotted(Corpus(test.utterances[:5]), keywords)  # compiles kernels, and the graph that verifies
    ours, our_seconds = timed(lambda: spotted(test, keywords))
    theirs, their_seconds = timed(lambda: pocketsphinx_hits(test, keywords, lexicon, recipe.out))
    systems = {
        "default": scored(ours),
        "live": scored(listened(test, keywords)),
        "unverified": scored(spotted(test, keywords, false_alarms=PLOTTED, verify=False)),
        "pocketsphinx": scored(theirs),
        "pocketsphinx per phone": scored(per_phone(theirs, lexicon)),
    }
    curves = {"verified": scored(spotted(test, keywords, false_alarms=PLOTTED))} | systems
    figure = bridge.plot_det({name: curves[name] for name in curves if name not in ("default", "live")})
    figure.axes[0].set_xlim(right=PLOTTED)
    figure.savefig(recipe.out / "english-det.png", dpi=120)

    misses = {name: score.misses(FALSE_ALARMS) for name, score in systems.items()}
    peer = min(misses["pocketsphinx"], misses["pocketsphinx per phone"], key=sum)
    interval = percent_interval(*resampled(list(zip(misses["default"].tolist(), peer.tolist(), strict=True))))
    said = {word.lower() for utterance in test for word in utterance.text.split()}
    absent = [word for word in keywords_of(data.train, lexicon) if word not in said][::8]
    noisy = Corpus(degraded(utterance, "noise") for utterance in test.utterances[::2])
    return {
        "miss_ratio": round(100 * misses["default"].sum() / peer.sum(), 1),
        "miss_ratio_interval": [round(bound, 1) for bound in interval],
        "cpu_seconds": {"ours": our_seconds, "pocketsphinx": their_seconds},
        "speed_ratio": round(their_seconds / our_seconds, 1),
        "systems": {name: score.to_dict() for name, score in systems.items()},
        "false_alarms_without_keywords": {
            "keywords": len(absent),
            "clean": false_alarm_rates("en", test, absent),
            "simulated noise": false_alarm_rates("en", noisy, absent),
        },
    }
