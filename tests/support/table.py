"""Plays a turn in memory: the real state machine and judge, against a scripted model and toy files.

A toy command is `set PATH TEXT`, `has PATH TEXT` (exits 1 unless the file holds that), or anything else,
which prints its own last word.
"""

import json

from actors.judge.examination import examine
from actors.planner.commands import open_command
from actors.planner.machine import Begun, Setting, decide
from actors.planner.state import TurnState
from p4proto.events import Operation, UserMessage
from p4proto.evidence import CheckRun, Effect, Reply, Stream
from p4proto.messages.executor import (
    Changes,
    Checked,
    Close,
    Closed,
    Inspect,
    Open,
    Opened,
    Ran,
    RunChecks,
    RunTool,
)
from p4proto.messages.judge import Examine
from p4proto.messages.lock import Generate, Generated
from p4proto.task import Endpoint, ModelChoice, Private, Task


def say(content="", **stream):
    return Reply(content=content, stream=Stream(**{"done_reason": "stop"} | stream))


def act(tool, /, **args):
    return say(json.dumps({"tool_name": tool, "tool_args": args}))


def run(command):
    return act("run_command", command=command)


def contract(*checks):
    return act("task_contract", intent="Do it", done_when=[{"condition": "So", "check": c} for c in checks])


FINISH = act("finish", final_answer="Done.")
OK = say('{"verdict": "ok", "status": "success"}')
NG = say('{"verdict": "ng", "rationale": "Nothing shows that."}')


def make_task(window=32768, **fields):
    model = ModelChoice(name="toy", context_tokens=window)
    usual = {"turn_id": "t1", "session": "s", "project": "/toy", "text": "Do the work"}
    models = dict.fromkeys(("model", "judge_model", "observer_model"), model)
    return Task(**usual | models | {"server": Endpoint(api="ollama", url="http://toy")} | fields)


class Table:
    """Answers for the executor and the lock actor. A script's last reply repeats for ever."""

    def __init__(self, replies, verdicts=(OK,), files=None):
        self.scripts = {"planner": replies, "judge": verdicts}
        self.start = dict(files or {})
        self.files = dict(self.start)
        self.requests = []
        self.commands = []
        self.landed = False

    def sent(self, role="planner"):
        return [request for request in self.requests if request.role == role]

    @property
    def changed(self):
        return sorted(path for path, text in self.files.items() if text != self.start.get(path))

    def answer(self, message):
        match message:
            case Generate():
                return Generated(reply=self._generate(message))
            case Open():
                return Opened(listing=" ".join(self.files), carried=["a"] if message.site.carry_from else [])
            case RunTool():
                return Ran(effect=self._use(message.tool_name, message.tool_args))
            case RunChecks():
                files = self.files | {path: self.start.get(path) for path in message.originals}
                return Checked(runs=[self._check(check, files) for check in message.checks])
            case Inspect():
                files = {path: "modified" if path in self.start else "added" for path in self.changed}
                return Changes(files=files, missing=[p for p in message.required if p not in self.files])
            case Close():
                self.landed |= message.land
                return Closed(changed_files=self.changed, applied=self.landed and bool(self.changed))
            case Examine():
                return self.converse(examine(message))

    def converse(self, dialogue):
        answers = None
        try:
            while True:
                answers = [self.answer(request.message) for request in dialogue.send(answers)]
        except StopIteration as end:
            return end.value

    def _generate(self, request):
        self.requests.append(request)
        tokens = sum(len(text) for _, text in request.messages) // 4
        if tokens > request.model.context_tokens:
            return say(ending="overflow")
        script = self.scripts[request.role]
        reply = script[min(request.number, len(script)) - 1]
        return reply.model_copy(update={"stream": reply.stream.model_copy(update={"prompt_tokens": tokens})})

    def _check(self, check, files):
        _, path, text = check.command.split()
        return CheckRun(command=check.command, source=check.source, exit_code=int(files.get(path) != text))

    def _use(self, tool, args):
        if tool == "read_file":
            return Effect(ok=args["path"] in self.files, output=self.files.get(args["path"], "No such file."))
        words = args["command"].split() if tool == "run_command" else ["set", args["path"], args["content"]]
        self.commands.append(" ".join(words))
        if words[0] == "set":
            self.files[words[1]] = words[2]
        failed = words[0] == "has" and self.files.get(words[1]) != words[2]
        return Effect(
            ok=not failed,
            output=words[-1],
            exit_code=int(failed) if tool == "run_command" else None,
            files_state=json.dumps(self.files, sort_keys=True) if self.changed else "",
            changed_files=self.changed,
        )


class Game:
    def __init__(self, table, history=(), **task):
        self.table, self.task = table, make_task(**task)
        self.events = [UserMessage(text=self.task.text, task=self.task), Operation(status="queued")]
        self.state = TurnState.of(self.task, self.events)
        self.setting = Setting(list(history), {})
        self.happen(Begun())

    @property
    def command(self):
        return open_command(self.state, Private(), "executor-1")

    def happen(self, happening):
        self.events += decide(self.state, happening, self.setting, now=len(self.events))

    def step(self):
        self.happen(self.table.answer(self.command.message))

    def until(self, phase):
        while self.state.phase != phase:
            assert len(self.events) < 5000, "the turn does not end"
            self.step()
        return self

    @property
    def outcome(self):
        return self.events[-1].status, self.events[-1].reason

    @property
    def oks(self):
        return [event.ok for event in self.of("tool_result")]

    def of(self, kind, **fields):
        found = (event for event in self.events if event.type == kind)
        return [each for each in found if all(getattr(each, name) == value for name, value in fields.items())]

    def directives(self, policy):
        notes = self.of("system_note", policy=policy)
        return [note.directive for note in notes if note.directive != "record"]

    def prompt(self, number=-1, role="planner"):
        return "\n".join(text for _, text in self.table.sent(role)[number].messages)


def play(*replies, verdicts=(OK,), files=None, **task):
    return Game(Table(replies, verdicts, files), **task).until("ended")
