"""Fitting a change set onto a project that may have moved since. It reads the project and writes nothing."""

import os
import stat
from pathlib import Path
from typing import NamedTuple, TypeVar

from actors.executor.paths import parents
from actors.executor.workspace.entries import content_at, entry_at, version_at
from actors.executor.workspace.ignore import CACHES
from actors.executor.workspace.shadow import Shadow
from actors.executor.workspace.versions import PLAIN_FOLDER, Change, ChangeSet, Version, is_folder

Value = TypeVar("Value")


class Plan(NamedTuple):
    moves: ChangeSet  # from what the project holds now; both versions of each are in the shadow
    clashes: list[str]


class ClashError(Exception):
    """Someone else's edit is in the way."""


def plan(changes: ChangeSet, project: Path, shadow: Shadow) -> Plan:
    moves: ChangeSet = {}
    clashes = set()
    for path, change in changes.items():
        try:
            now = _stored_version(project, path, shadow)
            if (wanted := merge(change, now, shadow)) != now:
                moves[path] = Change(now, wanted)
        except (ClashError, PermissionError):
            clashes.add(path)
    for path in sorted(moves, reverse=True):
        before, after = moves[path]
        if is_folder(before) and not is_folder(after) and not _is_emptied(project, path, moves):
            del moves[path]
            if after:
                clashes.add(path)
    for path in [path for path, (_, after) in moves.items() if after]:
        if not all(_make_way(project, folder, moves) for folder in parents(path)):
            clashes.add(path)
    return Plan(moves, sorted(clashes))


def merge(change: Change, now: Version | None, shadow: Shadow) -> Version | None:
    """What a path should hold, if it is to have the change and keep all that else was done to it."""
    before, after = change
    if now in (before, after):
        return after
    if is_folder(before) and is_folder(after) and not is_folder(now):
        return now
    if is_folder(now) and (is_folder(before) or is_folder(after)):
        return now if is_folder(after) else after
    if not (before and after and now and all(stat.S_ISREG(each.mode) for each in (before, after, now))):
        raise ClashError
    mode = _either(before.mode, now.mode, after.mode)
    blob = _either(before.blob, now.blob, after.blob) or shadow.merge(before.blob, now.blob, after.blob)
    if mode is None or blob is None:
        raise ClashError
    return Version(mode, blob)


def holds_only_caches(folder: Path) -> bool:
    return CACHES.issuperset(os.listdir(folder))


def _either(base: Value, ours: Value, theirs: Value) -> Value | None:
    """The side that changed, unless both did and differently."""
    return theirs if ours in (base, theirs) else ours if theirs == base else None


def _stored_version(project: Path, path: str, shadow: Shadow) -> Version | None:
    version = version_at(project, path)
    if version and version.blob and not shadow.has(version.blob) and (entry := entry_at(project, path)):
        return Version(entry.mode, shadow.put(content_at(f"{project}/{path}", entry)))
    return version


def _is_emptied(project: Path, folder: str, moves: ChangeSet) -> bool:
    """Caches go with their folder, unless they are another user's, as when a container made them."""
    names = os.listdir(project / folder)
    caches = {name for name in CACHES.intersection(names) if os.access(project / folder / name, os.W_OK)}
    left = (f"{folder}/{name}" for name in names if name not in caches)
    return all(path in moves and moves[path].after is None for path in left)


def _make_way(project: Path, folder: str, moves: ChangeSet) -> bool:
    """Adds the making of a folder that is missing. False if a file or a link is in its place."""
    if folder in moves:
        return is_folder(moves[folder].after)
    if entry := entry_at(project, folder):
        return entry.is_folder
    moves[folder] = Change(None, PLAIN_FOLDER)
    return True
