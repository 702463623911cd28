"""A workspace that is the project itself, where the user may be editing too.

What changes while one of the model's tools runs is the turn's work. What changes at any other time is someone
else's: it is left alone, stays out of the diff, and outlasts an undo.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from actors.executor.workspace import disk, journal
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.merge import ClashError, merge, plan
from actors.executor.workspace.runner import Runner
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.store import TurnStore
from actors.executor.workspace.tracker import Tracker
from actors.executor.workspace.versions import Change, ChangeSet, read_changes, reverse
from p4proto.errors import P4Error
from p4proto.evidence import Check, CheckRun
from p4proto.messages.executor import Site


class InPlace(Workspace):
    def __init__(self, turn: TurnStore, snapshot: Snapshot, project: Path) -> None:
        super().__init__(turn, snapshot, start={})
        self.folder = project
        self._tracker = Tracker(project, snapshot, snapshot.project_stamps())
        self._ledger_file = turn.work / "ledger"
        self._restored_file = turn.work / "restored"
        own, before_step = disk.load(self._ledger_file) or ({}, None)
        self._own = read_changes(own)
        self._is_cut_short = before_step is not None
        if before_step is not None:
            self._tracker.scan()
            self._account(read_changes(before_step))

    def prepare(self, checkpoint: disk.Checkpoint) -> Tracker:
        """Finishes what a dead executor left open."""
        if self._is_cut_short:
            self._save(None)
            self._is_cut_short = False
        self._take_back_originals(checkpoint)
        return self._tracker

    def differences(self, stored: bool) -> ChangeSet:
        return self._own

    @contextmanager
    def step(self, writes: str | None = None) -> Iterator[None]:
        self._tracker.scan()
        if writes:
            self.note_edit(writes)  # if it is ignored, nothing has kept up with it
        before_step = self._tracker.store(self.turn.shadow)
        self._save(before_step)
        yield
        self._account(before_step)
        self._save(None)

    def run_checks(
        self, site: Site, checks: list[Check], originals: list[str], runner: Runner
    ) -> list[CheckRun]:
        self.prepare(runner.checkpoint)
        restoring = self.restoring(originals)
        if site.confinement == "bubblewrap":  # which can show them a copy instead
            with journal.settled(self.turn.root, self.folder, runner.checkpoint):
                snapshot = runner.snapshot_for_trial(site)
            return runner.trial(site, checks, snapshot, restoring)
        try:
            if restoring:
                disk.save(self._restored_file, restoring, durable=True)
                if clashes := self._move(restoring, runner.checkpoint):
                    raise P4Error(f"Cannot check with the original {clashes[0]}: it was edited meanwhile.")
            return runner.checks(site, checks, lambda _: self.folder, self.snapshot.borrowed)
        finally:
            self._take_back_originals(disk.carry_on)

    def _account(self, before_step: ChangeSet) -> None:
        """Adds what one step did to the turn's own changes."""
        after_step = self._tracker.store(self.turn.shadow)
        for path in {**before_step, **after_step}:
            original = self.snapshot.version(path)
            was, now = (each[path].after if path in each else original for each in (before_step, after_step))
            if was == now:
                continue
            before, after = self._own.pop(path, (was, was))
            with suppress(ClashError):  # then the edit in between is part of this change, and goes with it
                before = merge(Change(after, was), before, self.turn.shadow)
            if before != now:
                self._own[path] = Change(before, now)

    def _save(self, before_step: ChangeSet | None) -> None:
        disk.save(self._ledger_file, [self._own, before_step])

    def _take_back_originals(self, checkpoint: disk.Checkpoint) -> None:
        if record := disk.load(self._restored_file):
            self._move(reverse(read_changes(record)), checkpoint)
            self._restored_file.unlink()

    def _move(self, changes: ChangeSet, checkpoint: disk.Checkpoint) -> list[str]:
        """Makes those of the changes that overwrite no edit, and returns the others."""
        with journal.settled(self.turn.root, self.folder, checkpoint):
            moves, clashes = plan(changes, self.folder, self.turn.shadow)
            clear = {path: move for path, move in moves.items() if path not in clashes}
            journal.make(self.turn, self.folder, clear, "passing")
        return clashes
