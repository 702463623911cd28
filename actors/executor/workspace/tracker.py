"""How a folder differs from a snapshot."""

import errno
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from actors.executor.paths import parents
from actors.executor.workspace.entries import Entry, content_at, entry_at, version_of
from actors.executor.workspace.shadow import Shadow, ShrankError
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.stamps import Stamps, Touched
from actors.executor.workspace.survey import COPY_LIMIT
from actors.executor.workspace.versions import Change, ChangeSet, Version, is_folder


class Tracker:
    """All that it knows follows from the folder, the snapshot and the stamps, so it need not be saved."""

    def __init__(self, folder: Path, snapshot: Snapshot, stamps: Stamps) -> None:
        self.folder, self.snapshot, self._stamps = folder, snapshot, stamps
        self.unread: set[str] = set()  # too large or forbidden, and so taken to be as they were
        self._different: dict[str, tuple[Version | None, Entry | None]] = {}
        self._unstamped: set[str] = set()  # looked at between scans, so the stamps may not know of them

    def scan(self) -> list[str]:
        """Looks at the whole folder. Returns the paths whose version is new since they were last seen."""
        touched = self._stamps.scan(self.folder, self._enter)
        touched |= self._entries(self._unstamped - touched.keys())
        self._unstamped.clear()
        return self._compare(touched)

    def look(self, paths: Iterable[str]) -> list[str]:
        """As `scan`, when only these paths and their folders can have changed."""
        wanted = {each for path in paths for each in (*parents(path), path)}
        self._unstamped |= wanted
        return self._compare(self._entries(wanted))

    def modified(self, path: str) -> int:
        _, entry = self._different.get(path, (None, None))
        return entry.modified if entry else 0

    def changes(self) -> ChangeSet:
        """As of the last look."""
        changes: ChangeSet = {}
        holders: set[str] = set()
        for path in sorted(self._different, reverse=True):
            change = Change(self.snapshot.version(path), self._different[path][0])
            is_new_folder = change.before is None and is_folder(change.after)
            # A new folder that holds nothing but scratch is scratch itself.
            if not is_new_folder or path in holders or self._stamps.is_empty(path):
                changes[path] = change
                holders.add(path.rpartition("/")[0])
        return {path: changes[path] for path in sorted(changes, key=lambda path: (self.modified(path), path))}

    def store(self, shadow: Shadow) -> ChangeSet:
        """The changes, with both versions of each put in the shadow."""
        for path, (before, _) in self.changes().items():
            if before and before.blob and not shadow.has(before.blob):
                shadow.put(self.snapshot.content(path))
            try:
                self._store_present(path, shadow)
            except (FileNotFoundError, ShrankError):  # someone is at work on it
                self.look([path])
                self._store_present(path, shadow)
            except PermissionError:
                self.unread.add(path)
                del self._different[path]
        return self.changes()

    def _store_present(self, path: str, shadow: Shadow) -> None:
        version, entry = self._different.get(path, (None, None))
        if version and entry and version.blob and not shadow.has(version.blob):
            blob = shadow.put(content_at(f"{self.folder}/{path}", entry))
            self._different[path] = Version(entry.mode, blob), entry  # it may have been rewritten since

    def _enter(self, folder: str) -> bool:
        scope = self.snapshot.scope
        if folder not in self.snapshot.files and folder not in self._different:
            scope.heed_tag(self.folder, folder)
        return not scope.shuts_out(folder, True) and not scope.is_ignored(folder, True)

    def _entries(self, paths: Iterable[str]) -> Touched:
        entries = {}
        for path in paths:
            with suppress(PermissionError):
                entries[path] = entry_at(self.folder, path)
        return entries

    def _compare(self, touched: Touched) -> list[str]:
        news = []
        for path, entry in touched.items():
            if not self._counts(path, entry):
                continue
            try:
                now = self._version(path, entry)
                self.unread.discard(path)
            except OSError:
                self.unread.add(path)
                continue
            original = self.snapshot.version(path)
            last, _ = self._different.pop(path, (original, None))
            if now != original:
                self._different[path] = now, entry
            if now != last:
                news.append(path)
        return news

    def _counts(self, path: str, entry: Entry | None) -> bool:
        packed = self.snapshot.files.get(path)
        kinds = {is_folder(Version(each.mode)) for each in (entry, packed) if each}
        return path in self._different or any(self.snapshot.scope.counts(path, kind) for kind in kinds)

    def _version(self, path: str, entry: Entry | None) -> Version | None:
        if entry is None or entry.is_special:
            return None
        if entry.size > COPY_LIMIT.size:
            raise OSError(errno.EFBIG, "File too large")
        try:
            return version_of(f"{self.folder}/{path}", entry)
        except FileNotFoundError:
            return None
