"""How a turn ends: the judge's finding, the landing of the changes, and the last events."""

from actors.common.clip import some
from actors.planner.draft import Draft
from actors.planner.harness.controller import govern
from actors.planner.harness.directives import Steer
from actors.planner.harness.signals import FinishRefused
from p4proto.events import ActivityUpdate, AssistantMessage, Finished, Operation, Outcome, SystemNote
from p4proto.messages.executor import Closed
from p4proto.messages.judge import Finding
from p4proto.messages.runtime import Failure


def on_finding(draft: Draft, finding: Finding) -> None:
    state = draft.state
    assert state.frames.call, "a finding answers a finish"
    draft.add(ActivityUpdate(activity="checked", text="Checks on the final files", runs=finding.runs or None))
    for hearing in finding.hearings:
        asked = hearing.model_dump(include={"number", "prompt_length", "question"})
        draft.add(AssistantMessage(**dict(hearing.reply), **asked, role="judge"))
        draft.add(SystemNote(code="verdict", reason_code=hearing.result, text=f"The judge: {hearing.result}"))
    draft.tell_user(*finding.notices)
    if finding.refusal == "judge_unavailable":
        draft.block(finding.refusal, finding.detail)
    elif finding.refusal:
        draft.add(SystemNote(code="finish_blocked", reason_code=finding.refusal, text=finding.detail))
        ruling = govern(draft, FinishRefused(finding.refusal, finding.detail, finding.advice))
        if not any(isinstance(directive, Steer) for _, directive in ruling):  # nobody gives it another try
            draft.block(finding.refusal, finding.detail)
    elif state.steers_told == len(state.steers):
        answer = state.frames.call.tool_args["final_answer"]
        draft.close(Outcome(status="success", answer=answer, verified_by=finding.verified_by), finding.checks)


def on_closed(draft: Draft, closed: Closed) -> None:
    state = draft.state
    assert state.outcome, "only a closing turn is closed"
    if closed.runs:
        draft.add(ActivityUpdate(activity="checked", text="Checks on the merged files", runs=closed.runs))
    if state.steers_told < len(state.steers):
        draft.tell_user("The turn ended before the model could read your last instruction.")
    if state.carried and not (state.ledger.files_state or closed.changed_files):
        draft.tell_user(
            f"This turn changed nothing, so the work of turn {state.carry_from}, which it started from, is "
            f"still not in the project. `p4 apply {state.carry_from}` brings it in."
        )
    outcome = state.outcome
    if outcome.status == "success" and not closed.applied:
        outcome = _why_not_landed(closed, state.interrupted) or outcome
    _finish(draft, outcome, closed)


def on_failure(draft: Draft, failure: Failure) -> None:
    """An actor could not do what the turn needs."""
    state = draft.state
    if state.outcome is None:
        draft.fail("crashed", failure.text)
        return
    broken = Outcome(status="failed", reason="crashed", detail=failure.text)
    draft.tell_user(f"The turn's workspace could not be closed: {failure.text}")
    outcome = broken if state.outcome.status == "success" else state.outcome
    _finish(draft, outcome, Closed(changed_files=state.ledger.changed_files))


def _why_not_landed(closed: Closed, interrupted: bool) -> Outcome | None:
    """Why work that passed did not reach the project, if it was meant to."""
    if interrupted:
        return Outcome(status="failed", reason="cancelled", detail="The turn was cancelled.")
    if closed.clashes:
        detail = f"The project changed meanwhile, and clashes with this work in {some(closed.clashes)}."
        return Outcome(status="blocked", reason="conflict", detail=detail)
    if failed := [f"`{run.command}`" for run in closed.runs if run.exit_code]:
        detail = f"The project changed meanwhile, and {some(failed)} fails on the merged files."
        return Outcome(status="blocked", reason="check_failed", detail=detail)
    if closed.error:
        return Outcome(status="failed", reason="crashed", detail=closed.error)
    return None


def _finish(draft: Draft, outcome: Outcome, closed: Closed) -> None:
    state = draft.state
    runs = state.ledger.runs
    draft.add(Operation(status=outcome.status))
    draft.add(
        Finished(
            **dict(outcome),
            changed_files=closed.changed_files,
            applied=closed.applied,
            checks=[runs[check.command] for check in state.contract if check.command in runs],
            contract=state.contract,
            steps=state.step,
            frame=state.frames.root.state(open=False),
        )
    )
