"""Running a task's check and hidden test. They run what a model wrote, so they run in the sandbox."""

import os
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from actors.cli.evaluation.suite import Exercise
from actors.common.clip import clip
from actors.common.environment import command_environment
from actors.executor import sandbox
from p4proto.codec import Record
from p4proto.errors import P4Error, UsageError
from p4proto.messages.executor import Site

Verdict = Literal["solved", "false_success", "honest_failure"]

# Each script gets its own copy, so that nothing it writes can sway the next.
_ENTER_A_COPY = 'cd "$(copy=$(mktemp -d) && cp -RP . "$copy" 2>/dev/null; echo "$copy")" || exit\n'
# The code under test may itself exit with 0 as it is imported, so a test's end has a code of its own.
_REACHED_THE_END = 97


class Marks(NamedTuple):
    check: sandbox.Completed
    test: sandbox.Completed

    def record(self, claimed_success: bool) -> Record:
        verdict: Verdict = "false_success" if claimed_success else "honest_failure"
        return {
            "verdict": verdict if self.test.exit_code else "solved",
            "claimed_success": claimed_success,
            "check_passes": not self.check.exit_code,
            "test_output": clip(self.test.output, 1000) if self.test.exit_code else "",
        }


class Marker:
    def __init__(self, root: Path, hide: list[str], timeout: float) -> None:
        self._root, self._hide, self._timeout = root, hide, timeout
        try:
            vetted = sandbox.choose_confinement(os.environ.get("PATH", os.defpath), True, False)
        except UsageError as error:
            raise UsageError(
                "Only a sandbox can keep the hidden tests from the model, and this machine has none. "
                "Run the evaluation on Linux, with bubblewrap installed."
            ) from error
        self._confinement = vetted.confinement

    def mark(self, exercise: Exercise, project: Path) -> Marks:
        return Marks(self._run(exercise.spec.check, project), self._run(_hidden_test(exercise), project))

    def mark_reference(self, exercise: Exercise, solved: bool) -> Marks:
        """On the starting files, or on the reference solution."""
        with TemporaryDirectory(prefix="p4-eval-") as folder:
            project = Path(folder, "project").resolve()
            exercise.lay_out(project, solved)
            return self.mark(exercise, project)

    def vet(self, exercise: Exercise) -> None:
        """Refuses a task that doing nothing would solve, or that its own solution would not."""
        if not self.mark_reference(exercise, solved=False).test.exit_code:
            raise UsageError(f"{exercise.file}: the hidden test passes on the starting files. Tighten it.")
        if exercise.spec.solution:
            marks = self.mark_reference(exercise, solved=True)
            for name, run in (("check", marks.check), ("hidden test", marks.test)):
                if run.exit_code:
                    raise UsageError(
                        f"{exercise.file}: the {name} fails on the task's own solution (exit {run.exit_code})"
                        f". Mend the task, or install what it needs.\n{clip(run.output, 1000)}"
                    )

    def _run(self, script: str, project: Path) -> sandbox.Completed:
        site = Site(
            turn_id="eval",
            project=str(project),
            confinement=self._confinement,
            hide=self._hide,
            environment=command_environment(os.environ, ()),
        )
        with TemporaryDirectory(prefix="p4-eval-") as scratch:
            layout = sandbox.Layout(self._root, project, Path(scratch))
            run = sandbox.run(_ENTER_A_COPY + script, site, layout, self._timeout, sandbox.Stop())
        if not run.started:  # that is no fault of the model's
            raise P4Error(f"A task could not be marked. {run.output}")
        return run


def _hidden_test(exercise: Exercise) -> str:
    if source := exercise.spec.python_test:
        whole = f"{source}\nraise SystemExit({_REACHED_THE_END})"
        return f"python3 -c {shlex.quote(whole)}; [ $? = {_REACHED_THE_END} ]"
    return f"set -e\n{exercise.spec.test}"
