"""Landing a turn's work in a project that may have moved, and carrying work that did not land."""

import errno
import os
import shutil

from actors.executor.workspace.runner import Runner
from actors.executor.workspace.swap import Swap
from p4proto.messages.executor import Closed
from tests.support.executor import Wire, tree

LINES = "".join(f"line {number}\n" for number in range(40))


def edit(desk, number):
    desk.write({"a": desk.read("a").replace(f"line {number}\n", f"mine {number}\n")})


def worked(desk, command="sed -i 's/^line 2$/new 2/' a", **fields):
    turn = desk.open(**fields)
    turn.sh(command)
    return turn


def test_a_project_that_was_only_touched_has_not_moved(desk):
    desk.write({".gitignore": "*.log\n", "a": LINES})
    turn = worked(desk)
    desk.write({"a": LINES, "x.log": "noise"})
    assert turn.close("false") == Closed(changed_files=["a"], applied=True)


def test_a_merge_is_checked_and_undo_takes_out_the_turns_part_alone(desk):
    desk.write({"a": LINES})
    turn = worked(desk)
    edit(desk, 20)
    closed = turn.close("grep -q new a && grep -q mine a && touch junk")
    assert closed.applied and [run.exit_code for run in closed.runs] == [0] and desk.read("junk") is None
    edit(desk, 30)
    assert turn.undo().files == ["a"] and (desk.read("a").count("mine"), desk.read("a").count("new")) == (
        2,
        0,
    )
    assert turn.apply().files == ["a"] and (desk.read("a").count("mine"), desk.read("a").count("new")) == (
        2,
        1,
    )


def test_a_failed_check_of_the_merge_keeps_the_work(desk):
    turn = worked(desk, "echo new > a")
    desk.write({"b": "mine"})
    closed = turn.close("test ! -e b")
    assert (closed.applied, closed.runs[0].exit_code, desk.read("a")) == (False, 1, None)
    assert b"mine" not in turn.diff() and turn.apply().files == ["a"]


def test_a_clash_writes_nothing(desk):
    desk.write({"a": LINES, "gone": "x", "d/kept": ""})
    turn = worked(desk, "sed -i 's/^line 2$/new 2/' a; rm gone; touch fine d/new")
    edit(desk, 2)
    shutil.rmtree(desk.project / "d")
    desk.write({"gone": "edited", "d": "a file now"})
    before = tree(desk.project)
    assert turn.close().clashes == ["a", "d/new", "gone"] and "a, d/new, gone" in turn.apply().text
    assert tree(desk.project) == before and b"+new 2" in turn.diff()


def test_folders_keep_what_the_user_put_in_them(desk):
    desk.write({"old/a": "", "pkg/a.py": "", "pkg/__pycache__/a.pyc": ""})
    turn = worked(desk, "rm -r old pkg; mkdir new; touch new/a")
    desk.write({"old/mine": ""})
    assert turn.close().applied and sorted(tree(desk.project)) == ["new", "new/a", "old", "old/mine"]
    desk.write({"new/mine": ""})
    assert turn.undo().files and (desk.read("new/a"), desk.read("new/mine")) == (None, "")


def test_a_folder_stays_if_its_cache_is_another_users(desk, monkeypatch):
    desk.write({"pkg/a.py": "", "pkg/__pycache__/a.pyc": ""})
    turn, access, cache = worked(desk, "mv pkg lib"), os.access, desk.project / "pkg/__pycache__"
    monkeypatch.setattr(
        os, "access", lambda path, *args, **more: path != cache and access(path, *args, **more)
    )
    assert turn.close().applied and sorted(desk.project.glob("*/*")) == [desk.project / "lib/a.py", cache]


def test_an_edit_during_the_checks_is_merged_and_checked_too(desk, monkeypatch):
    desk.write({"a": LINES})
    turn, trial, edits = worked(desk), Runner.trial, [30]
    edit(desk, 20)
    monkeypatch.setattr(Runner, "trial", lambda *args: (edits and edit(desk, edits.pop())) or trial(*args))
    closed = turn.close("grep -c mine a")
    assert closed.applied and closed.runs[0].output.strip() == "2" and "mine 30" in desk.read("a")


def test_a_project_that_never_rests_gets_nothing(desk, monkeypatch):
    desk.write({"a": LINES})
    turn, trial, edits = worked(desk), Runner.trial, list(range(10, 40))
    edit(desk, 9)
    monkeypatch.setattr(Runner, "trial", lambda *args: edit(desk, edits.pop()) or trial(*args))
    assert "kept changing" in turn.close("true").error and "new" not in desk.read("a")


def test_many_turns_land_at_once(desk):
    desk.write({"a": LINES})
    turns = [worked(desk, f"sed -i 's/^line {n}$/new {n}/' a") for n in range(0, 40, 4)]
    asked = [desk.wire.send(turn.closing("grep -q new a")) for turn in turns]
    assert all(desk.wire.answer(id).applied for id in asked) and desk.read("a").count("new") == 10


def test_a_full_disk_is_reported_and_the_work_kept(desk, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    turn = worked(desk, "touch a")
    with monkeypatch.context() as patch:
        patch.setattr(Swap, "stage", full)
        closed = turn.close()
    assert not closed.applied and "No space" in closed.error and turn.apply().files == ["a"]


def test_a_close_that_died_after_landing_does_not_land_twice(desk):
    turn = worked(desk, "echo x >> a")
    closed = turn.close()
    (desk.root.workspaces / "changes" / turn.id / "closed").unlink()
    assert Wire(desk.root).ask(turn.closing(land=False)) == closed and desk.read("a") == "x\n"


def test_carried_work_lands_only_with_a_change_of_the_new_turns(desk):
    desk.write({".gitignore": "*.cfg\n", "a": LINES})
    first = worked(desk)
    first.tool("write_file", path="x.cfg", content="ignored")
    first.close(land=False)
    edit(desk, 20)
    idle = desk.open(carry_from=first.id)
    assert idle.opened.carried == ["a", "x.cfg"] and idle.passes("grep -q new a && grep -q mine a")
    assert idle.sh("touch a").files_state == "" and idle.inspect().files == {}
    assert idle.close() == Closed() and "new" not in desk.read("a")
    last = worked(desk, "touch b", carry_from=idle.id)
    assert last.close().changed_files == ["a", "b", "x.cfg"] and "new 2" in desk.read("a")


def test_carried_work_that_clashes_is_left_out(desk):
    desk.write({"a": LINES})
    first = worked(desk)
    first.close(land=False)
    edit(desk, 2)
    second = desk.open(carry_from=first.id)
    assert second.opened.carried == [] and f"p4 diff {first.id}" in second.opened.notices[0]
    assert second.passes("grep -q mine a")


def test_a_folder_that_cannot_be_written_is_named(desk, monkeypatch):
    def refuse(file, *_):
        raise PermissionError(errno.EACCES, "Permission denied", file)

    desk.write({"shut/a": "old"})
    turn = desk.open()
    turn.sh("echo new > shut/a")
    monkeypatch.setattr("actors.executor.workspace.swap.create", refuse)
    assert f"in {desk.project}/shut:" in turn.close().error and desk.read("shut/a") == "old"
