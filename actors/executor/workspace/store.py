"""Where the workspaces keep things, and the small records that outlive a turn."""

import hashlib
import os
import re
import uuid
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from actors.executor.workspace import disk
from actors.executor.workspace.shadow import Shadow
from actors.executor.workspace.versions import ChangeSet, read_changes
from p4proto.errors import UsageError
from p4proto.paths import Root, shared_folder


class Result(NamedTuple):
    """How an ended turn's files differed from the project."""

    differences: ChangeSet
    is_own: bool  # False if they are all carried work, which the turn left as it found it

    @property
    def changes(self) -> ChangeSet:
        return self.differences if self.is_own else {}


class TurnStore:
    """One turn's files under the root."""

    def __init__(self, root: Root, turn_id: str) -> None:
        if not re.fullmatch(r"\w[\w.-]*", turn_id):
            raise UsageError(f"{turn_id!r} is not the id of a turn.")
        self.root, self.turn_id = root, turn_id
        self.copy = root.run(turn_id)
        self.work = root.workspaces / "work" / turn_id  # like the copy, it goes when the turn ends
        self.kept = root.workspaces / "changes" / turn_id  # this goes at a sweep
        self.shadow = Shadow(self.kept / "git")
        self.result_file = self.kept / "result"
        self.applied = self.kept / "applied"  # the moves that were made, for as long as they stand
        self.unanswered = self.kept / "unanswered"  # recovery finished an apply or undo that was asked for
        self.stopping = self.kept / "stopping"  # a Close wants all work stopped, in whichever executor
        self.closed = self.kept / "closed"  # the answer to every Close

    def lock(self, checkpoint: disk.Checkpoint = disk.carry_on) -> AbstractContextManager[None]:
        """Held for each of the turn's jobs, since two executors may have one at once."""
        return disk.locked(_lock_file("turn", self.kept), checkpoint)

    def pruning_lock(self) -> AbstractContextManager[None]:
        """Keeps stored versions from being deleted while they are in use. It is never held for long."""
        return disk.locked(_lock_file("prune", self.kept))

    def result(self) -> Result | None:
        record = disk.load(self.result_file)
        return record and Result(read_changes(record[0]), record[1])

    def save_result(self, result: Result) -> None:
        self.shadow.flush(result.differences)
        disk.save(self.result_file, result, durable=bool(result.differences))

    def discard(self, *folders: Path) -> None:
        """Moves folders to the trash, which is instant however large they are."""
        for folder in filter(Path.exists, folders):
            try:
                _trash(self.root).mkdir(exist_ok=True)
                folder.rename(_trash(self.root) / uuid.uuid4().hex)
            except OSError:  # such as a full disk, which deleting relieves
                disk.remove(folder)


def empty_trash(root: Root) -> None:
    with disk.locked(_lock_file("trash", root.path)), suppress(FileNotFoundError):
        for name in os.listdir(_trash(root)):
            disk.remove(_trash(root) / name)


def writing_lock(project: Path, checkpoint: disk.Checkpoint = disk.carry_on) -> AbstractContextManager[None]:
    """Held while P4 writes a project's files or copies them. All of this user's roots share it."""
    return disk.locked(_lock_file("write", project), checkpoint)


def landing_lock(project: Path, checkpoint: disk.Checkpoint) -> AbstractContextManager[None]:
    """Held from a turn's merge to its apply, so that no other turn can spoil the checks in between."""
    return disk.locked(_lock_file("land", project), checkpoint)


def short_name(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:24]


def _lock_file(purpose: str, path: Path) -> Path:
    return shared_folder() / f"{purpose}-{short_name(path)}.lock"


def _trash(root: Root) -> Path:
    return root.workspaces / "trash"
