"""Which paths of a project can be a turn's changes."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from actors.executor.workspace.disk import parents
from actors.executor.workspace.ignore import DEPENDENCY_FOLDERS, IgnoreRules, ignores_itself, is_machinery
from actors.executor.workspace.patterns import patterns_in


@dataclass
class Scope:
    rules: IgnoreRules = field(default_factory=IgnoreRules)
    hidden: str = ""  # as an ignore file
    outside: set[str] = field(default_factory=set)  # borrowed or left out, and so not in the copy
    pinned: set[str] = field(default_factory=set)  # these count even if ignored, as do the folders above
    expected: list[str] = field(default_factory=list)  # all that these hold counts

    def pin(self, paths: Iterable[str]) -> None:
        for path in paths:
            while path and path not in self.pinned:
                self.pinned.add(path)
                path = path.rpartition("/")[0]

    def excludes(self, path: str, is_folder: bool) -> bool:
        """Whether the path is no part of the turn's files at all."""
        return self.shuts_out(path, is_folder) or any(self.shuts_out(each, True) for each in parents(path))

    def shuts_out(self, path: str, is_folder: bool) -> bool:
        """As `excludes`, for a path in a folder that is known to be part of them."""
        if path in self.outside or is_machinery(path.rpartition("/")[2]):
            return True
        return bool(self.hidden and patterns_in(self.hidden).verdict(path, is_folder))

    def is_ignored(self, path: str, is_folder: bool) -> bool:
        if path in self.pinned or any(path.startswith(f"{folder}/") for folder in self.expected):
            return False
        return self.rules.ignores(path, is_folder)

    def counts(self, path: str, is_folder: bool) -> bool:
        return not self.excludes(path, is_folder) and not self.is_ignored(path, is_folder)

    def heed_tag(self, top: Path, folder: str) -> None:
        """Ignores a folder that says itself that it is a cache or an environment."""
        if folder not in self.pinned and ignores_itself(f"{top}/{folder}"):
            self.rules.folders[folder] = True

    def is_dependency(self, path: str) -> bool:
        """Whether the path lies in an ignored dependency folder, be it one that the turn made."""
        return any(
            folder.rpartition("/")[2] in DEPENDENCY_FOLDERS and self.is_ignored(folder, True)
            for folder in parents(path)
        )


def within(project: Path, name: str | Path) -> str | None:
    """A path as the user or the model gave it, relative to the project; None if it is not inside."""
    path = Path(os.path.normpath(project / name))
    return path.relative_to(project).as_posix() if project in path.parents else None


def hidden_patterns(project: Path, hide: Iterable[str], root: Path) -> list[str]:
    """Lines of an ignore file for what must not be seen in the project: `hide`, and P4's root."""
    patterns = [f"/{glob.escape(path)}" for path in [within(project, root)] if path]
    for name in map(os.path.expanduser, hide):
        if path := within(project, name):
            patterns += [f"/{glob.escape(path)}", f"/{path}" if name.startswith(("/", "./")) else name]
    return patterns
