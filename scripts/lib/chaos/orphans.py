"""The run adopts orphans, so all that it starts, however indirectly, stay its descendants. Linux only."""

import os
from contextlib import suppress

import psutil

GRACE_SECONDS = 2


def reap() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def end_survivors() -> list[str]:
    """Kills and describes the descendants that do not end by themselves."""
    _, survivors = psutil.wait_procs(psutil.Process().children(recursive=True), GRACE_SECONDS)
    descriptions = []
    for process in survivors:
        with suppress(psutil.Error):
            descriptions.append(f"{process.pid}: {' '.join(process.cmdline())[:100]}")
            process.kill()
    return descriptions
