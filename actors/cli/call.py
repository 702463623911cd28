"""One call of the command: its arguments, its screens, and its way to the runtime and the logs."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from actors.cli.parser import program
from actors.cli.screen import Screen
from actors.cli.text import Line
from p4proto.errors import UsageError
from p4proto.paths import Root

if TYPE_CHECKING:  # these are slow to import, and most commands need only one
    from broker.client import Client
    from broker.index import Index, Row

# -E and -P keep PYTHONPATH and the current folder off sys.path: a project may have a `broker` of its own.
PYTHON = [sys.executable, "-E", "-P"]
RUNTIME = [*PYTHON, "-m", "actors.cli.runtime"]
INTERRUPTED, PIPE_CLOSED = 130, 141  # the exit codes that a shell gives for SIGINT and SIGPIPE


class Call:
    def __init__(self, args: Namespace, out: Screen, err: Screen) -> None:
        self.args, self.out, self.err = args, out, err

    @cached_property
    def root(self) -> Root:
        try:
            return Root.locate(self.args.root)
        except (FileNotFoundError, RuntimeError) as error:
            raise UsageError(f"Cannot find P4's root ({error}). Give --root a full path.") from error

    @cached_property
    def project(self) -> str:
        try:
            folder = os.path.realpath(os.path.expanduser(self.args.project or "."))
        except FileNotFoundError as error:
            raise UsageError("The current folder has been deleted. Change to the project's.") from error
        if not os.path.isdir(folder):
            raise UsageError(f"{folder} is not a folder. Give --project the project's folder.")
        return folder

    def connect(self, workers: int | None = None) -> "Client":
        """Starts the runtime if there is none."""
        from broker.launcher import ensure_runtime, revive_runtime

        ensure_runtime(self.root, RUNTIME, workers)
        from broker.client import Client  # only now, so that ZeroMQ loads while the actors start

        return Client(self.root, revive=lambda: revive_runtime(self.root, RUNTIME))

    def index(self) -> "Index":
        from broker.index import Index

        return Index.for_reading(self.root)

    def find_turn(self) -> "Row":
        prefix = self.args.turn
        if prefix is not None and not prefix.strip():  # an unset shell variable must not mean the latest
            raise UsageError("TURN is empty. Give a turn's id; `p4 status` lists them.")
        return self.index().find(prefix and prefix.strip().lower(), "" if prefix else self.project)

    def answer(self, value: object, lines: Iterable[Line]) -> None:
        """Prints the command's result, in whichever form was asked for."""
        if self.args.json:
            self.out.show_json(value)
        else:
            self.out.show(*lines)

    def command(self, *words: str) -> str:
        """Another command on the same root, as the user would type it."""
        from shlex import join

        return join([program(), *(["--root", str(self.root.path)] if self.args.root else []), *words])
