"""Is there a runtime for this root, and which?

The flock is the truth: every process of a runtime holds it, so it is free only when all have gone. The
roster says who they are. An orderly stop removes the roster, and a kill leaves it behind.
"""

import fcntl
import json
import os
import signal
import time
from contextlib import suppress

from p4proto.codec import Record
from p4proto.errors import UnavailableError
from p4proto.paths import Root

STOP_SECONDS = 3.5  # before a runtime that ignores SIGTERM is killed


def try_lock(root: Root) -> int | None:
    """The lock's descriptor, or None if it is held."""
    descriptor = os.open(root.runtime_lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(root: Root) -> bool:
    try:
        with root.runtime_lock.open("rb") as lock:
            # Shared, so that two who ask do not see each other.
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def read_roster(root: Root) -> Record | None:
    """Has `version`, `workers` and `actors`, the supervisor first. It may be a dead runtime's."""
    try:
        roster: Record = json.loads((root.sockets / "roster.json").read_bytes())
    except FileNotFoundError:
        return None
    return roster


def write_roster(root: Root, roster: Record) -> None:
    fresh = root.sockets / "roster.new"
    fresh.write_text(json.dumps(roster))
    fresh.replace(root.sockets / "roster.json")


def clear_roster(root: Root) -> None:
    (root.sockets / "roster.json").unlink(missing_ok=True)


def running(root: Root) -> Record | None:
    """The roster of the runtime that is up, if one is."""
    return read_roster(root) if is_locked(root) else None


def count_open_turns(root: Root) -> int:
    return sum(1 for _ in root.queue.glob("*.jsonl"))


def is_idle(root: Root) -> bool:
    return not count_open_turns(root)


def stop(root: Root) -> bool:
    """Stops the runtime and waits until all of it has gone. False if there was none."""
    started, supervisor = time.monotonic(), None
    while is_locked(root):
        waited = time.monotonic() - started
        if waited > STOP_SECONDS + 1:
            raise UnavailableError(f"The runtime does not stop. See what holds {root.runtime_lock}.")
        if roster := read_roster(root):
            pid = roster["actors"][0]["pid"]
            if supervisor not in (None, pid):
                return True  # another client has started a new one
            with suppress(ProcessLookupError):
                if supervisor is None:
                    os.kill(pid, signal.SIGTERM)
                    os.kill(pid, signal.SIGCONT)
                elif waited > STOP_SECONDS:
                    os.kill(pid, signal.SIGKILL)
                    clear_roster(root)
            supervisor = pid
        time.sleep(0.005)
    return supervisor is not None
