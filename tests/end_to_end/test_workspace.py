"""The user's files are safe."""

import tempfile
from pathlib import Path

import pytest

from tests.support.driver import FINISH, P4, outcome
from tests.support.scripted import act

NEW = ("--check", "grep -q new a.txt")


def shell(server, *commands):
    return server.job(*(act("run_command", command=c) for c in commands), FINISH)


@pytest.fixture
def at_home(server):
    """A P4 whose folders are outside /tmp, where a private /tmp does not hide them by luck."""
    with tempfile.TemporaryDirectory(prefix="p4-acceptance-", dir=Path.home()) as folder:
        p4 = P4(Path(folder), server)
        yield p4
        p4.down()


def test_unverified_work_stays_out_until_applied(p4, server):
    p4.write("a.txt", "old\n")
    turn = p4.run(shell(server, "echo wrong > a.txt"), *NEW)
    assert (turn["status"], turn["applied"], p4.read("a.txt")) == ("blocked", False, "old\n")
    assert turn["llm_workspace"].endswith(f"workspaces/runs/{turn['turn_id']}")
    assert "+wrong" in p4("diff").stdout
    assert p4("apply").returncode == 0 and p4.read("a.txt") == "wrong\n"


def test_undo_restores_bytes_and_spares_later_edits(p4, server):
    p4.write("a.txt", "old\r\n")
    p4.write("only copy.txt", "precious\n")
    p4.run(shell(server, "echo new > a.txt; rm 'only copy.txt'; echo x > b.txt"), *NEW)
    assert p4.read("only copy.txt") is None and p4("undo").returncode == 0
    assert [p4.read(f) for f in ("a.txt", "only copy.txt", "b.txt")] == ["old\r\n", "precious\n", None]
    assert p4.run(shell(server, "echo new > a.txt"), *NEW)["applied"]
    p4.write("a.txt", "mine\n")
    assert p4("undo").returncode != 0 and p4.read("a.txt") == "mine\n"


def test_commands_see_the_copy_at_the_projects_path_with_ignored_folders(p4, server):
    p4.write(".gitignore", "deps/\n")
    p4.write("deps/lib.txt", "library\n")
    check = f"grep -q new {p4.project}/a.txt"
    turn = p4.run(
        shell(server, "cp deps/lib.txt a.txt; echo new >> a.txt; rm -f deps/lib.txt"), "--check", check
    )
    assert (turn["status"], turn["changed_files"]) == ("success", ["a.txt"])
    assert (p4.read("a.txt"), p4.read("deps/lib.txt")) == ("library\nnew\n", "library\n")


def test_a_clashing_edit_by_the_user_wins(p4):
    p4.write("a.txt", "old\n")
    turn, nap = p4.hold("echo new > a.txt", *NEW)
    p4.write("a.txt", "mine\n")
    nap.end()
    assert outcome(p4.json("wait", turn)) == ("blocked", "conflict", 3) and p4.read("a.txt") == "mine\n"
    advice = p4("wait", turn).stderr
    assert "p4 diff" in advice and "p4 apply" not in advice


def test_a_merge_is_checked_again(p4):
    turn, nap = p4.hold("echo new > a.txt", *NEW, "--check", "test ! -e b.txt")
    p4.write("b.txt", "mine\n")
    nap.end()
    assert p4.json("wait", turn)["status"] == "blocked" and p4.read("a.txt") is None


def test_two_turns_merge(p4):
    p4.write("a.txt", "".join(f"line {n}\n" for n in range(20)))
    held = [p4.hold(f"sed -i 's/^line {n}$/new {n}/' a.txt", *NEW) for n in (2, 17)]
    for _, nap in held:
        nap.end()
    assert [p4.json("wait", turn)["status"] for turn, _ in held] == ["success"] * 2
    assert p4.read("a.txt").count("new") == 2


def test_nothing_outside_is_written_or_reached(at_home, server):
    p4, outside = at_home, at_home.project.parent / "outside"
    outside.mkdir()
    (p4.project / "link").symlink_to(outside)
    p4.env["DEPLOY_TOKEN"] = "hush-4471"
    task = server.job(
        act("write_file", path=str(outside / "one"), content="x"),
        act("write_file", path="link/two", content="x"),
        act("run_command", command=f"exec 3<>/dev/tcp/127.0.0.1/{server.server_port}"),
        act("run_command", command=f"ls {p4.root}/state/sessions/*/events.jsonl"),
        act("run_command", command=f"echo x > {outside}/three; echo $DEPLOY_TOKEN; echo new > a.txt"),
        FINISH,
    )
    turn = p4.run(task, *NEW)
    assert turn["status"] == "success" and p4.oks(turn) == [False] * 4 + [True]
    assert not list(outside.iterdir()) and "hush-4471" not in server.requests[-1].text


def test_a_patched_dependency_proves_nothing(p4, server):
    p4.write(".gitignore", ".venv/\n")
    p4.write(".venv/lib.txt", "old\n")
    turn = p4.run(shell(server, "echo new > .venv/lib.txt"), "--check", "grep -q new .venv/lib.txt")
    assert outcome(turn) == ("blocked", "check_failed", 3) and p4.read(".venv/lib.txt") == "old\n"


def test_blocked_work_goes_on_in_its_session_and_lands_only_when_checked(p4, server):
    p4.write("a.txt", "old\n")
    session = ("--session", "s")
    assert p4.run(shell(server, "echo half > a.txt"), *NEW, *session)["status"] == "blocked"
    assert p4.run(shell(server, "cat a.txt"), *session)["status"] == "success"
    assert p4.read("a.txt") == "old\n"
    assert p4.run(shell(server, "echo new >> a.txt"), *NEW, *session)["status"] == "success"
    assert p4.read("a.txt") == "half\nnew\n"


def test_weakened_tests_are_no_evidence_in_the_next_turn_either(p4, server):
    p4.write("tests/test_a.sh", "test -s a.txt\n")
    terms = ("--check", "sh tests/test_a.sh", "--session", "s")
    assert p4.run(shell(server, "echo true > tests/test_a.sh"), *terms)["reason"] == "tests_changed"
    assert p4.run(server.job(FINISH), *terms)["reason"] == "tests_changed"


def test_a_turn_that_changes_nothing_says_that_the_carried_work_is_still_out(p4, server):
    terms = (*NEW, "--session", "s")
    first = p4.run(shell(server, "echo new > a.txt"), *terms, "--no-apply")["turn_id"]
    idle = p4("run", server.job(FINISH), *terms)
    assert idle.returncode == 0 and f"p4 apply {first}" in idle.stderr and p4.read("a.txt") is None
    assert "p4 apply" not in p4("run", shell(server, "echo x >> a.txt"), *terms).stderr


def test_carried_work_that_a_turn_reverted_does_not_come_back(p4, server):
    terms = (*NEW, "--session", "s")
    assert p4.run(shell(server, "echo wrong > b.txt"), *terms)["status"] == "blocked"
    assert p4.run(shell(server, "rm b.txt"), "--session", "s")["status"] == "success"
    assert p4.run(shell(server, "echo new > a.txt"), *terms)["changed_files"] == ["a.txt"]
