"""Paths as people write them, and the relative ones, with slashes, by which P4 knows a project's files."""

import glob
import os
from pathlib import Path

from p4proto.messages.executor import Site


def parents(path: str) -> list[str]:
    """The folders above a relative path, outermost first: `a/b/c` gives `a` and `a/b`."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def within(project: Path, name: str | Path) -> str | None:
    """A path as the user or the model gave it, relative to the project; None if it is not inside."""
    path = Path(os.path.normpath(project / name))
    return path.relative_to(project).as_posix() if project in path.parents else None


def home(site: Site) -> Path:
    """The submitter's."""
    return Path(site.environment.get("HOME") or Path.home())


def expand(name: str, home: Path, base: Path) -> Path:
    return home / name[2:] if name == "~" or name.startswith("~/") else base / name


def matches(name: str, home: Path, base: Path) -> list[Path]:
    """What exists by this name, or else by this pattern."""
    literal = expand(name, home, base)
    if os.path.exists(literal):
        return [literal]
    if not glob.has_magic(name):
        return []
    pattern = expand(name, Path(glob.escape(str(home))), Path(glob.escape(str(base))))
    found = glob.glob(str(pattern), recursive=True, include_hidden=True)
    return [Path(each) for each in found if os.path.exists(each)]
