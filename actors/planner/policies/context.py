"""Keeps the prompt inside the model's window, with no model request and without ever looping."""

from collections.abc import Iterator

from actors.planner.harness.directives import Compact, Directive, Inject, Notify, Record
from actors.planner.harness.signals import BeforeRequest, Compacted, Signal
from actors.planner.mechanisms.compaction import fixed_tokens, has_old_steps, latest_steps, reminders
from actors.planner.state import TurnState

KEPT_SHARE = 0.25  # of the window, for the latest steps


def respond(state: TurnState, signal: Signal) -> Iterator[Directive]:
    if not isinstance(signal, BeforeRequest | Compacted):
        return
    settings, window = state.task.policies.context, state.task.model.context_tokens
    use = state.frame.tokens / window
    if isinstance(signal, Compacted):
        yield from (Inject(key, text) for key, text in reminders(state).items())
        if use >= settings.low_water:
            yield Notify("compaction_paused", f"The context is still {use:.0%} full. Raise context_tokens.")
    elif state.frame.frame_id in state.tally.paused_frames:
        if use < settings.low_water:
            yield Record("compaction_resumed")
    elif signal.overflowed:
        if has_old_steps(state.frame, 0):
            room = 0 if state.tally.just_compacted else KEPT_SHARE * window / 2
            yield Compact("overflow", "The prompt did not fit, so old steps were dropped.", room)
    elif use >= settings.compact_at and not state.tally.just_compacted:
        room = _room_for_steps(state)
        if has_old_steps(state.frame, room):
            yield Compact("watchdog", f"The context was {use:.0%} full, so old steps were dropped.", room)


def _room_for_steps(state: TurnState) -> float:
    """Fewer are kept where that avoids a pause, as long as the latest is among them."""
    window = state.task.model.context_tokens
    usual = KEPT_SHARE * window
    tight = state.task.policies.context.low_water * window - fixed_tokens(state)
    return tight if tight < usual and latest_steps(state.frame, tight) else usual
