import json
import subprocess
import sys
from pathlib import Path

import pytest

# The child asks for new settings as soon as it starts, more often than an actor may die in a row.
PROGRAM = """
import json, os, signal, sys
from pathlib import Path
from broker import presence
from broker.supervisor import MAX_SHORT_LIVES, ChildSpec, Supervisor
from p4proto.paths import Root

root, report = Root(Path(sys.argv[1])), Path(sys.argv[2])

def restless(seat):
    if seat.settings["round"] <= MAX_SHORT_LIVES:
        seat.wish("spawn", name=seat.name, settings={"round": seat.settings["round"] + 1})
    else:
        report.write_text(json.dumps(presence.read_roster(root)))
        os.kill(os.getppid(), signal.SIGTERM)
    signal.pause()

root.create()
specs = [ChildSpec("restless", "restless", restless, {"round": 0})]
Supervisor(root, presence.try_lock(root), specs, hang_seconds=60, stay=True).run()
"""

# The child gives a cause to stay, says that the runtime is idle, and asks for a witness that it went on.
IDLE_PROGRAM = """
import os, signal, sys
from pathlib import Path
from actors.cli.runtime import children
from broker import presence
from broker.supervisor import ChildSpec, Supervisor
from dataclasses import replace
from p4proto.config import Runtime
from p4proto.paths import Root

root, report, cause = Root(Path(sys.argv[1])), Path(sys.argv[2]), sys.argv[3]

def idler(seat):
    seat.wish("stay") if cause == "up" else seat.wish("spawn", name=cause, settings={})
    seat.wish("idle")
    seat.wish("spawn", name="witness", settings={})
    signal.pause()

def witness(seat):
    report.touch()
    os.kill(os.getppid(), signal.SIGTERM)
    signal.pause()

root.create()
specs = [replace(each, main=lambda _: signal.pause()) for each in children(Runtime(), 1) if not each.on]
specs += [ChildSpec("idler", "idler", idler), ChildSpec("witness", "witness", witness, on=False)]
Supervisor(root, presence.try_lock(root), specs, hang_seconds=60, stay=False).run()
"""


def test_a_restart_for_new_settings_is_not_a_death(tmp_path):
    report = tmp_path / "roster.json"
    command = [sys.executable, "-c", PROGRAM, tmp_path / "root", report]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert [actor["restarts"] for actor in json.loads(report.read_text())["actors"]] == [0, 0]


@pytest.mark.parametrize(("cause", "stays"), [("up", True), ("dashboard", True), ("observer", False)])
def test_an_idle_runtime_stays_only_after_up_or_for_the_dashboard(tmp_path, cause, stays):
    command = [sys.executable, "-c", IDLE_PROGRAM, tmp_path / "root", tmp_path / "stayed", cause]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=60)
    assert (tmp_path / "stayed").exists() == stays
