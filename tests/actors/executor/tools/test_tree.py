import os
import subprocess


def git_init(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)


def test_the_projects_ignore_rules_count_and_no_others(desk, tmp_path, monkeypatch):
    git_init(tmp_path)
    desk.put(".gitignore", "*\n", tmp_path)
    desk.put(".config/git/ignore", "*.py\n", tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    desk.put(".gitignore", "build/\r\n*.log\r\n")
    desk.put("src/.gitignore", "!keep.log\n")
    for path in ("src/a.py", "src/keep.log", "src/b.log", "build/out.c", "src/__pycache__/a.pyc", "潮 [1]/*"):
        desk.put(path, "needle\n")
    assert desk("list_files", path="src").output.split("\n") == ["src/.gitignore", "src/a.py", "src/keep.log"]
    found = desk("search_code", query="needle").output.split("\n")
    assert found == ["src/a.py:1:needle", "src/keep.log:1:needle", "潮 [1]/*:1:needle"]
    assert desk("list_files", path="潮 [1]").output == "潮 [1]/*"
    assert desk("list_files", path="build").output == "build/out.c"


def test_a_nested_repository_is_entered(desk):
    git_init(desk.folder / "lib")
    for path, content in {"lib/.gitignore": "*.o\n", "lib/src/a.c": "", "lib/src/a.o": ""}.items():
        desk.put(path, content)
    assert desk("list_files").output == "lib/.gitignore\nlib/src/a.c"
    assert desk("list_files", path="lib/src").output == "lib/src/a.c"


def test_a_large_tree_is_summed_up_by_folder(desk):
    for n in range(300):
        desk.put(f"src/part{n % 2}/{n}.py", "")
    desk.put("README.md", "")
    assert desk("list_files").output == "README.md\nsrc/part0/ (150 files)\nsrc/part1/ (150 files)"
    desk.configure(output_bytes=500)
    assert "more not shown" in desk("list_files", path="src/part0").output


def test_an_empty_folder_and_a_name_that_is_not_utf8(desk):
    assert "no files" in desk("list_files").output
    desk.put(os.fsdecode(b"caf\xe9.txt"), "needle")
    assert desk("list_files").output.startswith("caf")
    assert desk("search_code", query="needle").output.endswith(".txt:1:needle")
