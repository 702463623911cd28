"""What the stages of parsing hand to one another."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from p4proto.actions import Action

Issue = Literal[
    "empty_output",
    "thinking_only_output",
    "missing_json_object",
    "json_parse_error",
    "length_truncated",
    "invalid_tool_envelope",
    "schema_validation_failed",
    "json_contract_not_confirmed",
]

SEND_ONE = 'Send one JSON object: {"tool_name": ..., "tool_args": {...}}.'


@dataclass(frozen=True)
class Parsed:
    action: Action
    recovery: str = ""  # empty for clean machine JSON, else a reason code that ends in `_recovered`


@dataclass(frozen=True)
class Unusable:
    issue: Issue
    detail: str  # a line for the model: the fault, and what to send
    empty: bool = False  # the reply was empty, or its arguments were


class Call(NamedTuple):
    """A complete call as the model wrote it, not yet validated."""

    name: str
    arguments: dict[str, Any]
    recovery: str


class Piece(NamedTuple):
    """A stretch of a reply that was meant as a call, and what it holds."""

    calls: list[Call | Unusable]
    end: int
    cut_off: bool = False


def malformed(fault: str) -> Unusable:
    return Unusable("json_parse_error", f"Your reply is not valid JSON: {fault}. {SEND_ONE}")
