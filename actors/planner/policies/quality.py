"""A model that sends nothing is steered twice. Then the user is warned."""

from collections.abc import Iterator

from actors.common.examples import LIST_EXAMPLE
from actors.planner.harness.directives import Directive, Notify, Record, Steer
from actors.planner.harness.signals import ReplyUnusable, Signal
from actors.planner.state import TurnState

STEERS = 2


def respond(state: TurnState, signal: Signal) -> Iterator[Directive]:
    if not (isinstance(signal, ReplyUnusable) and signal.empty):
        return
    yield Record("empty_reply")
    if state.tally.empty_replies >= STEERS:
        yield Notify("empty_reply", f"{state.task.model.name} keeps sending nothing. Try another --model.")
    elif state.task.plain:
        yield Steer("empty_reply", "Answer in a sentence or two.")
    elif state.step:
        yield Steer("empty_reply", "Fill in every argument.")
    else:
        yield Steer("empty_reply", f"Fill in every argument. If unsure, start with:\n{LIST_EXAMPLE}")
