"""The copy, the file tools and the sandbox agree, under each confinement."""

import os
import shutil
import subprocess

import pytest

from tests.support import toolchains
from tests.support.driver import FINISH, Nap, outcome, until
from tests.support.sandbox import BUBBLEWRAPS, CONFINED
from tests.support.scripted import Reply, act

NEW = ("--check", "grep -q new a.txt")
PROGRAMS = ("bash", "sh", "git", "cat", "grep", "sleep", "rm", "chmod")
TOOLCHAINS = ("editable_pytest", "uv_pytest", "npm_workspace", "cargo", "make")


def confine(p4, way):
    folder = p4.root.with_name("programs")
    if way == "landlock":
        folder.mkdir()
        for program in PROGRAMS:
            (folder / program).symlink_to(shutil.which(program))
        p4.env["PATH"] = str(folder)
    else:
        p4.env["PATH"] = f"{way.install(folder)}{os.pathsep}{p4.env['PATH']}"


def command(text):
    return act("run_command", command=text)


def outputs(p4, turn):
    return [event["output"] for event in p4.events(turn, "tool_result")]


@pytest.mark.parametrize("options", [(), ("--in-place",)])
@pytest.mark.parametrize("way", CONFINED)
def test_hide_means_the_same_to_commands_and_file_tools(p4, server, way, options):
    confine(p4, way)
    hidden = [".env", "web/.env.local", ".venv/.env", "a/b/keys/k", "top", "#draft", "token"]
    shown = [".env.example", "web/top", "keys"]
    for path in hidden + shown:
        p4.write(path, f"{'hush' if path in hidden else 'plain'}\n")
    hide = [".env*", "!.env.example", "keys/", "/top", "#draft", f"{p4.project.parent}/*/token"]
    p4.configure(f'[projects."{p4.project}"]\nhide = {hide}')
    reads = [act("read_file", path=path) for path in hidden + shown]
    look = command("grep -rhs . . || true")
    turn = p4.run(server.job(look, act("search_code", query="h"), *reads, FINISH), *options)
    assert outputs(p4, turn)[0].split()[2:] == ["plain"] * len(shown)
    assert p4.oks(turn)[2:] == [False] * len(hidden) + [True] * len(shown)
    assert turn["changed_files"] == [] and "hush" not in server.requests[-1].text


@pytest.mark.parametrize("way", CONFINED)
def test_hide_holds_for_a_turn_in_a_subfolder(p4, server, way):
    confine(p4, way)
    hidden, shown = ["web/.env", "web/keys/k", "web/a/.env[1]"], ["web/.env.example", "web/top"]
    for path in [*hidden, *shown, ".env", "top"]:
        p4.write(path, f"{'plain' if path in shown else 'hush'}\n")
    p4.configure(f'[projects."{p4.project}"]\nhide = [".env*", "!.env.example", "web/keys/", "./top"]')
    reads = [act("read_file", path=path.removeprefix("web/")) for path in hidden + shown]
    look = command("grep -rhs . . ../.env ../top || true")
    turn = p4.run(server.job(look, *reads, FINISH), "--project", "web")
    assert outputs(p4, turn)[0].split()[2:] == ["plain"] * len(shown)
    assert p4.oks(turn)[1:] == [False] * len(hidden) + [True] * len(shown)
    assert "hush" not in server.requests[-1].text


@pytest.mark.parametrize("way", CONFINED)
def test_in_place_a_file_that_comes_later_is_hidden_too(p4, server, way):
    confine(p4, way)
    p4.configure(f'[projects."{p4.project}"]\nhide = [".env"]')
    nap = Nap()
    turn = p4.start(server.job(command(nap.command), command("cat .env"), FINISH), "--in-place")
    until(nap.pids)
    p4.write(".env", "hush\n")
    nap.end()
    p4("wait", turn)
    assert "hidden by `hide`" in outputs(p4, turn)[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", TOOLCHAINS)
@pytest.mark.parametrize("way", BUBBLEWRAPS)
def test_a_real_toolchain_tests_the_copy(p4, server, way, kind):
    confine(p4, way)
    sample = getattr(toolchains, kind)(p4.project)
    p4.env |= sample.environment
    p4.env.pop("VIRTUAL_ENV", None)
    right, give_up = p4.read(sample.source), act("give_up", reason="It fails.")

    spoil = command(f"sed -i s/42/41/ {sample.source}")
    turn = p4.run(server.job(spoil, command(sample.check), FINISH, give_up), "--check", sample.check)
    assert p4.oks(turn) == [True, False] and turn["checks"][0]["exit_code"] != 0
    assert turn["status"] == "blocked" and p4.read(sample.source) == right

    assert p4("apply").returncode == 0
    mend = act("replace_text", path=sample.source, old_text="41", new_text="42")
    steps = (act("read_file", path=sample.source), mend, command(sample.check), FINISH)
    turn = p4.run(server.job(*steps), "--check", sample.check)
    assert (turn["status"], turn["changed_files"], p4.oks(turn)) == ("success", [sample.source], [True] * 3)
    assert p4.read(sample.source) == right


def test_an_ignored_library_is_there_so_its_tests_are_not_skipped(p4, server):
    p4.write(".gitignore", "*.so\n")
    p4.write("fast.so", "built\n")
    check = "test ! -e fast.so || grep -q new a.txt"
    turn = p4.run(server.job(command("echo wrong > a.txt; rm fast.so"), FINISH), "--check", check)
    assert outcome(turn) == ("blocked", "check_failed", 3)


def test_a_check_of_a_stale_build_is_not_decisive(p4, server):
    p4.write(".gitignore", "dist/\n")
    p4.write("dist/a.txt", "works\n")
    doubt = Reply('{"verdict": "ok", "status": "needs_revision"}')
    task = server.job(command("echo broken > a.txt"), FINISH, judge=[doubt])
    assert outcome(p4.run(task, "--check", "grep -q works dist/a.txt")) == ("blocked", "judge_ng", 3)


def test_the_user_is_told_that_a_new_dependency_was_not_installed(p4, server):
    task = server.job(command("echo new > a.txt; echo absent > requirements.txt"), FINISH)
    assert "requirements.txt changed, but no dependency was installed" in p4("run", task, *NEW).stderr


@pytest.fixture
def small_disk(p4):
    """Holds the workspaces alone, so that the log can still be written when it is full."""
    p4.configure("")
    folder = p4.root / "workspaces"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs takes privilege")
    yield folder
    p4.down()
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_an_edit_waits_for_room_on_a_full_disk(p4, server, small_disk):
    write = act("write_file", path="a.txt", content="new\n", delay=1)
    turn = p4.start(server.job(write, FINISH), *NEW)
    until(lambda: server.requests and list(small_disk.glob("work/*/stamps")))
    subprocess.run(["cp", "/dev/zero", small_disk / "filler"], capture_output=True)
    until(lambda: p4.events(turn, "tool_call"))
    assert p4.json("status", turn)["status"] == "running"
    (small_disk / "filler").unlink()
    assert p4.json("wait", turn)["status"] == "success" and p4.oks(turn) == [True]


@pytest.mark.slow
def test_a_copy_that_does_not_fit_waits_and_leaves_the_room_free(p4, server, small_disk):
    p4.write("large", bytes(5 << 20))
    turn = p4.start(server.job(command("echo new > a.txt"), FINISH))
    until(lambda: p4.events(turn, "tool_call"))
    until(lambda: shutil.disk_usage(small_disk).free > 3 << 20)
    p4("cancel", turn)
    assert p4.json("wait", turn)["reason"] == "cancelled"
