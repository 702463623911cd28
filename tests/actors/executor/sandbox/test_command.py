"""What holds for a command under every confinement."""

import os
import pickle
import random
import subprocess
import sys
import threading
import time

import psutil
import pytest

from actors.executor.sandbox import Layout, Stop, run

EXECUTOR = """
import pickle, sys
from actors.executor.sandbox import Stop, run
run(*pickle.load(sys.stdin.buffer), 60, Stop())
"""


class Naps:
    """Three sleepers, of which one leaves the session and one is orphaned too. Their length marks them."""

    def __init__(self):
        self.seconds = f"45.{random.SystemRandom().randrange(10**12)}"
        nap = f"sleep {self.seconds}"
        self.command = f"setsid {nap} & (setsid {nap} >/dev/null 2>&1 &); trap '' TERM; {nap}"

    def count(self):
        return sum(self.seconds in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))

    def wait_for(self, count):
        deadline = time.monotonic() + 20
        while self.count() != count:
            assert time.monotonic() < deadline, f"{self.count()} sleepers, not {count}"
            time.sleep(0.01)


def test_it_is_bash_with_pipefail_and_no_stdin_in_the_project(any_box):
    done = any_box("pwd; cat; echo to-stderr >&2; [[ -z $BASH_ENV ]] && (exit 7) | cat")
    assert (done.exit_code, done.output, done.timed_out) == (7, f"{any_box.project}\nto-stderr\n", False)


def test_exit_codes_are_a_shells(any_box):
    commands = ["true", "exit 1", "kill -9 $$", "no-such-program", "if", "--help", "yes | head -1", ""]
    assert [any_box(each).exit_code for each in commands] == [0, 1, 137, 127, 2, 127, 141, 0]
    assert "syntax error" in any_box("if").output


def test_it_inherits_no_descriptor(any_box):
    assert any_box.ok("for n in {3..60}; do [ ! -e /dev/fd/$n ] || echo $n; done") == ""


def test_it_gets_the_allowed_and_passed_variables_alone(any_box, monkeypatch):
    monkeypatch.setenv("OF_THE_EXECUTOR", "1")
    any_box.client |= {"DEPLOY_TOKEN": "hush-4471", "GIVEN": "two\nlines-4472"}
    any_box.passed = ["GIVEN"]
    output = any_box.ok("env")
    assert "GIVEN=[hidden:GIVEN]\n" in output and f"HOME={any_box.home}\n" in output
    assert not any(word in output for word in ("DEPLOY_TOKEN", "447", "OF_THE_EXECUTOR"))


@pytest.mark.parametrize(
    "command", ["echo $DEPLOY_TOKEN | grep .", "echo \"KeyError: 'DEPLOY_TOKEN'\"; false"]
)
def test_a_withheld_variable_is_named(any_box, command):
    any_box.client["DEPLOY_TOKEN"] = "hush-4471"
    assert "--env DEPLOY_TOKEN" in any_box.fails(command)


def test_a_flood_leaves_its_head_and_tail(any_box):
    output = any_box.ok("seq 300000")
    assert output.startswith("1\n2\n") and output.endswith("299999\n300000\n")
    assert len(output) <= any_box.site.output_bytes // 2


def test_a_timeout_ends_even_a_flood(any_box):
    done = any_box("yes", timeout=0.2)
    assert (done.exit_code, done.timed_out) == (124, True)


def test_background_children_neither_hang_it_nor_outlive_it(any_box):
    naps = Naps()
    assert any_box.ok(f"({naps.command}) & sleep 0.05; echo started", timeout=20) == "started\n"
    naps.wait_for(0)


def test_stop_ends_every_descendant_and_holds_for_later_commands(any_box):
    naps, results = Naps(), []
    worker = threading.Thread(target=lambda: results.append(any_box(f"echo begun; {naps.command}")))
    worker.start()
    naps.wait_for(3)
    any_box.stop.set()
    worker.join()
    naps.wait_for(0)
    assert [(done.exit_code, done.output, done.timed_out) for done in results] == [(130, "begun\n", False)]
    assert any_box("touch ran").exit_code == 130 and not (any_box.folder / "ran").exists()
    any_box.stop = Stop()
    assert any_box.ok("echo again") == "again\n"


def test_commands_die_with_a_killed_executor(any_box):
    naps = Naps()
    layout = Layout(any_box.root, any_box.folder, any_box.root / "scratch")
    with subprocess.Popen([sys.executable, "-c", EXECUTOR], stdin=subprocess.PIPE) as executor:
        try:
            executor.stdin.write(pickle.dumps((naps.command, any_box.site, layout)))
            executor.stdin.close()
            naps.wait_for(3)
        finally:
            executor.kill()
    naps.wait_for(0)


@pytest.mark.parametrize(
    ("command", "cause"),
    [("echo \0", "NUL"), ("echo \ud83d", "surrogate"), ("#" * 200_000, "in a file")],
    ids=["nul", "surrogate", "long"],
)
def test_a_command_that_no_shell_could_take_is_refused(box, command, cause):
    done = box(command)
    assert done.exit_code == 126 and cause in done.output


def test_a_project_that_is_gone_is_reported(any_box):
    layout = Layout(any_box.root, any_box.base / "gone", any_box.root / "scratch")
    done = run("true", any_box.site, layout, 20, any_box.stop)
    assert done.exit_code == 126 and "gone" in done.output


def test_running_leaks_no_descriptor(any_box):
    any_box.ok("true")
    before = set(os.listdir("/dev/fd"))
    any_box.ok("true")
    any_box("sleep 9", timeout=0.01)
    assert set(os.listdir("/dev/fd")) <= before
