"""A folder of audio with transcripts beside it, and a subfolder per speaker or none."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bridge.corpus.audio import AUDIO_SUFFIXES, MEDIA_SUFFIXES, SOUND_SUFFIXES, VIDEO_SUFFIXES
from bridge.corpus.files import open_audio
from bridge.corpus.htk import MLF_FILE, is_mlf
from bridge.corpus.labelling import with_missing_texts, with_passages
from bridge.corpus.sidecars import TEXTGRID, Sidecars, by_stem, read_sidecars, transcript_of, visible_files
from bridge.corpus.textgrids import read_passages
from bridge.corpus.tiers import Passage
from bridge.corpus.utterance import Corpus, CorpusBuilder, Recording, Utterance, identifier
from bridge.corpus.utterance_table import UTTERANCES_FILE, with_utterance_table
from bridge.runtime.failures import UtteranceError
from lexicons import InputError
from lexicons.text import listed

logger = logging.getLogger(__name__)

_NOT_TRANSCRIPTS = {"lexicon", "readme", "license", "licence"}


def read_folder(root: Path) -> Corpus:
    """`root` may also be one audio file."""
    if root.is_file():
        namesakes = (path for path in root.parent.iterdir() if path.stem == root.stem)
        rivals = AUDIO_SUFFIXES if root.suffix.lower() in VIDEO_SUFFIXES else SOUND_SUFFIXES | MEDIA_SUFFIXES
        folder, files = root.parent, [root, *(p for p in namesakes if p.suffix.lower() not in rivals)]
    else:
        folder, files = root, visible_files(root)
    corpus, table = read_files(folder, files), folder / UTTERANCES_FILE
    if mlf := _master_label_file(folder):
        corpus = with_missing_texts(corpus, mlf)
    return with_utterance_table(corpus, table, is_whole=folder == root) if table.is_file() else corpus


def _master_label_file(folder: Path) -> Path | None:
    """Of several, only `words.mlf` is known to hold words."""
    found = [path for path in folder.iterdir() if is_mlf(path) and path.name[0] != "."]
    named = [path for path in found if path.name.lower().startswith(MLF_FILE)]
    return next(iter(named or found)) if len(named or found) == 1 else None


def read_files(root: Path, files: Sequence[Path]) -> Corpus:
    """The audio among some of the files below a folder."""
    sidecars = by_stem(files)
    sounds = [sound for own in sidecars.values() for sound in _sounds(own)]
    heard = Counter(path.with_suffix("") for path in sounds)
    unheard = (
        own
        for stem, own in sidecars.items()
        if stem not in heard and stem.name.lower() not in _NOT_TRANSCRIPTS
    )
    if sounds and (orphans := [str(path) for path in map(transcript_of, unheard) if path]):
        logger.warning("No audio for %s", listed(sorted(orphans)))

    names = Counter(identifier(path.stem) for path in sounds)
    corpus = CorpusBuilder()
    for sound in sounds:
        *folders, _ = sound.relative_to(root).parts
        path = (*folders, sound.stem if heard[sound.with_suffix("")] == 1 else sound.name)
        name = identifier(sound.stem if len(names) == len(sounds) else "/".join(path))
        # Without subfolders nothing says that two files share a speaker.
        speaker = identifier(folders[0]) if folders else name
        beside = sidecars[sound.with_suffix("")]
        try:
            passages, problem = _passages(beside, sound)
        except UtteranceError as error:
            corpus.fail(name, error, None)
            continue
        ids = [name] if len(passages) == 1 else [f"{name}-{n:04d}" for n in range(len(passages))]
        try:
            recording = Recording(name, open_audio(sound), path, _video(beside, sound))
        except UtteranceError as error:
            for id, passage in zip(ids, passages, strict=True):
                corpus.fail(id, error, passage.text)
            continue
        for id, (text, tier, start, end, words) in zip(ids, passages, strict=True):
            who = speaker if tier is None else f"{speaker}-{identifier(tier)}"
            duration = (recording.audio.duration if end is None else end) - start
            utterance = Utterance(id, who, recording, start, duration, text, problem)
            try:
                corpus.add(utterance.labelled(words) if words else _with_textgrid(utterance, beside))
            except UtteranceError as error:
                corpus.fail(id, error, text)
    return corpus.build()


def _sounds(files: Sidecars) -> list[Path]:
    """A WAV file is taken to be the sound of the M4A or the video that it is named after."""
    for suffixes in (SOUND_SUFFIXES, MEDIA_SUFFIXES, VIDEO_SUFFIXES):
        if found := [path for suffix, path in files.items() if suffix in suffixes]:
            return found
    return []


def _video(files: Sidecars, sound: Path) -> Path | None:
    return next((path for path in (sound, *files.values()) if path.suffix.lower() in VIDEO_SUFFIXES), None)


def _passages(files: Sidecars, sound: Path) -> tuple[list[Passage], str]:
    """What the files hold, and the reason if that is nothing. Labels that are wrong are an error."""
    try:
        passages = read_sidecars(files)
    except UtteranceError:
        raise
    except InputError as error:
        return [Passage(None)], str(error)
    transcript = transcript_of(files)
    problem = (
        f"{transcript} is empty" if transcript else f"no .txt, .lab or .TextGrid transcript beside {sound}"
    )
    return passages or [Passage(None)], problem


def _with_textgrid(utterance: Utterance, files: Sidecars) -> Utterance:
    """A plain transcript takes any prosodic labels from the TextGrid beside it."""
    if TEXTGRID not in files or transcript_of(files) == files[TEXTGRID]:
        return utterance
    try:
        passages = [passage for passage in read_passages(files[TEXTGRID]) if passage.has_labels]
    except InputError as error:
        raise UtteranceError(str(error)) from None
    return with_passages(utterance, passages) or utterance
