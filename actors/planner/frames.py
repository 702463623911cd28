"""Opening and closing child frames. A parent learns nothing of a child but what it returns."""

from actors.planner import prompt
from actors.planner.draft import Draft
from actors.planner.limits import MAX_CHILD_STEPS, MAX_FRAME_DEPTH
from p4proto.actions import OpenChildFrame, ReturnToParent
from p4proto.base import Chat
from p4proto.events import ChildReturn, FrameOpened, FrameReturned, FrameState


def open_child(draft: Draft, action: OpenChildFrame) -> None:
    state, parent = draft.state, draft.state.frame
    if parent.depth >= MAX_FRAME_DEPTH:
        draft.tell_model("refused", "Subtasks cannot go deeper. Do this one here.", "frame_depth")
        return
    child = FrameState(
        frame_id=f"f{len(state.frames.all)}",
        parent_id=parent.frame_id,
        depth=parent.depth + 1,
        goal=action.goal,
    )
    text = "\n".join([*state.steers[: state.steers_told], prompt.subtask(action)])
    keep = state.frames.root.opening  # so the child starts from what the server has cached
    draft.add(FrameOpened(frame=child, frame_id=child.frame_id, keep=keep, prompt=[("user", text)]))


def return_to_parent(draft: Draft, action: ReturnToParent) -> None:
    if draft.state.frame.depth:
        _return(draft, action.summary, action.findings, forced=False)
    else:
        draft.tell_model("refused", "This is no subtask. When the task is done, send finish.", "no_parent")


def return_if_overdue(draft: Draft) -> None:
    while (frame := draft.state.frame).depth and frame.steps >= MAX_CHILD_STEPS:
        findings = [*frame.memory.observations, *frame.memory.unresolved_questions]
        _return(draft, f"stopped unfinished after {frame.steps} steps.", findings, forced=True)


def _return(draft: Draft, summary: str, findings: list[str], forced: bool) -> None:
    state, child = draft.state, draft.state.frame
    draft.add(FrameReturned(frame=child.state(open=False), forced=forced))
    # What the user said meanwhile was said to the child, and holds for the parent too.
    steers = state.steers[: state.steers_told]
    missed = [prompt.steer(text) for text in steers if not _has_heard(state.frame.prompt, text)]
    text = "\n".join([prompt.child_return(summary, findings), *missed])
    draft.add(
        ChildReturn(child_id=child.frame_id, summary=summary, findings=findings, prompt=[("user", text)])
    )


def _has_heard(messages: list[Chat], steer: str) -> bool:
    """Only whole lines count: a short steer, such as "finish", is part of many a sentence."""
    said = "".join(f"\n{text}\n" for speaker, text in messages if speaker == "user")
    return any(f"\n{form}\n" in said for form in (steer, prompt.steer(steer)))
