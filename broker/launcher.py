"""Starting a runtime from a client. Of many clients that try at once, the one that gets the lock does."""

import os
import time

from broker import presence
from p4proto import __version__
from p4proto.errors import UnavailableError, UsageError
from p4proto.paths import Root

START_SECONDS = 30
MAX_LOG_BYTES = 1 << 20


def ensure_runtime(root: Root, command: list[str], workers: int | None = None) -> None:
    """Returns once a runtime of this version, and of this size if one is asked for, is up or on its way.

    `command` gets the root, the lock's descriptor and the number of workers (0: as configured). It closes
    its stdout once it has started, or prints there why it cannot.
    """
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        roster = presence.running(root)
        if roster is None:
            root.create()
            if (lock := presence.try_lock(root)) is not None:
                return _start(root, [*command, str(root.path), str(lock), str(workers or 0)], lock)
            time.sleep(0.01)
        elif roster["version"] == __version__ and workers in (None, roster["workers"]):
            return None
        elif presence.is_idle(root):
            presence.stop(root)
        else:
            raise UsageError(
                f"P4 {roster['version']} is at work with {roster['workers']} workers. Wait, or run "
                "`p4 down` first: open turns resume at the next start."
            )
    raise UnavailableError(f"The runtime did not start. See {root.runtime_log}.")


def revive_runtime(root: Root, command: list[str]) -> None:
    """Replaces a runtime that was killed, but not one that was told to stop."""
    if (roster := presence.read_roster(root)) is None and not presence.is_locked(root):
        raise UnavailableError(
            "The runtime was stopped. Open turns resume at its next start, as with `p4 wait`."
        )
    ensure_runtime(root, command, roster["workers"] if roster else None)


def _start(root: Root, command: list[str], lock: int) -> None:
    import subprocess  # not on the warm path

    presence.clear_roster(root)
    is_long = root.runtime_log.exists() and root.runtime_log.stat().st_size > MAX_LOG_BYTES
    try:
        with root.runtime_log.open("wb" if is_long else "ab") as log:
            started = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd="/",
                pass_fds=[lock],
                start_new_session=True,
                text=True,
            )
    finally:
        os.close(lock)
    if started.stdout:
        raise UsageError(started.stdout.strip())
    if not presence.read_roster(root):
        raise UnavailableError(f"The runtime did not start. See {root.runtime_log}.")
