"""Files and folders that appear whole or not at all."""

import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lexicons.errors import InputError
from lexicons.text import AnyPath

logger = logging.getLogger(__name__)

PARTIAL = ".pbridge-partial-"
RESUMABLE = "resumable"
_UNFINISHED, _MOVING = ".pbridge-unfinished", "PBRIDGE-INCOMPLETE"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write a file under, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_free(path: Path, overwrite: bool) -> None:
    """Before the work that will write a file there."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError.at(path, None, "a file cannot be written there")
    if path.exists() and not overwrite:
        raise InputError.at(path, None, "the file exists; choose another name, or pass --overwrite")


@contextmanager
def output_folder(path: AnyPath, overwrite: bool, outdates: str | None = None) -> Iterator[Path]:
    """A staging folder whose files move to the same places under `path` when the block succeeds.

    Only `overwrite` admits a folder that already has files. Then only namesakes are replaced, and files that
    match the pattern `outdates` removed. If the block fails, its `work_folder` stays if marked `RESUMABLE`.
    """
    from filelock import FileLock, Timeout

    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError.at(path, None, "this is a file, and a folder is needed")
    created, hidden, moving = not path.exists(), path / _UNFINISHED, path / _MOVING
    if hidden.is_symlink() or moving.is_symlink():
        raise InputError.at(path, None, f"{_UNFINISHED} and {_MOVING} must not be links")
    hidden.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(hidden / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError.at(path, None, "another command is writing to this folder") from None
    staging, done = hidden / "results", False
    try:
        if moving.is_dir():
            _move_into(path, moving)
            logger.warning("The last command was stopped while moving its results; %s now has them all", path)
        if not overwrite and any(not item.name.startswith(".") for item in path.iterdir()):
            raise InputError.at(path, None, "the folder is not empty; choose another, or pass --overwrite")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        yield staging
        # From here on the results are safe, and the name tells anyone who looks that they are not all there.
        staging.rename(moving)
        for old in list(path.glob(outdates)) if outdates else ():
            old.unlink()
        _move_into(path, moving)
        done = True
    finally:
        with lock:
            resumable = not done and (work_folder(staging) / RESUMABLE).exists()
            for folder in (staging,) if resumable else (staging, work_folder(staging)):
                shutil.rmtree(folder, ignore_errors=True)
        if resumable:
            logger.warning("The work so far is kept in %s; the same command resumes it", hidden)
        else:
            with suppress(OSError):  # the next command may have begun
                (hidden / "lock").unlink(missing_ok=True)
                hidden.rmdir()
        if created and not any(path.iterdir()):
            path.rmdir()


def work_folder(staging: Path) -> Path:
    """For the working files of the command that has that `output_folder`."""
    return staging.with_name("work")


def _move_into(target: Path, source: Path) -> None:
    """A new subfolder arrives all at once."""
    for item in sorted(source.iterdir()):
        if item.is_dir() and not item.is_symlink() and (target / item.name).is_dir():
            _move_into(target / item.name, item)
        else:
            item.replace(target / item.name)
    source.rmdir()
