"""Making planned moves in a project, by steps that can each be done again or taken back.

All that needs disk space happens in `stage`, beside the project's files. From there on, going forward and
going back are renames alone, and the files that exist show how far either has come.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from actors.executor.paths import join, parents
from actors.executor.workspace import disk
from actors.executor.workspace.entries import create, entry_at, version_at
from actors.executor.workspace.merge import ClashError, holds_only_caches
from actors.executor.workspace.shadow import Shadow
from actors.executor.workspace.versions import ChangeSet, Version, has_content, is_folder, new_times


class _Move(NamedTuple):
    path: str
    before: Version | None
    after: Version | None
    old: str  # where `before` waits until the end
    new: str  # where `after` waits until its time comes


class Swap:
    def __init__(self, project: Path, moves: ChangeSet, label: str) -> None:
        self._project, self._order = project, list(moves)
        self._modes = {path: change for path, change in moves.items() if all(map(is_folder, change))}
        self._moves = []
        for number, path in enumerate(sorted(moves.keys() - self._modes.keys())):
            lasting = [each for each in parents(path) if each not in moves or each in self._modes]
            stem = join(lasting[-1] if lasting else "", f".p4-{label}-{number}")
            self._moves.append(_Move(path, *moves[path], f"{stem}.old", f"{stem}.new"))

    def stage(self, shadow: Shadow) -> None:
        times = new_times(self._order)
        for move in self._moves:
            if move.after:
                chunks = shadow.get(move.after.blob).chunks
                create(f"{self._project}/{move.new}", move.after.mode, chunks, times[move.path])
                if has_content(move.before):
                    self._keep_owner(move, move.after.mode)
        files = [move.new for move in self._moves if move.after and stat.S_ISREG(move.after.mode)]
        disk.flush([*(self._project / file for file in files), *self._folders()])

    def forward(self) -> None:
        """Raises ClashError, naming the path, if the project is no longer as planned."""
        for move in reversed(self._moves):
            if not (has_content(move.before) and move.after):
                self._retire(move)
        for move in self._moves:
            if has_content(move.before) and move.after:
                self._retire(move)  # only now, so that the path is empty for no more than an instant
            if move.after and self._exists(move.new):
                if self._exists(move.path) or not self._is_reachable(move.path):
                    raise ClashError(move.path)
                self._rename(move.new, move.path)
        self._set_modes(side=1)
        disk.flush(self._folders())

    def back(self) -> None:
        self._set_modes(side=0)
        for move in reversed(self._moves):
            installed = move.after and not self._exists(move.new)
            if installed and self._is_as(move.path, move.after):
                self._rename(move.path, move.new)
        for move in self._moves:
            if self._exists(move.old) and not self._exists(move.path) and self._is_reachable(move.path):
                os.utime(self._project / move.old, follow_symlinks=False)
                self._rename(move.old, move.path)

    def tidy(self) -> None:
        for move in self._moves:
            for waiting in filter(self._exists, (move.old, move.new)):
                disk.remove(self._project / waiting)

    def _keep_owner(self, move: _Move, mode: int) -> None:
        with suppress(OSError):  # only root may give a file away
            old = os.lstat(self._project / move.path)
            os.lchown(self._project / move.new, old.st_uid, old.st_gid)
            if not stat.S_ISLNK(mode):
                os.chmod(self._project / move.new, stat.S_IMODE(mode))  # chown clears the set-id bits

    def _retire(self, move: _Move) -> None:
        if move.before is None:
            return
        if not self._exists(move.old) and self._exists(move.path):
            self._rename(move.path, move.old)
        # It is compared once it is out of an editor's reach, so that no edit can slip in between.
        if not self._is_as(move.old, move.before):
            raise ClashError(move.path)

    def _is_as(self, path: str, version: Version | None) -> bool:
        now = version_at(self._project, path)
        return (
            is_folder(version) and holds_only_caches(self._project / path)
            if is_folder(now)
            else now == version
        )

    def _set_modes(self, side: int) -> None:
        for path, change in self._modes.items():
            if (version := change[side]) and is_folder(version_at(self._project, path)):
                os.chmod(self._project / path, stat.S_IMODE(version.mode))

    def _folders(self) -> set[Path]:
        folders = {path.rpartition("/")[0] for move in self._moves for path in (move.path, move.new)}
        return {self._project / folder for folder in folders if self._is_reachable(f"{folder}/.")}

    def _exists(self, path: str) -> bool:
        return entry_at(self._project, path) is not None

    def _is_reachable(self, path: str) -> bool:
        folder = path.rpartition("/")[0]
        return not folder or ((entry := entry_at(self._project, folder)) is not None and entry.is_folder)

    def _rename(self, source: str, target: str) -> None:
        os.rename(self._project / source, self._project / target)
