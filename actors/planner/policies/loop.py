"""Stops a model that goes round in circles: a steer, then a block, then the end of the turn."""

from collections.abc import Iterator

from actors.common.calls import describe
from actors.planner.harness.directives import Block, Directive, Record, Steer
from actors.planner.harness.signals import AfterCall, BeforeCall, Signal
from actors.planner.state import TurnState

WAYS_OUT = "Send a different action: a change to a file, finish if the task is done, or give_up."


def respond(state: TurnState, signal: Signal) -> Iterator[Directive]:
    tally, settings = state.tally, state.task.policies.loop
    match signal:
        case BeforeCall() if tally.call in tally.looping:
            if tally.loop_blocks and state.frames.call:
                detail = f"The model kept repeating `{describe(state.frames.call)}` with the same result."
                yield Block("repeated_call", detail, ends_turn="loop")
            else:
                yield Block("repeated_call", f"Not run: the result would be the same again. {WAYS_OUT}")
        case AfterCall(result=result) if result.policy != "loop":
            # Each call of a short cycle comes round often enough to be counted too.
            if tally.window and tally.window.count(tally.window[-1]) >= settings.repeats:
                yield Record("repeated_call", describe(signal.call))
                if not tally.looping:
                    yield Steer(
                        "repeated_call", f"You got that same result {settings.repeats} times. {WAYS_OUT}"
                    )
            elif tally.unchanged_steps == settings.read_only_steps:
                yield Steer(
                    "drift", "Many steps with no change. If you know enough, make the change or finish."
                )
