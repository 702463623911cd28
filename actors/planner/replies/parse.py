"""Choosing a reply's outcome: its first complete, valid action, or else its most telling fault."""

from collections.abc import Iterable

from actors.planner.replies.arguments import to_action
from actors.planner.replies.envelope import calls_in
from actors.planner.replies.markup import machine_json, pieces_of, split_thinking
from actors.planner.replies.outcome import SEND_ONE, Call, Issue, Parsed, Unusable
from p4proto.actions import Look
from p4proto.evidence import Reply

MAX_CALLS = 1000  # a reply with more pieces than this and no action among them is not read further

_MOST_TELLING: list[Issue] = ["schema_validation_failed", "json_parse_error", "invalid_tool_envelope"]
_EMPTY = Unusable("empty_output", f"Your reply was empty. {SEND_ONE}", empty=True)
_ONLY_THINKING = Unusable("thinking_only_output", f"You thought, but sent no action. {SEND_ONE}")
_NO_JSON = Unusable("missing_json_object", f"Your reply has no action. {SEND_ONE}")
_TRUNCATED = Unusable(
    "length_truncated", "Your reply was cut off. Send a shorter action; write a long file in parts."
)
_UNCONFIRMED = Unusable("json_contract_not_confirmed", "Your reply did not arrive whole. Send it again.")
_RUNAWAY = Unusable("json_contract_not_confirmed", f"Your reply kept repeating itself. {SEND_ONE}")
_SERVER_TOOK_MARKUP = Unusable(
    "json_parse_error",
    f"The server took part of your reply for a tool call tag. {SEND_ONE} Inside its strings, write the "
    r"first character of such a tag as an escape: \u003c for <, \u005b for [.",
)


def parse_reply(reply: Reply) -> Parsed | Unusable:
    ending, is_cut = reply.stream.ending, reply.stream.done_reason == "length"
    if ending not in ("done", "runaway", "markup"):
        return _UNCONFIRMED
    outcome, ends_in_call = _from_content(reply.content, has_thought=bool(reply.thinking.strip()))
    if reply.tool_calls:
        # A server closes the last call itself when the budget runs out, so that one only looks whole.
        whole = reply.tool_calls[:-1] if is_cut else reply.tool_calls
        native = _first_action(call for entry in whole for call in calls_in(entry, "native_call_recovered"))
        outcome = _reconciled(outcome, native, ends_in_call)
    if isinstance(outcome, Parsed):
        return outcome
    if ending == "done":
        return _TRUNCATED if is_cut else outcome
    return _RUNAWAY if ending == "runaway" else _SERVER_TOOK_MARKUP


def _from_content(content: str, has_thought: bool) -> tuple[Parsed | Unusable, bool]:
    """The outcome, and whether the text breaks off inside a call."""
    if piece := machine_json(content):
        return _first_action(piece.calls), False
    thought, said = split_thinking(content)
    said = said.strip()
    if not said:
        return _ONLY_THINKING if thought or has_thought else _EMPTY, False
    calls: list[Call | Unusable] = []
    for piece in pieces_of(said):
        calls += piece.calls
        if len(calls) > MAX_CALLS:
            break
    outcome = _first_action(calls)
    if (
        isinstance(outcome, Parsed)
        and outcome.recovery == "json_syntax_recovered"
        and said != content.strip()
    ):
        outcome = Parsed(outcome.action, "json_extraneous_text_recovered")
    return outcome, piece is not None and piece.cut_off


def _first_action(calls: Iterable[Call | Unusable]) -> Parsed | Unusable:
    faults = []
    for call in calls:
        outcome = to_action(call) if isinstance(call, Call) else call
        if isinstance(outcome, Parsed):
            return outcome
        faults.append(outcome)
    return min(faults, key=lambda fault: _MOST_TELLING.index(fault.issue), default=_NO_JSON)


def _reconciled(
    written: Parsed | Unusable, native: Parsed | Unusable, ends_in_call: bool
) -> Parsed | Unusable:
    """Ollama moves its family's markup to `tool_calls` even from the middle of a JSON string.

    The native call is then only quoted text, and the action around it has lost that text. Nothing shows
    where the markup stood, so beside a native call a written one is taken only if it can do no harm.
    """
    if isinstance(written, Unusable):
        return _SERVER_TOOK_MARKUP if ends_in_call else native
    if isinstance(native, Parsed) and native.action == written.action:
        return native
    if isinstance(written.action, Look):
        return Parsed(written.action, "json_extraneous_text_recovered")
    return _SERVER_TOOK_MARKUP
