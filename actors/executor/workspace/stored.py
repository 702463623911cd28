"""What the user can do with a turn's changes: diff, apply, undo, and sweep them away."""

from contextlib import suppress
from pathlib import Path

from actors.executor.workspace import disk, journal, opening
from actors.executor.workspace.closing import explain
from actors.executor.workspace.merge import ClashError, plan
from actors.executor.workspace.store import TurnStore, empty_trash
from actors.executor.workspace.versions import ChangeSet, listed, named, read_changes, reverse
from p4proto.errors import RefusedError
from p4proto.paths import Root


def diff(turn: TurnStore) -> bytes:
    """It waits for no lock, so an open turn can be watched while its command runs."""
    if not turn.result_file.exists():
        with suppress(FileNotFoundError):  # the turn has ended meanwhile
            workspace = opening.find(turn)
            patch = turn.shadow.diff(workspace.result().changes) if workspace else b""
            if not turn.result_file.exists():
                return patch
    with turn.pruning_lock():
        result = turn.result()
        return turn.shadow.diff(result.changes) if result else b""


def apply(turn: TurnStore, project: Path) -> list[str]:
    changes = _changes(turn, project, "apply")
    with turn.pruning_lock(), journal.settled(turn.root, project):
        if turn.applied.exists():
            return _as_recovered(turn, changes, "is applied already. `p4 undo` takes it out.")
        return _move(turn, project, changes, "applied")


def undo(turn: TurnStore, project: Path) -> list[str]:
    changes = _changes(turn, project, "undo")
    with turn.pruning_lock(), journal.settled(turn.root, project):
        if (made := disk.load(turn.applied)) is None:
            return _as_recovered(turn, changes, "is not applied, so there is nothing to undo.")
        return _move(turn, project, reverse(read_changes(made)), "undone")


def sweep(root: Root, projects: dict[str, str]) -> None:
    for turn_id, project in projects.items():
        turn = TurnStore(root, turn_id)
        with turn.pruning_lock(), journal.settled(root, Path(project)):
            turn.discard(turn.copy, turn.work, turn.kept)
    for note in journal.unlogged(root):
        if note.turn_id in projects:
            note.file.unlink(missing_ok=True)
    empty_trash(root)


def _changes(turn: TurnStore, project: Path, verb: str) -> ChangeSet:
    if turn.work.exists() and not turn.closed.exists():
        raise RefusedError(f"Turn {turn.turn_id} is still open. Wait for it, or end it with `p4 cancel`.")
    if (result := turn.result()) is None or not result.changes:
        raise RefusedError(f"Turn {turn.turn_id} has no changes to {verb}.")
    if not project.is_dir():
        raise RefusedError(f"There is no folder {project} any more. `p4 diff` prints the turn's changes.")
    return result.changes


def _as_recovered(turn: TurnStore, changes: ChangeSet, refusal: str) -> list[str]:
    """A request that outlived its executor comes again, and finds that recovery has done its work."""
    if not turn.unanswered.exists():
        raise RefusedError(f"Turn {turn.turn_id} {refusal}")
    turn.unanswered.unlink()
    return list(named(changes))


def _move(turn: TurnStore, project: Path, changes: ChangeSet, purpose: journal.Purpose) -> list[str]:
    turn.unanswered.unlink(missing_ok=True)
    try:
        moves, clashes = plan(changes, project, turn.shadow)
        if clashes:
            raise ClashError(*clashes)
        journal.make(turn, project, moves, purpose)
    except ClashError as clash:
        raise RefusedError(
            f"Nothing was {purpose}: that would overwrite a later edit to {listed(clash.args)}. "
            f"`p4 diff {turn.turn_id}` prints the turn's changes, to merge by hand."
        ) from clash
    except OSError as error:
        raise RefusedError(explain(error, project)) from error
    return list(named(moves))
