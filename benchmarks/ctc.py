"""CTC decoding of wav2vec2's stored emissions with the 20k bigram, beside flashlight-text's decoder."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path

import numpy as np

import bridge
from bridge.recognition.model import as_model
from lexicons import NgramModel

MODEL = "hf:facebook/wav2vec2-base-960h"
WEIGHTS = list(product((0.5, 1.0, 1.5), (-2.0, 0.0, 2.0)))  # of the language model, and for each word
Decoder = Callable[[bridge.Corpus], dict[str, str]]


def emissions(model: bridge.NeuralModel, corpus: bridge.Corpus, folder: Path) -> dict[str, np.ndarray]:
    folder.mkdir(parents=True, exist_ok=True)
    for utterance in corpus:
        if not (folder / f"{utterance.id}.npy").exists():
            np.save(folder / f"{utterance.id}.npy", model.scores(utterance))
    return {utterance.id: np.load(folder / f"{utterance.id}.npy") for utterance in corpus}


def flashlight(tokens: list[str], arpa: Path, stored: dict) -> Callable[[float, float, int], Decoder]:
    from flashlight.lib.text import decoder as fl
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    spelled = [word for word in NgramModel.read(arpa).vocabulary if set(word) <= set(tokens)]
    words, space = Dictionary([*spelled, "<unk>"]), tokens.index("|")
    lm, trie = KenLM(str(arpa), words), fl.Trie(len(tokens), space)
    for number, word in enumerate(spelled):
        trie.insert([*map(tokens.index, word), space], number, lm.score(lm.start(False), number)[1])
    trie.smear(fl.SmearingMode.MAX)

    def make(weight: float, bonus: float, beam: int) -> Decoder:
        # KenLM's scores are to base 10.
        options = fl.LexiconDecoderOptions(
            beam, len(tokens), 25, weight * np.log(10), bonus, -np.inf, 0, False, fl.CriterionType.CTC
        )
        decoder = fl.LexiconDecoder(options, trie, lm, space, 0, len(spelled), [], False)

        def decode(frames: np.ndarray) -> str:
            best = decoder.decode(frames.ctypes.data, *frames.shape)[0]
            return " ".join(spelled[word] for word in best.words if word >= 0)

        return lambda corpus: {utterance.id: decode(stored[utterance.id]) for utterance in corpus}

    return make


def ours(model: bridge.NeuralModel, arpa: Path, stored: dict) -> Callable[[float, float, int], Decoder]:
    model = replace(model, emissions=lambda utterance, _: stored[utterance.id])

    def make(weight: float, bonus: float, beam: int | None) -> Decoder:
        beams = {"beams": bridge.Beams(25 / weight, 0.01, beam, min(beam, 20))} if beam else {}
        bonus += weight * np.log(2) * bool(beam)  # makes up for the choice of pausing or not
        recognizer = bridge.Recognizer(
            model, arpa, lm_weight=weight, word_penalty=-bonus / weight, jobs=1, **beams
        )
        return lambda corpus: {x.id: x.best().text for x in recognizer.decode_all(corpus)}

    return make


def against_flashlight(data, folder: Path) -> dict:
    """Both use the weights that suit flashlight on a quarter of the development set."""
    model, dev, arpa = as_model(MODEL), bridge.Corpus(data.dev.utterances[::4]), folder / "bigram.arpa"
    stored, tokens = emissions(model, dev, folder) | emissions(model, data.test, folder), model.tokens.symbols
    NgramModel.read(data.lm).write(arpa)

    def tested(decoder: Decoder) -> dict:
        decoder(bridge.Corpus(dev.utterances[:1]))
        start, texts = time.process_time(), decoder(data.test)
        cpu, score = time.process_time() - start, bridge.score(data.test, texts)
        return {"cpu": round(cpu, 2), "wer": round(score.wer, 2), "interval": score.to_dict()["interval"]}

    def greedy(corpus: bridge.Corpus) -> dict[str, str]:
        labels = {u.id: groupby(stored[u.id].argmax(axis=1).tolist()) for u in corpus}
        return {id: "".join(tokens[n] for n, _ in own if n).replace("|", " ") for id, own in labels.items()}

    makers = {"flashlight": flashlight(tokens, arpa, stored), "ours": ours(model, arpa, stored)}
    weights = min(WEIGHTS, key=lambda pair: bridge.score(dev, makers["flashlight"](*pair, 30)(dev)).wer)
    results = {"greedy": tested(greedy), "weights": weights}
    for name, make in makers.items():
        results[name] = {beam: tested(make(*weights, beam)) for beam in (5, 10, 30, 100, 500)}
    results["ours"]["defaults"] = tested(make(model.lm_weight, -model.word_penalty * model.lm_weight, None))
    return results
