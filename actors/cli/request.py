"""From the user's words and options to a queued turn."""

import os
import signal
import sys
from contextlib import closing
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


class Submission:
    """While this is entered, Ctrl-C cancels the turn instead of leaving, and only a second one leaves.

    Leaving during the submit could strand a turn that is accepted a moment later.
    """

    def __init__(self, call: Call, client: "Client") -> None:
        from broker.client import new_id

        self._call, self._client, self._turn_id = call, client, new_id()
        self._is_accepted = self.interrupted = False

    def __enter__(self) -> "Submission":
        self._usual_handler = signal.signal(signal.SIGINT, self._on_interrupt)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        signal.signal(signal.SIGINT, self._usual_handler)
        if kind is KeyboardInterrupt:
            cancel = self._call.command("cancel", self._turn_id)
            self._call.err.show(line(f"The turn may still be open. Make sure with: {cancel}"))

    def send(self, fields: Record) -> Record:
        """Returns the fields of Accepted."""
        accepted = self._client.submit(turn_id=self._turn_id, patience=SUBMIT_SECONDS, **fields)
        self._is_accepted = True
        if self.interrupted:
            self._client.cancel(self._turn_id)
        return accepted

    def _on_interrupt(self, *_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.interrupted = True
        if self._is_accepted:
            with closing(self._call.connect()) as client:  # the other one is in the middle of a call
                client.cancel(self._turn_id)
