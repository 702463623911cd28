import re

import pytest

from actors.executor.tools import reading

TEXT = "".join(f"  番号 {n}\n" for n in range(1, 501))


@pytest.fixture(params=["loaded", "streamed"])
def way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(reading, "MAX_FILE_BYTES", 10)
        monkeypatch.setattr(reading, "BLOCK", 1024)
    return request.param


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932"])
def test_following_the_footer_gives_the_whole_file(desk, way, encoding):
    desk.configure(output_bytes=1000)
    desk.put("a.txt", TEXT.replace("\n", "\r\n").encode(encoding))
    text, start = "", 1
    while start:
        body, footer = desk("read_file", path="a.txt", start_line=start).output.rsplit("\n", 1)
        text += body + "\n"
        start = (more := re.search(r"start_line (\d+)", footer)) and int(more[1])
    assert text == TEXT


def test_pages_add_up_to_a_whole(desk):
    desk.seen = {}
    desk.put("a.txt", TEXT)
    assert not desk("read_file", path="a.txt", end_line=300).seen["a.txt"].whole
    assert desk("read_file", path="a.txt", start_line=301, end_line=9999).seen["a.txt"].whole
    assert desk("read_file", path="a.txt", end_line=1).seen["a.txt"].whole


def test_odd_ranges(desk, way):
    desk.put("a.txt", TEXT)
    assert desk("read_file", path="a.txt", start_line=0, end_line=-1).output == TEXT
    assert desk("read_file", path="a.txt", start_line=2, end_line=2).output.startswith("  番号 2\n[Lines 2-2")
    for first, last in [(501, None), (10**5000, None), (5, 4)]:
        assert not desk("read_file", path="a.txt", start_line=first, end_line=last).ok


def test_a_long_line_is_cut_with_no_part_of_a_secret(desk, way):
    desk.configure(output_bytes=1000, secrets={"KEY": "hush-4471-hush"})
    for lead in range(570, 610):
        desk.put("a.js", "x" * lead + "hush-4471-hush" + " y" * 3000 + "\nnext\n")
        output = desk("read_file", path="a.js").output
        assert "hu" not in output and "[cut]" in output and "start_line 2" in output


def test_a_binary_file_is_named_as_such(desk, way):
    desk.put("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)) * 20)
    effect = desk("read_file", path="a.png")
    assert not effect.ok and "binary" in effect.output
    assert not desk("write_file", path="a.png", content="x").ok


def test_a_huge_file_is_not_edited(desk, monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 10)
    assert "too large" in desk.replace(TEXT, "番号 500", "x")[0].output


def test_an_empty_file_says_so(desk):
    desk.put("a.txt", "")
    effect = desk("read_file", path="a.txt")
    assert effect.ok and "empty" in effect.output and effect.seen["a.txt"].whole


@pytest.mark.parametrize(
    ("path", "hint"),
    [("tide.py", "src/tide.py"), ("src/tides.py", "src/tide.py"), ("SRC", "src"), ("zzz", "list_files")],
)
def test_a_missing_path_gets_a_hint(desk, path, hint):
    desk.put("src/tide.py", "")
    effect = desk("read_file", path=path)
    assert not effect.ok and hint in effect.output
