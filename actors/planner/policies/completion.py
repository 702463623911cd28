"""A refused finish points the model to the missing evidence. The third ends the turn."""

from collections.abc import Iterator

from actors.planner.harness.directives import Block, Directive, Steer
from actors.planner.harness.signals import FinishRefused, Signal
from actors.planner.state import TurnState

MAX_REFUSALS = 3


def respond(state: TurnState, signal: Signal) -> Iterator[Directive]:
    if not isinstance(signal, FinishRefused):
        return
    if state.tally.refused_finishes >= MAX_REFUSALS:
        yield Block(signal.reason, signal.detail, ends_turn=signal.reason)
    else:
        yield Steer(signal.reason, f"Not finished. {signal.detail}\n{signal.advice}")
