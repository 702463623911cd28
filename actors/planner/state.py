"""All that a planner knows about its turn. It changes only by `apply`, so the log alone can rebuild it.

The phase says what the turn waits for:

    queued → opening → baseline → asking ⇄ acting
                                   ⇅
                                 judging          and from any of them → closing → ended
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from actors.common.frames import Frame, Frames
from actors.common.ledger import Ledger
from actors.planner.harness.tally import Tally
from p4proto.events import (
    ActivityUpdate,
    AssistantMessage,
    Event,
    Finished,
    Operation,
    Outcome,
    PlanningNote,
    SystemNote,
    ToolCall,
    ToolResult,
    UserMessage,
)
from p4proto.evidence import Check, Seen
from p4proto.task import Task

Phase = Literal["queued", "opening", "baseline", "asking", "acting", "judging", "closing", "ended"]


@dataclass
class Repairs:
    """How the next request should differ, after replies that could not be used."""

    in_a_row: int = 0
    cuts: int = 0  # each doubles the budget for the rest of the turn
    ran_away: bool = False


@dataclass
class TurnState:
    task: Task
    length: int = 0  # events so far
    phase: Phase = "queued"
    started: float = 0
    workspace: str | None = None
    carry_from: str | None = None
    carried: bool = False  # that turn's work did fit the project

    frames: Frames = field(default_factory=Frames)
    ledger: Ledger = field(default_factory=Ledger)
    tally: Tally = field(default_factory=Tally)
    repairs: Repairs = field(default_factory=Repairs)

    step: int = 0
    requests: dict[str, int] = field(default_factory=lambda: {"planner": 0, "judge": 0})
    seen: dict[str, Seen] = field(default_factory=dict)  # for the read guard
    reflection: str = ""
    refusal: str = ""  # why the step just taken, a finish, was refused
    rejected_state: str | None = None  # of the files, when the judge last said ng

    mail_read: set[str] = field(default_factory=set)
    steers: list[str] = field(default_factory=list)
    steers_told: int = 0

    outcome: Outcome | None = None
    contract: list[Check] = field(default_factory=list)  # the checks in force at the end
    interrupted: bool = False  # cancelled while closing

    @classmethod
    def of(cls, task: Task, events: Iterable[Event]) -> "TurnState":
        state = cls(task)
        for event in events:
            state.apply(event)
        return state

    @property
    def frame(self) -> Frame:
        return self.frames.current

    def apply(self, event: Event) -> None:
        self.length += 1
        for part in (self.frames, self.ledger, self.tally):
            part.apply(event)
        match event:
            case UserMessage(mail_id=None):
                self.workspace = event.llm_workspace
            case UserMessage(mail_id=str(mail_id)):
                self.mail_read.add(mail_id)
                self.steers.append(event.text)
            case Operation(status="running"):
                self.started, self.carry_from = event.time, event.carry_from
                self.phase = "asking" if self.task.plain else "opening"
            case AssistantMessage():
                self._apply_reply(event)
            case ToolCall():
                self.phase = "acting"
            case ToolResult():
                self.phase = "asking"
                self.seen |= event.seen
            case PlanningNote():
                self.reflection = event.text
            case ActivityUpdate():
                self._apply_activity(event)
            case SystemNote():
                self._apply_note(event)
            case Finished():
                self.phase = "ended"

    def _apply_reply(self, reply: AssistantMessage) -> None:
        self.requests[reply.role] = reply.number
        if reply.role != "planner":
            return
        if reply.prompt:
            self.step, self.refusal = self.step + 1, ""
            self.repairs = Repairs(cuts=self.repairs.cuts)
        elif reply.stream.ending in ("runaway", "unconfirmed"):
            self.repairs.ran_away = True

    def _apply_activity(self, update: ActivityUpdate) -> None:
        match update.activity:
            case "opened":
                self.carried = bool(update.carried)
                self.phase = "baseline" if self.task.checks else "asking"
            case "baseline" | "checked" if self.phase != "closing":
                self.phase = "asking"
            case "judging":
                self.phase = "judging"
            case "closing":
                self.phase, self.outcome, self.contract = "closing", update.outcome, update.checks or []

    def _apply_note(self, note: SystemNote) -> None:
        match note.code:
            case "llm_output_issue":
                self.repairs.in_a_row += 1
                self.repairs.cuts += note.reason_code == "length_truncated"
            case "refused":
                self.phase = "asking"
            case "steer":
                self.steers_told += 1
            case "finish_blocked":
                self.refusal = note.reason_code
            case "verdict" if note.reason_code == "ng":
                self.rejected_state = self.ledger.files_state
            case "interrupted":
                self.interrupted = True
