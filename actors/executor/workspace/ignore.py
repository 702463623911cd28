"""A project's ignore rules, as they were at one moment."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from actors.executor.paths import join, parents
from actors.executor.patterns import patterns_in
from actors.executor.workspace.repository import Repository, read_ignore_file

CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"})
BUILD_FOLDERS = frozenset({"target", "build", "_build", "dist", "out", ".next"})
DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", ".venv", "venv", ".tox", ".nox", ".pixi", "vendor", "bower_components", "Pods"}
)
ALWAYS_IGNORED = "node_modules/\n.venv/\n.tox/\n.nox/\n"  # even in a project that has no ignore file


def is_machinery(name: str) -> bool:
    """Git's own files, tools' caches and P4's drafts, which are never copied and never changes."""
    is_draft = name.startswith(".p4-") and name.endswith((".tmp", ".old", ".new"))
    return name == ".git" or name in CACHES or is_draft


def holds_python(folder: str) -> bool:
    """Whether this is a virtual environment, under any name."""
    return os.access(f"{folder}/pyvenv.cfg", os.F_OK) and os.path.isdir(f"{folder}/bin")


def ignores_itself(folder: str) -> bool:
    """Tools such as cargo tag the folders that they can make again."""
    return holds_python(folder) or os.access(f"{folder}/CACHEDIR.TAG", os.F_OK)


@dataclass
class IgnoreRules:
    """Paths are relative to the project, whose own is the empty one."""

    # By folder: the ignore files that speak there, strongest first. Each has its text, how many characters
    # to cut from a path, and what to put before it, to make the path relative to that file.
    files: dict[str, list[tuple[str, int, str]]] = field(default_factory=dict)
    repositories: dict[str, bool] = field(default_factory=dict)  # an outer one's files do not speak in these
    folders: dict[str, bool] = field(default_factory=dict)  # whether each is ignored, once known

    def ignores(self, path: str, is_folder: bool) -> bool:
        """Git's verdict, had the path never been tracked."""
        if is_folder and path in self.folders:
            return self.folders[path]
        above = parents(path)
        for folder in above:
            if folder not in self.folders:
                self.folders[folder] = self._matches(folder, True, parents(folder))
            if self.folders[folder]:
                return True
        return self._matches(path, is_folder, above)

    def _matches(self, path: str, is_folder: bool, above: list[str]) -> bool:
        for folder in reversed(["", *above]):
            for text, cut, prefix in self.files.get(folder, ()):
                if (verdict := patterns_in(text).verdict(prefix + path[cut:], is_folder)) is not None:
                    return verdict
            if folder in self.repositories:
                break
        return False

    def learn(
        self, project: Path, folder: str, names: Iterable[str], environment: Mapping[str, str]
    ) -> list[str]:
        """Takes in the rules that a folder brings. If it is a repository, returns the paths it tracks."""
        cut, files = len(join(folder, "")), []
        tracked: list[str] = []
        if ".gitignore" in names:
            files.append((read_ignore_file(project / folder / ".gitignore"), cut, ""))
        if ".git" in names or not folder:
            self.repositories[folder] = True
            outer, tracked = _repository_rules(project / folder, environment)
            files += [(text, cut, prefix) for text, prefix in outer]
        if files:
            self.files[folder] = files
        return [join(folder, path) for path in tracked]


def _repository_rules(
    folder: Path, environment: Mapping[str, str]
) -> tuple[list[tuple[str, str]], list[str]]:
    """The ignore files that reach a folder from outside it, each with the way there; and what is tracked."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    repository = Repository(top, environment)
    tracked = repository.tracked(folder)
    between = [each for each in folder.parents if each.is_relative_to(top)]
    files = [(read_ignore_file(each / ".gitignore"), each) for each in between]
    files.append((repository.excludes(), top))
    if any(_is_ignored(each, files) for each in (folder, *between) if each != top):
        files = []  # the repository disowns this folder, so its rules would hide all work on it
    ways = [(text, "".join(f"{part}/" for part in folder.relative_to(start).parts)) for text, start in files]
    return [*ways, (ALWAYS_IGNORED, "")], tracked


def _is_ignored(folder: Path, files: list[tuple[str, Path]]) -> bool:
    verdicts = (
        patterns_in(text).verdict(folder.relative_to(start).as_posix(), True)
        for text, start in files
        if start in folder.parents
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)
