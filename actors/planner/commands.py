"""What a turn is waiting for, read off its state.

A command's id comes from the state too. A planner that takes over a turn therefore repeats its
predecessor's request, and the receiver knows it for the same one.
"""

import functools
from typing import Any

from actors.planner.limits import MAX_BUDGET_DOUBLINGS, MAX_FRAME_DEPTH, output_bytes
from actors.planner.state import TurnState
from broker.dialogue import Request
from p4proto.actions import (
    ACTIONS,
    Action,
    Edit,
    Finish,
    Look,
    OpenChildFrame,
    ReplaceText,
    ReturnToParent,
    RunCommand,
    TaskContract,
    WriteFile,
    reply_schema,
)
from p4proto.base import Message
from p4proto.messages.executor import Close, Open, RunChecks, RunTool, Site
from p4proto.messages.judge import Examine
from p4proto.messages.lock import Generate
from p4proto.task import Private

SMALLEST_BUDGET = 256


def open_command(state: TurnState, private: Private, executor: str) -> Request | None:
    def request(to: str, message: Message, name: str) -> Request:
        return Request(to, message, f"{state.task.turn_id}/{name}")

    if state.phase == "asking":
        generate = _generate(state, private)
        return Request("lock", generate, generate.id)
    site = _site(state, private)
    match state.phase:
        case "opening":
            return request(executor, Open(site=site), "open")
        case "baseline":
            return request(executor, RunChecks(site=site, checks=state.ledger.user_checks), "baseline")
        case "acting":
            return request(executor, _run_tool(state, site), f"step/{state.step}")
        case "judging":
            return request("judge", _examine(state, private, site, executor), f"finish/{state.step}")
        case "closing" if state.outcome:
            land = state.outcome.status == "success" and state.task.apply and not state.interrupted
            return request(executor, Close(site=site, land=land, checks=state.contract), f"close/{land}")
    return None


def _site(state: TurnState, private: Private) -> Site:
    task = state.task
    return Site(
        turn_id=task.turn_id,
        project=task.project,
        in_place=task.in_place,
        carry_from=state.carry_from,
        expect=task.expect + task.creates,
        confinement=task.confinement,
        allow_network=task.allow_network,
        hide=task.hide,
        writable=task.writable,
        environment=private.environment,
        secrets=private.secrets,
        timeout_seconds=task.runtime.command_timeout_seconds,
        chunk_bytes=task.runtime.tool_content_chunk_bytes,
        output_bytes=output_bytes(task),
    )


def _generate(state: TurnState, private: Private) -> Generate:
    task, repairs, number = state.task, state.repairs, state.requests["planner"] + 1
    budget = task.budget + (task.thinking_tokens if task.model.think else 0)
    budget <<= min(repairs.cuts, MAX_BUDGET_DOUBLINGS)
    room = max(SMALLEST_BUDGET, int(task.model.context_tokens - state.frame.tokens))  # vLLM refuses more
    return Generate(
        turn_id=task.turn_id,
        role="planner",
        number=number,
        server=task.server,
        api_key=private.api_key,
        model=task.model,
        messages=state.frame.prompt,
        # A schema is what makes some models repeat themselves for ever.
        reply_schema=None if task.plain or repairs.ran_away else _schema_without(_pointless(state)),
        seed=number if repairs.ran_away else None,
        max_tokens=min(budget, room),
        sampling=task.sampling,
        timeout_seconds=task.runtime.chat_timeout_seconds,
    )


def _pointless(state: TurnState) -> frozenset[type[Action]]:
    """Actions that the schema leaves out for this step. Narrowing it costs no cache."""
    depth = state.frame.depth
    rules: list[tuple[type[Action], bool]] = [
        (Finish, depth > 0 or state.refusal not in ("", "judge_ng")),  # only a new answer can mend judge_ng
        (ReturnToParent, depth == 0),
        (OpenChildFrame, depth >= MAX_FRAME_DEPTH),
        (TaskContract, bool(state.ledger.user_checks)),
        (ReplaceText, not state.seen and state.task.policies.mutation.enabled),  # the read guard would refuse
    ]
    # A weak model copies its own last action, so a file tool that has just gone round once sits a step out.
    call, window = state.frames.call, state.tally.window
    if call and window and state.task.policies.loop.enabled:
        action = ACTIONS[call.tool_name]
        if issubclass(action, Look | Edit) and window.count(window[-1]) > 1:
            # Denied replace_text alone, it would write its fragment over the whole file.
            rules += [(action, True), (WriteFile, action is ReplaceText)]
    return frozenset(action for action, is_pointless in rules if is_pointless)


@functools.cache
def _schema_without(left_out: frozenset[type[Action]]) -> dict[str, Any]:
    return reply_schema(action for action in ACTIONS.values() if action not in left_out)


def _run_tool(state: TurnState, site: Site) -> RunTool:
    call = state.frames.call
    assert call, "an acting turn has a call"
    is_guarded = state.task.policies.mutation.enabled and call.tool_name != RunCommand.name
    return RunTool(
        site=site,
        step=state.step,
        issued=call.time,
        tool_name=call.tool_name,
        tool_args=call.tool_args,
        seen=state.seen if is_guarded else None,
    )


def _examine(state: TurnState, private: Private, site: Site, executor: str) -> Examine:
    ledger, frame, call = state.ledger, state.frame, state.frames.call
    assert call, "a judging turn has a finish"
    return Examine(
        task=state.task,
        api_key=private.api_key,
        executor=executor,
        site=site,
        answer=call.tool_args["final_answer"],
        steers=state.steers[: state.steers_told],
        checks=ledger.own_checks,
        inherited=ledger.inherited,
        dropped=ledger.dropped,
        commands_run=ledger.commands_run,
        rejected_before=state.rejected_state == ledger.files_state,
        prompt=frame.prompt,
        opening=frame.opening,
        prompt_tokens=int(frame.tokens),
        first_number=state.requests["judge"] + 1,
    )
