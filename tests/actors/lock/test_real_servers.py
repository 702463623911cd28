import json

import pytest

from p4proto.messages.lock import Choose, Wanted
from tests.actors.lock.harness import Bench
from tests.support.real_servers import llama_server, ollama  # noqa: F401

SCHEMA = {
    "type": "object",
    "properties": {"a": {"const": 1}},
    "required": ["a"],
    "additionalProperties": False,
}


@pytest.mark.real_model
@pytest.mark.parametrize(("fixture", "api"), [("ollama", "ollama"), ("llama_server", "openai")])
def test_choice_schema_and_overflow(request, tmp_path, fixture, api):
    server = request.getfixturevalue(fixture)
    lock = Bench(tmp_path, server.url)
    wanted = [Wanted(name=server.model, named=True)]
    (model,) = lock.ask(Choose(server=lock.endpoint(api), wanted=wanted, context_tokens=32768)).models
    assert (model.context_tokens, model.think) == (8192, None)

    messages = [("system", "Answer in JSON."), ("user", "caf\udce9"), ("user", "Say hi")]
    reply = lock.generate(api=api, model=model, messages=messages, reply_schema=SCHEMA, seed=1)
    assert reply.stream.ending == "done" and json.loads(reply.content) == {"a": 1}
    assert reply.stream.output_tokens > 3

    too_long = [("user", "word " * 9000)]
    assert lock.generate(api=api, model=model, messages=too_long).stream.ending == "overflow"
