"""Starting a command's launcher and following it to its end, whatever confines it."""

import os
import select
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, Literal, NamedTuple

from actors.executor.sandbox.output import Capture

Ending = Literal["exited", "timed_out", "stopped"]
_CHUNK = 1 << 16
_MOST_LEFT_IN_A_PIPE = 1 << 20


class Stop:
    """A flag that any thread may set, and that wakes the one following a command."""

    def __init__(self) -> None:
        self._lock, self._set = threading.Lock(), False
        self._reader, self._writer = os.pipe()
        for end in (self._reader, self._writer):
            weakref.finalize(self, os.close, end)

    def set(self) -> None:
        with self._lock:
            if not self._set:
                self._set = True
                os.write(self._writer, b"!")

    def is_set(self) -> bool:
        return self._set

    def fileno(self) -> int:
        return self._reader


class LaunchError(Exception):
    """The command did not start. The text says why."""


class Job(NamedTuple):
    """One command, with what every confinement needs to run it."""

    arguments: list[str]
    environment: dict[str, str]
    capture: Capture
    deadline: float  # by time.monotonic
    stop: Stop


class Pipes(ExitStack):
    """Makes pipes, and closes those that are still open at its exit."""

    def make(self) -> tuple[BinaryIO, BinaryIO]:
        reader, writer = os.pipe()
        return self.enter_context(open(reader, "rb", 0)), self.enter_context(open(writer, "wb", 0))


def send(pipe: BinaryIO, data: bytes) -> None:
    """A launcher that has died says why on its stderr, so a broken pipe is no news."""
    with suppress(BrokenPipeError):
        while data:
            data = data[pipe.write(data) :]


def start(
    arguments: Sequence[str],
    stdin: BinaryIO,
    stdout: BinaryIO,
    stderr: BinaryIO,
    *others: BinaryIO,
    before_exec: Callable[[], None] | None = None,
) -> subprocess.Popen[bytes]:
    """Starts a launcher in a session of its own, so with no terminal, and gives these pipe ends up to it.

    It gets no environment: the command's could have it load a library that the model wrote.
    """
    process = subprocess.Popen(
        arguments,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        pass_fds=[end.fileno() for end in others],
        env={},
        cwd="/",
        start_new_session=True,
        preexec_fn=before_exec,
    )
    for end in (stdin, stdout, stderr, *others):
        end.close()
    return process


def follow(output: BinaryIO, alive: BinaryIO, job: Job) -> Ending:
    """Collects output until `alive` closes. Only the launcher holds that; any child may hold `output`."""
    poller = select.poll()
    poller.register(output, select.POLLIN)
    poller.register(alive, select.POLLIN)
    poller.register(job.stop, select.POLLIN)
    while (left := job.deadline - time.monotonic()) > 0:
        ready = dict(poller.poll(min(left, 3600) * 1000))
        if job.stop.fileno() in ready:
            return "stopped"
        if alive.fileno() in ready and not alive.read(_CHUNK):
            return "exited"
        if output.fileno() in ready:
            if chunk := output.read(_CHUNK):
                job.capture.add(chunk)
            else:
                poller.unregister(output)
    return "timed_out"


def leftover(pipe: BinaryIO) -> bytes:
    """What is in the pipe now, without waiting for its writers."""
    os.set_blocking(pipe.fileno(), False)
    return pipe.read(_MOST_LEFT_IN_A_PIPE) or b""


def reap(process: subprocess.Popen[bytes]) -> int:
    """Kills what is left of a launcher's process group, and returns its exit code as a shell would."""
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        os.killpg(process.pid, signal.SIGKILL)
    code = process.wait()
    return code if code >= 0 else 128 - code
