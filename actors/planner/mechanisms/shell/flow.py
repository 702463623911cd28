"""Which ways a script can end: it is run on paper, with each command both passing and failing.

A path on which a check failed remembers that check. If every such path ends in failure, the check's
failure fails the script. Paths that come to the same state are merged, which keeps them few.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from actors.planner.mechanisms.shell.syntax import Budget


@dataclass(eq=False)
class Step:
    ok: bool | None = None  # None: it may pass or fail
    is_check: bool = False


PASS, FAIL, EITHER = Step(True), Step(False), Step()


class Recall(NamedTuple):
    """Passes if `$name` is zero, where that is `$?` or a copy of it."""

    name: str


class Save(NamedTuple):
    """`name=$?`"""

    name: str


class Forget(NamedTuple):
    """Any other assignment to `name`."""

    name: str


class SetOption(NamedTuple):
    option: str  # "errexit" or "pipefail"
    on: bool


class Exit(NamedTuple):
    status: Flow


class Sequence(NamedTuple):
    steps: list[Flow]


class AndOr(NamedTuple):
    first: Flow
    rest: list[tuple[bool, Flow]]  # each runs if the status so far is this


class Pipeline(NamedTuple):
    stages: list[Flow]


class Not(NamedTuple):
    body: Flow


class Subshell(NamedTuple):
    body: Flow
    is_new_shell: bool = False  # `bash -c` inherits no options


class If(NamedTuple):
    condition: Flow
    then: Flow
    otherwise: Flow


class Loop(NamedTuple):
    body: Flow


Flow = (
    Step
    | Recall
    | Save
    | Forget
    | SetOption
    | Exit
    | Sequence
    | AndOr
    | Pipeline
    | Not
    | Subshell
    | If
    | Loop
)


class State(NamedTuple):
    ok: bool = True
    exited: bool = False
    failed_check: Step | None = None
    options: frozenset[str] = frozenset({"pipefail"})
    saved: tuple[str, bool] = ("", True)


def endings(flow: Flow, budget: Budget) -> set[State]:
    return _Run(budget).run(flow, {State()}, is_tested=False)


class _Run:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def run(self, flow: Flow, states: set[State], is_tested: bool) -> set[State]:
        """`is_tested`: the status feeds `if`, `!`, `&&` or `||`, and so `set -e` lets it be."""
        self.budget.check()
        live = {state for state in states if not state.exited}
        return (states - live) | self._after(flow, live, is_tested) if live else states

    def _after(self, flow: Flow, states: set[State], is_tested: bool) -> set[State]:
        match flow:
            case Sequence(steps):
                for step in steps:
                    states = self.run(step, states, is_tested)
                return states
            case AndOr(first, rest):
                states = self.run(first, states, True)
                for number, (needs, step) in enumerate(rest, 1):
                    taken = {state for state in states if state.ok == needs}
                    states = (states - taken) | self.run(step, taken, is_tested or number < len(rest))
                return states
            case If(condition, then, otherwise):
                states = self.run(condition, states, True)
                passed = {state for state in states if state.ok}
                return self.run(then, passed, is_tested) | self.run(otherwise, states - passed, is_tested)
            case Loop(body):  # it may run no times, and a later round may pass where this one failed
                after = self.run(body, states, is_tested)
                return after | self.run(PASS, states | after, is_tested)
            case Not(body):
                return {s if s.exited else s._replace(ok=not s.ok) for s in self.run(body, states, True)}
            case Exit(status):
                return {state._replace(exited=True) for state in self.run(status, states, True)}
            case Save(name):
                return {state._replace(ok=True, saved=(name, state.ok)) for state in states}
            case Forget(name):
                return {s._replace(saved=("", True)) if s.saved[0] == name else s for s in states}
            case SetOption(option, on):
                change = frozenset.union if on else frozenset.difference
                return {s._replace(ok=True, options=change(s.options, {option})) for s in states}
        after = {end for state in states for end in self._command(flow, state, is_tested)}
        if is_tested:
            return after
        return {s._replace(exited=True) if not s.ok and "errexit" in s.options else s for s in after}

    def _command(self, flow: Flow, state: State, is_tested: bool) -> set[State]:
        match flow:
            case Step(ok=bool(ok)):
                return {state if state.ok == ok else state._replace(ok=ok)}
            case Step(is_check=True) if state.failed_check is None:
                return self._command(EITHER, state, is_tested) | {state._replace(ok=False, failed_check=flow)}
            case Recall("?"):
                return {state}
            case Recall(name) if name == state.saved[0]:
                return {state._replace(ok=state.saved[1])}
            case Subshell(body, is_new_shell):
                inner = State(failed_check=state.failed_check, options=frozenset()) if is_new_shell else state
                ends = self.run(body, {inner}, is_tested and not is_new_shell)
                return {state._replace(ok=end.ok, failed_check=end.failed_check) for end in ends}
            case Pipeline(stages):
                return self._pipeline(stages, state, is_tested)
        return {state._replace(ok=True), state._replace(ok=False)}

    def _pipeline(self, stages: list[Flow], start: State, is_tested: bool) -> set[State]:
        last_decides = "pipefail" not in start.options
        states = {start._replace(ok=True)}
        for stage in stages:
            states = {
                end._replace(ok=end.ok and (state.ok or last_decides))
                for state in states
                for end in self._command(Subshell(stage), state, is_tested)
            }
        return states
