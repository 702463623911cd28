"""Finding the paths of a tree that may have changed, without opening a file."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from actors.executor.paths import join
from actors.executor.workspace.entries import UNSURE, Entry, stamp

Touched = dict[str, Entry | None]
"""By path: what is there now."""


class Listing(NamedTuple):
    stamp: int  # the folder's own, which changes when a name in it comes or goes
    files: dict[str, int]  # stamps by name
    folders: list[str]


class Stamps:
    """What a tree looked like at the last scan. It starts empty, so a first scan finds everything."""

    def __init__(self, record: Mapping[str, Any] | None = None) -> None:
        self.listings = {folder: Listing(*listing) for folder, listing in (record or {}).items()}

    @classmethod
    def of(cls, entries: Mapping[str, Entry]) -> "Stamps":
        """From a walk that was made anyway, in which each folder came before what it holds."""
        stamps = cls({"": (UNSURE, {}, [])})
        for path, entry in entries.items():
            folder, _, name = path.rpartition("/")
            if entry.is_folder:
                stamps.listings[folder].folders.append(name)
                stamps.listings[path] = Listing(entry.stamp, {}, [])
            else:
                stamps.listings[folder].files[name] = entry.stamp
        return stamps

    def is_empty(self, folder: str) -> bool:
        listing = self.listings.get(folder)
        return listing is not None and not listing.files and not listing.folders

    def scan(self, top: Path, enter: Callable[[str], bool]) -> Touched:
        """What was touched since the last scan, in the folders that `enter` allows."""
        touched: Touched = {}
        waiting = [""]
        while waiting:
            folder = waiting.pop()
            try:
                descriptor = os.open(f"{top}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
                try:
                    self._scan_folder(folder, descriptor, touched)
                finally:
                    os.close(descriptor)
            except OSError:
                if not folder:
                    raise
                continue  # shut, too deep or just gone: it counts as it was until it can be read
            waiting += filter(enter, (join(folder, name) for name in self.listings[folder].folders))
        return touched

    def _scan_folder(self, folder: str, descriptor: int, touched: Touched) -> None:
        now, status = time.time_ns(), os.fstat(descriptor)
        old = self.listings.get(folder) or Listing(UNSURE, {}, [])
        if stamp(status) == old.stamp and _untouched(old.files, descriptor):
            return
        own = Entry.of(status, now)
        new = Listing(own.stamp, {}, [])
        found: Touched = {folder: own} if folder else {}
        old_folders = set(old.folders)
        for name in os.listdir(descriptor):
            try:
                status = os.lstat(name, dir_fd=descriptor)
            except FileNotFoundError:
                continue
            if (same := stamp(status)) == old.files.get(name):
                new.files[name] = same
                continue
            entry = Entry.of(status, now)
            if entry.is_folder:
                new.folders.append(name)
            else:
                new.files[name] = entry.stamp
            if not (entry.is_folder and name in old_folders):
                found[join(folder, name)] = entry
        for name in old_folders.difference(new.folders):
            self._drop(join(folder, name), touched)
        touched.update(dict.fromkeys(join(folder, name) for name in old.files.keys() - new.files.keys()))
        touched.update(found)
        self.listings[folder] = new

    def _drop(self, folder: str, touched: Touched) -> None:
        waiting = [folder]
        while waiting:
            folder = waiting.pop()
            touched[folder] = None
            if listing := self.listings.pop(folder, None):
                touched.update(dict.fromkeys(join(folder, name) for name in listing.files))
                waiting += (join(folder, name) for name in listing.folders)


def _untouched(files: dict[str, int], descriptor: int) -> bool:
    """Nearly all of a scan's time is spent here: one system call a file."""
    try:
        for name, known in files.items():
            if stamp(os.lstat(name, dir_fd=descriptor)) != known:
                return False
    except FileNotFoundError:
        return False
    return True
