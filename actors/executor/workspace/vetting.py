"""Whether a folder can be a project. This comes before a turn's first request, so it has to be quick."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from actors.executor.workspace.ignore import DEPENDENCY_FOLDERS, is_machinery
from actors.executor.workspace.store import short_name
from actors.executor.workspace.survey import COPY_LIMIT, Survey, weigh
from p4proto.errors import UsageError
from p4proto.messages.executor import Site
from p4proto.paths import Root

QUICK_FILES = 1000  # a larger project is weighed only once; its snapshots hold it to the limits after that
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
    mark = _mark(root, project)
    if mark.exists():
        return
    weight = weigh(
        str(project), COPY_LIMIT, skip=lambda name: is_machinery(name) or name in DEPENDENCY_FOLDERS
    )
    if weight.exceeds(COPY_LIMIT):  # much of that may be ignored, which takes longer to find out
        Survey(Site(turn_id="", project=str(project)), root.path)
    if weight.files > QUICK_FILES:
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()


def require_folder(project: Path) -> None:
    if not os.path.isdir(project):
        raise UsageError(f"There is no folder {project}. {_ELSEWHERE}")
    if not os.access(project, os.R_OK | os.X_OK):
        raise UsageError(f"You may not read {project}. Change its mode, or choose another with --project.")


def forget_size(root: Root, project: Path) -> None:
    _mark(root, project).unlink(missing_ok=True)


def _mark(root: Root, project: Path) -> Path:
    return root.workspaces / "vetted" / short_name(project)
