"""A folder that is made to hold a snapshot plus some changes, and nothing else. Checks run in one."""

import os
import stat
from pathlib import Path

from actors.executor.paths import parents
from actors.executor.workspace import disk
from actors.executor.workspace.entries import create, entry_at, version_of
from actors.executor.workspace.shadow import Shadow
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.versions import PLAIN_FOLDER, ChangeSet, Version, is_folder, new_times


class Mirror:
    def __init__(self, folder: Path, snapshot: Snapshot, shadow: Shadow, checkpoint: disk.Checkpoint) -> None:
        self.folder, self._snapshot, self._shadow = folder, snapshot, shadow
        self.stamps = snapshot.lay_out(folder, checkpoint)
        self._shown: ChangeSet | None = None
        self._spared: set[str] = set()  # written since, and left for now

    def show(self, changes: ChangeSet, keep_ignored: bool = False) -> Path:
        """Takes out all that has been written here, and writes these changes, with new times."""
        if self._shown is not None:
            self._clean(self._shown, keep_ignored)
        self._shown, times = changes, new_times(changes)
        for path in sorted(changes):
            if after := changes[path].after:
                self._make_folders(path)
                self._write(path, after, times[path])
            elif not is_folder(changes[path].before):
                self._clear(path)
        # As in the project, a folder stays if it still holds something, such as an ignored file.
        for path in sorted(changes, reverse=True):
            entry = None if changes[path].after else entry_at(self.folder, path)
            if entry and entry.is_folder and not os.listdir(self.folder / path):
                os.rmdir(self.folder / path)
        return self.folder

    def _clean(self, shown: ChangeSet, keep_ignored: bool) -> None:
        self.folder.chmod(0o700)
        touched = self.stamps.scan(self.folder, self._enter).keys() | self._spared
        self._spared = set(filter(self._is_ignored, touched - shown.keys())) if keep_ignored else set()
        suspects = sorted((touched - self._spared) | shown.keys())
        spoilt = [path for path in suspects if not self._is_original(path)]
        for path in spoilt:
            packed = self._snapshot.files.get(path)
            if packed:
                self._make_folders(path)
            if self._clear(path, packed.mode if packed else 0) and packed:
                chunks = self._snapshot.content(path).chunks
                create(f"{self.folder}/{path}", packed.mode, chunks, packed.modified)
        if spoilt:
            self.stamps.scan(self.folder, self._enter)

    def _is_ignored(self, path: str) -> bool:
        scope = self._snapshot.scope
        if os.path.isdir(self.folder / path):  # `build/*` ignores a folder as well as `build/` does
            return scope.is_ignored(path, True) or scope.is_ignored(f"{path}/any", False)
        return scope.is_ignored(path, False)

    def _make_folders(self, path: str) -> None:
        for folder in parents(path):
            if not ((entry := entry_at(self.folder, folder)) and entry.is_folder):
                self._write(folder, PLAIN_FOLDER, 0)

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
            return packed is None and entry is None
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
