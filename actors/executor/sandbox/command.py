"""Running one shell command under a turn's confinement."""

import errno
import os
import shutil
import time
from functools import lru_cache
from typing import NamedTuple

from actors.common.environment import WITHHELD
from actors.common.secrets import conceal
from actors.executor.sandbox import bubblewrap, fallback, hints
from actors.executor.sandbox.layout import Layout
from actors.executor.sandbox.output import Capture
from actors.executor.sandbox.process import Job, LaunchError, Stop
from p4proto.messages.executor import Site

TIMED_OUT, NOT_STARTED, STOPPED = 124, 126, 130
_LONGEST_COMMAND = 128 * 1024 - 1  # Linux's limit on one argument
# There is no terminal, and nobody to answer a question.
_UNATTENDED = {"PATH": os.defpath, "TERM": "dumb", "PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}


class Completed(NamedTuple):
    exit_code: int
    output: str  # stdout and stderr as they came; bounded, and free of secrets
    seconds: float
    timed_out: bool = False
    hint: str = ""  # when the sandbox is why it failed: that, and what would allow it
    started: bool = True


def run(command: str, site: Site, layout: Layout, timeout: float, stop: Stop) -> Completed:
    """Blocks until the command and all that it started have ended. The calling thread must outlive it.

    Raises OSError if the disk is too full for it to start.
    """
    if stop.is_set():
        return Completed(STOPPED, "", 0)
    started = time.monotonic()
    environment = _UNATTENDED | site.environment
    environment.pop(WITHHELD, None)
    capture = Capture(site.output_bytes // 2, site.secrets)
    arguments = [_bash(environment["PATH"]), "-o", "pipefail", "-c", "--", command]
    launch = bubblewrap.run if site.confinement == "bubblewrap" else fallback.run
    try:
        _check(command)
        ending, code = launch(Job(arguments, environment, capture, started + timeout, stop), site, layout)
    except (LaunchError, OSError) as error:
        if os.strerror(errno.ENOSPC) in str(error):  # no fault of the command's, and worth waiting out
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        output = conceal(f"The command did not start: {error}", site.secrets)
        return Completed(NOT_STARTED, output, time.monotonic() - started, started=False)
    seconds, output = time.monotonic() - started, capture.text()
    code = {"exited": code, "timed_out": TIMED_OUT, "stopped": STOPPED}[ending]
    hint = hints.explain(command, output, site, layout) if code and ending != "stopped" else ""
    return Completed(code, output, seconds, ending == "timed_out", hint)


def _check(command: str) -> None:
    if "\0" in command:
        raise LaunchError(r"it holds a NUL character. Write one as printf '\0'.")
    try:
        size = len(os.fsencode(command))
    except UnicodeEncodeError:
        raise LaunchError("it holds half of a surrogate pair. Send the character itself.") from None
    if size > _LONGEST_COMMAND:
        raise LaunchError(f"it is over {_LONGEST_COMMAND:,} bytes. Put it in a file, and run that.")


@lru_cache(maxsize=32)
def _bash(search_path: str) -> str:
    """The submitter's, since the system's own is missing on NixOS and very old on macOS."""
    found = shutil.which("bash", path=search_path)
    return found if found and os.path.isabs(found) else "/bin/bash"
