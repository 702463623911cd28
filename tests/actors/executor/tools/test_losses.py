import pytest

from actors.executor.tools.losses import dropped_definitions, is_placeholder

TIDES = "def ebb():\n    return 1\n\n\ndef flood():\n    return 2\n"


@pytest.mark.parametrize(
    "line",
    [
        *("# ... existing code ...", "// ... rest of the component", "/* ... (other rules) ... */"),
        *("# Rest of the code remains the same", "// (other methods unchanged)", "-- remaining columns..."),
        *("<!-- rest of the file -->", "{/* … previous markup … */}", "# ... flood() stays the same"),
        *("# ... 其余代码保持不变", "// 以下省略", "# 既存のコードはそのまま"),
    ],
)
def test_a_placeholder_is_known(line):
    assert is_placeholder(line)


@pytest.mark.parametrize(
    "line",
    [
        *("# Other methods", "# ...and then retry", "# The rest of the line is a comment", "# ...", "..."),
        *(
            "# Existing files are left unchanged by this option",
            'print("... rest of the code")',
            "# 其他情况",
        ),
    ],
)
def test_an_ordinary_line_is_no_placeholder(line):
    assert not is_placeholder(line)


def test_an_edit_that_puts_a_placeholder_for_code_changes_nothing(desk):
    lazy = "def ebb():\n    return 0\n\n# ... rest of the file unchanged\n"
    effect, data = desk.replace(TIDES, TIDES, lazy)
    assert not effect.ok and "`# ... rest of the file unchanged`" in effect.output and data == TIDES.encode()
    assert not desk("write_file", path="a.txt", content=lazy).ok
    assert desk.get("a.txt") == TIDES.encode()


def test_such_a_comment_may_be_added_or_kept(desk):
    comment = "# ... existing code\n"
    assert desk.replace(TIDES, "    return 1\n", f"    return 0\n{comment}")[0].ok
    assert desk("write_file", path="a.txt", content=comment).ok


def test_a_rewrite_names_the_definitions_that_it_drops(desk):
    desk.put("a.py", TIDES)
    assert "removed" not in desk("write_file", path="a.py", content=TIDES.replace("1", "0")).output
    assert "That removed flood." in desk("write_file", path="a.py", content="def ebb(): ...\n").output


def test_definitions_are_known_in_other_languages_and_not_in_prose():
    old = "export async function ebb() {}\npub fn flood<T>() {}\nclass Tide {\nclass of 1999 met\n"
    assert dropped_definitions(old, "") == ["ebb", "flood", "Tide"]
    assert dropped_definitions(old, "const ebb = () => {}") == ["flood", "Tide"]
