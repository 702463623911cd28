import pytest

from actors.cli.chat.conversation import is_farewell


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        ("/exit", True),
        ("/quit", True),
        ("/exit now", True),
        ("/exit/main.c is wrong", False),
        ("exit", False),
    ],
)
def test_what_leaves_a_chat(text, leaves):
    assert is_farewell(text) == leaves
