import json
import random
from pathlib import Path

import pytest

CASES = [
    json.loads(line) for line in (Path(__file__).parents[3] / "cases/edits.jsonl").read_bytes().splitlines()
]
ERRORS = {"not_found": "not found", "ambiguous": "ambiguous", "no_change": "No change"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"] + case["kind"])
def test_case(desk, case):
    effect, data = desk.replace(case["file"], case["old_text"], case["new_text"])
    assert data.decode() == case["expect"].get("file", case["file"])
    assert effect.ok == ("file" in case["expect"])
    assert effect.ok or ERRORS[case["expect"]["error"]] in effect.output


@pytest.mark.parametrize(
    ("file", "old", "new", "after", "forgiven"),
    [
        ("a\n", "a", "b", "b\n", ""),
        ("", "", "a\n", "a\n", ""),
        ("a  \nb  \nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\nc\n", "trailing_space"),
        ("a\nb", "b\n", "c\n", "a\nc", "trailing_space"),
        ("a\nb\nc\n", "b  \n", "", "a\nc\n", "trailing_space"),
        ("x = f(a,  \n  b) + 1\n", "f(a,\n  b)", "g(a,\n  c)", "x = g(a,\n  c) + 1\n", "trailing_space"),
        ("  if a:  \n    b\n", "if a:\n    b", "if c:\n    d", "  if c:\n    d\n", "trailing_space"),
        ("x \ny\n  x\n  y\n", "x\ny", "z", "z\n  x\n  y\n", "trailing_space"),
        ("a \nb\n", "\nb \n", "\nc\n", "a \nc\n", "trailing_space"),
        ("a\nb\n", "    a\n    b", "    a\n      c", "a\n  c\n", "indent_shift"),
        ("if a:\n    x\ny\n", "  x", "  x\n  z", "if a:\n    x\n    z\ny\n", "indent_shift"),
        ("if a:\n\t\tx\ny\n", "\tx\n", "\tif b:\n\t\tx\n", "if a:\n\t\tif b:\n\t\t\tx\ny\n", "indent_shift"),
        ("if a:\n    x\n    z\ny\n", "z\n", "", "if a:\n    x\ny\n", "indent_shift"),
        ("if a:\n    x\n    z\ny\n", "x\n    z\n", "", "if a:\ny\n", "indent_shift"),
        ("if a:\n    x\n", "x", "z\n\ny", "if a:\n    z\n\ny\n", ""),
        ("if a:\n    x\n", "  x", "x", "if a:\n  x\n", ""),
        ("if a:\n    x\n", "  x", "  x\n    z", "if a:\n    x\n    z\n", ""),
        ("\ta\n\tb\n", "a\nb", "if a:\n    b", "\tif a:\n\t\tb\n", "tabs_spaces"),
        (
            "\tif a:\n\t\tb\n",
            "  if a:\n    b",
            "  if a:\n    if b:\n      c",
            "\tif a:\n\t\tif b:\n\t\t\tc\n",
            "tabs_spaces",
        ),
        ("f:\n  a\n", "\ta", "\tif a:\n\t\tb", "f:\n  if a:\n    b\n", "tabs_spaces"),
        ("all:\n\tcc a\n", "all:\n    cc a", "all:\n    cc b\n    ls", "all:\n\tcc b\n\tls\n", "tabs_spaces"),
        ("if a:\n    b\n", "1:if a:\n2:    b", "1:if a:\n2:    c", "if a:\n    c\n", "line_numbers"),
        ("if a:\n    b\n", "2:    b", "    c", "if a:\n    c\n", "line_numbers"),
        ("a\nb\nc\n", "2| b\n3| c", "3| c", "a\nc\n", "line_numbers"),
        ("a\n\nb\n", "1→a\n2→\n3→b\n", "1→a\n2→c\n", "a\nc\n", "line_numbers"),
        ('s = "a"\n', "s = “a”", "s = “b”", 's = "b"\n', "lookalikes"),
        ("It’s\nwet\n", "It's\nwet", "It's\ndry", "It’s\ndry\n", "lookalikes"),
        ("5\xa0kg – net\n", "5 kg - net", "6 kg", "6 kg\n", "lookalikes"),
        ("x # 第 2 版です。次\n", "第2版です", "終", "x # 終。次\n", "cjk_spacing"),
    ],
)
def test_what_is_forgiven(desk, file, old, new, after, forgiven):
    effect, data = desk.replace(file, old, new)
    assert (data.decode(), effect.forgiven) == (after, forgiven)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("x = 10\n", "x = 1 ", "x = 2 "),
        ("max = 1\n", "  x = 1", "  x = 2"),
        ("max = 1 \ny\n", "x = 1\ny", "z"),
        ("s = 'a  b'\n", "s = 'a b'", "t"),
        ("Limit = 1\n", "limit = 1", "t"),
        ("a\n\nb\n", "a\nb", "t"),
        ("2: pear\n", "1: pear", "1: plum"),
        ("a\nb\n", "1| a\n5| b", "c"),
        ("d = {\n}\n", "1: d = {\n2: }", 'd = {\n  2: "two",\n}'),
        ("a\nb\n", "    a\n    b", "    a\nc"),
        ("a\n\tb\n", "  \n", "c"),
        ("a\n", "", "c"),
        ("a \nb\n" + "xa \nb\n" * 60 + "a \nb\n", "a\nb", "c"),
    ],
)
def test_what_is_not(desk, file, old, new):
    effect, data = desk.replace(file, old, new)
    assert (effect.ok, data.decode()) == (False, file)


@pytest.mark.parametrize(
    "old", ["total = price * quantty", "def cost(price):\n    total = 0\n    return total"]
)
def test_a_miss_shows_the_nearest_text(desk, old):
    filler = "".join(f"item_{n} = {n}\n" for n in range(2000))
    wanted = "def cost(price):\n    total = price * quantity\n    return total\n"
    effect, _ = desk.replace(filler + wanted + filler, old, "x")
    assert wanted in effect.output and len(effect.output) < 400


def test_a_refused_edit_changes_no_byte_and_an_accepted_one_stays_in_its_place(desk):
    chance = random.Random(4)
    pieces = ["a", "b", "a", " ", "    ", "\t", "\n", "\n", "\r\n", "\r", "’", "'", "1| ", "2| ", "版"]
    verdicts = []

    def text(most):
        return "".join(chance.choices(pieces, k=chance.randrange(most)))

    for _ in range(2000):
        encoding = chance.choice(["utf-8", "utf-16-le", "utf-16-be"])
        head, tail = "\ufeffHEAD \r\n".encode(encoding), "TAIL\r \n".encode(encoding)
        middle = text(14)
        before = head + f"<{middle}>".encode(encoding) + tail
        old = "".join(chance.choice([c, c, c, c, text(2)]) for c in middle[chance.randrange(4) :])
        effect, after = desk.replace(before, old, text(8))
        verdicts.append((effect.ok, bool(effect.forgiven)))
        assert effect.ok == (after != before) == (desk.written == "a.txt")
        if old.strip():
            assert after.startswith(head + "<".encode(encoding)) and after.endswith(
                ">".encode(encoding) + tail
            )
    assert all(verdicts.count(kind) > 30 for kind in [(True, True), (True, False), (False, False)])
    assert [file.name for file in desk.folder.iterdir()] == ["a.txt"]
