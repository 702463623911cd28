"""Finding the git repository that a project belongs to, without running git."""

import os
from pathlib import Path
from typing import NamedTuple


class Repository(NamedTuple):
    top: Path  # the project, or the folder above it that holds `.git`
    stores: list[Path]  # `.git`, and the folders that it leads to in a worktree or a submodule


def find_repository(project: Path) -> Repository | None:
    top = next((each for each in (project, *project.parents) if os.path.exists(each / ".git")), None)
    if top is None:
        return None
    stores = [top / ".git"]
    own = _pointed_to(top / ".git", b"gitdir: ") or (top / ".git").resolve()
    stores += filter(None, (own, _pointed_to(own / "commondir", b"")))
    return Repository(top, list(dict.fromkeys(stores)))


def _pointed_to(file: Path, prefix: bytes) -> Path | None:
    try:
        text = file.read_bytes()
        target = (file.parent / os.fsdecode(text.removeprefix(prefix).strip())).resolve()
        return target if text.startswith(prefix) and target.is_dir() else None
    except (OSError, ValueError):
        return None
