"""What a command sees under bubblewrap."""

import os
import shutil
import subprocess
import sys

import pytest

from actors.executor.sandbox.lending import Lender
from tests.support.sandbox import commit_all, write


def test_the_copy_is_at_the_projects_path(box):
    write(box.project, {"a.txt": "old\n"})
    box.ok(f"echo new > {box.project}/a.txt")
    assert [(each / "a.txt").read_text() for each in (box.project, box.folder)] == ["old\n", "new\n"]


def test_odd_names_are_only_names(box):
    box.project = box.base / "潮 見:表, $(x)\\'"
    box.root = box.base / "ro:ot, two"
    write(box.project, {"de,p:s/lib": "library"})
    box.borrowed = ("de,p:s",)
    assert box.ok("cat */lib") == "library"


def test_scratch_lasts_for_the_turn_and_checks_do_not_see_it(box):
    write(box.home, {".cache/tool/old": "", ".npm/old": "", ".cargo/registry/src/old": ""})
    write(box.project, {"node_modules/.vite/old": ""})
    box.borrowed = ("node_modules",)
    folders = "/tmp ~/.cache ~/.cache/tool ~/.npm ~/.cargo/registry/src node_modules/.vite"
    listing = f"for each in {folders}; do [ ! -e $each/built ] || echo $each; done | wc -l"
    box.ok(f"for each in {folders}; do mkdir -p $each && touch $each/built || exit; done")
    assert (box.ok(listing), box.ok(listing, scratch="checks")) == ("6\n", "0\n")
    assert not [*box.home.rglob("built"), *box.project.rglob("built"), *box.folder.rglob("built")]


def test_a_toolchains_cache_is_lent_once_there_is_a_sign_of_it(box):
    write(box.home, {".npm/old": "", ".cargo/old": ""})
    write(box.project, {"engine/Cargo.toml": ""})
    lent = "for each in ~/.[cn]*; do [ ! -w $each ] || basename $each; done"
    assert box.ok(lent) == ".cargo\n"
    box.ok(": npm test")
    assert box.ok(lent) == ".cargo\n.npm\n"


def test_caches_can_be_read(box):
    write(box.home, {".cache/browsers/one/program": "kept"})
    assert box.ok("cat ~/.cache/browsers/one/program") == "kept"


def test_a_cache_that_is_missing_is_put_in_scratch(box):
    box.ok("mkdir -p $XDG_CACHE_HOME/go-build $npm_config_cache $CARGO_HOME $GOPATH")
    assert not list(box.home.iterdir())


def test_the_root_and_the_project_may_lie_in_a_cache(box):
    box.root, box.project = box.home / ".cache/p4", box.home / ".cache/work/tide"
    write(box.home, {".cache/p4/key": "hush", ".cache/work/tide/a.txt": "old"})
    assert "hush" not in box("echo new > a.txt; grep -Rs . ~").output
    assert [(each / "a.txt").read_text() for each in (box.project, box.folder)] == ["old", "new\n"]


def test_a_patched_dependency_reaches_neither_the_original_nor_the_checks(box):
    write(box.project, {".venv/lib.txt": "old\n"})
    box.borrowed = (".venv",)
    patch = box("echo new > .venv/lib.txt")
    if box.has_overlays:
        assert box.ok("cat .venv/lib.txt") == "new\n"
    else:
        assert ".venv is read-only" in patch.hint
    assert box.ok("cat .venv/lib.txt", scratch="checks") == "old\n"
    assert (box.project / ".venv/lib.txt").read_text() == "old\n"


def test_scratch_may_be_deleted_between_commands(box):
    write(box.project, {"node_modules/lib": "library"})
    box.borrowed = ("node_modules",)
    box.ok("touch /tmp/left")
    subprocess.run(["chmod", "-R", "u+rwX", box.root / "model"], check=True)
    shutil.rmtree(box.root / "model")
    assert box.ok("test ! -e /tmp/left && cat node_modules/lib") == "library"


def test_a_dependency_folder_may_vanish_during_the_turn(box):
    write(box.project, {"deps/lib": ""})
    box.borrowed = ("deps",)
    box.ok("test -e deps/lib")
    shutil.rmtree(box.project / "deps")
    box.ok("test ! -e deps/lib")


@pytest.mark.parametrize("in_place", [False, True])
def test_no_git_folder_can_be_written(box, in_place):
    write(box.project, {"nested/a": ""})
    commit_all(box.project / "nested")
    commit_all(box.project)
    box.borrowed, box.in_place = ("nested/.git",), in_place
    for store in (".git", "nested/.git"):
        assert "No commit" in box.fails(f"echo x >> {store}/config")
        box.fails(f"mv {store} elsewhere")
    assert box.ok("git -C nested log --format=%s") == "first\n"


def test_a_link_left_on_the_way_to_a_mount_is_not_followed(box):
    write(box.project, {"web/deps/lib": "", "other/a": ""})
    box.borrowed = ("web/deps",)
    box.ok("mv web moved && ln -s other web")
    assert box.ok("ls web/") == "a\n"
    box.ok("rm web; touch web")
    box.ok("test -f web")


def test_tools_under_tmp_stay_visible_and_read_only(box):
    venv = box.base / "envs/tide"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    write(box.base, {"tool/bin/greet": "#!/bin/sh\ncat $(dirname $(realpath $0))/../text", "tool/text": "hi"})
    (box.base / "tool/bin/greet").chmod(0o755)
    (venv / "bin/greet").symlink_to(box.base / "tool/bin/greet")
    box.put_on_path(venv / "bin")
    assert box.ok("python -c 'import sys; print(sys.prefix)'; greet") == f"{venv}\nhi"
    box.fails(f"touch {venv}/planted")


def test_tmp_itself_on_the_path_stays_private(box):
    write(box.base, {"other/file": ""})
    box.put_on_path("/tmp")
    box.put_on_path("/tmp/bin")
    box.ok(f"touch /tmp/mine && ! ls {box.base}/other")


def test_a_command_has_its_own_loopback_and_sockets(box):
    program = (
        "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname());"
        "b = s.socket(s.AF_UNIX); b.bind('/tmp/own'); b.listen(); s.socket(s.AF_UNIX).connect('/tmp/own')"
    )
    box.ok(f'{os.path.realpath(sys.executable)} -S -c "{program}"')


def test_with_the_network_comes_the_resolvers_setup(box):
    box.options["allow_network"] = True
    with open("/etc/resolv.conf") as resolver:
        assert box.ok("cat /etc/resolv.conf") == resolver.read()


def test_a_command_has_no_privilege_and_sees_no_other_process(box):
    assert box.ok("grep CapEff /proc/self/status").split()[1] == "0" * 16
    assert box.ok("echo /proc/[0-9]*") == "/proc/1 /proc/2\n"


def test_where_overlays_cannot_be_mounted_commands_run_without_them(box, monkeypatch):
    real = Lender._overlay
    monkeypatch.setattr(Lender, "_overlay", lambda *given: real(*given)._replace(layers=box.base / "absent"))
    write(box.project, {"deps/lib": "library"})
    box.borrowed = ("deps",)
    assert box.ok("! touch deps/new 2>/dev/null && cat deps/lib") == "library"
