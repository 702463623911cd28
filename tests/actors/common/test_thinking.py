import pytest

from actors.common.thinking import split_thinking


@pytest.mark.parametrize(
    ("content", "thinking", "rest"),
    [
        ("<think>\na\n</think>\nb", "a", "b"),
        ("[THINK]a[/THINK]b[THINK]c[/THINK]", "a\nc", "b"),
        ("<|channel>thought\na<channel|>b", "a", "b"),
        ("a</think>b", "a", "b"),
        ("b\n<think>a", "a", "b"),
        ("<think>drop `</think>` here</think>b", "drop `</think>` here", "b"),
    ],
)
def test_thinking_is_split_off(content, thinking, rest):
    assert split_thinking(content) == (thinking, rest)


@pytest.mark.parametrize("content", [" plain ", '{"a": "x </think> y"}', "Use `<think>` here", "done<|end|>"])
def test_other_text_is_left_alone(content):
    assert split_thinking(content) == ("", content)
