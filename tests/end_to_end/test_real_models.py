"""A whole turn on each real server. The 135M model is good for a parsed action and an honest status."""

import pytest

from tests.support.real_servers import llama_server, ollama  # noqa: F401

SETTINGS = """
[server]
api = "{api}"
url = "{url}"
[roles.coding]
budget = 160
temperature = 0
[runtime]
context_tokens = 4096
max_steps = 3
"""


@pytest.mark.real_model
@pytest.mark.parametrize(("fixture", "api"), [("ollama", "ollama"), ("llama_server", "openai")])
def test_a_turn_on_a_real_server_ends_honestly(p4, request, fixture, api):
    server = request.getfixturevalue(fixture)
    p4.configure(SETTINGS.format(api=api, url=server.url))
    p4.write("kiln.ini", "rate = 3\n")
    task = "In kiln.ini, the rate should be 4."
    turn = p4.run(task, "--check", "grep -qx 'rate = 4' kiln.ini", "--model", server.model, timeout=300)
    assert (
        p4.events(turn, "tool_call")
        and p4.events(turn, "assistant_message")[0]["stream"]["prompt_tokens"] > 100
    )
    assert turn["reason"] not in ("crashed", "server_error")
    assert ("rate = 4" in p4.read("kiln.ini")) == (turn["status"] == "success")
