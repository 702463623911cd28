import os
import subprocess

import pytest

from actors.dashboard import diff


@pytest.fixture
def present(tmp_path):
    """Presents git's own diff of two sets of files."""

    def git(*arguments):
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, env=environment)

    def tree(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        git("add", "--all")
        for name in files:
            (tmp_path / name).unlink()
        return git("write-tree").strip()

    git("init", "-q")
    return lambda before, after: diff.present(git("diff", "--binary", tree(before), tree(after)))


def lines(file):
    return [
        (line.kind, line.old, line.new, "".join(text for _, text in line.pieces)) for line in file["lines"]
    ]


def test_lines_are_numbered_and_text_that_looks_like_a_header_is_text(present):
    (file,) = present({"a.txt": "one\n-- a/x\n\nend"}, {"a.txt": "one\n++ b/x\ndiff --git a/x b/x\n\nend"})
    assert (file["path"], file["added"], file["removed"]) == ("a.txt", 2, 1)
    assert lines(file)[1:] == [
        ("same", 1, 1, "one"),
        ("removed", 2, None, "-- a/x"),
        ("added", None, 2, "++ b/x"),
        ("added", None, 3, "diff --git a/x b/x"),
        ("same", 3, 4, ""),
        ("same", 4, 5, "end"),
        ("remark", None, None, " No newline at end of file"),
    ]


def test_a_string_is_coloured_across_lines(present):
    (file,) = present({}, {"a.py": 'def f():\n    """One\n    if two"""\n'})
    assert ("keyword", "def") in file["lines"][1].pieces
    assert file["lines"][3].pieces == [("string", '    if two"""')]


@pytest.mark.parametrize("name", ["a b c.txt", "潮汐.txt", 'say "b".txt', "tab\there"])
def test_any_name_is_read(present, name):
    assert [file["path"] for file in present({}, {name: "x\n"})] == [name]


def test_what_has_no_lines_is_said_in_a_word(present):
    files = present({"gone": "x\n", "old": "same\n"}, {"empty": "", "new": "same\n", "pic": b"\0\1"})
    assert {file["path"]: file["remark"] for file in files} == {
        "empty": "new",
        "gone": "deleted",
        "new": "renamed",
        "pic": "new, binary",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_japanese_text_with_windows_line_ends_is_readable(present, encoding):
    text = "# 潮の高さをメートルで返します。"
    (file,) = present({}, {"a.py": f"{text}\r\n".encode(encoding)})
    assert lines(file)[1:] == [("added", None, 1, text)]


def test_a_huge_diff_is_cut_and_says_how_much(present, monkeypatch):
    monkeypatch.setattr(diff, "MAX_SHOWN_LINES", 10)
    files = present({}, {"a": "x\n" * 30, "b": "y\n" * 5})
    assert [(len(file["lines"]), file["left_out"], file["added"]) for file in files] == [
        (10, 21, 30),
        (0, 6, 5),
    ]
