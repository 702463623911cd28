"""What can be proved about a bash command without running it.

`syntax` parses it, `script` walks the tree, `commands` judges each simple command with the tables in
`programs`, `statuses` says how it can end, and `flow` works out which failures reach the exit status.
Doubt always reads the same way: it does not write, it does not verify, and it can fail.
"""

from dataclasses import dataclass

from actors.common.calls import is_document
from actors.planner.mechanisms.shell.flow import endings
from actors.planner.mechanisms.shell.script import Script
from actors.planner.mechanisms.shell.syntax import Budget, OverBudgetError


@dataclass(frozen=True)
class Analysis:
    writes: bool = False  # it changes files, other than devices and those under /tmp
    verifies: bool = False  # it runs a test, build, lint or type check whose failure fails the command
    can_fail: bool = True
    only_docs: bool = False  # it writes, and each file that it is known to write is documentation
    writes_git: bool = False  # it adds, commits or otherwise writes to .git


def analyse(command: str) -> Analysis:
    """The command is taken to run under bash with `pipefail`."""
    budget = Budget()
    script = Script(budget)
    try:
        ends = endings(script.read(command), budget)
    except (OverBudgetError, RecursionError):
        return Analysis()
    failed_checks = {end.failed_check for end in ends if end.failed_check}
    masked_checks = {end.failed_check for end in ends if end.ok}
    return Analysis(
        writes=bool(script.files) or script.makes_folders,
        verifies=script.is_understood and bool(failed_checks - masked_checks),
        can_fail=not (script.is_understood and all(end.ok for end in ends)),
        only_docs=bool(script.files) and all(map(is_document, script.files)),
        writes_git=script.writes_git,
    )
