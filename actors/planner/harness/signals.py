"""The moments at which policies are consulted."""

from dataclasses import dataclass

from actors.planner.mechanisms.shell import Analysis
from p4proto.actions import Action
from p4proto.events import ToolCall, ToolResult
from p4proto.evidence import BlockedReason


@dataclass(frozen=True)
class BeforeRequest:
    overflowed: bool = False  # the server has just refused this prompt as too long


@dataclass(frozen=True)
class Compacted:
    """Old steps have just been dropped from the frame's prompt."""


@dataclass(frozen=True)
class ReplyUnusable:
    empty: bool


@dataclass(frozen=True)
class BeforeCall:
    """For tools and `task_contract`. No policy can refuse `finish`, `give_up` or a frame action."""

    action: Action
    analysis: Analysis | None  # of a command


@dataclass(frozen=True)
class AfterCall:
    call: ToolCall
    result: ToolResult


@dataclass(frozen=True)
class FinishRefused:
    reason: BlockedReason
    detail: str
    advice: str


Signal = BeforeRequest | Compacted | ReplyUnusable | BeforeCall | AfterCall | FinishRefused
