"""What follows from a reply of the model's: an action, a repair, or the end."""

from actors.common.examples import as_reply
from actors.common.thinking import split_thinking
from actors.planner import acting, prompt
from actors.planner.draft import Draft
from actors.planner.harness.controller import govern
from actors.planner.harness.directives import Compact
from actors.planner.harness.signals import BeforeRequest, ReplyUnusable
from actors.planner.replies import Parsed, Unusable, parse_reply
from p4proto.events import AssistantMessage, Outcome, SystemNote
from p4proto.evidence import Reply


def on_reply(draft: Draft, reply: Reply) -> None:
    ending = reply.stream.ending
    if ending in ("error", "overflow", "preempted"):
        _log(draft, reply)
        if ending == "error":
            draft.fail("server_error", reply.stream.error)
        elif ending == "overflow":
            _on_overflow(draft)
    elif draft.state.task.plain:
        _on_plain(draft, reply)
    elif isinstance(parsed := parse_reply(reply), Parsed):
        _on_action(draft, reply, parsed)
    else:
        _on_unusable(draft, reply, parsed)


def _log(draft: Draft, reply: Reply, said: str = "") -> None:
    """`said` goes in the prompt. A reply that could not be used says nothing, and so is never replayed."""
    state = draft.state
    message = AssistantMessage(
        **dict(reply),
        number=state.requests["planner"] + 1,
        step=state.step + 1,
        prompt_length=len(state.frame.prompt),
        prompt=[("assistant", said)] if said else [],
    )
    draft.add(message)


def _on_action(draft: Draft, reply: Reply, parsed: Parsed) -> None:
    # A clean reply stays as it is, for the server has it cached. A recovered one must not set an example.
    is_verbatim = not parsed.recovery and not split_thinking(reply.content)[0]
    _log(draft, reply, reply.content.rstrip() if is_verbatim else as_reply(parsed.action))
    if parsed.recovery:
        text = f"Took the {parsed.action.name} action out of a reply that was not plain JSON."
        draft.add(
            SystemNote(
                code="llm_output_recovered",
                reason_code=parsed.recovery,
                text=text,
                raw_output_is_machine_json=False,
            )
        )
    acting.on_action(draft, parsed.action)


def _on_plain(draft: Draft, reply: Reply) -> None:
    thinking, answer = split_thinking(reply.content)
    was_cut = reply.stream.done_reason == "length"
    if reply.stream.ending != "done":
        _on_unusable(draft, reply, Unusable("json_contract_not_confirmed", "The reply broke off."))
    elif was_cut and not answer.strip():
        _on_unusable(draft, reply, Unusable("length_truncated", "The budget ran out first."))
    elif (thinking or reply.thinking) and not answer.strip():
        _on_unusable(draft, reply, Unusable("thinking_only_output", "There was only thinking."))
    elif not answer.strip():
        _on_unusable(draft, reply, Unusable("empty_output", "There was no answer.", empty=True))
    else:
        _log(draft, reply, answer)
        if was_cut:
            draft.tell_user(f"The answer was cut at its budget. Raise roles.{draft.state.task.role}.budget.")
        if draft.state.steers_told == len(draft.state.steers):
            draft.close(Outcome(status="success", answer=answer.strip(), verified_by="none"))


def _on_unusable(draft: Draft, reply: Reply, unusable: Unusable) -> None:
    state, issue = draft.state, unusable.issue
    _log(draft, reply)
    is_last = state.repairs.in_a_row >= state.task.runtime.json_retry_limit
    repair = prompt.repair(issue, unusable.detail, state.task.plain)
    draft.add(
        SystemNote(
            code="llm_output_issue",
            reason_code=issue,
            text=unusable.detail,
            step=state.step + 1,
            raw_output_is_machine_json=False,
            prompt=[] if is_last else [("user", repair)],
        )
    )
    govern(draft, ReplyUnusable(unusable.empty))
    if is_last:
        count, model = state.repairs.in_a_row, state.task.model.name
        draft.fail("llm_output_issue", f"{model} sent no usable reply in {count} tries. The last: {issue}.")


def _on_overflow(draft: Draft) -> None:
    ruling = govern(draft, BeforeRequest(overflowed=True))
    if not any(isinstance(directive, Compact) for _, directive in ruling):
        window = draft.state.task.model.context_tokens
        draft.fail(
            "context_exhausted",
            f"The prompt does not fit in {window} tokens, and no more of it can be dropped. "
            "Shorten the request or AGENTS.md, or give the model a longer context.",
        )
