"""Kneser-Ney against KenLM, and the perplexities of the class and prosodic bigrams."""

import json
import re
import subprocess
from pathlib import Path

from benchmarks.measure import PBRIDGE, measure
from lexicons import ClassBigram, SemiFactoredBigram, kneser_ney, prosodic_bigram
from lexicons.lm.texts import read_labelled, read_sentences
from lexicons.text import read_text


def split(sentences: list) -> tuple[list, list]:
    """Every tenth sentence is held out."""
    return [words for n, words in enumerate(sentences) if n % 10], sentences[::10]


def write_gutenberg(data: Path, out: Path) -> tuple[Path, Path]:
    """The novels' lines are wrapped, so they are cut into sentences again."""
    paragraphs = re.sub(r"--|_", " ", read_text(data / "text/gutenberg.txt.gz")).split("\n\n")
    ending = re.compile(r"(?<!\bMr)(?<!\bMrs)[.?!]['\"]*\s")
    parts = split(read_sentences(line for paragraph in paragraphs for line in ending.split(paragraph)))
    for name, sentences in zip(("train.txt", "test.txt"), parts, strict=True):
        (out / name).write_text("".join(" ".join(words) + "\n" for words in sentences), encoding="utf-8")
    return out / "train.txt", out / "test.txt"


def against_kenlm(programs: Path, train: Path, test: Path) -> dict:
    """KenLM's `query` judges both models, and leaves out unknown words as we do."""

    def judged(arpa: Path) -> float:
        with test.open() as text:
            done = subprocess.run(
                [programs / "query", "-v", "summary", arpa], stdin=text, capture_output=True, text=True
            )
        return round(float(re.findall(r"excluding OOVs:\s+(\S+)", done.stdout)[0]), 3)

    results = {}
    for order in (2, 3, 4):
        ours, theirs = train.with_name(f"{order}gram.arpa"), train.with_name("kenlm.arpa")
        options = f"-o {order} -S 500M -T '{train.parent}/' --text '{train}' --arpa '{theirs}'"
        peer = measure("sh", "-c", f"'{programs}/lmplz' {options} 2>/dev/null")
        own = measure(PBRIDGE, "lm", train, ours, "--order", order, "--overwrite")
        printed = measure(
            PBRIDGE, "lm", train, ours, "--order", order, "--overwrite", "--test", test, "--json"
        )
        results[order] = {
            "kenlm": peer.figures() | {"perplexity": judged(theirs)},
            "ours": own.figures() | {"perplexity": judged(ours), "printed": json.loads(printed.output)},
        }
    return results


def class_bigrams(train: Path, test: Path) -> dict:
    results = {"kneser-ney bigram": kneser_ney(train, 2).perplexity(test)}
    for composites in (0, 300):
        model = ClassBigram(train, composites=composites)
        results[f"{composites} composites"] = model.perplexity(test)
        results[f"{composites} composites, as ARPA"] = model.to_ngram().perplexity(test)
    results = {name: round(found.perplexity, 1) for name, found in results.items()}
    command = PBRIDGE, "lm", train, train.with_name("class.arpa"), "--kind", "class", "--overwrite"
    return results | {"command": measure(*command).figures()}


def prosodic_bigrams(data: Path) -> dict:
    """Of words and tags together, on automatic labels."""
    train, test = split(read_labelled(data / "text/helsinki-prosody-dev.txt.gz"))
    joint, factored = prosodic_bigram(train), SemiFactoredBigram(train)
    models = {"prosodic": joint, "semi-factored": factored, "semi-factored, as ARPA": factored.to_ngram()}
    return {name: round(model.perplexity(test).perplexity, 1) for name, model in models.items()} | {
        "training_words": sum(map(len, train)),
        "test_words": sum(map(len, test)),
        "bigrams": {"plain": len(factored.base.orders[1].cost), "prosodic": len(joint.orders[1].cost)},
    }
