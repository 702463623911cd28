"""Consults the policies and enacts what they say. It alone turns directives into state, by logging them."""

from actors.planner.draft import Draft
from actors.planner.harness.directives import Block, Compact, Directive, Inject, Ruling, Steer, blocker, merge
from actors.planner.harness.signals import Compacted, Signal
from actors.planner.mechanisms.compaction import latest_steps
from actors.planner.policies import POLICIES
from actors.planner.state import TurnState
from p4proto.base import Chat
from p4proto.events import SystemNote


def govern(draft: Draft, signal: Signal) -> Ruling:
    ruling = consult(draft.state, signal)
    enact(draft, ruling)
    return ruling


def consult(state: TurnState, signal: Signal) -> Ruling:
    answers: list[tuple[str, Directive]] = []
    for name, policy in POLICIES.items():
        settings = getattr(state.task.policies, name, None)
        if settings and not settings.enabled:
            continue
        try:
            answers += [(name, directive) for directive in policy(state, signal)]
        except Exception as error:  # a broken guard must not wave the action through
            text = f"P4's {name} policy broke ({error!r}). Try another action."
            answers.append((name, Block("policy_error", text)))
    return merge(answers, state.tally.injected)


def enact(draft: Draft, ruling: Ruling) -> None:
    for policy, directive in ruling:
        frame = draft.state.frame
        keep: int | None = None
        prompt: list[Chat] = []
        if isinstance(directive, Compact):
            keep, prompt = frame.opening, latest_steps(frame, directive.keep_tokens)
        elif isinstance(directive, Steer | Inject):
            prompt = [("user", directive.text)]
        kind = type(directive).__name__.lower()
        note = {"policy": policy, "directive": kind, "reason_code": directive.reason, "text": directive.text}
        draft.add(SystemNote.model_validate({"code": "policy", "keep": keep, "prompt": prompt} | note))
        if isinstance(directive, Compact):
            govern(draft, Compacted())
    if (found := blocker(ruling)) and (block := found[1]).ends_turn:
        draft.block(block.ends_turn, block.text)
