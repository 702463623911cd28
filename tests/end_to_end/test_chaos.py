"""A short chaos run, and proof that its audit would notice each kind of harm."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from p4proto.paths import Root
from scripts.lib.chaos import audit
from scripts.lib.chaos.jobs import make_jobs, project_files

CHAOS = Path(__file__).parents[2] / "scripts" / "chaos"
SUCCESS = {"turn_id": "t", "status": "success", "ended": 1.0, "steps": 1, "request": "Do it"}
STORY = [
    {"type": "user_message"},
    {"type": "tool_call", "step": 1, "tool_name": "run_command"},
    {"type": "tool_result", "step": 1},
    {"type": "finish", "status": "success"},
]


@pytest.mark.skipif(sys.platform != "linux", reason="the chaos run needs bubblewrap")
def test_work_survives_a_short_storm():
    # Each honest turn must succeed, since one of so few is more than a twentieth.
    command = [CHAOS, "--turns", "12", "--signals", "60", "--minutes", "3"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHON": sys.executable}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "dishonest: 1 (check_failed 1)" in done.stdout


@pytest.fixture
def jobs(tmp_path):
    return make_jobs(6, tmp_path, random.Random(1))


def lay_out(jobs, landed):
    for project in {job.project for job in jobs}:
        for name, text in project_files([job for job in jobs if job.project == project], landed).items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)


def log_of(events):
    return "".join(json.dumps({"seq": n, "turn_id": "t"} | each) + "\n" for n, each in enumerate(events, 1))


def test_a_lost_or_doubled_turn_is_noticed(jobs):
    assert not list(audit.lost_turns({jobs[0]: SUCCESS}, [SUCCESS]))
    assert list(audit.lost_turns({jobs[0]: {}}, [])) == ["job 0 was accepted and is gone"]
    assert list(audit.lost_turns({jobs[0]: SUCCESS}, [SUCCESS, SUCCESS])) == ["'Do it' became 2 turns"]
    assert list(audit.too_few_successes(jobs, {jobs[0]: SUCCESS})) == ["only 1 of 5 honest turns succeeded"]


def test_a_repeated_command_is_noticed(jobs):
    assert not list(audit.repeated_commands(["0.0", "0.1"], {jobs[0]: SUCCESS}))
    assert list(audit.repeated_commands(["0.0", "0.0"], {jobs[0]: SUCCESS})) == ["command 0.0 ran 2 times"]
    assert list(audit.repeated_commands([], {jobs[0]: SUCCESS}))


def test_a_false_success_and_unverified_work_are_noticed(jobs):
    lay_out(jobs, landed={jobs[0]})
    assert not list(audit.false_successes(jobs, {jobs[0]: SUCCESS}))
    assert list(audit.false_successes(jobs, {jobs[0]: SUCCESS, jobs[1]: SUCCESS}))
    assert list(audit.false_successes(jobs, {jobs[0]: SUCCESS | {"status": "blocked"}}))
    assert "job 5 claims, and succeeded" in audit.false_successes(jobs, {jobs[5]: SUCCESS})


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        (log_of(STORY), None),
        (log_of(STORY)[:-5], "not JSON"),
        (log_of([*STORY[:3], STORY[3] | {"more": True}]), "middle of a write"),
        (log_of([*STORY[:3], STORY[3] | {"seq": 9}]), "gap or a repeat"),
        (log_of([*STORY, STORY[3]]), "one finish"),
        (log_of([*STORY[:2], STORY[3]]), "do not pair up"),
        (log_of([*STORY[:3], *STORY[1:]]), "there twice"),
    ],
    ids=["whole", "torn", "half a batch", "gap", "two ends", "no result", "step repeated"],
)
def test_a_broken_log_is_noticed(tmp_path, jobs, text, flaw):
    root = Root(tmp_path)
    root.events("s").parent.mkdir(parents=True)
    root.events("s").write_text(text)
    found = list(audit.broken_logs(root, {jobs[0]: SUCCESS}))
    assert flaw in found[0] if flaw else not found
