"""The whole toolkit on a few minutes of synthetic speech."""

import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path

from bridge.corpus.reading import read_corpus
from bridge.demo.synthesis import DICTIONARY, WORDS, write_corpus
from bridge.doctor import DEMO_HINT, DEMO_MODULES
from bridge.evaluation.errors import score
from bridge.lattice.lattice import Arc, Lattice
from bridge.plots.spectrogram import plot_alignment
from bridge.recognition.aligner import Aligner
from bridge.recognition.results import align, decode
from bridge.training.train import train
from lexicons import InputError, NgramModel
from lexicons.storage import output_folder
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)


def too_short(arc: Arc) -> float:
    """An example of a scorer: none of these words is said in under 150 ms."""
    return -1000 * max(0.15 - (arc.end - arc.start), 0) if arc.word.plain in WORDS else 0


def run_demo(out: AnyPath | None = None) -> dict[str, str]:
    """Returns what it found, by name."""
    if not all(map(find_spec, DEMO_MODULES)):
        raise InputError(DEMO_HINT)
    out = Path(out or tempfile.mkdtemp(prefix="pbridge-demo-"))
    with output_folder(out, overwrite=False) as folder:
        logger.info("Synthesising speech in ten voices")
        write_corpus(folder / "train", ["m1", "m2", "m3", "m4", "m5", "f1", "f2", "f3"], sentences=25, seed=1)
        write_corpus(folder / "test", ["m7", "f4"], sentences=20, seed=2)
        (folder / "lexicon.txt").write_text(DICTIONARY, encoding="utf-8")
        logger.info("Training on eight voices")
        model, test = train(folder / "train", folder / "lexicon.txt"), read_corpus(folder / "test")
        model.save(folder / "model")
        logger.info("Decoding, rescoring and aligning the other two")
        decode(model, test, folder / "decoded", NgramModel.flat(WORDS))
        lattices = map(Lattice.load, sorted((folder / "decoded" / "lattices").iterdir()))
        rescored = {lattice.id: lattice.rescore(duration=too_short).best().text for lattice in lattices}
        before, after = score(test, folder / "decoded"), score(test, rescored)
        align(model, test, folder / "aligned")
        plot_alignment(Aligner(model).align(test.utterances[0])).savefig(folder / "alignment.png", dpi=120)
    first = test.utterances[0]
    return {
        "Said": str(first.text),
        "Recognised": rescored[first.id],
        "Word error": f"{before.wer:.1f}% of {before.total.words} words of synthetic speech",
        "After rescoring": f"{after.wer:.1f}%",
        "Picture": str(out / "alignment.png"),
        "All files": str(out),
    }
