import io
import json
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.cli import markdown
from actors.cli.screen import Screen
from actors.cli.text import line, render, visible, width

BIDI = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
ANY_TEXT = st.text(st.sampled_from(f"ab \n\r\t\x00\x07\x1b\x7f\x9b\udc9b{BIDI}窯。e\u0301`*-#"), max_size=80)


def is_harmless(text):
    return not any(c in BIDI or unicodedata.category(c) in ("Cc", "Cs") for c in re.sub("[\n\t]", "", text))


@given(ANY_TEXT, st.sampled_from(["wrap", "clip", "leave"]), st.sampled_from([None, 12, 80]))
def test_no_control_character_is_rendered(text, overflow, columns):
    assert is_harmless("".join(render(line("> ", ("red", text), overflow=overflow), columns)))


@given(ANY_TEXT, st.sampled_from(["wrap", "clip"]), st.integers(12, 30))
def test_rows_fit_their_columns(text, overflow, columns):
    assert all(width(row) <= columns for row in render(line("● ", text, overflow=overflow), columns))


@given(ANY_TEXT, st.integers(10, 30))
def test_wrapping_loses_only_spaces(text, columns):
    assert "".join("".join(render(line(text), columns)).split()) == "".join(visible(text).split())


@given(ANY_TEXT)
def test_an_answer_in_a_pipe_keeps_every_character(text):
    assert "\n".join(row for each in markdown.styled(text) for row in render(each)) == visible(text)


@given(ANY_TEXT)
def test_json_is_harmless_and_reads_back_the_same(text):
    Screen(stream := io.StringIO()).show_json({"answer": text})
    assert is_harmless(stream.getvalue()) and json.loads(stream.getvalue()) == {"answer": text}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("fire the kiln slowly", ["- fire the ", "  kiln ", "  slowly"]),
        ("窯の温度を上げました", ["- 窯の温度を", "  上げました"]),
        ("窯を上げた。次へ", ["- 窯を上げ", "  た。次へ"]),
    ],
)
def test_rows_break_between_words_and_hang_under_the_lead(text, rows):
    assert render(line("- ", text), 12) == rows


def test_a_stream_that_is_not_utf8_gets_ascii_signs_and_escapes():
    screen = Screen(io.TextIOWrapper(raw := io.BytesIO(), "latin-1"))
    screen.show(line("✓ ", "é窯"))
    screen.show_json("窯")
    assert raw.getvalue() == b'+ \xe9\\u7aaf\n"\\u7aaf"\n'
