"""What follows from an action: past the policies to the executor, or carried out here."""

from actors.common.clip import clip
from actors.planner import frames, prompt
from actors.planner.draft import Draft
from actors.planner.harness.controller import consult, enact, govern
from actors.planner.harness.directives import blocker
from actors.planner.harness.signals import AfterCall, BeforeCall
from actors.planner.limits import MAX_CHECKS
from actors.planner.mechanisms.shell import analyse
from p4proto.actions import (
    Action,
    Finish,
    GiveUp,
    OpenChildFrame,
    ReadFile,
    ReturnToParent,
    RunCommand,
    TaskContract,
)
from p4proto.events import ActivityUpdate, PlanningNote, ToolCall, ToolResult
from p4proto.evidence import Check, Effect

FILES_WITH_A_REMINDER = 2


def on_action(draft: Draft, action: Action) -> None:
    match action:
        case OpenChildFrame():
            frames.open_child(draft, action)
        case ReturnToParent():
            frames.return_to_parent(draft, action)
        case GiveUp():
            draft.add(ToolCall(tool_name=action.name, tool_args=action.arguments()))
            draft.block("gave_up", f"The model gave up: {action.reason}", answer=action.reason)
        case Finish():
            _finish(draft, action)
        case _:
            _call(draft, action)


def on_effect(draft: Draft, effect: Effect, policy: str = "") -> None:
    state, call = draft.state, draft.state.frames.call
    assert call, "an effect answers a call"
    text = prompt.result(effect)
    if call.tool_name == ReadFile.name and effect.ok:
        goal = state.frame.goal if len(state.seen) < FILES_WITH_A_REMINDER and not state.steers else ""
        text = prompt.file_text(call.tool_args["path"], effect.output, goal)
    result = ToolResult(**dict(effect), tool_name=call.tool_name, policy=policy, prompt=[("user", text)])
    before = state.ledger.pending, state.ledger.checks
    draft.add(result)
    if before != (state.ledger.pending, state.ledger.checks):
        _reflect(draft)
    govern(draft, AfterCall(call, result))


def _call(draft: Draft, action: Action) -> None:
    analysis, verifies = None, None
    if isinstance(action, RunCommand):
        analysis = analyse(action.command)
        checks = {check.command for check in draft.state.ledger.checks}
        verifies = analysis.verifies or action.command.strip() in checks
    draft.add(ToolCall(tool_name=action.name, tool_args=action.arguments(), verifies=verifies))
    ruling = consult(draft.state, BeforeCall(action, analysis))
    if found := blocker(ruling):
        policy, block = found
        on_effect(draft, Effect(ok=False, output=block.text), policy)
    enact(draft, ruling)
    if not found and isinstance(action, TaskContract):
        _agree(draft, action)


def _agree(draft: Draft, contract: TaskContract) -> None:
    checks = [
        Check(command=each.check.strip(), source="model", condition=each.condition)
        for each in contract.done_when
    ]
    if fault := _fault_of(checks):
        on_effect(draft, Effect(ok=False, output=f"{fault} Send task_contract again."))
        return
    draft.add(ActivityUpdate(activity="contract", text=contract.intent, checks=checks))
    on_effect(draft, Effect(ok=True, output="Agreed: " + "; ".join(check.command for check in checks)))
    _reflect(draft)


def _fault_of(checks: list[Check]) -> str:
    if len(checks) > MAX_CHECKS:
        return f"A contract has at most {MAX_CHECKS} checks."
    for check in checks:
        if check.command.startswith("<") and check.command.endswith(">"):
            return "Put a real shell command in check."
        if not analyse(check.command).can_fail:
            return f"`{clip(check.command, 80)}` cannot fail, so it proves nothing. Use a test, or grep -q."
    return ""


def _reflect(draft: Draft) -> None:
    text = prompt.reflection(draft.state.ledger)
    if text and text != draft.state.reflection:
        draft.add(PlanningNote(text=text, prompt=[("user", text)]))


def _finish(draft: Draft, action: Finish) -> None:
    state = draft.state
    draft.add(ToolCall(tool_name=action.name, tool_args=action.arguments()))
    if state.frame.depth:
        draft.tell_model("refused", "This is a subtask. End it with return_to_parent.", "finish_in_child")
    elif state.steers_told < len(state.steers):
        draft.tell_model("refused", "Not yet: there is a new instruction.", "steer_pending")
    else:
        draft.add(ActivityUpdate(activity="judging", text="Checking the result"))
