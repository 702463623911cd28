"""One walk through a project, which decides what is copied, what is borrowed and what is left out."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from actors.executor.hiding import hidden_rules
from actors.executor.paths import expand, home, join, within
from actors.executor.workspace.disk import Checkpoint, carry_on
from actors.executor.workspace.entries import Entry
from actors.executor.workspace.ignore import BUILD_FOLDERS, DEPENDENCY_FOLDERS, holds_python, is_machinery
from actors.executor.workspace.scope import Scope
from p4proto.errors import UsageError
from p4proto.messages.executor import Site


class Weight(NamedTuple):
    files: int
    size: int

    def exceeds(self, limit: "Weight") -> bool:
        return self.files > limit.files or self.size > limit.size


COPY_LIMIT = Weight(200_000, 2 << 30)
BUILD_LIMIT = Weight(20_000, 512 << 20)  # a larger ignored build folder is left out, to be built afresh
IGNORED_LIMIT = Weight(5_000, 64 << 20)  # anything else that is ignored and larger is borrowed


class Survey:
    def __init__(self, site: Site, root: Path, checkpoint: Checkpoint = carry_on) -> None:
        """Raises UsageError if the copy would be too large."""
        self.project = Path(site.project)
        self.entries: dict[str, Entry] = {}  # what to copy, each folder before what it holds
        self.borrowed: list[str] = []
        self.left_out: list[str] = []
        self.scope = Scope(hidden=hidden_rules(site, root))
        self.scope.expected = [path for name in site.expect if (path := within(self.project, name))]
        self.scope.pin(self.scope.expected)
        for name in () if site.in_place else site.writable:  # commands write to the originals of these
            if path := within(self.project, expand(name, home(site), self.project)):
                self._keep_out(path, self.borrowed)
        self._environment = site.environment
        self._files: Counter[str] = Counter()  # these two are by name at the top of the project
        self._sizes: Counter[str] = Counter()
        self._count = 0
        waiting = [("", False)]
        while waiting and self._count <= COPY_LIMIT.files:
            checkpoint()
            waiting += self._visit(*waiting.pop())
        if Weight(self._count, self._sizes.total()).exceeds(COPY_LIMIT):
            raise UsageError(self._refusal())

    def _visit(self, folder: str, weighed: bool) -> Iterator[tuple[str, bool]]:
        """Yields the folders to visit next, and whether each is within an ignored one already weighed."""
        now = time.time_ns()
        found = {name: Entry.of(status, now) for name, status in _listed(f"{self.project}/{folder}")}
        self.scope.pin(self.scope.rules.learn(self.project, folder, found, self._environment))
        if folder and ".git" in found:
            self.borrowed.append(f"{folder}/.git")
        for name, entry in found.items():
            path = join(folder, name)
            if self.scope.shuts_out(path, entry.is_folder) or entry.is_special:
                continue
            if entry.is_folder:
                self.scope.heed_tag(self.project, path)
                ignored = self.scope.is_ignored(path, True)
                if not (ignored and self._set_aside(path, name, weighed)):
                    self.entries[path] = entry
                    yield path, ignored
            elif entry.size > IGNORED_LIMIT.size and not weighed and self.scope.is_ignored(path, False):
                self._keep_out(path, self.borrowed)
            else:
                self.entries[path] = entry
                top = path.partition("/")[0]
                self._files[top] += 1
                self._sizes[top] += entry.size
                self._count += 1

    def _set_aside(self, path: str, name: str, weighed: bool) -> bool:
        """Keeps an ignored folder out of the copy, if it holds dependencies or is large."""
        folder, is_build = f"{self.project}/{path}", name in BUILD_FOLDERS
        limit = BUILD_LIMIT if is_build else IGNORED_LIMIT
        if name in DEPENDENCY_FOLDERS or holds_python(folder):
            self._keep_out(path, self.borrowed)
        elif not weighed and _weigh(folder, limit).exceeds(limit):
            self._keep_out(path, self.left_out if is_build else self.borrowed)
        return path in self.scope.outside

    def _keep_out(self, path: str, group: list[str]) -> None:
        group.append(path)
        self.scope.outside.add(path)

    def _refusal(self) -> str:
        too_many = self._count > COPY_LIMIT.files
        limit = f"{COPY_LIMIT.files:,} files" if too_many else f"{COPY_LIMIT.size >> 30} GB"
        heaviest = (self._files if too_many else self._sizes).most_common(3)
        largest = ", ".join(
            f"{name} ({amount:,} files)" if too_many else f"{name} ({amount >> 20:,} MB)"
            for name, amount in heaviest
            if 100 * amount >= heaviest[0][1]
        )
        return (
            f"{self.project} is too large for P4 to copy: over {limit}. Largest: {largest}. "
            "Add what the task need not change to .gitignore, or choose a smaller folder with --project."
        )


def _weigh(folder: str, limit: Weight) -> Weight:
    """Stops counting once past the limit."""
    files = size = 0
    waiting = [folder]
    while waiting and not Weight(files, size).exceeds(limit):
        folder = waiting.pop()
        for name, status in _listed(folder):
            if not stat.S_ISDIR(status.st_mode):
                files, size = files + 1, size + status.st_size
            elif not is_machinery(name):
                waiting.append(f"{folder}/{name}")
    return Weight(files, size)


def _listed(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """Leaves out what cannot be read, or is deleted at this moment."""
    try:
        children = list(os.scandir(folder))
    except (PermissionError, FileNotFoundError, NotADirectoryError):
        return
    for child in children:
        try:
            yield child.name, child.stat(follow_symlinks=False)
        except (PermissionError, FileNotFoundError):
            continue
