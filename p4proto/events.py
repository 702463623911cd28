"""The events of a turn's log. Folding them in order gives all of the turn's state."""

from typing import Any, Literal, get_args

from pydantic import Field

from p4proto.base import Chat, Model
from p4proto.codec import LOG_VERSION, Record
from p4proto.evidence import Check, CheckRun, Effect, Reason, Reply, Status, VerifiedBy
from p4proto.task import Task


class Memory(Model):
    """What a frame has learnt, in a few lines that outlive a compaction."""

    observations: list[str] = []
    current_focus: str = ""
    unresolved_questions: list[str] = []
    avoid_repeating: list[str] = []


class FrameState(Model):
    frame_id: str
    parent_id: str | None = None
    depth: int = 0
    goal: str
    steps: int = 0
    open: bool = True
    memory: Memory = Field(default_factory=Memory)


class Outcome(Model):
    status: Status
    reason: Reason | None = None
    answer: str = ""
    detail: str = ""  # why it did not succeed, in plain words
    verified_by: VerifiedBy | None = None


class BaseEvent(Model):
    v: int = LOG_VERSION
    seq: int = 0  # the journal sets it
    time: float = 0  # seconds since 1970
    type: str
    turn_id: str = ""
    frame_id: str | None = None
    step: int | None = None
    llm_workspace: str | None = None

    # The log holds the model's prompt word for word. An event first cuts its frame's prompt to `keep`
    # messages, if that is set, and then adds `prompt`.
    keep: int | None = None
    prompt: list[Chat] = []

    def record(self) -> Record:
        """Leaves out what is empty, but never a field that the log's format promises."""
        fields = self.model_dump(exclude_none=True)
        return {key: value for key, value in fields.items() if value or key not in _OPTIONAL}


_OPTIONAL = frozenset(
    {
        "prompt",
        "tool_calls",
        "thinking",
        "interrupted",
        "guarded",
        "forgiven",
        "hint",
        "seen",
        "policy",
        "question",
    }
)


class UserMessage(BaseEvent):
    """The request, with the task that was made of it; or a steer."""

    type: Literal["user_message"] = "user_message"
    text: str
    task: Task | None = None
    mail_id: str | None = None


class AssistantMessage(Reply, BaseEvent):
    type: Literal["assistant_message"] = "assistant_message"
    role: Literal["planner", "judge"] = "planner"
    number: int
    prompt_length: int = 0  # how many of the frame's messages the request held
    question: str = ""  # what the judge's request added to them


class ToolCall(BaseEvent):
    type: Literal["tool_call"] = "tool_call"
    tool_name: str
    tool_args: dict[str, Any]
    verifies: bool | None = None  # a command that runs a test, build or lint, or one of the checks


class ToolResult(Effect, BaseEvent):
    type: Literal["tool_result"] = "tool_result"
    tool_name: str
    policy: str = ""  # the one that blocked the call


class SystemNote(BaseEvent):
    """docs/events-and-messages.md lists the codes."""

    type: Literal["system_note"] = "system_note"
    code: str
    reason_code: str = ""
    text: str = ""
    policy: str = ""
    directive: str | None = None
    raw_output_is_machine_json: bool | None = None


class PlanningNote(BaseEvent):
    type: Literal["planning_note"] = "planning_note"
    text: str


class ObserverNote(BaseEvent):
    type: Literal["observer_note"] = "observer_note"
    text: str


class ActivityUpdate(BaseEvent):
    """P4's own work, between the model's steps."""

    type: Literal["activity_update"] = "activity_update"
    activity: Literal["opened", "baseline", "contract", "judging", "checked", "closing"]
    text: str = ""
    checks: list[Check] | None = None  # opened: inherited. contract: the model's. closing: all in force
    carried: list[str] | None = None  # opened: the files that hold an earlier turn's unapplied work
    runs: list[CheckRun] | None = None  # baseline, checked
    outcome: Outcome | None = None  # closing


class Operation(BaseEvent):
    type: Literal["operation"] = "operation"
    status: Status
    carry_from: str | None = None


class FrameOpened(BaseEvent):
    type: Literal["frame_opened"] = "frame_opened"
    frame: FrameState


class FrameReturned(BaseEvent):
    type: Literal["frame_returned"] = "frame_returned"
    frame: FrameState
    forced: bool = False


class ChildReturn(BaseEvent):
    type: Literal["child_return"] = "child_return"
    child_id: str
    summary: str
    findings: list[str]


class Finished(Outcome, BaseEvent):
    type: Literal["finish"] = "finish"
    changed_files: list[str] = []
    applied: bool = False
    checks: list[CheckRun] = []  # the last run of each
    contract: list[Check] = []  # what a turn that takes up this work inherits
    steps: int = 0
    frame: FrameState | None = None  # the root frame


Event = (
    UserMessage
    | AssistantMessage
    | ToolCall
    | ToolResult
    | SystemNote
    | PlanningNote
    | ObserverNote
    | ActivityUpdate
    | Operation
    | FrameOpened
    | FrameReturned
    | ChildReturn
    | Finished
)

_EVENT_TYPES: dict[str, type[Event]] = {kind.model_fields["type"].default: kind for kind in get_args(Event)}


def read_event(record: Record) -> Event:
    return _EVENT_TYPES[record["type"]].model_validate(record)
