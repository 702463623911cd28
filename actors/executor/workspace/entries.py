"""Reading and writing one path of a tree, never through a symlink."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from actors.executor.paths import parents
from actors.executor.workspace.disk import CHUNK_BYTES
from actors.executor.workspace.versions import Version

UNSURE = 0  # a stamp that equals no other
CLOCK_TICK_NS = 20_000_000
SECOND_NS = 1_000_000_000


class Entry(NamedTuple):
    """What `lstat` says of a path."""

    mode: int
    size: int
    modified: int
    stamp: int  # differs after any write, even one that puts the old time back

    @classmethod
    def of(cls, status: os.stat_result, now: int) -> "Entry":
        """`now` is a moment before the status was read."""
        mode = status.st_mode
        if stat.S_ISLNK(mode):
            mode = stat.S_IFLNK | 0o777
        elif stat.S_ISDIR(mode):
            mode |= 0o700  # a copy of a read-only folder has to be filled and emptied
        # File times move in ticks, so a second write within the tick would leave the stamp as it is.
        changed = status.st_ctime_ns
        tick = CLOCK_TICK_NS if changed % SECOND_NS else 2 * SECOND_NS
        return cls(
            mode, status.st_size, status.st_mtime_ns, stamp(status) if changed < now - tick else UNSURE
        )

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_special(self) -> bool:
        """A socket, pipe or device, which can be neither copied nor applied."""
        return stat.S_IFMT(self.mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


class Content(NamedTuple):
    """A file's bytes or a link's target, to be read once."""

    size: int
    chunks: Iterable[bytes]

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(len(data), [data])

    def as_object(self, kind: str = "blob") -> Iterator[bytes]:
        """The bytes that git names and stores."""
        yield f"{kind} {self.size}\0".encode()
        yield from self.chunks

    def name(self) -> str:
        digest = hashlib.sha1(usedforsecurity=False)
        for chunk in self.as_object():
            digest.update(chunk)
        return digest.hexdigest()


def stamp(status: os.stat_result) -> int:
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_ino))


def entry_at(top: Path, path: str) -> Entry | None:
    """None if nothing is there, or if the way there leads through a file or a symlink."""
    now = time.time_ns()
    try:
        if all(stat.S_ISDIR(os.lstat(f"{top}/{parent}").st_mode) for parent in parents(path)):
            return Entry.of(os.lstat(f"{top}/{path}"), now)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENAMETOOLONG):
            raise
    return None


def content_at(file: str, entry: Entry) -> Content:
    if stat.S_ISLNK(entry.mode):
        return Content.of(os.fsencode(os.readlink(file)))
    return Content(entry.size, _read(file, entry.size))


def version_of(file: str, entry: Entry) -> Version:
    if entry.is_folder or entry.is_special:
        return Version(entry.mode)
    return Version(entry.mode, content_at(file, entry).name())


def version_at(top: Path, path: str) -> Version | None:
    entry = entry_at(top, path)
    return entry and version_of(f"{top}/{path}", entry)


def create(file: str, mode: int, chunks: Iterable[bytes], modified: int) -> None:
    """Makes a file, link or folder where there is nothing yet."""
    if stat.S_ISDIR(mode):
        os.mkdir(file, 0o700)
        os.chmod(file, stat.S_IMODE(mode))
    elif stat.S_ISLNK(mode):
        os.symlink(b"".join(chunks), file)
    else:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            for chunk in chunks:
                while chunk:
                    chunk = chunk[os.write(descriptor, chunk) :]
            os.fchmod(descriptor, stat.S_IMODE(mode))
            os.utime(descriptor, ns=(modified, modified))
        finally:
            os.close(descriptor)


def _read(file: str, size: int) -> Iterator[bytes]:
    # O_NONBLOCK: the file may have become a pipe since it was looked at.
    descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        while size and (chunk := os.read(descriptor, min(size, CHUNK_BYTES))):
            size -= len(chunk)
            yield chunk
    finally:
        os.close(descriptor)
