"""Whether a folder can be a project. This comes before a turn's first request, so it has to be quick."""

import os
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path

from actors.executor.workspace.ignore import DEPENDENCY_FOLDERS, is_machinery
from actors.executor.workspace.store import short_name
from actors.executor.workspace.survey import COPY_LIMIT, Survey, Weight
from p4proto.errors import UsageError
from p4proto.messages.executor import Site
from p4proto.paths import Root

QUICK_FILES = 1000  # a larger project is weighed only once; its snapshots hold it to the limits after that
MEASURED_FILES = 3000  # past these, a folder's size is worked out from a sample of its files
SAMPLE = 4
_ELSEWHERE = "Run p4 in the project's own folder, or name that with --project."


def vet(project: Path, root: Root) -> None:
    """Raises UsageError if no turn can run in this folder."""
    require_folder(project)
    real = project.resolve()
    if Path.home().resolve().is_relative_to(real):
        raise UsageError(
            f"{project} is your home folder, or holds it, so it cannot be a project. {_ELSEWHERE}"
        )
    if real.is_relative_to(root.path.resolve()):
        raise UsageError(f"{project} is inside P4's root, {root.path}. Choose another root with --root.")
    if shutil.which("git") is None:
        raise UsageError("P4 needs git for diffs and merges, and it is not on PATH. Install git.")
    _require_small(project, root)


def require_folder(project: Path) -> None:
    if not os.path.isdir(project):
        raise UsageError(f"There is no folder {project}. {_ELSEWHERE}")
    if not os.access(project, os.R_OK | os.X_OK):
        raise UsageError(f"You may not read {project}. Change its mode, or choose another with --project.")


def remember_size(root: Root, project: Path, fits: bool) -> None:
    with suppress(OSError):
        _mark(root, project).parent.mkdir(parents=True, exist_ok=True)
        _mark(root, project).write_text("fits" if fits else "too large")


def _require_small(project: Path, root: Root) -> None:
    mark = _mark(root, project)
    is_known = mark.exists()
    if is_known and mark.read_text() == "fits":
        return
    weight = _estimate(project)
    if is_known or Weight(weight.files, 2 * weight.size).exceeds(COPY_LIMIT):
        Survey(Site(turn_id="", project=str(project)), root.path)  # exact, and it knows what is ignored
    if is_known or weight.files > QUICK_FILES:
        remember_size(root, project, fits=True)


def _estimate(project: Path) -> Weight:
    """Listing a file costs a tenth of asking for its size. Shallow folders come first."""
    count = size = 0
    waiting = deque([str(project)])
    while waiting and not Weight(count, size).exceeds(COPY_LIMIT):
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            files = []
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    files.append(entry)
                elif not is_machinery(entry.name) and entry.name not in DEPENDENCY_FOLDERS:
                    waiting.append(entry.path)
            sample = files[: max(MEASURED_FILES - count, SAMPLE)]
            count += len(files)
            measured = sum(entry.stat(follow_symlinks=False).st_size for entry in sample)
            size += measured * len(files) // max(len(sample), 1)
    return Weight(count, size)


def _mark(root: Root, project: Path) -> Path:
    return root.workspaces / "sizes" / short_name(project)
