"""A turn seen from outside: what `p4 report`, `p4 status TURN` and the dashboard show of it."""

from collections.abc import Iterable

from actors.common.frames import Frames
from actors.common.ledger import Ledger
from actors.common.telemetry import Telemetry
from p4proto.codec import Record
from p4proto.events import AssistantMessage, Event, SystemNote, UserMessage, read_event
from p4proto.evidence import Check
from p4proto.task import Task


class Report:
    """Takes events one by one, so a live view need not read a log twice."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.task: Task | None = None
        self.frames, self.ledger, self.telemetry = Frames(), Ledger(), Telemetry()
        self._last_reply: AssistantMessage | None = None
        self._last_issue: Record | None = None
        for record in records:
            self.apply(read_event(record))

    def apply(self, event: Event) -> None:
        for part in (self.frames, self.ledger, self.telemetry):
            part.apply(event)
        match event:
            case UserMessage(task=task) if task:
                self.task = task
            case AssistantMessage():
                self._last_reply = event
            case SystemNote(code="llm_output_issue") if self._last_reply:
                reply = self._last_reply.model_dump(include={"content", "thinking", "tool_calls", "stream"})
                self._last_issue = {
                    "step": event.step,
                    "reason_code": event.reason_code,
                    "text": event.text,
                } | reply

    def inner_state(self) -> Record:
        """The frames with their working memory, the last parse issue, and the last stream's details."""
        return {
            "frames": [frame.state().model_dump() for frame in self.frames.all.values()],
            "last_parse_issue": self._last_issue,
            "last_stream": self._last_reply.stream.model_dump() if self._last_reply else None,
        }

    def figures(self) -> Record:
        counted = {name: value for name, value in vars(self.telemetry).items() if name != "created"}
        return counted | {
            "model": self.task.model.name if self.task else None,
            "context_tokens": self.task.model.context_tokens if self.task else None,
            "context_peak": max(self.telemetry.context_by_step.values(), default=0),
            "changed_files": self.ledger.changed_files,
            "verification_pending": self.ledger.pending,
        }

    def accounts(self) -> Record:
        """Each condition with its evidence, and the entries that led there."""
        return {
            "conditions": [self._condition(check) for check in self.ledger.checks],
            "entries": [entry._asdict() for entry in self.ledger.entries],
        }

    def _condition(self, check: Check) -> Record:
        evidence, run = self.ledger.evidence.get(check.command), self.ledger.runs.get(check.command)
        standing = self.ledger.standing(check)
        return check.model_dump() | {
            "standing": standing,
            "decisive": check.failed_at_start and standing == "passed",
            "step": evidence.step if evidence else None,
            "exit_code": evidence.exit_code if evidence else None,
            "output": run.output if run else "",  # of P4's own last run
        }
