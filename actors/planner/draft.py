"""The events that one decision adds to a turn. They reach the log together or not at all."""

from typing import Any

from actors.planner.state import TurnState
from p4proto.actions import ACTIONS, Tool
from p4proto.events import ActivityUpdate, Event, Outcome, SystemNote, ToolResult
from p4proto.evidence import BlockedReason, Check, FailedReason


class Draft:
    def __init__(self, state: TurnState, now: float) -> None:
        self.state, self._now = state, now
        self.events: list[Event] = []

    def add(self, event: Event) -> None:
        """Applies the event at once, so the rest of the decision sees it."""
        state = self.state
        stamp: dict[str, Any] = {
            "turn_id": state.task.turn_id,
            "time": self._now,
            "frame_id": event.frame_id or state.frame.frame_id,
            "step": event.step or state.step or None,
            "llm_workspace": state.workspace,
        }
        event = event.model_copy(update=stamp)
        state.apply(event)
        self.events.append(event)

    def tell_user(self, *texts: str) -> None:
        for text in texts:
            self.add(SystemNote(code="notice", text=text))

    def tell_model(self, code: str, text: str, reason_code: str = "") -> None:
        self.add(SystemNote(code=code, reason_code=reason_code, text=text, prompt=[("user", text)]))

    def close(self, outcome: Outcome, checks: list[Check] | None = None) -> None:
        """The first outcome stands."""
        if self.state.outcome is None:
            call = self.state.frames.call
            if self.state.phase == "acting" and call and issubclass(ACTIONS[call.tool_name], Tool):
                self.add(ToolResult(tool_name=call.tool_name, ok=False, output="Stopped as the turn ended."))
            text = (
                "Applying the changes" if outcome.status == "success" and self.state.task.apply else "Closing"
            )
            checks = self.state.ledger.checks if checks is None else checks
            self.add(ActivityUpdate(activity="closing", text=text, outcome=outcome, checks=checks))

    def block(self, reason: BlockedReason, detail: str, answer: str = "") -> None:
        self.close(Outcome(status="blocked", reason=reason, detail=detail, answer=answer))

    def fail(self, reason: FailedReason, detail: str) -> None:
        self.close(Outcome(status="failed", reason=reason, detail=detail))
