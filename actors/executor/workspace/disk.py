"""Small file operations that are safe against a kill at any moment."""

import fcntl
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from p4proto.codec import pack, unpack

Checkpoint = Callable[[], None]
"""Long work calls this now and then. It raises when the work should be abandoned."""

CHUNK_BYTES = 1 << 20
LOCK_POLL_SECONDS = 0.005
MOST_SINGLE_FLUSHES = 200  # past this, flushing the whole disk once is quicker


def carry_on() -> None:
    """The checkpoint of work that is never abandoned."""


def save(file: Path, value: object, durable: bool = False) -> None:
    """Writes a record whole or not at all. The caller holds the lock that covers it."""
    draft = file.with_name(f"{file.name}~")
    draft.write_bytes(pack(value))
    if durable:
        flush([draft])
    draft.replace(file)
    if durable:
        flush([file.parent])


def load(file: Path) -> Any:
    """The record, or None if there is none."""
    try:
        return unpack(file.read_bytes())
    except FileNotFoundError:
        return None


def flush(paths: Collection[Path]) -> None:
    """Has these files and folders outlast a loss of power."""
    if len(paths) > MOST_SINGLE_FLUSHES:
        os.sync()
        return
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: Path) -> None:
    """Deletes a file, link or folder, if it is there, whatever modes a command left in it."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISDIR(path.lstat().st_mode):
            path.unlink()
            return
        with suppress(RecursionError):
            shutil.rmtree(path, ignore_errors=True)
        if path.exists():  # unlike rmtree, these two cope with a folder of any depth
            subprocess.run(["chmod", "-R", "u+rwx", path], capture_output=True)
            subprocess.run(["rm", "-rf", path], capture_output=True)
            path.rmdir()  # it is gone, or this says why not


@contextmanager
def fresh_folder(folder: Path) -> Iterator[None]:
    """An empty folder to fill. If that fails it goes, so that half a copy does not keep the disk full."""
    remove(folder)
    folder.mkdir(mode=0o700, parents=True)
    try:
        yield
    except OSError:
        remove(folder)
        raise


@contextmanager
def locked(file: Path, checkpoint: Checkpoint = carry_on) -> Iterator[None]:
    """Excludes other threads and processes. A holder's death frees the lock, and its file is not kept."""
    while (descriptor := _try_lock(file)) is None:
        checkpoint()
        time.sleep(LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
        os.close(descriptor)


def _try_lock(file: Path) -> int | None:
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), file.stat()):  # else the last holder has just deleted it
            return descriptor
    os.close(descriptor)
    return None
