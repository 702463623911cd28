"""What P4 asks of the user's own git repositories. It only reads them, and runs nothing that they name."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

_SETTINGS = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")


class Repository:
    def __init__(self, top: Path, environment: Mapping[str, str]) -> None:
        """`top` need not be a repository: the user's global ignore file counts there all the same."""
        self.top = top
        known = {**os.environ, **environment, "PATH": os.environ.get("PATH", os.defpath)}
        self._environment = {name: known[name] for name in _SETTINGS if name in known}

    def tracked(self, folder: Path) -> list[str]:
        """The tracked files below a folder, relative to it."""
        if not (self.top / ".git").exists():
            return []
        return self._ask("ls-files", "-z", folder=folder).split("\0")[:-1]

    def excludes(self) -> str:
        """The user's global ignore file, and then the repository's `info/exclude`."""
        home = Path(self._environment.get("HOME") or Path.home())
        usual = Path(self._environment.get("XDG_CONFIG_HOME") or home / ".config", "git", "ignore")
        everywhere = self._ask("config", "--path", "--get", "core.excludesFile").removesuffix("\n") or usual
        own = ".git/info/exclude"
        if (self.top / ".git").is_file():  # a worktree or a submodule
            own = self._ask("rev-parse", "--git-path", "info/exclude").removesuffix("\n")
        return "\n".join(read_ignore_file(self.top / file) for file in (everywhere, own))

    def _ask(self, *arguments: str, folder: Path | None = None) -> str:
        """A repository too broken to answer tracks nothing and excludes nothing."""
        place = (f"--git-dir={self.top / '.git'}", f"--work-tree={self.top}")
        done = subprocess.run(
            ["git", *place, "-c", "core.fsmonitor=", *arguments],
            cwd=folder or self.top,
            env=self._environment | {"GIT_OPTIONAL_LOCKS": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        return os.fsdecode(done.stdout)


def read_ignore_file(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).removeprefix("\ufeff") if file.is_file() else ""
    except PermissionError:
        return ""
