"""The policies, in the order in which they are consulted.

A policy is a function from the turn's state and a signal to directives. It keeps nothing and changes
nothing. To add one, write its file and add its line here.
"""

from collections.abc import Callable, Iterable

from actors.planner.harness.directives import Directive
from actors.planner.harness.signals import Signal
from actors.planner.policies import completion, context, loop, mutation, quality
from actors.planner.state import TurnState

POLICIES: dict[str, Callable[[TurnState, Signal], Iterable[Directive]]] = {
    "completion": completion.respond,
    "mutation": mutation.respond,
    "context": context.respond,
    "loop": loop.respond,
    "quality": quality.respond,
}
