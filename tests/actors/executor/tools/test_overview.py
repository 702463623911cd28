import pytest

from actors.executor.tools import overview
from p4proto.text import UndecodableError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_instructions_as_saved(desk, encoding):
    desk.put("AGENTS.md", "テストを実行する\r\n".encode(encoding))
    assert overview(desk.folder, "") == ("テストを実行する\n", "AGENTS.md")


def test_long_instructions_are_cut_visibly(desk):
    desk.put("AGENTS.md", "潮見表\n" * 5000)
    text, _ = overview(desk.folder, "")
    assert len(text.encode()) <= 8000 and text.endswith("rest of AGENTS.md.]")


def test_instructions_that_are_not_text(desk):
    desk.put("AGENTS.md", bytes(range(256)))
    with pytest.raises(UndecodableError, match=r"AGENTS\.md.*binary"):
        overview(desk.folder, "")


def test_instructions_follow_a_symlink_only_inside_the_project(desk):
    link = desk.folder / "AGENTS.md"
    assert overview(desk.folder, "") == ("", "")
    link.symlink_to(desk.put("rules.md", "outside", desk.outside))
    assert overview(desk.folder, "")[0] == ""
    link.unlink()
    link.symlink_to(desk.put("docs/rules.md", "inside"))
    assert (overview(desk.folder, "")[0], overview(desk.folder, "docs")[0]) == ("inside", "")


def test_the_listing(desk):
    for path in ("src/a", ".git/a", ".venv/a", "__pycache__/a", ".env", ".gitignore", "a.py", "b\nc"):
        desk.put(path, "")
    assert overview(desk.folder, ".env")[1] == "src/, a.py, .gitignore"
    for n in range(40):
        desk.put(f"{n}.txt", "")
    assert overview(desk.folder, ".env")[1].endswith(" and 13 more")
