import os

import pytest

from actors.executor.hiding import hidden_rules
from actors.executor.tools import editing
from actors.executor.workspace.scope import Scope
from p4proto.messages.executor import Site

CALLS = {
    "read_file": {},
    "list_files": {},
    "search_code": {"query": "."},
    "write_file": {"content": "new"},
    "append_file": {"content": "new"},
    "replace_text": {"old_text": "PRIVATE", "new_text": "new"},
}


def contents(home):
    return {file: file.read_bytes() for file in home.rglob("*") if os.path.isfile(file)}


@pytest.mark.parametrize("tool", CALLS)
def test_forbidden_and_impossible_paths_are_refused(desk, tmp_path, tool):
    hide = [".env", "*.pem", "/state", "vault/", "app/[id]", "[z-a]", "!"]
    site = Site(turn_id="t", project=str(desk.project), hide=hide)
    desk.configure(scope=Scope(hidden=hidden_rules(site, tmp_path / "root")))
    private = [
        ".git/config",
        "lib/.git/config",
        ".env",
        "a/.env",
        "k.pem",
        "state/log",
        "vault/a",
        "app/[id]/a",
    ]
    for path in private:
        desk.put(path, "PRIVATE")
    desk.put("a.txt", "PRIVATE", desk.outside)
    desk.put("plain", "")
    links = {
        "out": desk.outside,
        "up": "../outside",
        "git": ".git",
        "env": ".env",
        "loop": "loop",
        "l.pem": "plain",
    }
    for name, target in links.items():
        (desk.folder / name).symlink_to(target)
    escapes = [
        "../outside/a.txt",
        f"{desk.outside}/a.txt",
        "out/a.txt",
        "up/a.txt",
        "no/../out/a.txt",
        "~/a",
        "/",
    ]
    linked = ["git/config", "env", "l.pem", "loop", ".GIT/config", ".git", "vault"]
    invalid = ["a\0b", "x" * 300, "x/" * 3000, "\ud800", "plain/a"]
    before = contents(tmp_path)
    for path in private + escapes + linked + invalid:
        effect = desk(tool, path=path, **CALLS[tool])
        assert not effect.ok and "PRIVATE" not in effect.output, path
    assert contents(tmp_path) == before
    assert "PRIVATE" not in desk("search_code", query="PRIV").output
    assert desk("list_files").output.split() == ["env", "git", "loop", "out", "plain", "up"]


@pytest.mark.parametrize("tool", ["read_file", "write_file", "append_file", "replace_text"])
def test_only_regular_files_are_opened(desk, tool):
    os.mkfifo(desk.folder / "pipe")
    (desk.folder / "src").mkdir()
    assert "not a regular file" in desk(tool, path="pipe", **CALLS[tool]).output
    for path in ("src", ".", "src/"):
        assert "folder" in desk(tool, path=path, **CALLS[tool]).output


def test_the_projects_path_means_the_copy(desk):
    original = desk.put("src/a.txt", "original", desk.project)
    desk.put("src/a.txt", "")
    (desk.folder / "absolute").symlink_to(original)
    (desk.folder / "relative").symlink_to("src")
    paths = [str(original), f"{desk.folder}/src/a.txt", "absolute", "relative/a.txt", "../project/src/a.txt"]
    for path in paths:
        effect = desk("append_file", path=path, content="x")
        assert (desk.written, list(effect.seen)) == ("src/a.txt", ["src/a.txt"])
    assert (desk.get("src/a.txt"), original.read_text()) == (b"xxxxx", "original")
    assert (desk.folder / "absolute").is_symlink()


def test_dependencies_are_read_from_the_project_and_never_written(desk):
    desk.configure(borrowed=(".venv",))
    desk.put(".venv/.gitignore", "*\n", desk.project)
    desk.put(".venv/lib/dep.py", "PRIVATE = 1\n", desk.project)
    desk.put("own.py", "copy\n")
    (desk.project / ".venv/own").symlink_to("../own.py")
    assert desk("read_file", path=".venv/lib/dep.py").output == "PRIVATE = 1\n"
    assert desk("read_file", path=".venv/own").output == "copy\n"
    assert desk("list_files", path=".venv/lib").output == ".venv/lib/dep.py"
    assert desk("search_code", query="PRIV", path=".venv").output == ".venv/lib/dep.py:1:PRIVATE = 1"
    for tool in ("write_file", "append_file", "replace_text"):
        effect = desk(tool, path=".venv/lib/dep.py", **CALLS[tool])
        assert not effect.ok and "dependencies" in effect.output


def test_a_symlink_that_appears_after_the_check_is_not_followed(desk, monkeypatch):
    def link_appears(place):
        (desk.folder / "new").symlink_to(desk.outside)

    monkeypatch.setattr(editing, "load", link_appears)
    assert not desk("write_file", path="new/a.txt", content="x").ok
    assert not list(desk.outside.iterdir())
