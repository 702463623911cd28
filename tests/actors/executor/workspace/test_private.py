"""The private copy: what is in it, what counts as a change, and what the checks see."""

import os
import shutil
import sys
import time

import pytest

from actors.executor.workspace import survey
from actors.executor.workspace.stamps import Stamps
from p4proto.evidence import Check
from p4proto.messages.executor import RunChecks
from tests.support.executor import Desk, commit_all, git, tree, write

LONG_AGO = 1_000_000_000
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")
MAKEFILE = "app: main.c\n\tcp main.c app\n"


def backdate(file, seconds=0):
    os.utime(file, (LONG_AGO + seconds, LONG_AGO + seconds))


def test_the_copy_has_every_byte_mode_and_time(desk):
    desk.write(
        {".gitignore": "*.so\nbuild/\n", "fast.so": b"\0\1", "build/x.o": "o", "key": "k", "d/a": "\r\n"}
    )
    (desk.project / "key").chmod(0o400)
    (desk.project / "empty").mkdir(0o750)
    (desk.project / "link").symlink_to("nowhere")
    backdate(desk.project / "build/x.o")
    copy = desk.root.run(desk.open().id)
    assert tree(copy) == tree(desk.project) and (copy / "build/x.o").stat().st_mtime == LONG_AGO


def test_dependencies_are_lent_and_caches_left_out(desk):
    lent = {"web/node_modules/m.js": "m", "env/pyvenv.cfg": "p", "env/bin/python": "", "vendor/v": "v"}
    desk.write({".gitignore": "vendor\n", "__pycache__/a.pyc": "", **lent})
    os.mkfifo(desk.project / "pipe")
    turn = desk.open()
    assert sorted(tree(desk.root.run(turn.id))) == [".gitignore", "web"]
    effect = turn.sh(
        "cat web/node_modules/m.js env/pyvenv.cfg vendor/v; mkdir __pycache__; touch __pycache__/b"
    )
    assert (effect.output, effect.changed_files) == ("exit 0\nmpv", [])


def test_large_ignored_things_do_not_count_against_the_copy(desk, monkeypatch):
    monkeypatch.setattr(survey, "IGNORED_LIMIT", survey.Weight(10, 100))
    monkeypatch.setattr(survey, "BUILD_LIMIT", survey.Weight(10, 100))
    desk.write(
        {".gitignore": "data\ntarget\n*.db\n"} | dict.fromkeys(["data/x", "target/x", "a.db"], "x" * 101)
    )
    turn = desk.open()
    assert list(tree(desk.root.run(turn.id))) == [".gitignore"]
    turn.sh("test -s data/x && test -s a.db && test ! -e target")
    assert "target" in turn.inspect().notices[0]


def test_tracked_files_count_though_they_match_an_ignore_rule(desk):
    desk.write({".gitignore": "*.log\nvendor/\n", "kept.log": "1", "vendor/lib.c": "1"})
    commit_all(desk.project)
    effect = desk.open().sh("echo 2 | tee kept.log vendor/lib.c other.log vendor/other.c")
    assert effect.changed_files == ["kept.log", "vendor/lib.c"]


@pytest.mark.parametrize("file", ["project/.git/info/exclude", "home/.config/git/ignore", "home/mine"])
def test_every_source_of_ignore_rules_counts(desk, tmp_path, file):
    commit_all(desk.project)
    write(tmp_path, {file: "\ufeff*.tmp\r\n"})
    if file == "home/mine":
        write(desk.home, {".gitconfig": "[core]\nexcludesFile = ~/mine\n"})
    assert desk.open().sh("touch a.tmp b").changed_files == ["b"]


@pytest.mark.parametrize(("rules", "changed"), [("/sub/*.tmp\n", ["b"]), ("*\n", ["a.tmp", "b"])])
def test_a_subfolder_has_its_repositorys_rules_unless_they_disown_it(desk, tmp_path, rules, changed):
    inner = Desk(tmp_path, project="project/sub")
    desk.write({".gitignore": rules})
    commit_all(desk.project)
    turn = inner.open()
    assert turn.sh("touch a.tmp b").changed_files == changed
    turn.close()


def test_rules_are_fixed_at_the_start(desk):
    desk.write({".gitignore": "*.log\n"})
    effect = desk.open().sh("echo '*.py' > .gitignore; touch a.py a.log")
    assert effect.changed_files == [".gitignore", "a.py"]


def test_a_nested_repository_is_plain_files_with_rules_of_its_own(desk):
    desk.write({".gitignore": "*.c\n", "lib/.gitignore": "*.o\n", "lib/a.c": "1\n"})
    commit_all(desk.project / "lib")
    commit_all(desk.project)
    history = tree(desk.project / "lib/.git")
    turn = desk.open()
    effect = turn.sh("echo 2 | tee lib/a.c lib/b.c lib/a.o; git -C lib log --format=%s")
    assert effect.changed_files == ["lib/a.c", "lib/b.c"] and "Start" in effect.output
    assert turn.close().applied and tree(desk.project / "lib/.git") == history


def test_the_users_git_settings_change_no_byte_and_run_nothing(desk, tmp_path):
    desk.write({".gitattributes": "* text eol=lf filter=lfs diff=lfs\n", "a.txt": "one\r\n"})
    commit_all(desk.project)
    for key in (
        "filter.lfs.clean",
        "filter.lfs.smudge",
        "diff.lfs.textconv",
        "core.fsmonitor",
        "diff.external",
    ):
        git(desk.project, "config", key, f"touch {tmp_path}/ran; cat")
    before = tree(desk.project)
    turn = desk.open()
    turn.sh(r"printf 'two\r\n' >> a.txt")
    assert turn.close().applied and desk.read("a.txt") == "one\r\ntwo\r\n" and b"+two\r\n" in turn.diff()
    assert turn.undo().files and tree(desk.project) == before and not (tmp_path / "ran").exists()


def test_ignored_files_count_if_a_file_tool_writes_them_or_they_are_expected(desk):
    desk.write({".gitignore": "out/\n*.cfg\nvendor/\n"})
    turn = desk.open(expect=["out/report.csv"])
    turn.tool("write_file", path="local.cfg", content="x")
    turn.tool("write_file", path="vendor/patch.py", content="x")
    turn.sh("mkdir out; touch out/report.csv out/scratch other.cfg")
    changes = turn.inspect(required=["out/report.csv", "other.cfg", "absent"])
    assert changes.missing == ["other.cfg", "absent"] and "other.cfg" in changes.notices[0]
    assert turn.close().changed_files == ["local.cfg", "out/report.csv"]
    assert sorted(tree(desk.project)) == [".gitignore", "local.cfg", "out", "out/report.csv"]


def test_a_file_that_a_tool_made_and_a_command_deleted_is_no_change(desk):
    turn = desk.open()
    turn.tool("write_file", path="d/a", content="x")
    assert turn.sh("rm -r d").changed_files == []


def test_a_new_folder_is_a_change_only_if_it_is_not_for_scratch(desk):
    desk.write({".gitignore": "*.log\n"})
    turn = desk.open()
    assert turn.sh("mkdir logs; touch logs/a.log").changed_files == []
    assert turn.sh("mkdir empty").changed_files == ["empty/"]
    assert turn.passes("test -d empty") and turn.close().applied and (desk.project / "empty").is_dir()


def test_hidden_files_and_a_root_inside_are_no_part_of_the_project(desk, tmp_path):
    inside = Desk(tmp_path, root="project/.p4")
    inside.write({".env": "secret", "api/.env": "secret", "api/a": ""})
    turn = inside.open(hide=[".env"])
    assert sorted(tree(inside.root.run(turn.id))) == ["api", "api/a"]
    assert turn.sh("echo x > api/.env; rm api/a").changed_files == ["api/a"]
    assert turn.close("true").runs == [] and inside.read("api/.env") == "secret"


def test_checks_and_commands_do_not_see_each_others_scratch(desk):
    desk.write({".gitignore": "build/\n*.so\n", "build/old.o": "old", "x.so": "old"})
    turn = desk.open()
    turn.sh("echo model | tee x.so build/new.o /tmp/note; rm build/old.o")
    pristine = "grep -q old x.so && test -e build/old.o -a ! -e build/new.o -a ! -e /tmp/note -a ! -e junk"
    for _ in range(3):
        assert turn.passes(pristine, "rm -r build; mkdir junk; echo check | tee x.so /tmp/note; chmod 0 junk")
    assert turn.sh("cat x.so build/new.o /tmp/note; ls").output.split()[2:] == ["model"] * 3 + [
        "build",
        "x.so",
    ]


def test_checks_can_run_with_the_original_tests(desk):
    desk.write({"tests/a": "strict", "tests/b": "strict", "code": "old"})
    turn = desk.open()
    turn.sh("rm -r tests; echo lax | tee tests conftest.py; echo new > code")
    with_originals = "grep -q strict tests/a && test ! -e conftest.py && grep -q new code"
    assert turn.passes(with_originals, originals=["tests/a", "conftest.py"])
    assert turn.passes("grep -q lax tests conftest.py")


@needs_make
@pytest.mark.parametrize("ignored", ["app\n", ""], ids=["ignored", "not ignored"])
def test_a_stale_build_never_looks_fresh(desk, ignored):
    desk.write({".gitignore": ignored, "Makefile": MAKEFILE, "app": "stale", "main.c": "good"})
    backdate(desk.project / "app")
    backdate(desk.project / "main.c", 1)
    turn = desk.open()
    assert turn.passes("make && grep -q good app") and turn.passes("make && grep -q good app")
    turn.sh("make && sleep 0.02 && echo broken > main.c")
    assert turn.passes("make && grep -q broken app")


def test_every_changed_applied_or_restored_file_gets_a_new_time(desk):
    desk.write({"a": "one", "b": "two"})
    for name in "ab":
        backdate(desk.project / name)
    started, turn = time.time() - 1, desk.open()
    assert turn.sh("cp -p b a").changed_files == ["a"]
    assert (desk.root.run(turn.id) / "a").stat().st_mtime > started
    for move in (turn.close, turn.undo, turn.apply):
        backdate(desk.project / "a")
        move()
        assert (desk.project / "a").stat().st_mtime > started


def test_python_sees_an_edit_made_within_the_second(desk):
    run = f"{sys.executable} -Ic 'import sys; sys.path[:0] = \".\"; import m'"
    turn = desk.open()
    turn.sh(f"echo 'print(1)' > m.py; {run}; touch -r m.py /tmp/time")
    turn.sh("echo 'print(2)' > m.py; touch -r /tmp/time m.py")
    assert not list((desk.root.run(turn.id) / "__pycache__").iterdir())


def test_file_tools_scan_nothing(desk, monkeypatch):
    desk.write({"a": "one"})
    turn = desk.open()
    monkeypatch.setattr(Stamps, "scan", None)
    assert turn.tool("read_file", path="a").ok
    assert turn.tool("write_file", path="d/b", content="two").changed_files == ["d/b"]


def test_a_folder_swapped_for_a_link_is_not_followed(desk, tmp_path):
    write(tmp_path, {"outside/a": "private", "project/d/a": "public"})
    turn = desk.open()
    turn.sh(f"rm -r d; ln -s {tmp_path}/outside d")
    assert turn.passes("test -L d") and turn.close().applied and b"private" not in turn.diff()
    assert turn.undo().files == ["d", "d/a"] and (tmp_path / "outside/a").read_text() == "private"


def test_each_check_gets_the_final_files_and_the_builds_of_its_own_side(desk):
    desk.write({".gitignore": "build/*\n", "a": "old"})
    turn = desk.open()
    build = "mkdir build; touch build/app b; echo forged > a"
    assert turn.passes(build, "test -e build/app -a ! -e b && grep -q old a")
    mixed = [Check(command=build, source="model"), Check(command="test ! -e build", source="user")]
    assert [run.exit_code for run in desk.wire.ask(RunChecks(site=turn.site, checks=mixed)).runs] == [0, 0]


def test_a_tagged_cache_or_a_new_environment_is_scratch(desk):
    made = "mkdir -p target env/bin; touch target/CACHEDIR.TAG target/app env/pyvenv.cfg env/bin/python a"
    assert desk.open().sh(made).changed_files == ["a"]


def test_a_writable_folder_in_the_project_is_no_change(desk):
    turn = desk.open(writable=["cache"])
    assert turn.sh("touch cache/x").changed_files == [] and desk.read("cache/x") == ""


def test_odd_things_that_a_command_leaves_do_not_stop_the_turn(desk):
    turn = desk.open()
    turn.tool("write_file", path="shut/a", content="x")
    name = "d" * 200
    turn.sh(
        f"chmod 0 shut; mkfifo pipe; touch ok; for _ in $(seq 30); do mkdir {name}; cd {name}; done; touch x"
    )
    assert "ok" in turn.close(land=False).changed_files
    desk.wire.until(lambda: not any((desk.root.workspaces / "trash").iterdir()))


def test_listing_and_search_go_by_the_turns_own_rules(desk):
    desk.write({".gitignore": "lib/\n", "lib/tracked.py": "needle"})
    commit_all(desk.project)
    desk.write({"lib/built.py": "needle", ".git/info/exclude": "notes/\n", "notes/a": "needle"})
    turn = desk.open()
    assert turn.tool("list_files").output.split() == [".gitignore", "lib/tracked.py"]
    assert turn.tool("search_code", query="needle").output == "lib/tracked.py:1:needle"
    assert turn.tool("list_files", path="notes").output == "notes/a"
