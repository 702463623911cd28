"""A program that runs one command where bubblewrap does not, and lets none of its processes outlive it.

Its stdin brings the command, and closes when the executor wants it ended or is dead. Its stderr closes
when all is over. Its argument is a descriptor on which to say why the command did not start.
"""

import marshal
import os
import select
import signal
import sys

if __package__:
    from actors.executor.sandbox import linux
else:  # run by path, so that no command waits for the rest of P4 to load
    import linux  # type: ignore[import-not-found, no-redef]

_OUTLASTED = (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)  # as from `kill 0`


def main() -> None:
    orders = marshal.load(sys.stdin.buffer)
    linux.adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in _OUTLASTED:
        signal.signal(number, lambda *_: None)
    shell = os.fork() or _exec_command(*orders)
    status = _wait(shell, woken)
    _end_descendants()
    if status is None:
        os.killpg(0, signal.SIGKILL)  # the executor may be gone, and macOS has no list of children
    else:
        code = os.waitstatus_to_exitcode(status)
        os._exit(code if code >= 0 else 128 - code)


def _exec_command(
    arguments: list[str],
    environment: dict[str, str],
    folder: str,
    grants: list[tuple[str, int]] | None,
    allow_network: bool,
) -> int:
    complaints = int(sys.argv[1])
    os.set_inheritable(complaints, False)
    try:
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(1, 2)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if grants is not None:
            linux.confine(grants, allow_network)
        os.execve(arguments[0], arguments, environment)
    except OSError as error:
        os.write(complaints, os.fsencode(str(error)))
        os._exit(1)


def _wait(shell: int, woken: int) -> int | None:
    """The shell's status, or None if stdin closes first."""
    while select.select([0, woken], [], [])[0] == [woken]:
        os.read(woken, 4096)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == shell:
                return ended[1]
    return None


def _end_descendants() -> None:
    """Each generation's death makes the next one this process's children."""
    while killed := [pid for pid in linux.children() if _kill(pid)]:
        for pid in killed:
            os.waitpid(pid, 0)


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except PermissionError:  # started through sudo
        return False
    return True


if __name__ == "__main__":
    main()
