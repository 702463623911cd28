"""Where P4 keeps things."""

import os
import stat
import sys
import zlib
from pathlib import Path

from p4proto.errors import UsageError


class Root:
    """The folder that holds P4's own state."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.state = path / "state"
        self.sessions = self.state / "sessions"
        self.frames = self.state / "frames" / "frames.jsonl"
        self.queue = self.state / "queue"
        self.goals = self.state / "goals"
        self.index = self.state / "index.sqlite"
        self.runtime_lock = self.state / "runtime.lock"
        self.runtime_log = self.state / "runtime.log"
        self.workspaces = path / "workspaces"

    @classmethod
    def locate(cls, given: str | None = None) -> "Root":
        chosen = given or os.environ.get("P4_ROOT") or _user_state_folder() / "p4"
        return cls(Path(chosen).expanduser().resolve())

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.state, self.sessions, self.frames.parent, self.queue, self.workspaces):
                folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot use {self.path} as P4's root: {error.strerror}. Choose another with --root."
            ) from error

    def events(self, session: str) -> Path:
        return self.sessions / session / "events.jsonl"

    def run(self, turn_id: str) -> Path:
        """A turn's private copy of its project."""
        return self.workspaces / "runs" / turn_id

    @property
    def sockets(self) -> Path:
        """This root's socket folder. It is outside the root because a socket's path ends at 107 bytes."""
        name = os.fsencode(self.path)
        return shared_folder() / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}"


def shared_folder() -> Path:
    """A private folder that all of this user's roots agree on, whatever their environment."""
    folder = Path(f"/tmp/p4-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise UsageError(f"{folder} is not a private folder of yours. Remove it, and P4 will make it anew.")
    return folder


def _user_state_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
