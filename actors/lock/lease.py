"""The right to use one slot of one server, shared by all of this user's P4 roots.

The truth is an flock, which the kernel frees when its holder dies. The file also has two lines of notes,
which expire by themselves and only make the sharing fair: who holds the lease and until when they ask for
it to be kept, and who has waited longest for it. The file is never deleted.
"""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from p4proto.errors import ConfigError
from p4proto.paths import shared_folder
from p4proto.task import Endpoint

HOLDER, WAITER = 0, 1
LINE_BYTES = 192
MARK = b'{"p4"'
WAITER_SECONDS = 0.5  # a waiter that has not renewed its note for this long is dead or stopped
FARTHEST_SECONDS = 60  # a note that lasts longer than this predates a change of the clock


def lease_path(server: Endpoint) -> Path:
    """The file of the server's first slot."""
    if server.lock_path and not os.path.isdir(server.lock_path):
        return Path(server.lock_path)
    url = urlsplit(server.url)
    host = "localhost" if url.hostname in ("127.0.0.1", "::1") else url.hostname
    name = f"server-{url.port}-{zlib.crc32(f'{host}{url.path}'.encode()):08x}.lock"
    return Path(server.lock_path or shared_folder()) / name


class Lease:
    def __init__(self, first: Path, slot: int = 0) -> None:
        self.path = first.with_name(f"{first.name}.{slot}") if slot else first
        self._me = {"p4": os.urandom(4).hex(), "pid": os.getpid(), "started": psutil.Process().create_time()}
        self.changed_hands = False  # another root held it between the last two takes
        self._held: int | None = None
        self._kept = self._queued = False

    def take(self) -> bool:
        file = self.open()
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not self._note_of_another(file, HOLDER):
                self._held, self._kept = file, False
                self.changed_hands = _read(file, HOLDER).get("p4") not in (None, self._me["p4"])
                self._write(file, HOLDER, until=0)
                return True
        os.close(file)
        return False

    def free(self, keep_seconds: float = 0) -> None:
        """Unlocks, and asks other roots to stay away for a little longer."""
        if self._held is not None:
            self._write(self._held, HOLDER, until=time.time() + keep_seconds)
            os.close(self._held)
            self._held, self._kept = None, keep_seconds > 0

    def stop_keeping(self) -> None:
        if self._kept:
            self._kept = False
            self._retract(HOLDER)

    def rival_wait(self) -> float | None:
        """For how many seconds another root has been waiting, if one is."""
        with self._opened() as file:
            note = self._note_of_another(file, WAITER)
        return time.time() - note["since"] if note else None

    def queue(self, waited: float) -> None:
        """Says, unless another root has waited longer, that this one is next. Call it while waiting."""
        now = time.time()
        with self._opened() as file:
            rival = self._note_of_another(file, WAITER)
            if not rival or rival["since"] > now - waited:
                self._write(file, WAITER, since=now - waited, until=now + WAITER_SECONDS)
                self._queued = True

    def leave_queue(self) -> None:
        if self._queued:
            self._queued = False
            self._retract(WAITER)

    def open(self) -> int:
        """Opened afresh each time, so that all roots agree again after a cleaner of /tmp has been by."""
        try:
            if not self.path.parent.is_dir():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise ConfigError(
                f"Cannot open the lease file {self.path}: {error.strerror}. "
                "Set server.lock_path in config.toml to a file that you can write."
            ) from error

    @contextmanager
    def _opened(self) -> Iterator[int]:
        file = self.open()
        try:
            yield file
        finally:
            os.close(file)

    def _retract(self, line: int) -> None:
        with self._opened() as file:
            if _read(file, line).get("p4") == self._me["p4"]:
                self._write(file, line, until=0)

    def _note_of_another(self, file: int, line: int) -> dict[str, Any] | None:
        note = _read(file, line)
        current = note and 0 < note["until"] - time.time() < FARTHEST_SECONDS
        return note if current and note["p4"] != self._me["p4"] else None

    def _write(self, file: int, line: int, **fields: float) -> None:
        with suppress(OSError):  # on a full disk the lock still works
            start = os.pread(file, len(MARK), 0)
            if start not in (b"", MARK):
                return  # lock_path names a file of somebody else's: lock it, and leave it as it is
            if line != HOLDER and not start:
                self._write(file, HOLDER, until=0)
            text = json.dumps(self._me | fields).ljust(LINE_BYTES - 1) + "\n"
            os.pwrite(file, text.encode(), line * LINE_BYTES)


def _read(file: int, line: int) -> dict[str, Any]:
    with suppress(OSError, ValueError):  # caught in mid-write
        text = os.pread(file, LINE_BYTES, line * LINE_BYTES)
        if text.startswith(MARK):
            return dict(json.loads(text))
    return {}
