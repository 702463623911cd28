"""The usual workspace: the model has one copy of the project, and the checks have another.

The checks' copy gets the turn's changes and nothing else. So they never see the model's scratch, the model
never sees theirs, and there is nothing to put right if the executor dies among them.
"""

from functools import partial

from actors.executor.workspace import disk
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.mirror import Mirror
from actors.executor.workspace.runner import Runner
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.stamps import Stamps
from actors.executor.workspace.store import TurnStore
from actors.executor.workspace.tracker import Tracker
from actors.executor.workspace.versions import ChangeSet
from p4proto.evidence import Check, CheckRun
from p4proto.messages.executor import Site


class PrivateCopy(Workspace):
    def __init__(self, turn: TurnStore, snapshot: Snapshot, start: ChangeSet) -> None:
        super().__init__(turn, snapshot, start)
        self.folder = turn.copy
        self._stamps_file = turn.work / "stamps"  # written last, so it marks the copy as whole
        self._tracker: Tracker | None = None
        self._mirror: Mirror | None = None
        if (record := disk.load(self._stamps_file)) is not None:
            self._tracker = Tracker(self.folder, snapshot, Stamps(record))
            self._tracker.scan()

    def prepare(self, checkpoint: disk.Checkpoint) -> Tracker:
        if self._tracker is None:
            copy = Mirror(self.folder, self.snapshot, self.turn.shadow, checkpoint)
            copy.show(self.start)
            disk.save(self._stamps_file, copy.stamps.listings)
            self._tracker = Tracker(self.folder, self.snapshot, copy.stamps)
            if self.start:
                self._tracker.scan()
        return self._tracker

    def differences(self, stored: bool) -> ChangeSet:
        if self._tracker is None:
            return self.start
        return self._tracker.store(self.turn.shadow) if stored else self._tracker.changes()

    def run_checks(
        self, site: Site, checks: list[Check], originals: list[str], runner: Runner
    ) -> list[CheckRun]:
        if self._mirror is None:
            self._mirror = Mirror(
                self.turn.work / "checks", self.snapshot, self.turn.shadow, runner.checkpoint
            )
        changes = self.differences(stored=True) | self.restoring(originals)
        return runner.checks(site, checks, partial(self._mirror.show, changes), self.snapshot.borrowed)
