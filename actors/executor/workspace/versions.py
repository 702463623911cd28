"""What a path holds, and how that changes."""

import hashlib
import stat
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from actors.common.clip import some
from p4proto.codec import pack


class Version(NamedTuple):
    """A file, symlink or folder. Where a path holds nothing, its version is None."""

    mode: int  # kind and permissions, as in `st_mode`
    blob: str = ""  # git's name for a file's bytes or a link's target


class Change(NamedTuple):
    before: Version | None
    after: Version | None


ChangeSet = dict[str, Change]
"""By relative path, in the order in which the files were last written.

Build tools compare times, so that order is kept wherever the changes go: an object file that was older than
its source stays older.
"""

PLAIN_FOLDER = Version(stat.S_IFDIR | 0o755)


def is_folder(version: Version | None) -> bool:
    return version is not None and stat.S_ISDIR(version.mode)


def has_content(version: Version | None) -> bool:
    return version is not None and not is_folder(version)


def reverse(changes: ChangeSet) -> ChangeSet:
    return {path: Change(after, before) for path, (before, after) in changes.items()}


def blobs(changes: ChangeSet) -> set[str]:
    return {version.blob for change in changes.values() for version in change if version and version.blob}


def named(changes: ChangeSet) -> ChangeSet:
    """The changes to tell people of, sorted. Folders go without saying, unless they are all there is."""
    files = {path: change for path, change in changes.items() if any(map(has_content, change))}
    return dict(sorted((files or {f"{path}/": change for path, change in changes.items()}).items()))


def fingerprint(changes: ChangeSet) -> str:
    state = sorted((path, after) for path, (_, after) in changes.items())
    return hashlib.sha256(pack(state)).hexdigest()[:16]


def new_times(paths: Iterable[str]) -> dict[str, int]:
    """The present for each path, in nanoseconds, rising in their order."""
    ordered = list(paths)
    first = time.time_ns() - 1000 * len(ordered)
    return {path: first + 1000 * place for place, path in enumerate(ordered)}


def read_changes(record: dict[str, Any]) -> ChangeSet:
    """Rebuilds a change set that was saved as plain lists."""
    return {path: Change(*(each and Version(*each) for each in pair)) for path, pair in record.items()}


def listed(paths: Sequence[str]) -> str:
    """For a sentence."""
    return some(paths, 5)
