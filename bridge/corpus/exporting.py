"""A corpus, written for Kaldi or HTK. Neither is left a command to run: audio is converted instead."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import soundfile

from bridge.corpus.audio import Audio, AudioFile
from bridge.corpus.htk import MLF_FILE, MLF_HEADING, mlf_block
from bridge.corpus.labels import Interval, file_name
from bridge.corpus.reading import CorpusLike, read_corpus
from bridge.corpus.supervisions import SUPERVISIONS_FILE, read_alignments
from bridge.corpus.utterance import Recording, Utterance, identifier
from bridge.runtime.failures import Failure, Outcome, UtteranceError, write_failures
from bridge.runtime.progress import progress
from lexicons import InputError
from lexicons.storage import output_folder
from lexicons.text import AnyPath, write_text

Format = Literal["kaldi", "htk"]
Alignments = Mapping[str, Mapping[str, Sequence[Interval]]]

_PLAIN_PATH = re.compile(r"/[^\n\r]*\.wav", re.IGNORECASE)  # which Kaldi takes for no pipe and no offset


def export_corpus(
    corpus: CorpusLike,
    out: AnyPath,
    format: Format = "kaldi",
    *,
    alignments: AnyPath | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Write a Kaldi data directory, or HTK's audio, script file and MLF.

    `alignments`, a folder from `align`, gives HTK's words their times and adds `phones.mlf`.
    """
    if format not in get_args(Format):
        raise InputError(f"{format!r} is not among the formats: {', '.join(get_args(Format))}")
    if alignments and format != "htk":
        raise InputError("only the format htk takes alignments; Kaldi reads the CTM files from align")
    with output_folder(out, overwrite) as folder:
        corpus, home = read_corpus(corpus), Path(out).absolute()
        failures = list(corpus.failures)
        if format == "kaldi":
            _write_kaldi(folder, home, corpus.utterances, failures)
        else:
            aligned = read_alignments(Path(alignments, SUPERVISIONS_FILE)) if alignments else None
            _write_htk(folder, home, corpus.utterances, aligned, failures)
        write_failures(folder, failures)
    return corpus.outcome(failures)


def _write_kaldi(folder: Path, home: Path, utterances: list[Utterance], failures: list[Failure]) -> None:
    tables: dict[str, dict[str, str]] = defaultdict(dict, {"wav.scp": {}, "utt2spk": {}})
    spoken, names = defaultdict(list), _recording_names(utterances)
    with progress("Exporting", len(utterances)) as advance:
        for id, utterance in zip(_sortable_ids(utterances), utterances, strict=True):
            advance(1)
            name, recording = names[utterance.recording.id, utterance.channel], utterance.recording
            if name not in tables["wav.scp"]:
                try:
                    tables["wav.scp"][name] = str(_wav_of(recording, name, folder, home))
                except UtteranceError as error:
                    failures.append(Failure(utterance.id, str(error)))
                    continue
            tables["segments"][id] = (
                f"{name} {utterance.start:.6f} {utterance.start + utterance.duration:.6f}"
            )
            tables["utt2spk"][id] = identifier(utterance.speaker)
            spoken[tables["utt2spk"][id]].append(id)
            if utterance.text is not None:
                tables["text"][id] = utterance.text
            for label, value in utterance.labels.items():
                tables[f"utt2{file_name(label)}"][id] = value
    tables["spk2utt"] = {speaker: " ".join(sorted(ids)) for speaker, ids in spoken.items()}
    genders = {s: {tables["utt2gender"].get(id, "").lower() for id in ids} for s, ids in spoken.items()}
    if all(len(own) == 1 and own <= {"m", "f", "male", "female"} for own in genders.values()):
        tables["spk2gender"] = {speaker: own.pop()[0] for speaker, own in genders.items()}
    for name, table in tables.items():
        values = table.items() if name == "wav.scp" else ((k, " ".join(v.split())) for k, v in table.items())
        if table or name == "wav.scp":
            write_text(folder / name, "".join(f"{key} {value}\n" for key, value in sorted(values)))


def _recording_names(utterances: list[Utterance]) -> dict[tuple[str, int], str]:
    """To Kaldi, each channel is a recording."""
    channels = {(u.recording.id, u.channel) for u in utterances}
    apart = len({id for id, _ in channels}) < len(channels)
    return {(id, n): identifier(f"{id}-{n + 1}" if apart else id) for id, n in channels}


def _sortable_ids(utterances: list[Utterance]) -> list[str]:
    """Kaldi needs one order for utterances and speakers. Where they differ, the speaker becomes a prefix."""
    speakers = [identifier(u.speaker) for u in utterances]
    for joint in (None, "-", "!"):  # the last sorts before any other character
        ids = [identifier(f"{u.speaker}{joint}{u.id}" if joint else u.id) for u in utterances]
        rows = pairwise(sorted(zip(ids, speakers, strict=True)))
        if all(a[0] < b[0] and a[1] <= b[1] for a, b in rows):
            return ids
    raise InputError("Kaldi cannot sort these utterances by speaker; rename the speakers")


def _wav_of(recording: Recording, name: str, folder: Path, home: Path) -> Path:
    if path := _plain_wav(recording.audio):
        return path
    copy = Path("wav", f"{file_name(name)}.wav")
    _write_wav(folder / copy, Utterance.whole(recording, None, None))
    return home / copy


def _plain_wav(audio: Audio) -> Path | None:
    """Its file, if Kaldi reads that as we do."""
    if not isinstance(audio, AudioFile) or isinstance(audio.source, str):
        return None
    if not _PLAIN_PATH.fullmatch(str(path := audio.source.absolute())):
        return None
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError:
        return None
    form = (info.format, info.subtype, info.channels, info.frames)
    return path if form == ("WAV", "PCM_16", 1, round(audio.duration * audio.sampling_rate)) else None


def _write_wav(path: Path, utterance: Utterance) -> None:
    path.parent.mkdir(exist_ok=True)
    rate = utterance.recording.audio.sampling_rate
    try:
        with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
            for block in utterance.blocks(rate):
                file.write(np.rint(np.nan_to_num(block) * 32768).clip(-32768, 32767).astype(np.int16))
    except UtteranceError:
        path.unlink()
        raise
    except soundfile.LibsndfileError:
        raise OSError(f"cannot write {path}: is the disk full?") from None


def _write_htk(
    folder: Path, home: Path, utterances: list[Utterance], aligned: Alignments | None, failures: list[Failure]
) -> None:
    """HTK finds labels by the audio's name, so each utterance is a file."""
    lines: dict[str, list[str]] = defaultdict(lambda: [f"{MLF_HEADING}\n"], {"audio.scp": []})
    with progress("Exporting", len(utterances)) as advance:
        for utterance in utterances:
            advance(1)
            named = replace(utterance, id=file_name(utterance.id).replace("%", "="))  # `%` is a wildcard
            path = Path(file_name(utterance.speaker), f"{named.id}.wav")
            try:
                if aligned is not None and utterance.id not in aligned:
                    raise UtteranceError("it is not among the alignments")
                _write_wav(folder / path, utterance)
            except UtteranceError as error:
                failures.append(Failure(utterance.id, str(error)))
                continue
            lines["audio.scp"].append(f'"{home / path}"\n' if " " in str(home) else f"{home / path}\n")
            if aligned is not None:
                for tier, name in (("word", MLF_FILE), ("phone", "phones.mlf")):
                    rows = _with_pauses(aligned[utterance.id].get(tier, ()), utterance)
                    lines[name].append(mlf_block(named, [(i.label, (i.start, i.end)) for i in rows]))
            elif words := utterance.labelled_words():
                lines[MLF_FILE].append(mlf_block(named, [(word.word, word.span) for word in words]))
    for name, own in lines.items():
        write_text(folder / name, "".join(own))


def _with_pauses(intervals: Sequence[Interval], utterance: Utterance) -> list[Interval]:
    filled, at, end = [], utterance.start, utterance.start + utterance.duration
    for interval in (*intervals, Interval("", end, end)):
        if interval.start - at > 1e-4:
            filled.append(Interval("sil", at, interval.start))
        filled.append(interval)
        at = interval.end
    return filled[:-1]
