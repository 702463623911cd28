"""What an open turn's workspace does, whether it is a private copy or the project itself."""

import glob
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from actors.executor.paths import join, parents
from actors.executor.workspace import disk
from actors.executor.workspace.entries import CLOCK_TICK_NS, entry_at
from actors.executor.workspace.runner import Runner
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.store import Result, TurnStore
from actors.executor.workspace.tracker import Tracker
from actors.executor.workspace.versions import Change, ChangeSet, new_times
from p4proto.evidence import Check, CheckRun
from p4proto.messages.executor import Site


class Workspace(ABC):
    """All of its state is on disk, and an instance is only a cache of that."""

    folder: Path  # where tools and commands work

    def __init__(self, turn: TurnStore, snapshot: Snapshot, start: ChangeSet) -> None:
        self.turn, self.snapshot = turn, snapshot
        self.start = start  # carried work
        self._pins_file = turn.work / "pins"
        self._pins: list[str] = disk.load(self._pins_file) or []
        snapshot.scope.pin([*start, *self._pins])

    @abstractmethod
    def prepare(self, checkpoint: disk.Checkpoint) -> Tracker:
        """Makes `folder` ready for tools, if it is not yet."""

    @abstractmethod
    def differences(self, stored: bool) -> ChangeSet:
        """From the project as the turn found it. If `stored`, both versions of each are in the shadow."""

    @abstractmethod
    def run_checks(
        self, site: Site, checks: list[Check], originals: list[str], runner: Runner
    ) -> list[CheckRun]:
        """On the files as they are, but for `originals`, which are as the turn found them."""

    @contextmanager
    def step(self, writes: str | None = None) -> Iterator[None]:
        """Surrounds a tool that may change files. A file tool says which it means to write."""
        yield

    def result(self, stored: bool = True) -> Result:
        differences = self.differences(stored)
        return Result(differences, is_own=differences != self.start)

    def note_edit(self, path: str) -> None:
        """A file tool has written this file, which counts even if it is ignored."""
        scope = self.snapshot.scope
        if scope.is_ignored(path, False) and not scope.is_dependency(path):
            self._pins.append(path)
            disk.save(self._pins_file, self._pins)
            scope.pin([path])
        self.prepare(disk.carry_on).look([path])

    @contextmanager
    def command(self) -> Iterator[None]:
        """Surrounds a command, and finds what it changed."""
        tracker, started = self.prepare(disk.carry_on), time.time_ns() - CLOCK_TICK_NS
        with self.step():
            yield
            entries = {path: entry_at(self.folder, path) for path in tracker.scan()}
            files = {path: entry.modified for path, entry in entries.items() if entry and not entry.is_folder}
            # After `cp -p` or `mv`, make, cargo and pytest would all take the file to be unchanged.
            backdated = sorted((path for path in files if files[path] < started), key=files.__getitem__)
            for path, now in new_times(backdated).items():
                with suppress(OSError):
                    os.utime(self.folder / path, ns=(now, now), follow_symlinks=False)
            tracker.look(backdated)
            for path in files:
                _drop_bytecode(self.folder, path)

    def restoring(self, originals: list[str]) -> ChangeSet:
        """What turns these paths, and the folders that held them, back into what they were."""
        wanted = {each for path in originals for each in (*parents(path), path)}
        return {
            path: Change(after, before)
            for path, (before, after) in self.differences(stored=True).items()
            if path in wanted and (before or path in originals)
        }


def _drop_bytecode(folder: Path, path: str) -> None:
    """Python trusts bytecode whose source has the same size, and the same time in whole seconds."""
    parent, _, name = path.rpartition("/")
    cache = join(parent, "__pycache__")
    if name.endswith(".py") and (entry := entry_at(folder, cache)) and entry.is_folder:
        for compiled in (folder / cache).glob(f"{glob.escape(name[:-3])}.*.pyc"):
            with suppress(OSError):
                compiled.unlink()
