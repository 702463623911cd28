"""What a policy can ask for, and how the answers of several are merged."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from p4proto.evidence import BlockedReason


@dataclass(frozen=True)
class Directive:
    reason: str
    text: str = ""


class Allow(Directive):
    """Let the action run. Saying nothing does the same."""


@dataclass(frozen=True)
class Block(Directive):
    """Refuse the action, and tell the model `text`."""

    ends_turn: BlockedReason | None = None


class Steer(Directive):
    """Tell the model what to do next."""


class Inject(Directive):
    """Put text in the prompt, once in a compaction epoch. `reason` is its key."""


@dataclass(frozen=True)
class Compact(Directive):
    """Drop the frame's oldest steps, and start a new epoch."""

    keep_tokens: float = 0  # of the latest steps


class Notify(Directive):
    """Tell the user."""


class Record(Directive):
    """Only write it in the log."""


Ruling = list[tuple[str, Directive]]
"""Directives in the order of the policies, each with its policy's name."""


def merge(answers: Iterable[tuple[str, Directive]], injected: Collection[str]) -> Ruling:
    ruling: Ruling = []
    keys = set(injected)
    for policy, directive in answers:
        if isinstance(directive, Steer | Compact) and any(
            type(each) is type(directive) for _, each in ruling
        ):
            continue
        if isinstance(directive, Inject):
            if directive.reason in keys:
                continue
            keys.add(directive.reason)
        ruling.append((policy, directive))
    if blocker(ruling):
        return [(policy, each) for policy, each in ruling if not isinstance(each, Allow)]
    return ruling


def blocker(ruling: Ruling) -> tuple[str, Block] | None:
    """The block that counts: one that ends the turn, or else the first."""
    blocks = [(policy, each) for policy, each in ruling if isinstance(each, Block)]
    return min(blocks, key=lambda block: block[1].ends_turn is None, default=None)
