import json

import pytest

from p4proto.actions import ACTIONS, prompt_line, reply_schema
from p4proto.base import Message
from p4proto.codec import Envelope, pack, seal, unseal
from p4proto.messages.planner import Submit


def test_a_message_crosses_the_wire_with_bytes_that_are_not_utf8():
    sent = Submit(turn_id="t", text="潮", project="/caf\udce9", environment={"A": "\udcff"})
    envelope = unseal(seal(Envelope("to", "from", "id", False, sent.encode())))
    assert Message.decode(envelope.body) == sent


def test_another_wire_version_is_refused():
    with pytest.raises(ValueError, match="version 99"):
        unseal(pack((99, "to", "from", "id", False, b"")))


def test_the_schema_holds_nothing_that_breaks_a_servers_grammar():
    text = json.dumps(reply_schema(ACTIONS.values()))
    assert all(f'"{name}"' in text for name in ACTIONS)
    assert not any(word in text for word in ("pattern", "maxLength", "$ref", "null"))


def test_a_prompt_line_comes_from_the_actions_model():
    assert prompt_line(ACTIONS["read_file"], 1) == "read_file(path, start_line?, end_line?)"
    assert "777 bytes" in prompt_line(ACTIONS["write_file"], 777)
