"""The end of a turn: its changes are stored, and perhaps landed in the project."""

from collections.abc import Callable
from pathlib import Path

from actors.common.secrets import conceal, conceal_each
from actors.executor.workspace import disk, journal
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.merge import ClashError, plan
from actors.executor.workspace.runner import Runner, StoppedError
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.store import Result, TurnStore, empty_trash, landing_lock
from actors.executor.workspace.tracker import Tracker
from actors.executor.workspace.versions import ChangeSet, blobs, named, read_changes
from actors.executor.workspace.vetting import require_folder
from p4proto.errors import UsageError
from p4proto.evidence import CheckRun
from p4proto.messages.executor import Close, Closed

MOST_MERGES = 4  # other turns wait their turn, so only someone's own edits can spoil a merge


def close(request: Close, runner: Runner, find: Callable[[], Workspace | None]) -> Closed:
    """Goes on from wherever an earlier try ended. The caller holds the turn's lock."""
    turn = runner.turn
    if (record := disk.load(turn.closed)) is None:
        record = _conclude(request, runner, find()).model_dump()
        try:
            disk.save(turn.closed, record)
        except OSError:  # if the disk is full, the copies have the room
            turn.discard(turn.copy, turn.work)
            empty_trash(turn.root)
            disk.save(turn.closed, record)
    turn.discard(turn.copy, turn.work)
    return Closed.model_validate(record)


def prune(turn: TurnStore) -> None:
    """Deletes the stored versions that a closed turn has no more use for."""
    with turn.pruning_lock():
        if result := turn.result():
            applied = read_changes(disk.load(turn.applied) or {})
            turn.shadow.keep_only(blobs(result.differences) | blobs(applied))


def _conclude(request: Close, runner: Runner, workspace: Workspace | None) -> Closed:
    turn, project = runner.turn, Path(request.site.project)
    turn.kept.mkdir(parents=True, exist_ok=True)
    if result := turn.result():
        with journal.settled(turn.root, project):  # the earlier try may have died while it landed
            pass
    else:
        if workspace and request.site.in_place:
            workspace.prepare(disk.carry_on)
        result = workspace.result() if workspace else Result({}, is_own=False)
        turn.save_result(result)
    changes = result.changes
    if changes and request.site.in_place:
        disk.save(turn.applied, changes, durable=True)
    secrets = request.site.secrets
    closed = Closed(changed_files=conceal_each(named(changes), secrets), applied=turn.applied.exists())
    if closed.applied or not (changes and request.land):
        return closed
    landing = _Landing(request, runner, changes)
    try:
        landing.land(workspace.snapshot if workspace else None)
    except ClashError as clash:
        landing.clashes = conceal_each(clash.args, secrets)
    except (StoppedError, UsageError) as error:
        landing.error = str(error)
    except OSError as error:
        landing.error = explain(error, project)
    outcome = {"clashes": landing.clashes, "runs": landing.runs, "error": conceal(landing.error, secrets)}
    return closed.model_copy(update={"applied": turn.applied.exists(), **outcome})


def explain(error: OSError, project: Path) -> str:
    if isinstance(error, PermissionError) and error.filename:
        folder = Path(error.filename).parent
        return f"Could not write in {folder}: {error.strerror}. Make it writable. The project is as it was."
    return f"Could not write to {project}: {error.strerror}. It is as it was."


class _Landing:
    def __init__(self, request: Close, runner: Runner, changes: ChangeSet) -> None:
        self._site, self._checks, self._runner, self._changes = request.site, request.checks, runner, changes
        self._turn, self._project = runner.turn, Path(request.site.project)
        self.clashes: list[str] = []
        self.runs: list[CheckRun] = []
        self.error = ""

    def land(self, checked: Snapshot | None) -> None:
        """Applies the changes only to a project that is as the checks last saw it."""
        require_folder(self._project)
        checkpoint = self._runner.checkpoint
        with landing_lock(self._project, checkpoint):
            for merges in range(MOST_MERGES + 1):
                with journal.settled(self._turn.root, self._project, checkpoint):
                    moves = self._plan()
                    if not self._checks or (checked and not self._has_moved(checked)):
                        checkpoint()
                        journal.make(self._turn, self._project, moves, "landed")
                        return
                    if merges == MOST_MERGES:
                        break
                    checked = self._runner.snapshot_for_trial(self._site)
                    moves = self._plan()  # again, so that any edit that it misses shows as a move
                self.runs = self._runner.trial(self._site, self._checks, checked, moves)
                if any(run.exit_code for run in self.runs):
                    return
        self.error = "The project kept changing while the merged files were checked. It is as you left it."

    def _plan(self) -> ChangeSet:
        moves, clashes = plan(self._changes, self._project, self._turn.shadow)
        if clashes:
            raise ClashError(*clashes)
        return moves

    def _has_moved(self, since: Snapshot) -> bool:
        since.scope.pin(self._changes)
        tracker = Tracker(self._project, since, since.project_stamps())
        tracker.scan()
        return bool(tracker.changes())
