"""What a conversation remembers, and its slash commands. It knows nothing of how it is shown."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing

from actors.cli import changes, ending, request
from actors.cli.call import Call
from actors.cli.text import Line, line, pad
from broker.client import new_id
from broker.summary import has_unapplied_work
from p4proto.codec import Record
from p4proto.errors import RefusedError, UsageError

REMEMBERED_TURNS = 200
SLASH_COMMANDS = {
    "/diff": "show the latest changes",
    "/apply": "bring in changes that were kept out of the project",
    "/undo": "take the latest applied changes out",
    "/check": "list the checks; /check CMD adds one, /check clear drops them",
    "/model": "list the models; /model NAME picks one, /model auto lets P4",
    "/new": "start a new conversation",
    "/help": "show this",
    "/exit": "leave; a running turn goes on",
}
_KEYS = {
    "Enter": "send; while a turn runs, that steers it",
    "Alt-Enter": "start a new line, as does \\ before Enter",
    "Up, Down": "go through earlier messages; Ctrl-R searches them",
    "Ctrl-C": "stop the turn and stay",
    "Ctrl-D": "leave",
}
_SLASH = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)  # so "/etc/hosts is wrong" is a message


def is_command(text: str) -> bool:
    return bool(_SLASH.fullmatch(text))


def is_farewell(text: str) -> bool:
    command = _SLASH.fullmatch(text)
    return command is not None and command[1] in ("/exit", "/quit")


class Conversation:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.fields = {"session": _new_session(), "plain": call.args.plain} | request.task_fields(call)

    def obey(self, text: str) -> list[Line]:
        name, _, argument = re.sub(r"\s+", " ", text, count=1).partition(" ")
        if name not in SLASH_COMMANDS:
            raise UsageError(f"There is no command {name}. /help lists them.")
        handler: Callable[[str], Iterator[Line]] = getattr(self, f"_{name[1:]}")
        return list(handler(argument))

    def account(self, turn: Record) -> list[Line]:
        """What follows a turn's answer. A plain reply needs nothing."""
        if self.fields["plain"] and turn["status"] == "success":
            return []
        hint = "/diff shows the changes and /apply takes them." if has_unapplied_work(turn) else ""
        hint += " Say what to try next, and the work goes on from here." if turn["reason"] else ""
        return [line(), *ending.account(turn), *([line("  ", ("dim", hint.strip()))] if hint else [])]

    def turns(self) -> list[Record]:
        """This conversation's ended turns, oldest first."""
        with closing(self._call.index()) as index:
            return index.history(self.fields["session"], self.fields["project"], REMEMBERED_TURNS)

    def _diff(self, _: str) -> Iterator[Line]:
        with closing(self._call.index()) as index:
            running = [turn for turn in index.open_turns() if turn["session"] == self.fields["session"]]
        changed = [turn for turn in self.turns() + running if turn["changed_files"]]
        if not changed:
            raise RefusedError("No file has been changed in this conversation.")
        with closing(self._call.connect()) as client:
            yield from changes.highlighted(client.about_changes("Diff", changed[-1])["diff"])

    def _apply(self, _: str) -> Iterator[Line]:
        latest = [turn for turn in self.turns() if turn["changed_files"]][-1:]
        yield from self._move("Apply", [turn for turn in latest if not turn["applied"]])

    def _undo(self, _: str) -> Iterator[Line]:
        yield from self._move(
            "Undo", [turn for turn in self.turns() if turn["applied"] and turn["changed_files"]]
        )

    def _move(self, kind: str, candidates: list[Record]) -> list[Line]:
        if not candidates:
            raise RefusedError(f"There is nothing to {kind.lower()} in this conversation.")
        with closing(self._call.connect()) as client:
            return changes.move(client, kind, candidates[-1])[1]

    def _check(self, command: str) -> Iterator[Line]:
        checks = self.fields.get("check", [])
        if command == "clear":
            checks = []
        elif command and self.fields["plain"]:
            raise UsageError("A --plain conversation runs nothing. Start `p4 chat` without it.")
        elif command:
            checks = list(dict.fromkeys([*checks, command]))
        self.fields["check"] = checks
        if not checks:
            yield line("No checks but the project's in config.toml, if it has any. Add one with /check CMD.")
            return
        yield line("From the next message on, these must pass:")
        yield from (line("  ", ("cyan", check)) for check in checks)

    def _model(self, name: str) -> Iterator[Line]:
        from actors.cli.models import survey, wanted_by_role
        from p4proto.config import load_config

        named = None if name == "auto" else name or self.fields.get("model")
        config = load_config(self._call.root.config)
        with closing(self._call.connect()) as client:
            found = survey(client, config, wanted_by_role(config, named))
        self.fields["model"] = named
        using = found.roles["coding"]["name"] if named else "the model of each request's role"
        yield line(f"Using {using}.")
        if not name:
            yield line(("dim", "Installed: "), ("dim", ", ".join(found.installed)))

    def _new(self, _: str) -> Iterator[Line]:
        self.fields["session"] = _new_session()
        yield line("This is a new conversation. The checks and the model stay as they were.")

    def _help(self, _: str) -> Iterator[Line]:
        yield from (line(("cyan", pad(name, 11)), does) for name, does in SLASH_COMMANDS.items())
        yield line()
        yield from (line(("bold", pad(name, 11)), does) for name, does in _KEYS.items())


def _new_session() -> str:
    return f"chat-{new_id()[:8]}"
