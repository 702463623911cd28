"""Running checks where nothing that they write is kept."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from actors.common.secrets import reveal
from actors.executor import sandbox
from actors.executor.workspace import disk
from actors.executor.workspace.mirror import Mirror
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.store import TurnStore
from actors.executor.workspace.versions import ChangeSet
from p4proto.errors import P4Error
from p4proto.evidence import Check, CheckRun
from p4proto.messages.executor import Site


class StoppedError(P4Error):
    pass


class Runner:
    """Starts a turn's commands and checks, until the turn is stopped."""

    def __init__(self, turn: TurnStore) -> None:
        self.turn, self.stop = turn, sandbox.Stop()

    def checkpoint(self) -> None:
        if self.stop.is_set():
            raise StoppedError(f"Turn {self.turn.turn_id} has been closed.")

    def command(
        self, site: Site, command: str, timeout: float, folder: Path, borrowed: Sequence[str]
    ) -> sandbox.Completed:
        return sandbox.run(command, site, self._layout(folder, "commands", borrowed), timeout, self.stop)

    def checks(
        self, site: Site, checks: list[Check], ready: Callable[[bool], Path], borrowed: Sequence[str]
    ) -> list[CheckRun]:
        """`ready` gives a folder with the files to check, and keeps its ignored ones if told to.

        So one check may build what the next one tests, unless one is the model's and the other the user's.
        """
        runs: list[CheckRun] = []
        for check in checks:
            follows_on = bool(runs) and runs[-1].source == check.source
            if not follows_on:
                disk.remove(self.turn.work / "scratch" / "checks")
            layout = self._layout(ready(follows_on), "checks", borrowed)
            # The user may have typed a secret into a check. The model gets no such way to read one.
            command = reveal(check.command, site.secrets) if check.source == "user" else check.command
            done = sandbox.run(command, site, layout, site.timeout_seconds, self.stop)
            self.checkpoint()
            timeout = f"\n[Timed out after {site.timeout_seconds:g} s.]" if done.timed_out else ""
            runs.append(
                CheckRun(
                    command=check.command,
                    source=check.source,
                    exit_code=done.exit_code,
                    output=done.output + timeout,
                    seconds=done.seconds,
                    hint=done.hint,
                )
            )
        return runs

    def snapshot_for_trial(self, site: Site) -> Snapshot:
        """The project as it is now. The caller holds its lock."""
        return Snapshot.take(site, self.turn.root.path, self.turn.work / "trial-base", self.checkpoint)

    def trial(
        self, site: Site, checks: list[Check], snapshot: Snapshot, changes: ChangeSet
    ) -> list[CheckRun]:
        """Runs checks on a copy that is made for them alone."""
        mirror = Mirror(self.turn.work / "trial", snapshot, self.turn.shadow, self.checkpoint)
        return self.checks(site, checks, partial(mirror.show, changes), snapshot.borrowed)

    def _layout(self, folder: Path, purpose: str, borrowed: Sequence[str]) -> sandbox.Layout:
        scratch = self.turn.work / "scratch" / purpose
        scratch.mkdir(parents=True, exist_ok=True)
        return sandbox.Layout(self.turn.root.path, folder, scratch, tuple(borrowed))
