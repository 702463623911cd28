"""Which events the observer hears about."""

from collections.abc import Iterator
from typing import Any

from actors.common.calls import describe
from actors.common.clip import clip
from actors.planner.state import TurnState
from p4proto.events import AssistantMessage, Event, SystemNote, ToolResult
from p4proto.messages.observer import Happened

EXCERPT = 400


def remarks(
    state: TurnState, events: list[Event], api_key: str | None, earlier: int = 0
) -> Iterator[Happened]:
    if not state.task.runtime.observer_enabled:
        return
    said = ""
    for event in events:
        subject: dict[str, Any] = {}
        match event:
            case AssistantMessage(role="planner"):
                said = event.content or event.thinking or "".join(map(str, event.tool_calls))
                if state.task.plain and event.prompt:
                    subject = {"what": "plain_reply", "excerpt": said}
            case SystemNote(code="llm_output_issue") if said.strip():  # no output, no commentary
                subject = {"what": "parse_issue", "excerpt": f"{event.reason_code}: {said}"}
            case ToolResult() if state.frames.call:
                subject = {"what": "tool_result", "excerpt": f"{describe(state.frames.call)}\n{event.output}"}
            case SystemNote(code="finish_blocked"):
                subject = {"what": "blocked_finish", "excerpt": event.text}
        if subject:
            yield Happened(
                task=state.task,
                api_key=api_key,
                what=subject["what"],
                excerpt=clip(subject["excerpt"], EXCERPT),
                earlier=earlier,
                step=event.step,
                frame_id=event.frame_id,
                prompt=state.frame.prompt,
            )
            earlier += 1
