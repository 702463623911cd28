"""Apply and undo, all or nothing, whoever dies and whenever the disk fills.

A move is one file in `workspaces/journal/`, whose suffix is its phase. A change of phase is a rename, which
needs no space, and whoever next holds the project's lock carries on from there:

    staging -> swapping -> made -> unlogged -> (gone)
       |          |
       |       reverting
       |          |
       +------> dropped -> (gone)
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from actors.executor.workspace import disk
from actors.executor.workspace.merge import ClashError
from actors.executor.workspace.store import TurnStore, short_name, writing_lock
from actors.executor.workspace.swap import Swap
from actors.executor.workspace.versions import ChangeSet, named, read_changes
from p4proto.errors import P4Error
from p4proto.paths import Root

Purpose = Literal[
    "landed",  # by the turn itself, whose own log tells of it
    "applied",
    "undone",
    "passing",  # for one run of the checks, in place
]
UNFINISHED = ("staging", "swapping", "made", "reverting", "dropped")


class StuckError(P4Error):
    pass


class Note(NamedTuple):
    """An apply or undo that has been made, and that the turn's log may not have yet."""

    file: Path  # delete it once the log has
    turn_id: str
    purpose: Purpose
    files: int  # not their names, which may hold a secret that the ended turn no longer knows


def make(turn: TurnStore, project: Path, moves: ChangeSet, purpose: Purpose) -> None:
    """The caller holds `settled(project)`. On an OSError or a ClashError the project is as it was."""
    folder = _folder(turn.root)
    folder.mkdir(exist_ok=True)
    file = folder / f"{short_name(project)}-{time.time_ns():x}.staging"
    turn.shadow.flush(moves)
    if purpose in ("landed", "applied"):  # written ahead, so that recording the outcome is a rename too
        disk.save(turn.kept / "applying", moves, durable=True)
    disk.save(turn.kept / "journal", [str(project), turn.turn_id, purpose, moves], durable=True)
    (turn.kept / "journal").rename(file)
    if failure := _Move(turn.root, file).finish():
        raise failure


@contextmanager
def settled(root: Root, project: Path, checkpoint: disk.Checkpoint = disk.carry_on) -> Iterator[None]:
    """Holds the project's lock, with no move in it left half made."""
    with writing_lock(project, checkpoint):
        # A missing project may be on a disk that will come back.
        for file in _files(root, UNFINISHED, short_name(project)) if project.is_dir() else ():
            move = _Move(root, file)
            if move.finish() is None and move.purpose in ("applied", "undone"):
                with suppress(OSError):
                    move.turn.unanswered.touch()
        yield


def recover(root: Root) -> None:
    """Finishes every move that a dead executor left, or else takes it back."""
    records = filter(None, map(disk.load, _files(root, UNFINISHED)))
    for project in {record[0] for record in records}:
        with suppress(StuckError), settled(root, Path(project)):  # the project's next user is told
            pass


def unlogged(root: Root) -> list[Note]:
    """Each project's are oldest first."""
    records = ((file, disk.load(file)) for file in _files(root, ("unlogged",)))
    return [Note(file, each[1], each[2], len(named(read_changes(each[3])))) for file, each in records if each]


class _Move:
    def __init__(self, root: Root, file: Path) -> None:
        project, turn_id, purpose, moves = disk.load(file)
        self.purpose: Purpose = purpose
        self.turn = TurnStore(root, turn_id)
        self._project, self._file, self._moves = Path(project), file, read_changes(moves)
        self._swap = Swap(self._project, self._moves, label=file.stem.rpartition("-")[2])

    def finish(self) -> Exception | None:
        """Goes on from any phase. Returns why the move was taken back, if it was."""
        try:
            return self._finish()
        except OSError as error:
            raise StuckError(
                f"An apply or undo in {self._project} can be neither finished nor taken back: {error}. "
                "Put that right, and P4 will go on with it when it next starts or uses the project."
            ) from error

    def _finish(self) -> Exception | None:
        failure: Exception | None = None
        try:
            self._advance()
        except (OSError, ClashError) as error:
            failure = error
            self._enter("dropped" if self._is("staging") else "reverting")
        if self._is("reverting"):
            self._swap.back()
            self._enter("dropped")
        self._swap.tidy()
        if self._is("dropped"):
            self._file.unlink()
            return failure or ClashError()
        self._record()
        return None

    def _advance(self) -> None:
        if self._is("staging"):
            self._swap.tidy()
            self._swap.stage(self.turn.shadow)
            self._enter("swapping")
            disk.flush([self._file.parent])
        if self._is("swapping"):
            self._swap.forward()
            self._enter("made")

    def _record(self) -> None:
        if self.purpose == "undone":
            self.turn.applied.unlink(missing_ok=True)
        elif self.purpose != "passing":
            with suppress(FileNotFoundError):
                (self.turn.kept / "applying").rename(self.turn.applied)
        if self.purpose in ("applied", "undone"):
            self._enter("unlogged")
        else:
            self._file.unlink()

    def _is(self, phase: str) -> bool:
        return self._file.suffix == f".{phase}"

    def _enter(self, phase: str) -> None:
        self._file = self._file.rename(self._file.with_suffix(f".{phase}"))


def _folder(root: Root) -> Path:
    return root.workspaces / "journal"


def _files(root: Root, phases: tuple[str, ...], prefix: str = "") -> list[Path]:
    try:
        names = sorted(os.listdir(_folder(root)))
    except FileNotFoundError:
        return []
    return [_folder(root) / name for name in names if name.startswith(prefix) and name.endswith(phases)]
