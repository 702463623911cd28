"""From the user's words and options to a queued turn."""

import os
import signal
import sys
from typing import TYPE_CHECKING

from actors.cli.call import Call
from actors.cli.commands import TASK_OPTIONS
from actors.cli.text import line
from p4proto.codec import Record
from p4proto.errors import UsageError

if TYPE_CHECKING:
    from broker.client import Client

MAX_TEXT_BYTES = 1 << 20
SUBMIT_SECONDS = 60


def read_text(given: str) -> str:
    """A text argument, or all of stdin for `-`."""
    if given != "-":
        return given if given.isprintable() else as_text(os.fsencode(given), "The text")
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if sys.stdin else b""
    return as_text(data, "The text on stdin")


def as_text(data: bytes, subject: str) -> str:
    from p4proto.text import decode, unix_lines

    if len(data) > MAX_TEXT_BYTES:
        raise UsageError(f"{subject} is over 1 MB. Put it in a file of the project, and name that file.")
    try:
        return unix_lines(decode(data).text)
    except ValueError as error:
        raise UsageError(f"{subject} cannot be read: {str(error).rstrip('.')}. Give it as UTF-8.") from error


def filled(text: str, subject: str) -> str:
    if not text.strip():
        raise UsageError(f"{subject} is empty. Say in words what you want done.")
    return text.strip()


def task_fields(call: Call) -> Record:
    """The fields of Submit but its text. Options that were not given are left to the project's defaults."""
    names = (flag[2:].replace("-", "_") for flag, _ in TASK_OPTIONS if flag not in ("--detach", "--project"))
    given = {name: value for name in names if (value := getattr(call.args, name)) not in (None, False)}
    for name, value in given.items():
        if any(not str(each).strip() for each in (value if isinstance(value, list) else [value])):
            raise UsageError(f"--{name} is empty. Give it a value, or leave it out.")
    return given | {"project": call.project, "environment": dict(os.environ)}


def submit(call: Call, client: "Client", fields: Record) -> tuple[Record, bool]:
    """Returns Accepted, and whether Ctrl-C was pressed meanwhile, in which case the turn is cancelled.

    Leaving at once could strand a turn that is accepted a moment later, so the first Ctrl-C only waits.
    """
    from broker.client import new_id

    turn_id, interrupted = new_id(), False

    def defer(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        accepted = client.submit(turn_id=turn_id, patience=SUBMIT_SECONDS, **fields)
        if interrupted:
            client.cancel(turn_id)
    except KeyboardInterrupt:
        call.err.show(line(f"The turn may have been queued. Stop it with: {call.command('cancel', turn_id)}"))
        raise
    finally:
        signal.signal(signal.SIGINT, previous)
    return accepted, interrupted
