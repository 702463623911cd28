"""What a compaction keeps, and what it says again."""

from actors.common.clip import clip, some
from actors.common.frames import Frame, estimate_tokens
from actors.common.memory import recite
from actors.planner.state import TurnState
from p4proto.base import Chat


def latest_steps(frame: Frame, room: float) -> list[Chat]:
    """As many whole steps as fit in `room` tokens. A step starts with the model's action."""
    start, used, scale = len(frame.prompt), 0.0, frame.scale
    for position in reversed(range(frame.opening, len(frame.prompt))):
        used += estimate_tokens([frame.prompt[position]]) * scale
        if used > room:
            break
        if frame.prompt[position][0] == "assistant":
            start = position
    return frame.prompt[start:]


def fixed_tokens(state: TurnState) -> float:
    """The size of a compacted prompt without its steps."""
    frame = state.frame
    opening = estimate_tokens(frame.prompt[: frame.opening]) * frame.scale
    return opening + estimate_tokens(("user", text) for text in reminders(state).values())


def has_old_steps(frame: Frame, room: float) -> bool:
    dropped = frame.prompt[frame.opening : len(frame.prompt) - len(latest_steps(frame, room))]
    return any(speaker == "assistant" for speaker, _ in dropped)


def reminders(state: TurnState) -> dict[str, str]:
    """By injection key. The protocol and the whole request are in the opening, which is never dropped."""
    ledger = state.ledger
    checks = [f"`{check.command}` ({ledger.standing(check).replace('_', ' ')})" for check in ledger.checks]
    parts = {
        "ledger": f"Older steps were dropped. Changed so far: {some(ledger.changed_files, 20) or 'none'}.",
        "memory": recite(state.frame.memory),
        "contract": checks and f"These must pass: {', '.join(checks)}",
        "request": "\n".join([f"Task: {clip(state.frame.goal, 600)}", *state.steers]),
    }
    return {key: text for key, text in parts.items() if text}
