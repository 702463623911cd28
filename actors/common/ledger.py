"""The ledger: each contract, call and change of a turn, in order, and what they are evidence for."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from actors.common.calls import describe
from actors.common.clip import some
from p4proto.events import ActivityUpdate, Event, Finished, ToolCall, ToolResult, UserMessage
from p4proto.evidence import Check, CheckRun


class Entry(NamedTuple):
    step: int
    kind: Literal["contract", "revision", "call", "change", "check"]
    text: str
    ok: bool | None = None


class Evidence(NamedTuple):
    """The last time that a check ran."""

    step: int
    exit_code: int
    files_state: str  # it is void once the files are in any other state


@dataclass
class Ledger:
    entries: list[Entry] = field(default_factory=list)
    user_checks: list[Check] = field(default_factory=list)
    model_checks: list[Check] = field(default_factory=list)
    inherited: list[Check] = field(default_factory=list)
    dropped: list[Check] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by command
    runs: dict[str, CheckRun] = field(default_factory=dict)  # P4's own last run, by command
    commands_run: list[str] = field(default_factory=list)
    files_state: str = ""
    changed_files: list[str] = field(default_factory=list)
    pending: bool = False  # something changed, and nothing has verified it since
    call: ToolCall | None = None

    @property
    def own_checks(self) -> list[Check]:
        return unique(self.user_checks + self.model_checks)

    @property
    def checks(self) -> list[Check]:
        """Those in force. An earlier turn's come into force with this turn's first change."""
        return unique(self.own_checks + (self.inherited if self.changed_files else []))

    @property
    def has_contract(self) -> bool:
        return bool(self.own_checks or self.inherited)

    def standing(self, check: Check) -> Literal["not_run", "void", "passed", "failed"]:
        if not (evidence := self.evidence.get(check.command)):
            return "not_run"
        if evidence.files_state != self.files_state:
            return "void"
        return "failed" if evidence.exit_code else "passed"

    def apply(self, event: Event) -> None:
        step = event.step or 0
        match event:
            case UserMessage(task=task) if task and task.checks:
                self.user_checks = [Check(command=command, source="user") for command in task.checks]
                self.entries.append(Entry(step, "contract", "; ".join(task.checks)))
            case ActivityUpdate(activity="opened"):
                self.inherited = event.checks or []
            case ActivityUpdate(activity="contract"):
                self._agree(event.checks or [], step)
            case ActivityUpdate(activity="baseline"):
                failed = {run.command for run in event.runs or [] if run.exit_code}
                self.user_checks = [
                    check.model_copy(update={"failed_at_start": check.command in failed})
                    for check in self.user_checks
                ]
                self._note_runs(event.runs or [], step)
            case ActivityUpdate(activity="checked"):
                self._note_runs(event.runs or [], step)
            case ToolCall():
                self.call = event
            case ToolResult() if self.call:
                self._note_call(self.call, event, step)
            case Finished():
                self.changed_files = event.changed_files

    def _agree(self, checks: list[Check], step: int) -> None:
        commands = [check.command for check in checks]
        self.entries.append(Entry(step, "revision" if self.model_checks else "contract", "; ".join(commands)))
        self.dropped = [each for each in self.dropped + self.model_checks if each.command not in commands]
        self.model_checks = checks

    def _note_runs(self, runs: list[CheckRun], step: int) -> None:
        for run in runs:
            self.runs[run.command] = run
            self.evidence[run.command] = Evidence(step, run.exit_code, self.files_state)
            self.entries.append(Entry(step, "check", run.command, not run.exit_code))
        if runs and not any(run.exit_code for run in runs):
            self.pending = False

    def _note_call(self, call: ToolCall, result: ToolResult, step: int) -> None:
        self.entries.append(Entry(step, "call", describe(call), result.ok))
        if result.files_state not in (None, self.files_state):
            self.files_state, self.changed_files = result.files_state or "", result.changed_files or []
            self.pending = bool(self.changed_files)
            self.entries.append(Entry(step, "change", some(self.changed_files) or "back to the start"))
        if result.exit_code is not None:
            command = call.tool_args["command"].strip()
            self.commands_run.append(command)
            if any(check.command == command for check in self.checks):
                self.evidence[command] = Evidence(step, result.exit_code, self.files_state)
            if call.verifies and result.ok:
                self.pending = False


def unique(checks: list[Check]) -> list[Check]:
    """One for each command. The user's outranks the model's."""
    by_command: dict[str, Check] = {}
    for check in sorted(checks, key=lambda check: (check.source != "user", not check.failed_at_start)):
        by_command.setdefault(check.command, check)
    return [check for check in dict.fromkeys(checks) if by_command[check.command] == check]
