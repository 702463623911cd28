"""Opening and replacing files. No symlink is followed here: a command may have made one since `locate`."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from actors.executor.tools.bench import ToolError
from actors.executor.tools.places import Place
from actors.executor.workspace.entries import SECOND_NS


def open_file(place: Place) -> BinaryIO:
    with _parent(place) as (folder, name):
        mode = os.lstat(name, dir_fd=folder).st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(f"{place.name} is a folder. Send list_files to see the files in it.")
        if not stat.S_ISREG(mode):
            raise ToolError(f"{place.name} is not a regular file. Use another path.")
        return open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")


def replace_file(place: Place, data: bytes, durable: bool) -> None:
    """The file has its old bytes or its new ones, whatever happens."""
    with _parent(place, create=True) as (folder, name):
        draft = f".p4-{os.urandom(6).hex()}.tmp"
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                with suppress(FileNotFoundError):
                    _inherit_metadata(descriptor, os.lstat(name, dir_fd=folder))
                if durable:
                    os.fsync(descriptor)
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            os.unlink(draft, dir_fd=folder)
            raise


def _inherit_metadata(descriptor: int, old: os.stat_result) -> None:
    """Takes over the old file's owner and mode, with a later time."""
    with suppress(OSError):  # only root may give a file away
        os.fchown(descriptor, old.st_uid, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    # Python trusts a .pyc whose source has the same size and the same time in whole seconds.
    later = max(time.time_ns(), (old.st_mtime_ns // SECOND_NS + 1) * SECOND_NS)
    os.utime(descriptor, ns=(later, later))


@contextmanager
def _parent(place: Place, create: bool = False) -> Iterator[tuple[int, str]]:
    *parents, name = place.name.split("/")
    folder = os.open(place.base, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for parent in parents:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(parent, dir_fd=folder)
            inner = os.open(parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder, name
    except NotADirectoryError:
        raise ToolError(f"{place.name} cannot exist: a part of that path is a file, not a folder.") from None
    finally:
        os.close(folder)
