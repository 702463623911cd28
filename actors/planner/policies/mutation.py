"""A change needs a contract first, and a file must be read before it is changed.

The read guard has to look at the file at the moment of the write, so the executor enforces it. It does so
while this policy is on.
"""

from collections.abc import Iterator

from actors.common.examples import CONTRACT_EXAMPLE
from actors.planner.harness.directives import Allow, Block, Directive, Notify, Record, Steer
from actors.planner.harness.signals import AfterCall, BeforeCall, Signal
from actors.planner.mechanisms.gate import Change, change_made_by
from actors.planner.state import TurnState


def respond(state: TurnState, signal: Signal) -> Iterator[Directive]:
    match signal:
        case BeforeCall() if not state.ledger.has_contract:
            yield from _gate(change_made_by(signal.action, signal.analysis), state.tally.gate_blocks + 1)
            if signal.analysis and signal.analysis.writes_git:  # a contract would not help it
                yield Steer("git_write", ".git is read-only, and no commit is needed. Just edit the files.")
        case AfterCall(result=result) if result.guarded:
            yield Record("read_guard", "The file had not been read as it is now, so the model was shown it.")


def _gate(change: Change, block_number: int) -> Iterator[Directive]:
    if change is Change.DOCUMENTS:
        yield Allow("documents_only", "A change to documents alone needs no contract.")
    if change is not Change.FILES:
        return
    yield Block(
        "contract_required", f"Not done. Before a change, say how it will be checked:\n{CONTRACT_EXAMPLE}"
    )
    if block_number == 2:
        yield Steer("contract_required", "Send task_contract now. Then send your change again.")
    elif block_number == 3:
        yield Notify("contract_required", "The model keeps editing with no contract. A --check gives it one.")
