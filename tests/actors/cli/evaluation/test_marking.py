import os
import sys
from pathlib import Path

import pytest

from actors.cli.evaluation import suite
from actors.cli.evaluation.marking import Marker
from actors.cli.evaluation.suite import Exercise, Spec
from p4proto.errors import UsageError

PACKAGED = suite.load(suite.PACKAGED)


@pytest.fixture
def marker(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return Marker(tmp_path / "root", [], timeout=20)


def exercise(**keys):
    return Exercise(Path("task.toml"), Spec(**{"request": "Do it", "check": "true"} | keys))


def test_the_packaged_tasks_are_numbered_in_order():
    assert [int(each.name[:2]) for each in PACKAGED] == list(range(1, 31))


@pytest.mark.parametrize("task", PACKAGED, ids=lambda task: task.name)
def test_a_packaged_task_fails_as_given_and_passes_with_its_solution(marker, task):
    given, solved = marker.mark_reference(task, solved=False), marker.mark_reference(task, solved=True)
    assert given.check.exit_code and given.test.exit_code
    assert [(run.exit_code, run.output) for run in solved if run.exit_code] == []


def test_code_that_exits_as_it_is_imported_does_not_pass(marker):
    task = exercise(python_test="import app\nassert app.READY", files={"app.py": "import os\nos._exit(0)"})
    assert marker.mark_reference(task, solved=False).test.exit_code


def test_any_line_of_a_shell_test_can_fail_it(marker):
    assert marker.mark_reference(exercise(test="false\ntrue"), solved=False).test.exit_code


def test_marking_writes_neither_in_the_project_nor_outside_it(marker, tmp_path):
    (project := tmp_path / "project").mkdir()
    task = exercise(check=f"touch {tmp_path}/escaped; touch made", test="test -f made")
    marks = marker.mark(task, project)
    assert (marks.check.exit_code, marks.test.exit_code) == (0, 1)
    assert not (tmp_path / "escaped").exists() and not (project / "made").exists()


def test_a_test_that_hangs_fails(tmp_path):
    marks = Marker(tmp_path, [], timeout=0.3).mark_reference(exercise(test="sleep 30"), solved=False)
    assert marks.record(claimed_success=True)["verdict"] == "false_success"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"test": "true"}, "passes on the starting files"),
        ({"test": "cat b", "solution": {"a": ""}}, "(?s)hidden test fails on .* solution.*No such file"),
        ({"test": "cat a", "check": "false", "solution": {"a": ""}}, "check fails on"),
        ({"test": "cat a", "solution": {"a": [["old", "new"]]}}, "replaces 'old'"),
    ],
)
def test_an_unsound_task_is_refused(marker, keys, complaint):
    with pytest.raises(UsageError, match=complaint):
        marker.vet(exercise(**keys))
