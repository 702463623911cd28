"""Which paths of a project can be a turn's changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from actors.executor.hiding import is_named
from actors.executor.paths import parents
from actors.executor.workspace.ignore import DEPENDENCY_FOLDERS, IgnoreRules, ignores_itself, is_machinery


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
        return is_named(self.hidden, path, is_folder)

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
