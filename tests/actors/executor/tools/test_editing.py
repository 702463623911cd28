import errno
import os

import pytest

SAVED = [
    ("utf-8", "", "潮見表"),
    ("utf-8", "\ufeff", "潮見表"),
    ("utf-16-le", "\ufeff", "潮見表"),
    ("utf-16-be", "\ufeff", "潮見表"),
    ("utf-16-le", "", "Müller"),
    ("utf-32-le", "\ufeff", "𠮷田"),
    ("cp932", "", "ソースの表示"),
    ("latin-1", "", "café"),
]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "bom", "word"), SAVED)
def test_every_tool_works_on_a_file_as_it_was_saved(desk, encoding, bom, word, end):
    def saved(text):
        return (bom + text.replace("\n", end)).encode(encoding)

    name = "メモ/my notes.txt"
    desk.seen = {}
    desk.put(name, saved(f"# {word}\n\tx = 1\n"))
    assert desk("read_file", path=name).output == f"# {word}\n\tx = 1\n"
    assert desk("search_code", query=f"^# {word}$").output == f"{name}:1:# {word}"
    desk("replace_text", path=name, old_text=f"{word}\n\tx = 1", new_text=f"{word}\n\tx = 2\n\ty = 3")
    assert desk.get(name) == saved(f"# {word}\n\tx = 2\n\ty = 3\n")
    desk("append_file", path=name, content=f"# {word}\nz")
    assert desk.get(name) == saved(f"# {word}\n\tx = 2\n\ty = 3\n# {word}\nz")
    desk("write_file", path=name, content=f"{word}\n")
    assert (desk.get(name), desk.written) == (saved(f"{word}\n"), name)


def test_mixed_line_ends_stay_with_their_lines(desk):
    mixed = "a\r\nb\nc\r\nd\re\r\n"
    assert desk.replace(mixed, "a\nb\nc\nd", "a\nB\nc\nD")[1] == b"a\r\nB\nc\r\nD\re\r\n"
    assert desk.replace(mixed, "b", "b\nx")[1] == b"a\r\nb\nx\nc\r\nd\re\r\n"
    desk.put("a.txt", mixed)
    desk("write_file", path="a.txt", content="new\na\nb\nc\nd\ne\n")
    assert desk.get("a.txt") == b"new\r\n" + mixed.encode()


def test_a_character_with_two_codes_keeps_the_one_it_has(desk):
    name = b"\xfb\xfc" + "橋さんの設定".encode("cp932")
    assert name.decode("cp932").encode("cp932") != name
    _, data = desk.replace(name + b" = 1\n" + name + b" = 2\n", "髙橋さんの設定 = 2", "髙橋さんの設定 = 3")
    assert data == name + b" = 1\n" + name + b" = 3\n"


def test_text_that_the_encoding_cannot_hold_is_refused(desk):
    effect, data = desk.replace(b"caf\xe9 = 1\n", "1", "潮")
    assert data == b"caf\xe9 = 1\n" and "cannot hold '潮'" in effect.output
    assert not desk("write_file", path="new/b.txt", content="\ud800").ok
    assert not (desk.folder / "new").exists()


def test_a_write_keeps_the_mode_and_moves_the_time_to_another_second(desk):
    file = desk.put("run.sh", "0")
    file.chmod(0o751)
    seconds = [int(file.stat().st_mtime)]
    for content in "12":
        desk("write_file", path="run.sh", content=content)
        seconds.append(int(file.stat().st_mtime))
    assert file.stat().st_mode & 0o777 == 0o751 and seconds[0] < seconds[1] < seconds[2]


@pytest.mark.parametrize("tool", ["write_file", "append_file"])
def test_a_new_file_gets_its_folders_and_the_exact_content(desk, tool):
    desk.seen = {}
    assert desk(tool, path="./a/b/c.bat", content="x\r\n").seen["a/b/c.bat"].whole
    assert (desk.get("a/b/c.bat"), desk.written) == (b"x\r\n", "a/b/c.bat")


@pytest.mark.parametrize(("tool", "content"), [("write_file", "a\n"), ("append_file", "")])
def test_a_write_that_changes_nothing_says_so(desk, tool, content):
    before = desk.put("a.txt", "a\r\n").stat()
    effect = desk(tool, path="a.txt", content=content)
    assert effect.ok and "No change" in effect.output and desk.written is None
    assert (desk.folder / "a.txt").stat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize("tool", ["write_file", "append_file"])
def test_the_chunk_budget_counts_bytes(desk, tool):
    desk.configure(chunk_bytes=9)
    effect = desk(tool, path="a.txt", content="潮見表\n")
    assert not effect.ok and "limit is 9" in effect.output and "append_file" in effect.output
    assert not list(desk.folder.iterdir())
    assert desk(tool, path="a.txt", content="潮見表").ok


def test_a_full_disk_leaves_the_file_and_no_draft(desk, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    desk.configure(project=desk.folder)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        desk.replace("old\n", "old", "new")
    assert desk.get("a.txt") == b"old\n" and os.listdir(desk.folder) == ["a.txt"]


def test_write_file_needs_every_page_and_edits_need_one(desk):
    desk.seen = {}
    desk.put("a.txt", "a\nb\nc\nd\ne\n")
    desk("read_file", path="a.txt", end_line=2)
    assert not desk("read_file", path="a.txt", start_line=4).seen["a.txt"].whole
    known = desk("replace_text", path="a.txt", old_text="a", new_text="a\nz").seen["a.txt"]
    assert (known.lines, known.whole) == (3, False)
    effect = desk("write_file", path="a.txt", content="new\n")
    assert effect.guarded and "\nc\nd\ne\n" in effect.output and "\nb\n" not in effect.output
    assert desk("write_file", path="a.txt", content="new\n").ok


def test_a_file_that_changed_since_it_was_read_is_shown_again(desk):
    desk.seen = {}
    desk.put("a.txt", "old\n")
    desk("read_file", path="a.txt")
    desk.put("a.txt", "newer\n")
    effect = desk("append_file", path="a.txt", content="x\n")
    assert effect.guarded and "changed since" in effect.output and "newer" in effect.output
    assert desk("append_file", path="a.txt", content="x\n").ok and desk.get("a.txt") == b"newer\nx\n"


def test_a_line_too_long_to_show_is_never_overwritten_unseen(desk):
    desk.seen = {}
    desk.put("a.js", "x" * 20000 + "END")
    for _ in range(2):
        effect = desk("write_file", path="a.js", content="y")
        assert effect.guarded and "replace_text" in effect.output
    assert desk("replace_text", path="a.js", old_text="END", new_text="FIN").ok


def test_secrets_are_concealed_and_survive_being_written_back(desk):
    desk.configure(secrets={"KEY": "hush-4471", "PEM": "first-half\nsecond-half"})
    desk.put("a.env", "key=hush-4471\r\nfirst-half\r\nsecond-half\r\n")
    shown = desk("read_file", path="a.env").output
    pages = desk("read_file", path="a.env", start_line=3).output + desk("search_code", query=".").output
    assert "hush" not in shown + pages and "half" not in shown + pages
    desk("write_file", path="a.env", content=shown + "n=1\n")
    desk("replace_text", path="a.env", old_text="key=[hidden:KEY]", new_text="token=[hidden:KEY]")
    assert desk.get("a.env") == b"token=hush-4471\r\nfirst-half\r\nsecond-half\r\nn=1\r\n"


def test_a_secret_cannot_be_put_in_a_file_that_does_not_hold_it(desk):
    desk.configure(secrets={"KEY": "hush-4471", "OTHER": "hush-9000"})
    desk.put("a.env", "other=hush-9000\n")
    refusals = [
        desk("write_file", path="new.txt", content="[hidden:KEY]"),
        desk("write_file", path="a.env", content="[hidden:KEY]"),
        desk("append_file", path="a.env", content="[hidden:KEY]"),
        desk("replace_text", path="a.env", old_text="other", new_text="[hidden:KEY]"),
    ]
    assert all(not each.ok and "stands for a secret" in each.output for each in refusals)
    assert os.listdir(desk.folder) == ["a.env"] and desk.get("a.env") == b"other=hush-9000\n"


def test_a_placeholder_that_a_file_spells_out_stays_text(desk):
    desk.configure(secrets={"KEY": "hush-4471"})
    assert desk.replace("a [hidden:KEY]", "a [hidden:KEY]", "b [hidden:KEY]")[1] == b"b [hidden:KEY]"


def test_a_search_cannot_guess_at_a_secret(desk):
    desk.configure(secrets={"KEY": "hush-4471"})
    desk.put("a.env", "key=hush-4471\n")
    assert desk("search_code", query="key=hu").output.startswith("No matches")
    assert desk("search_code", query="=[hidden:KEY]").output == "a.env:1:key=[hidden:KEY]"
