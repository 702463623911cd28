"""A folder that is made to hold a snapshot plus some changes, and nothing else. Checks run in one."""

import os
import stat
from pathlib import Path

from actors.executor.workspace import disk
from actors.executor.workspace.entries import create, entry_at, version_of
from actors.executor.workspace.shadow import Shadow
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.versions import PLAIN_FOLDER, ChangeSet, Version, is_folder, new_times


class Mirror:
    def __init__(self, folder: Path, snapshot: Snapshot, shadow: Shadow, checkpoint: disk.Checkpoint) -> None:
        self.folder, self._snapshot, self._shadow = folder, snapshot, shadow
        self.stamps = snapshot.lay_out(folder, checkpoint)
        self._shown: ChangeSet = {}

    def clean(self) -> None:
        """Takes out the changes that were shown, and all that has been written here since."""
        self.folder.chmod(0o700)
        touched = self.stamps.scan(self.folder, self._enter)
        spoilt = [path for path in sorted(touched.keys() | self._shown.keys()) if not self._is_original(path)]
        for path in spoilt:
            packed = self._snapshot.files.get(path)
            if self._clear(path, packed.mode if packed else 0) and packed:
                chunks = self._snapshot.content(path).chunks
                create(f"{self.folder}/{path}", packed.mode, chunks, packed.modified)
        self._shown = {}
        if spoilt:
            self.stamps.scan(self.folder, self._enter)

    def show(self, changes: ChangeSet) -> None:
        """Writes these changes over the snapshot's files, with new times."""
        self._shown, times = changes, new_times(changes)
        for path in sorted(changes):
            if after := changes[path].after:
                for folder in disk.parents(path):
                    if not ((entry := entry_at(self.folder, folder)) and entry.is_folder):
                        self._write(folder, PLAIN_FOLDER, 0)
                self._write(path, after, times[path])
            elif not is_folder(changes[path].before):
                self._clear(path)
        # As in the project, a folder stays if it still holds something, such as an ignored file.
        for path in sorted(changes, reverse=True):
            entry = None if changes[path].after else entry_at(self.folder, path)
            if entry and entry.is_folder and not os.listdir(self.folder / path):
                os.rmdir(self.folder / path)

    def _enter(self, path: str) -> bool:
        """A folder that the snapshot lacks goes whole, so it need not be scanned."""
        if (packed := self._snapshot.files.get(path)) is None or not stat.S_ISDIR(packed.mode):
            return False
        if not os.access(f"{self.folder}/{path}", os.R_OK | os.W_OK | os.X_OK):
            os.chmod(f"{self.folder}/{path}", 0o700)
        return True

    def _is_original(self, path: str) -> bool:
        packed, entry = self._snapshot.files.get(path), entry_at(self.folder, path)
        if packed is None or entry is None:
            return packed is entry is None
        if entry.is_folder or entry.mode != packed.mode:
            return entry.mode == packed.mode
        looks_so = (entry.size, entry.modified) == (packed.size, packed.modified)
        return looks_so and version_of(f"{self.folder}/{path}", entry) == self._snapshot.version(path)

    def _write(self, path: str, version: Version, modified: int) -> None:
        if self._clear(path, version.mode):
            create(f"{self.folder}/{path}", version.mode, self._shadow.get(version.blob).chunks, modified)

    def _clear(self, path: str, coming: int = 0) -> bool:
        """Makes room for something of this mode. False if it is a folder, and one is there already."""
        entry = entry_at(self.folder, path)
        if entry and entry.is_folder and stat.S_ISDIR(coming):
            os.chmod(self.folder / path, stat.S_IMODE(coming))
            return False
        if entry:
            disk.remove(self.folder / path)
        return True
