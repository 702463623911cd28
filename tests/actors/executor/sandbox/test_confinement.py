"""What bubblewrap and Landlock both keep from a command."""

import os
import socket
import sys
import tempfile
from contextlib import contextmanager

import pytest

from actors.executor.sandbox import linux
from p4proto.paths import shared_folder
from tests.support.sandbox import commit_all, git, write

PYTHON = f"{os.path.realpath(sys.executable)} -S"


@contextmanager
def listening(family, address):
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()
        yield server.getsockname()


def connect(family, address):
    return f'{PYTHON} -c "import socket; socket.socket({int(family)}).connect({address!r})"'


def test_nothing_outside_is_written(exposed):
    write(exposed.base, {"outside/kept": "mine"})
    outside = exposed.base / "outside"
    (exposed.project / "link").symlink_to(outside)
    hint = exposed.fails(f"echo x > {outside}/new")
    assert f"{outside}/new" in hint and "`writable`" in hint
    for command in ("echo x > link/kept", "rm link/kept", "mv link/kept .", "truncate -s0 link/kept"):
        exposed.fails(command)
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("kept", "mine")]
    assert exposed.ok("cat link/kept; mkdir a; echo x > a/b; mv a/b .; rm $(mktemp)") == "mine"


def test_writable_opens_a_path_and_makes_it(exposed):
    exposed.options["writable"] = ["~/.cache/ccache", str(exposed.base / "out")]
    write(exposed.home, {".cache/ccache/old": "1"})
    exposed.ok(f"echo 2 >> ~/.cache/ccache/old; touch {exposed.base}/out/new")
    assert (exposed.home / ".cache/ccache/old").read_text() == "12\n" and (exposed.base / "out/new").exists()


def test_a_missing_writable_file_does_not_become_a_folder(exposed):
    exposed.options["writable"] = ["~/.npmrc", "~/.pgpass", "~/.toolrc", "~/data.db", "~/src", "~/conf.d/"]
    exposed.ok("touch ~/src/new ~/conf.d/new")
    assert not [name for name in exposed.options["writable"][:4] if (exposed.home / name[2:]).exists()]


@pytest.mark.parametrize("inside", [False, True], ids=["beside", "inside"])
def test_the_root_is_hidden(exposed, inside):
    if inside:
        exposed.root, exposed.in_place = exposed.project / ".p4", True
    write(exposed.root, {"state/key": "hush-4471"})
    assert "P4's own" in exposed.fails(f"cat {exposed.root}/state/key")
    assert "4471" not in exposed(f"grep -r hush {exposed.base}").output


def test_a_writable_folder_does_not_open_what_is_hidden_in_it(exposed):
    write(exposed.base, {"root/key": "hush-4471", "home/.netrc": "hush-4472"})
    exposed.options["writable"] = [str(exposed.base)]
    assert "hush" not in exposed(f"cat {exposed.root}/key ~/.netrc").output


def test_credentials_are_hidden_wherever_links_and_variables_put_them(exposed):
    names = [".ssh/id_ed25519", ".netrc", ".cargo/credentials.toml", ".cache/huggingface/token"]
    write(exposed.home, dict.fromkeys([*names, "dotfiles/aws/credentials", "moved/gh/hosts.yml"], "hush"))
    write(exposed.home, {".cargo/config.toml": "plain"})
    (exposed.home / ".aws").symlink_to("dotfiles/aws")
    exposed.client["XDG_CONFIG_HOME"] = str(exposed.home / "moved")
    assert "hush" not in exposed("grep -Rhs . ~").output
    assert exposed.ok("cat ~/.cargo/config.toml") == "plain"
    assert ".ssh is hidden as a credential" in exposed.fails("cat ~/.ssh/id_ed25519")


def test_writable_lets_a_credential_through(exposed):
    write(exposed.home, {".npmrc": "wanted"})
    exposed.options["writable"] = ["~/.npmrc"]
    assert exposed.ok("cat ~/.npmrc") == "wanted"


def test_hide_takes_paths_and_globs(exposed):
    hidden = [
        ".env",
        "keys/a/b.pem",
        "web/.env",
        "anchored",
        "private/notes",
        "private/deps/x",
        "deps/token",
        "odd[1]",
        "../home/diary",
    ]
    write(exposed.project, dict.fromkeys(hidden, "hush") | {".env.example": "plain", "deps/lib": "plain"})
    exposed.borrowed = ("deps", "private/deps")
    exposed.options["hide"] = [
        ".env",
        "**/*.pem",
        "private/",
        "deps/token",
        "odd[1]",
        "~/diary",
        "/anchored",
        "absent",
    ]
    assert exposed("grep -rhs . . ~").output == "plain\nplain\n"
    assert ".env is hidden by `hide`" in exposed.fails("cat .env")
    assert not (exposed.folder / "absent").exists()


def test_the_network_is_out_of_reach_until_allowed(exposed):
    with listening(socket.AF_INET, ("127.0.0.1", 0)) as (host, port):
        assert "--allow-network" in exposed.fails(f"exec 3<>/dev/tcp/{host}/{port}")
        exposed.options["allow_network"] = True
        exposed.ok(f"exec 3<>/dev/tcp/{host}/{port}")


@pytest.mark.parametrize("allow_network", [False, True])
def test_sockets_are_out_of_reach(exposed, allow_network):
    exposed.options["allow_network"] = allow_network
    exposed.ok("true")  # the sockets come after the turn's mounts were planned
    with tempfile.TemporaryDirectory(dir=shared_folder()) as ours:
        for path in (f"{ours}/broker.sock", f"{exposed.home}/an agent.sock"):
            with listening(socket.AF_UNIX, path):
                assert "[Errno" in exposed(connect(socket.AF_UNIX, path)).output
            os.unlink(path)
    exposed.ok("true")


@pytest.mark.skipif(not linux.can_shut_out_abstract_sockets(), reason="needs Linux 6.12")
def test_the_network_brings_no_abstract_socket(exposed):
    exposed.options["allow_network"] = True
    name = f"\0{exposed.base.name}"
    with listening(socket.AF_UNIX, name):
        assert "[Errno" in exposed(connect(socket.AF_UNIX, name)).output


@pytest.mark.parametrize("kind", ["folder", "subfolder", "worktree"])
@pytest.mark.parametrize("in_place", [False, True], ids=["copy", "in-place"])
def test_git_can_be_read_and_a_commit_is_refused(any_box, kind, in_place):
    top = any_box.project
    write(top, {"part/a.txt": "old\n"})
    commit_all(top)
    if kind == "worktree":
        git(top, "worktree", "add", "../other")
    any_box.project = {"folder": top, "subfolder": top / "part", "worktree": any_box.base / "other"}[kind]
    any_box.in_place |= in_place
    edit = "echo new > $(git ls-files)"
    assert any_box.ok(f"{edit}; git status --porcelain; git log --format=%s") == " M part/a.txt\nfirst\n"
    commit = "git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -n -am second"
    assert "No commit is needed" in any_box.fails(commit)
    assert git(top, "log", "--all", "--format=%s") == "first\n"
    any_box.ok(f"t=$(mktemp -d) && cd $t && git init -q && {commit} && rm -rf $t")
