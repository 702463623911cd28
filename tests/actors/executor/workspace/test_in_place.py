"""Working in the project itself, beside its user."""

import pytest

from p4proto.messages.executor import RunChecks
from tests.support.executor import checks, tree

LINES = "".join(f"line {number}\n" for number in range(40))


@pytest.fixture(params=["bubblewrap", "none"])
def open_turn(desk, request):
    return lambda **fields: desk.open(in_place=True, confinement=request.param, **fields)


def test_diff_and_undo_remain_whatever_the_outcome(desk, open_turn):
    desk.write({".gitignore": "*.cfg\n", "a": "old\r\n", "gone": "precious", "x.cfg": "at the start"})
    turn = open_turn()
    desk.write({"x.cfg": "mine"})
    before = tree(desk.project)
    turn.sh("echo new > a; rm gone; mkdir d; touch d/b")
    turn.tool("write_file", path="x.cfg", content="the model's")
    assert desk.read("a") == "new\n" and b"+new" in turn.diff()
    closed = turn.close(land=False)
    assert (closed.applied, closed.changed_files) == (True, ["a", "d/b", "gone", "x.cfg"])
    assert turn.undo().files == closed.changed_files and tree(desk.project) == before


def test_the_users_edits_between_steps_are_not_the_turns(desk, open_turn):
    desk.write({"a": LINES})
    turn = open_turn()
    turn.sh("sed -i 's/^line 2$/new 2/' a")
    desk.write({"a": desk.read("a").replace("line 20", "mine"), "b": "mine"})
    turn.sh("sed -i 's/^line 30$/new 30/' a")
    assert turn.close().changed_files == ["a"] and b"mine" not in turn.diff()
    assert turn.undo().files and (desk.read("a"), desk.read("b")) == (
        LINES.replace("line 20", "mine"),
        "mine",
    )


def test_checks_spare_what_the_user_edits_meanwhile(desk, open_turn, tmp_path):
    desk.write({"test": "strict\n", "a": "old"})
    signals = tmp_path / "signals"
    turn = open_turn(writable=[str(signals)])
    signals.mkdir()
    turn.sh("echo lax > test")
    check = (
        f"grep strict test && touch junk {signals}/begun && until test -e {signals}/go; do sleep 0.01; done"
    )
    asked = desk.wire.send(RunChecks(site=turn.site, checks=checks(check), originals=["test"]))
    desk.wire.until((signals / "begun").exists)
    desk.write({"a": "mine", "b": "mine"})
    (signals / "go").touch()
    assert desk.wire.answer(asked).runs[0].exit_code == 0
    assert [desk.read(name) for name in ("test", "a", "b")] == ["lax\n", "mine", "mine"]
    assert turn.close().changed_files == ["test"]
    assert turn.site.confinement == "none" or desk.read("junk") is None


def test_unapplied_work_is_not_carried_into_the_project(desk, open_turn):
    first = desk.open()
    first.sh("touch a")
    first.close(land=False)
    assert "p4 apply" in open_turn(carry_from=first.id).opened.notices[0] and desk.read("a") is None


def test_a_bad_path_is_the_tools_to_refuse(open_turn):
    turn = open_turn()
    for path in ("x" * 300, "a\0b", "../outside", "."):
        assert not turn.tool("write_file", path=path, content="x").ok
    assert turn.sh("true").changed_files == []
