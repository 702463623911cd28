"""Starting a turn's workspace, and finding it again."""

from pathlib import Path

from actors.executor.workspace import disk, journal
from actors.executor.workspace.base import Workspace
from actors.executor.workspace.in_place import InPlace
from actors.executor.workspace.merge import plan
from actors.executor.workspace.private import PrivateCopy
from actors.executor.workspace.snapshot import Snapshot
from actors.executor.workspace.store import TurnStore
from actors.executor.workspace.versions import ChangeSet, blobs, is_folder, listed, read_changes
from actors.executor.workspace.vetting import remember_size, require_folder
from p4proto.errors import UsageError
from p4proto.messages.executor import Site


def find(turn: TurnStore) -> Workspace | None:
    """The turn's workspace, if one was started. This writes nothing but objects, so it needs no lock."""
    if (record := disk.load(turn.work / "opened")) is None:
        return None
    project, in_place, start, _ = record
    return _workspace(turn, Snapshot.load(turn.work / "base"), Path(project), in_place, read_changes(start))


def start(site: Site, turn: TurnStore, checkpoint: disk.Checkpoint) -> Workspace:
    """Takes the snapshot, over whatever an earlier try left. The copy is made from it later."""
    project = Path(site.project)
    require_folder(project)
    with journal.settled(turn.root, project, checkpoint):
        try:
            snapshot = Snapshot.take(site, turn.root.path, turn.work / "base", checkpoint)
        except UsageError:
            remember_size(turn.root, project, fits=False)
            raise
        carried, notices = _carry(site, turn, snapshot)
    snapshot.save()
    disk.save(turn.work / "opened", [site.project, site.in_place, carried, notices])
    return _workspace(turn, snapshot, project, site.in_place, carried)


def notices(turn: TurnStore) -> list[str]:
    return list(disk.load(turn.work / "opened")[3])


def _workspace(
    turn: TurnStore, snapshot: Snapshot, project: Path, in_place: bool, carried: ChangeSet
) -> Workspace:
    return InPlace(turn, snapshot, project) if in_place else PrivateCopy(turn, snapshot, carried)


def _carry(site: Site, turn: TurnStore, snapshot: Snapshot) -> tuple[ChangeSet, list[str]]:
    """The earlier turn's unapplied work, fitted onto the project as it is now."""
    if site.carry_from is None:
        return {}, []
    earlier = TurnStore(turn.root, site.carry_from)
    left_out = f"The unapplied work of turn {earlier.turn_id} is left out"
    if (result := earlier.result()) is None:
        return {}, [f"{left_out}: it is no longer stored."]
    if earlier.applied.exists() or not result.differences:
        return {}, []
    if site.in_place:
        return {}, [f"{left_out}, since this turn works in place. `p4 apply {earlier.turn_id}` brings it in."]
    for name in blobs(result.differences):
        turn.shadow.put(earlier.shadow.get(name))
    moves, clashes = plan(result.differences, Path(site.project), turn.shadow)
    clashes += (path for path, move in moves.items() if snapshot.scope.excludes(path, is_folder(move.after)))
    if clashes:
        return {}, [
            f"{left_out}: it clashes with the project as it is now, in {listed(clashes)}. "
            f"`p4 diff {earlier.turn_id}` shows it."
        ]
    return moves, []
