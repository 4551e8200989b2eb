"""A folder of audio with transcripts beside it, and a subfolder per speaker or none."""

import logging
import os
from collections import Counter
from pathlib import Path

from bridge.corpus.audio import AUDIO_SUFFIXES, SoundFile
from bridge.corpus.textgrids import Passage, read_passages
from bridge.corpus.utterance import Corpus, CorpusBuilder, Recording, Utterance, identifier
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.text import listed, read_text

logger = logging.getLogger(__name__)

_TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")  # in order of preference
_NOT_TRANSCRIPTS = {"lexicon", "readme", "license", "licence"}


def read_folder(root: Path) -> Corpus:
    """`root` may also be one audio file."""
    if root.is_file():
        root, files = root.parent, [p for p in root.parent.iterdir() if p.stem == root.stem]
    else:
        files = _files(root)
    sounds = sorted(path for path in files if path.suffix.lower() in AUDIO_SUFFIXES)
    transcripts = {
        path.with_suffix(""): path
        for suffix in reversed(_TRANSCRIPT_SUFFIXES)
        for path in files
        if path.suffix.lower() == suffix
    }
    heard = Counter(path.with_suffix("") for path in sounds)
    orphans = [
        p for stem, p in transcripts.items() if stem not in heard and p.stem.lower() not in _NOT_TRANSCRIPTS
    ]
    if sounds and orphans:
        logger.warning("No audio for %s", listed(sorted(str(path) for path in orphans)))

    names = Counter(identifier(path.stem) for path in sounds)
    corpus = CorpusBuilder()
    for sound in sounds:
        *folders, _ = sound.relative_to(root).parts
        path = (*folders, sound.stem if heard[sound.with_suffix("")] == 1 else sound.name)
        name = identifier(sound.stem if len(names) == len(sounds) else "/".join(path))
        # Without subfolders nothing says that two files share a speaker.
        speaker = identifier(folders[0]) if folders else name
        passages, problem = _passages(transcripts.get(sound.with_suffix("")), sound)
        ids = [name] if len(passages) == 1 else [f"{name}-{n:04d}" for n in range(len(passages))]
        try:
            recording = Recording(name, SoundFile.open(sound), path)
        except UtteranceError as error:
            for id, passage in zip(ids, passages, strict=True):
                corpus.fail(id, error, passage.text)
            continue
        for id, (text, tier, start, end) in zip(ids, passages, strict=True):
            who = speaker if tier is None else f"{speaker}-{identifier(tier)}"
            duration = (recording.audio.duration if end is None else end) - start
            corpus.add(Utterance(id, who, recording, start, duration, text, problem))
    return corpus.build()


def _files(root: Path) -> list[Path]:
    """Every visible file below the root. Links are followed, but not round a loop."""
    files = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        above = {path.resolve() for path in (Path(folder), *Path(folder).parents)}
        subfolders[:] = [n for n in subfolders if n[0] != "." and Path(folder, n).resolve() not in above]
        files += [Path(folder, name) for name in names if name[0] != "."]
    return files


def _passages(transcript: Path | None, sound: Path) -> tuple[list[Passage], str]:
    """What a transcript holds, and the reason if that is nothing."""
    if transcript is None:
        return [Passage(None)], f"no .txt, .lab or .TextGrid transcript beside {sound}"
    try:
        if transcript.suffix.lower() == ".textgrid":
            passages = read_passages(transcript)
        else:
            passages = [Passage(text)] if (text := " ".join(read_text(transcript).split())) else []
    except InputError as error:
        return [Passage(None)], str(error)
    return passages or [Passage(None)], f"{transcript} is empty"
