"""The turn as a state machine: what happened goes in, and the events that follow from it come out.

Nothing here does I/O. `commands.open_command` reads off the state what to ask for next, so recovering a
turn is the same as running it: fold its log, and send the open command.
"""

from dataclasses import dataclass

from actors.common.secrets import conceal
from actors.planner import acting, ending, prompt, replying
from actors.planner.draft import Draft
from actors.planner.frames import return_if_overdue
from actors.planner.harness.controller import govern
from actors.planner.harness.signals import BeforeRequest
from actors.planner.limits import MAX_STALE_STEPS
from actors.planner.state import TurnState
from broker.summary import has_unapplied_work
from p4proto.base import Message
from p4proto.codec import Record
from p4proto.events import ActivityUpdate, Event, Operation, SystemNote, UserMessage
from p4proto.evidence import Check
from p4proto.messages.executor import Checked, Closed, Opened, Ran
from p4proto.messages.judge import Finding
from p4proto.messages.lock import Generated
from p4proto.messages.runtime import Failure, Mail


@dataclass(frozen=True)
class Begun:
    """A planner has taken up a queued turn."""


@dataclass(frozen=True)
class TimeUp:
    """The turn has used up its `max_minutes`."""


@dataclass(frozen=True)
class Setting:
    """What is fixed for a turn, and is not in its log."""

    history: list[Record]
    secrets: dict[str, str]


Happening = Begun | TimeUp | Mail | Message
"""A Message is the answer to the open command."""


def decide(state: TurnState, happening: Happening, setting: Setting, now: float) -> list[Event]:
    """Advances `state`, and returns the events that did so."""
    draft = Draft(state, now)
    match happening:
        case Begun():
            _begin(draft, setting.history)
        case Opened():
            _on_opened(draft, happening, setting.history)
        case Checked(runs=runs):
            draft.add(ActivityUpdate(activity="baseline", text="Checks at the start", runs=runs))
            draft.add(SystemNote(code="opening", prompt=prompt.request(state.task, runs)))
        case Generated():
            replying.on_reply(draft, happening.reply)
        case Ran():
            acting.on_effect(draft, happening.effect)
        case Finding():
            ending.on_finding(draft, happening)
        case Closed():
            ending.on_closed(draft, happening)
        case Failure():
            ending.on_failure(draft, happening)
        case TimeUp():
            draft.block("time_limit", f"The turn used up its {state.task.max_minutes:g} minutes.")
        case Mail():
            _on_mail(draft, happening, setting.secrets)
    # Mail leaves the prompt alone: a request may be under way, and must be the same if it is sent again.
    if state.phase == "asking" and not isinstance(happening, Mail):
        _prepare_request(draft)
    if state.phase == "closing" and state.task.plain:
        ending.on_closed(draft, Closed())
    return draft.events


def _begin(draft: Draft, history: list[Record]) -> None:
    task = draft.state.task
    carried = None if task.plain else _work_to_carry(history)
    draft.add(Operation(status="running", carry_from=carried["turn_id"] if carried else None))
    draft.tell_user(*task.notices)
    if task.plain:
        draft.add(SystemNote(code="opening", prompt=prompt.plain_opening(task, history)))


def _work_to_carry(history: list[Record]) -> Record | None:
    """A turn's changes include those that it carried, so only the latest turn with any counts.

    One that reverted what it carried has none, and leaves none to carry.
    """
    latest = next((turn for turn in reversed(history) if turn["changed_files"] or turn["reverted"]), None)
    return latest if latest and has_unapplied_work(latest) else None


def _on_opened(draft: Draft, opened: Opened, history: list[Record]) -> None:
    task = draft.state.task
    carried = _work_to_carry(history) if opened.carried else None
    inherited = _inherited_checks(carried) if carried else []
    draft.tell_user(*opened.notices)
    needs_contract = task.policies.mutation.enabled and not (task.checks or inherited)
    draft.add(SystemNote(code="opening", prompt=prompt.opening(task, opened, history, needs_contract)))
    text = "Running the checks on the starting files" if task.checks else ""
    draft.add(ActivityUpdate(activity="opened", text=text, checks=inherited, carried=opened.carried or None))
    if not task.checks:
        draft.add(SystemNote(code="opening", prompt=prompt.request(task, [])))


def _inherited_checks(earlier: Record) -> list[Check]:
    """One that the earlier work already passes says nothing about this turn's, so it is not decisive."""
    failing = {run["command"] for run in earlier["checks"] if run["exit_code"] and run["source"] == "user"}
    return [
        Check(**check | {"failed_at_start": check["command"] in failing}) for check in earlier["contract"]
    ]


def _on_mail(draft: Draft, mail: Mail, secrets: dict[str, str]) -> None:
    state = draft.state
    if state.phase == "ended" or mail.id in state.mail_read:
        return
    if mail.verb == "steer":
        draft.add(UserMessage(text=conceal(mail.text, secrets), mail_id=mail.id))
    elif state.outcome is None:
        if mail.verb == "cancel":
            draft.fail("cancelled", "The turn was cancelled.")
        else:
            draft.fail("crashed", "This turn kept killing its planner.")
    elif state.outcome.status == "success" and mail.verb == "cancel" and not state.interrupted:
        draft.add(SystemNote(code="interrupted", text="Cancelled while the changes were being applied."))


def _prepare_request(draft: Draft) -> None:
    """Everything that comes between one step and the next request."""
    state = draft.state
    return_if_overdue(draft)
    if state.step >= state.task.runtime.max_steps:
        draft.block("step_limit", f"The turn used all of its {state.step} steps (runtime.max_steps).")
    elif not state.frame.depth and state.tally.stale_steps >= MAX_STALE_STEPS:
        draft.block("step_limit", f"{MAX_STALE_STEPS} steps in a row brought no change and nothing new.")
    else:
        govern(draft, BeforeRequest())
        for text in state.steers[state.steers_told :]:
            draft.tell_model("steer", prompt.steer(text))
