"""What has been tried so far: one small file for each model and task, so that a run can be taken up again."""

import fcntl
import hashlib
import json
from pathlib import Path

from actors.cli.evaluation.suite import Exercise
from p4proto.codec import Record
from p4proto.errors import UsageError


class Attempt:
    """It holds nothing, or the project of a turn under way, or a result."""

    def __init__(self, file: Path, model: str, exercise: Exercise) -> None:
        self._file, self.model, self.exercise = file, model, exercise
        try:
            stored = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError):
            stored = {}
        self.project: Path | None = Path(stored["project"]) if "project" in stored else None
        self.result: Record | None = stored.get("result")

    def begin(self, project: Path) -> None:
        self._store({"project": str(project)})
        self.project = project

    def end(self, result: Record) -> None:
        self._store({"result": result})
        self.project, self.result = None, result

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)
        self.project = self.result = None

    def _store(self, record: Record) -> None:
        fresh = self._file.with_suffix(".new")
        fresh.write_text(json.dumps(record))
        fresh.replace(self._file)


class Attempts:
    """`conditions` is whatever else bears on a result. Those reached under others are not reused."""

    def __init__(self, folder: Path, conditions: Record) -> None:
        self._folder, self._conditions = folder, conditions
        folder.mkdir(mode=0o700, exist_ok=True)
        self._lock = (folder / "lock").open("w")  # held until the process ends
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError("Another `p4 eval` is running. Wait for it, or use another --root.") from None

    def of(self, model: str, exercise: Exercise) -> Attempt:
        identity = json.dumps([model, exercise.name, exercise.digest(), self._conditions], sort_keys=True)
        name = hashlib.sha256(identity.encode()).hexdigest()[:24]
        return Attempt(self._folder / f"{name}.json", model, exercise)
