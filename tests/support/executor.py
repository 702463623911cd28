"""An executor on a Link with no sockets, and a project for it to work on."""

import itertools
import os
import stat
import subprocess
import threading
import time

from actors.executor.actor import Executor
from broker.link import Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.evidence import Check
from p4proto.messages.executor import Apply, Close, Diff, Inspect, Open, RunChecks, RunTool, Site, Undo
from p4proto.messages.runtime import Done
from p4proto.paths import Root

PATIENCE = 30


class Wire:
    """Stands for the broker and for everyone who asks. A second Wire on a root is a second executor."""

    def __init__(self, root):
        self.answers, self.notes, self.broker_is_up = {}, [], True
        self._ids, self._woken = itertools.count(), threading.Event()
        self.link = Link("executor-1", os.getpid(), self._take, time.monotonic, self._woken.set)
        self.executor = Executor(self.link, root)

    def send(self, message):
        id = str(next(self._ids))
        self.link.receive(Envelope("executor-1", "test", id, False, message.encode()))
        return id

    def answer(self, id):
        self.until(lambda: id in self.answers)
        return self.answers.pop(id)

    def ask(self, message):
        return self.answer(self.send(message))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            self._woken.clear()
            self.link.run_due()
            if condition():
                return
            assert time.monotonic() < deadline, "timed out"
            self._woken.wait(0.01)

    def _take(self, envelope):
        message = Message.decode(envelope.body)
        if envelope.is_answer:
            self.answers[envelope.id] = message
        elif self.broker_is_up:
            self.notes.append(message.event)
            reply = Envelope(envelope.sender, "broker", envelope.id, True, Done().encode())
            self.link.post(lambda: self.link.receive(reply))


class Turn:
    def __init__(self, wire, site):
        self.wire, self.site, self.id = wire, site, site.turn_id
        self._steps = itertools.count(1)

    def call(self, name, **arguments):
        return RunTool(
            site=self.site, step=next(self._steps), issued=time.time(), tool_name=name, tool_args=arguments
        )

    def tool(self, name, **arguments):
        answer = self.wire.ask(self.call(name, **arguments))
        assert hasattr(answer, "effect"), answer
        return answer.effect

    def sh(self, command):
        effect = self.tool("run_command", command=command)
        assert effect.ok, effect.output
        return effect

    def passes(self, *commands, originals=()):
        answer = self.wire.ask(RunChecks(site=self.site, checks=checks(*commands), originals=list(originals)))
        assert hasattr(answer, "runs"), answer
        return all(run.exit_code == 0 for run in answer.runs)

    def inspect(self, diff_bytes=10_000, **fields):
        return self.wire.ask(Inspect(site=self.site, diff_bytes=diff_bytes, **fields))

    def closing(self, *commands, land=True):
        return Close(site=self.site, land=land, checks=checks(*commands))

    def close(self, *commands, land=True):
        return self.wire.ask(self.closing(*commands, land=land))

    def diff(self):
        return self.wire.ask(Diff(turn_id=self.id, project=self.site.project)).diff

    def apply(self):
        return self.wire.ask(Apply(turn_id=self.id, project=self.site.project))

    def undo(self):
        return self.wire.ask(Undo(turn_id=self.id, project=self.site.project))


class Desk:
    def __init__(self, folder, project="project", root="root"):
        self.project, self.root, self.home = folder / project, Root(folder / root), folder / "home"
        self.project.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(exist_ok=True)
        self.root.create()
        self.wire, self.turns = Wire(self.root), []

    def turn(self, **fields):
        """One that has not been opened."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "XDG_CONFIG_HOME": ""}
        site = Site(
            turn_id=f"t{len(self.turns)}", project=str(self.project), environment=environment, **fields
        )
        self.turns.append(Turn(self.wire, site))
        return self.turns[-1]

    def open(self, **fields):
        """One whose copy has been made."""
        turn = self.turn(**fields)
        turn.opened = self.wire.ask(Open(site=turn.site))
        turn.inspect()
        return turn

    def write(self, files):
        write(self.project, files)

    def read(self, path):
        file = self.project / path
        return file.read_bytes().decode() if file.exists() else None

    def clear(self):
        for turn in self.turns:
            turn.close(land=False)


def checks(*commands):
    return [Check(command=command, source="user") for command in commands]


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def git(folder, *arguments, **options):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, **{"check": True} | options
    )


def commit_all(folder):
    git(folder, "init", "-q", "--template=")
    git(folder, "add", "-f", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")


def tree(top):
    """Every byte and mode in a folder."""
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, top)] = mode, file.read()
            else:
                found[os.path.relpath(path, top)] = mode, stat.S_ISLNK(mode) and os.readlink(path)
    return found
