import pytest

from actors.executor.tools import searching


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        (r"^\s*def \w+", [2]),
        ("f(x", [2, 4]),
        ("f(x)", [2, 4]),
        ("a[0]", [3]),
        ("(?i)RETURN|--flag", [3, 5]),
        ("--flag", [5]),
        ("f(x):\n    return", [2]),
        ("^$", [1]),
        ("a{99999999999999999999}", []),
        ("(" * 2000, []),
        ("\ud800\0", []),
    ],
)
def test_a_query_is_a_regular_expression_or_text(desk, query, lines):
    desk.put("a.py", "\ndef f(x):\n    return a[0]\nf(x)\n--flag\n")
    effect = desk("search_code", query=query)
    assert effect.ok
    assert [int(row.split(":")[1]) for row in effect.output.split("\n") if row.startswith("a.py")] == lines


def test_results_are_bounded(desk):
    desk.put("a.js", "x" * 50000 + "needle" + "y" * 50000)
    desk.put("b.txt", "needle\n" * 5000)
    first, *rest, footer = desk("search_code", query="needle").output.split("\n")
    assert "xneedley" in first and len(first) < 250
    assert len(rest) == searching.MAX_MATCHES - 1 and "narrower" in footer


def test_a_catastrophic_expression_is_stopped_and_keeps_what_it_found(desk, monkeypatch):
    monkeypatch.setattr(searching, "MAX_SECONDS", 0.5)
    desk.put("a.txt", "aa\n")
    desk.put("b.txt", "a" * 80 + "b\n")
    assert desk("search_code", query="^(a+)+$").output.startswith("a.txt:1:aa\n[Stopped")


def test_binary_files_are_passed_over_and_huge_ones_named(desk, monkeypatch):
    monkeypatch.setattr(searching, "MAX_FILE_BYTES", 1000)
    desk.put("a.bin", bytes(range(256)) + b"needle")
    desk.put("big.csv", "needle\n" * 1000)
    output = desk("search_code", query="needle").output
    assert output.startswith("No matches") and "big.csv" in output and "a.bin" not in output


def test_the_projects_modules_are_not_imported(desk):
    desk.put("chardet.py", "raise SystemExit(1)\n")
    desk.put("a.txt", "# 設定ファイル\n".encode("cp932"))
    assert desk("search_code", query="設定").output == "a.txt:1:# 設定ファイル"
