"""The executor through its Link: order, at-most-once, stopping, and the log of applies."""

import errno
import os
import signal
import subprocess
import sys
import threading

import pytest

from actors.executor.workspace.store import TurnStore, writing_lock
from p4proto.messages.executor import Apply, Closed, Open, Opened, RunChecks, Sweep, Vet, Vetted
from p4proto.messages.runtime import Done, Failure
from tests.support.executor import Wire, checks, tree

HOLD = "touch held; sleep 60"
ONE_REQUEST = """
import pathlib, sys
from p4proto.base import Message
from p4proto.paths import Root
from tests.support.executor import Wire
Wire(Root(pathlib.Path(sys.argv[1]))).ask(Message.decode(bytes.fromhex(sys.argv[2])))
"""


def wait_for_hold(desk):
    desk.wire.until(lambda: any(desk.root.workspaces.rglob("held")))


def kill_an_executor_during(request, desk, config):
    arguments = [sys.executable, "-c", ONE_REQUEST, desk.root.path, request.encode().hex()]
    with subprocess.Popen(arguments, cwd=config.rootpath) as executor:
        try:
            wait_for_hold(desk)
        finally:
            executor.send_signal(signal.SIGKILL)


def test_a_turn_from_vet_to_close(desk):
    desk.write({"AGENTS.md": "Use tabs.\n", "a.txt": "old\n"})
    vet = Vet(project=str(desk.project), in_place=False, sandbox=True, search_path=os.environ["PATH"])
    assert desk.wire.ask(vet) == Vetted(confinement="bubblewrap", in_place=False)
    turn = desk.open()
    assert turn.opened.instructions == "Use tabs.\n" and "a.txt" in turn.opened.listing
    assert turn.tool("read_file", path="a.txt").files_state is None
    assert turn.tool("write_file", path="a.txt", content="new\n").changed_files == ["a.txt"]
    assert desk.read("a.txt") == "old\n" and turn.passes("grep -q new a.txt")
    assert turn.close("grep -q new a.txt") == Closed(changed_files=["a.txt"], applied=True)
    assert desk.read("a.txt") == "new\n" and not desk.root.run(turn.id).exists()


def test_unreadable_instructions_are_a_notice(desk):
    desk.write({"AGENTS.md": bytes(range(256)), "a.txt": ""})
    opened = desk.open().opened
    assert "AGENTS.md" in opened.notices[0] and "a.txt" in opened.listing


def test_a_commands_output_starts_with_its_status(desk):
    turn = desk.open(timeout_seconds=0.2)
    assert turn.tool("run_command", command="echo hi; exit 3").output == "exit 3\nhi"
    slow = turn.tool("run_command", command="sleep 60", timeout_seconds=99)
    assert (slow.ok, slow.output) == (False, "exit 124: timed out after 0.2 s")


def test_files_state_names_the_content(desk):
    desk.write({"a.txt": "0\n"})
    turn = desk.open()
    one, two, again, start = (turn.sh(f"echo {n} > a.txt") for n in (1, 2, 1, 0))
    assert one.files_state == again.files_state != two.files_state
    assert (start.files_state, start.changed_files) == ("", [])
    assert turn.tool("write_file", path="a.txt", content="2\n").files_state == two.files_state


def test_a_repeat_in_another_executor_gets_the_stored_effect(desk):
    turn = desk.open()
    call = turn.call("run_command", command="echo x >> count")
    assert desk.wire.ask(call) == Wire(desk.root).ask(call)
    assert turn.sh("cat count").output == "exit 0\nx"


def test_two_executors_take_turns_with_one_workspace(desk):
    turn = desk.open()
    turn.tool("write_file", path="a", content="1")
    Wire(desk.root).ask(turn.call("write_file", path="b", content="2"))
    assert turn.tool("write_file", path="c", content="3").changed_files == ["a", "b", "c"]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_command_whose_executor_died_is_not_run_again(desk, pytestconfig, in_place):
    turn = desk.open(in_place=in_place)
    call = turn.call("run_command", command="echo x >> count; cd /tmp; " + HOLD)
    kill_an_executor_during(call, desk, pytestconfig)
    effect = desk.wire.ask(call).effect
    assert (effect.ok, effect.interrupted, effect.changed_files) == (False, True, ["count"])
    assert effect.files_state and "Interrupted" in effect.output
    assert turn.close().applied and desk.read("count") == "x\n"


def test_what_checks_wrote_is_gone_though_their_executor_died(desk, pytestconfig):
    desk.write({"a.txt": "old\n"})
    turn = desk.open()
    request = RunChecks(site=turn.site, checks=checks(f"echo junk > a.txt; {HOLD}"))
    kill_an_executor_during(request, desk, pytestconfig)
    assert turn.passes("grep -q old a.txt && test ! -e held") and turn.close() == Closed()


def test_a_call_from_before_the_machine_started_is_not_run(desk):
    turn = desk.open()
    call = turn.call("write_file", path="a", content="x").model_copy(update={"issued": 1.0})
    effect = desk.wire.ask(call).effect
    assert effect.interrupted and effect.changed_files == []


def test_a_half_made_copy_is_made_again(desk):
    desk.write({"a.txt": "whole\n"})
    turn = desk.open()
    store = TurnStore(desk.root, turn.id)
    (store.work / "stamps").unlink()
    (store.copy / "a.txt").write_text("wh")
    turn.wire = Wire(desk.root)
    effect = turn.sh("cat a.txt")
    assert (effect.output, effect.changed_files) == ("exit 0\nwhole", [])


@pytest.mark.parametrize("elsewhere", [False, True], ids=["same executor", "another executor"])
@pytest.mark.parametrize("job", ["command", "check", "landing"])
def test_close_stops_whatever_runs(desk, job, elsewhere):
    turn = desk.open()
    turn.sh("echo new > a.txt")
    desk.write({"b.txt": "mine\n"})
    running = {
        "command": turn.call("run_command", command="cd /tmp; " + HOLD),
        "check": RunChecks(site=turn.site, checks=checks(HOLD)),
        "landing": turn.closing(HOLD),
    }[job]
    first, queued = desk.wire.send(running), desk.wire.send(turn.call("write_file", path="c", content=""))
    wait_for_hold(desk)
    closer = Wire(desk.root) if elsewhere else desk.wire
    closing = closer.send(turn.closing(land=False))
    desk.wire.answer(first)
    closed = closer.answer(closing)
    assert (closed.changed_files, closed.applied, desk.read("a.txt")) == (["a.txt"], False, None)
    assert isinstance(desk.wire.answer(queued), Failure)
    assert isinstance(desk.wire.ask(Open(site=turn.site)), Failure)
    assert turn.close() == closed and not desk.root.run(turn.id).exists()


def test_close_stops_a_turn_that_waits_for_its_project(desk):
    turn = desk.turn()
    with writing_lock(desk.project):
        assert isinstance(desk.wire.ask(Open(site=turn.site)), Opened)
        assert turn.close(land=False) == Closed()


def test_a_turn_that_never_opened_closes(desk):
    assert desk.turn().close(land=False) == Closed()


def test_diff_and_other_turns_do_not_wait_for_a_command(desk):
    slow, other = desk.open(), desk.open()
    desk.wire.send(slow.call("run_command", command=f"echo so far > a.txt; {HOLD}"))
    wait_for_hold(desk)
    assert b"+so far" in slow.diff()
    other.sh("echo x > b.txt")
    assert other.close().applied and other.undo().files == ["b.txt"]


def test_refusals_say_why(desk):
    turn, idle = desk.open(), desk.open()
    turn.sh("echo new > a.txt")
    idle.close()
    refusals = [turn.apply(), turn.undo(), idle.apply(), idle.undo()]
    turn.close(land=False)
    refusals += [turn.undo(), turn.apply() and turn.apply()]
    reasons = ["still open", "still open", "no changes", "no changes", "not applied", "applied already"]
    for refusal, reason in zip(refusals, reasons, strict=True):
        assert refusal.error == "RefusedError" and reason in refusal.text


def test_apply_and_undo_are_logged_before_they_are_answered(desk):
    turn = desk.open()
    turn.sh("echo new > a.txt")
    turn.close()
    for move, codes in [(turn.undo, ["undone"]), (turn.apply, ["undone", "applied"])]:
        assert move().files == ["a.txt"]
        assert [(note["code"], note["turn_id"]) for note in desk.wire.notes] == [(c, turn.id) for c in codes]


def test_a_new_executor_logs_the_apply_that_the_last_one_could_not(desk):
    turn = desk.open()
    turn.sh("echo new > a.txt")
    turn.close(land=False)
    desk.wire.broker_is_up = False
    asked = desk.wire.send(Apply(turn_id=turn.id, project=str(desk.project)))
    desk.wire.until(lambda: any(desk.root.workspaces.glob("journal/*.unlogged")))
    successor = Wire(desk.root)
    successor.until(lambda: not any(desk.root.workspaces.glob("journal/*")))
    assert [note["code"] for note in successor.notes] == ["applied"] and asked not in desk.wire.answers


def test_sweep_frees_everything(desk):
    ended, abandoned = desk.open(), desk.open()
    for turn in (ended, abandoned):
        turn.sh("mkdir d; head -c 9999 /dev/urandom > d/big; mkdir /tmp/shut; chmod 0 /tmp/shut")
    ended.close()
    assert desk.wire.ask(Sweep(turns={turn.id: str(desk.project) for turn in desk.turns})) == Done()
    assert [path for path in tree(desk.root.workspaces) if "/" in path] == []
    assert "no changes" in ended.undo().text


def test_no_thread_outlives_its_turn(desk):
    turn = desk.turn()
    others = set(threading.enumerate())
    turn.sh("true")
    (thread,) = set(threading.enumerate()) - others
    turn.close()
    thread.join(10)
    assert not thread.is_alive()


def test_a_command_that_a_full_disk_kept_from_starting_runs_when_sent_again(desk, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    call = desk.open().call("run_command", command="echo once >> a; cat a")
    with monkeypatch.context() as patch:
        patch.setattr("actors.executor.sandbox.bubblewrap.run", full)
        assert desk.wire.ask(call).error == "DiskFullError"
    assert desk.wire.ask(call).effect.output == "exit 0\nonce"
