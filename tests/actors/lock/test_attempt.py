"""One request: what is sent, and how each kind of answer ends."""

import json
from functools import partial

import pytest

from p4proto.config import Sampling
from p4proto.task import ModelChoice
from tests.actors.lock.harness import Page, as_json, held, ollama_stream, recorded

SCHEMA = {"type": "object"}


def events(*chunks, done=True):
    return Page([f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks] + ["data: [DONE]\n\n"] * done)


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("name", "ending", "reason", "start"),
    [
        ("stream-length", "done", "length", "I'm so"),
        ("repeat-abort-stream", "runaway", "", '"777'),
        ("parser-qwen-midstream-error-True", "markup", "", '"a'),
        ("parser-qwen-midstream-error-False", "markup", "", ""),
        ("overflow-truncate-false", "overflow", "", ""),
        ("error-404", "error", "", ""),
        ("ollama-v1-stream", "done", "length", '"Hello'),
        ("ls-stream", "done", "length", "Hello! I"),
        ("ls-progress", "done", "length", "The"),
        ("ls-context-full-while-generating", "done", "length", "user\nYou are"),
        ("ls-midstream-error", "markup", "", ""),
        ("ls-overflow-stream", "overflow", "", ""),
    ],
)
def test_recorded_endings(lock, stub, name, ending, reason, start):
    stub.replies = [recorded(name)]
    reply = lock.generate(api="openai" if name.startswith(("ls-", "ollama-v1")) else "ollama")
    assert (reply.stream.ending, reply.stream.done_reason, reply.stream.attempts) == (ending, reason, 1)
    assert reply.content.startswith(start)


def test_counts_and_times_are_the_servers_own(lock, stub):
    stub.replies = [recorded("stream-length"), recorded("ls-progress")]
    ollama, llama = lock.generate().stream, lock.generate(api="openai").stream
    assert (ollama.prompt_tokens, ollama.cached_tokens, ollama.output_tokens) == (11, None, 3)
    assert ollama.prompt_seconds == pytest.approx(0.051068115 + 0.451928627)  # reading, and loading
    assert ollama.generation_seconds == 0.038681665
    assert (llama.prompt_tokens, llama.cached_tokens, llama.output_tokens) == (131, 24, 1)


def test_thinking_is_kept_apart(lock, stub):
    lm_studio = events(delta(reasoning="Hm"), delta("stop"))
    stub.replies = [recorded("think-None-format-r-glm-4.7"), recorded("ls-reasoning"), lm_studio]
    replies = [lock.generate(api=api) for api in ("ollama", "openai", "openai")]
    assert [(r.thinking[:3], r.content) for r in replies] == [("Hel", ""), ("I'm", ""), ("Hm", "")]


def test_what_ollama_is_sent(lock, stub):
    model = ModelChoice(name="m", context_tokens=4096, think=False)
    lock.generate(number=3, model=model, reply_schema=SCHEMA, sampling=Sampling(temperature=0), api_key="k")
    (seen,) = stub.chats
    assert [seen.headers[f"X-P4-{name}"] for name in ("Role", "Turn", "Request")] == ["planner", "a", "3"]
    assert seen.headers["Authorization"] == "Bearer k"
    assert [seen.body[key] for key in ("truncate", "shift", "think", "format")] == [False] * 3 + [SCHEMA]
    assert seen.body["options"] == {"num_ctx": 4096, "num_predict": 64, "temperature": 0}


def test_an_openai_style_server_gets_alternating_messages_in_valid_utf8(lock, stub):
    stub.replies = [recorded("ls-stream")]
    lock.generate(api="openai", messages=[("system", "s"), ("user", "潮"), ("user", "caf\udce9")])
    assert [message["content"] for message in stub.chats[0].body["messages"]] == ["s", "潮\n\ncaf?"]


def test_a_proxy_variable_is_ignored(request, stub, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", stub.url)
    request.getfixturevalue("lock").generate()
    assert stub.seen[0].path == "/api/chat"


def test_unicode_line_separators_stay_in_the_text(lock, stub):
    stub.replies = [ollama_stream("a\u2028b\x85c")]
    assert lock.generate().content == "a\u2028b\x85c"


def test_a_native_call_is_put_together(lock, stub):
    parts = [{"name": "finish", "arguments": '{"a"'}, {"name": None, "arguments": ": 1}"}]
    chunks = [delta(tool_calls=[{"index": 0, "function": part}]) for part in parts]
    stub.replies = [events(*chunks, delta("tool_calls"))]
    assert lock.generate(api="openai").tool_calls == [
        {"function": {"name": "finish", "arguments": '{"a": 1}'}}
    ]


def test_a_stream_that_never_says_done_is_unconfirmed(lock, stub):
    stub.replies = [ollama_stream("{}", done=None), events(delta(content="{}"), done=False)]
    assert [lock.generate(api=api).stream.ending for api in ("ollama", "openai")] == ["unconfirmed"] * 2


def test_an_empty_stream_after_a_long_prompt_is_overflow(lock, stub):
    stub.replies = [Page()]
    assert lock.generate(api="openai").stream.ending == "unconfirmed"
    assert lock.generate(api="openai", messages=[("user", "word " * 2000)]).stream.ending == "overflow"


@pytest.mark.parametrize(("tokens", "ending"), [(2100, "overflow"), (1900, "done")])
def test_a_well_formed_empty_stream_is_overflow_if_its_count_says_so(lock, stub, tokens, ending):
    stub.replies = [events(delta("stop"), {"choices": [], "usage": {"prompt_tokens": tokens}})]
    assert lock.generate(api="openai", messages=[("user", "word " * 2000)]).stream.ending == ending


def test_a_context_that_fills_in_mid_reply_is_no_outage(lock, stub):
    said = "Reached context length of 2048 tokens with model (arch: gpt-oss) that does not currently support"
    stub.replies = [events(delta(content="{"), {"error": {"message": said}}), events(delta("stop"))]
    assert lock.generate(api="openai", tick=0.1).stream.ending == "overflow"


@pytest.mark.parametrize(
    "fault",
    [
        recorded("midstream-runner-died"),
        recorded("error-503-queue"),
        recorded("schema-backslash_d"),
        ollama_stream("par", done=None, broken=True),
        Page(dropped=True),
        Page("<html>Bad Gateway</html>", 502),
        Page("slow down", 429),
        Page('{"error": "timed out waiting for the runner: context deadline exceeded"}', 500),
        Page('{"message": {"content": 7}}\n'),
        Page('{"message": {"cont'),
    ],
)
def test_a_fault_is_retried_under_the_same_number(lock, stub, fault):
    stub.replies = [fault, ollama_stream("whole")]
    reply = lock.generate(tick=0.1, number=7)
    assert (reply.content, reply.stream.ending, reply.stream.attempts) == ("whole", "done", 2)
    assert [seen.headers["X-P4-Request"] for seen in stub.chats] == ["7", "7"]


@pytest.mark.parametrize("role", ["planner", "probe"])
def test_a_kept_connection_that_the_server_has_closed_is_no_fault(lock, stub, role):
    stub.replies = [ollama_stream("first"), Page(dropped=True), ollama_stream("second")]
    assert lock.generate(role=role).content == "first"
    reply = lock.generate(role=role, number=2, tick=0.1)
    assert (reply.content, reply.stream.attempts) == ("second", 1)
    assert not any("failed" in text for text in lock.said("waiting"))


def test_a_whole_reply_survives_a_connection_that_then_breaks(lock, stub):
    stub.replies = [ollama_stream("whole", broken=True)]
    assert lock.generate().stream.ending == "done"


def test_retries_end_after_ten_minutes(lock, stub):
    stub.stop()
    stream = lock.generate(tick=5).stream
    assert stream.ending == "error" and stub.url in stream.error and "10 minutes" in stream.error
    assert lock.time > 600 and stream.attempts > 5
    assert any("trying again in 5 s" in text for text in lock.said("waiting"))


@pytest.mark.parametrize("role", ["probe", "observer"])
def test_side_requests_are_not_retried(lock, stub, role):
    stub.replies = [recorded("error-503-queue")]
    stream = lock.generate(role=role).stream
    assert (stream.ending, stream.attempts) == ("error", 1) and "server busy" in stream.error


def test_a_refusal_is_final_and_does_not_repeat_the_key(lock, stub):
    stub.replies = [as_json({"error": {"message": "no quota for sk-123456"}}, 402)]
    stream = lock.generate(api_key="sk-123456").stream
    assert (stream.ending, stream.attempts) == ("error", 1)
    assert "no quota" in stream.error and "sk-123456" not in stream.error


def test_a_rejected_schema_or_thinking_switch_is_left_out(lock, stub):
    stub.replies = [recorded("schema-badref"), recorded("error-400-think"), ollama_stream("ok")]
    model = ModelChoice(name="m", context_tokens=2048, think=True)
    assert lock.generate(reply_schema=SCHEMA, model=model).content == "ok"
    sent = [("format" in seen.body, "think" in seen.body) for seen in stub.chats]
    assert sent == [(True, True), (False, True), (False, False)]


def test_vllm_refuses_the_thinking_switch_for_a_mistral_model(lock, stub):
    refusal = as_json({"error": {"message": "chat_template is not supported for Mistral tokenizers."}}, 400)
    stub.replies = [refusal, events(delta("stop", content="ok"))]
    model = ModelChoice(name="devstral", context_tokens=2048, think=False)
    assert lock.generate(api="openai", model=model).content == "ok"
    assert ["chat_template_kwargs" in seen.body for seen in stub.chats] == [True, False]


def test_a_schema_that_binds_the_thinking_is_left_out_for_that_model_from_then_on(lock, stub):
    stub.replies = [
        events(delta("stop", reasoning_content='{"a": 1}')),
        events(delta("stop", reasoning_content="Hm", content='{"b": 2}')),
    ]
    ask = partial(lock.generate, api="openai", reply_schema=SCHEMA)
    assert [ask().content, ask(number=2, role="judge").content] == ['{"b": 2}'] * 2
    ask(number=3, model=ModelChoice(name="another", context_tokens=2048))
    sent = [("response_format" in seen.body, seen.body["max_tokens"]) for seen in stub.chats]
    assert sent == [(True, 64), (False, 64 + 4096), (False, 64 + 4096), (True, 64)]


@pytest.mark.parametrize(("thought", "requests"), [("Hm", 1), ('{"a": 1}', 2)])
def test_thinking_alone_is_never_taken_for_the_reply(lock, stub, thought, requests):
    stub.replies = [events(delta("stop", reasoning_content=thought))]
    reply = lock.generate(api="openai", reply_schema=SCHEMA)
    assert (reply.thinking, reply.content, len(stub.chats)) == (thought, "", requests)


def test_vllms_own_stop_for_repetition_is_a_runaway(lock, stub):
    stub.replies = [events(delta(content="ab"), delta("repetition"))]
    assert lock.generate(api="openai").stream.ending == "runaway"


def test_a_number_of_any_size_in_a_native_call_gets_through(lock, stub):
    call = '{"function": {"name": "read_file", "arguments": {"end_line": 100000000000000000000}}}'
    stub.replies = [Page(f'{{"message": {{"tool_calls": [{call}]}}, "done": true}}\n')]
    assert int(lock.generate().tool_calls[0]["function"]["arguments"]["end_line"]) == 10**20


@pytest.mark.parametrize(
    "said",
    [
        "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 2048",
        "max_completion_tokens=4096 cannot be greater than max_model_len=2048.",
    ],
)
def test_vllm_is_asked_again_when_only_the_budget_does_not_fit(lock, stub, said):
    stub.replies = [as_json({"object": "error", "message": said}, 400)]
    assert lock.generate(api="openai").stream.ending == "overflow"
    assert ["max_tokens" in seen.body for seen in stub.chats] == [True, False]


def test_silence_before_the_first_token_is_final(lock, stub):
    stub.replies = [held()]
    stream = lock.generate(timeout_seconds=0.05).stream
    assert (stream.ending, stream.attempts) == ("error", 1) and "chat_timeout_seconds" in stream.error


def test_a_stall_in_mid_reply_is_a_fault(lock, stub):
    stub.replies = [ollama_stream("par", done=None, stalls=True), ollama_stream("whole")]
    assert lock.generate(tick=0.1, timeout_seconds=0.5).content == "whole"


@pytest.mark.parametrize(("channel", "most"), [("content", 1100), ("thinking", 450)])
def test_a_runaway_is_cut_off(lock, stub, channel, most):
    pieces = ["Well", ","] + [" let", " me", " check", " again", "."] * 500
    stub.replies = [ollama_stream(*pieces, channel=channel, done=None, stalls=True)]
    stream = lock.generate().stream
    assert stream.ending == "runaway" and stream.output_tokens < most
    assert stub.chats[0].hung_up.wait(10)


def test_a_small_budget_spent_in_a_loop_is_a_runaway(lock, stub):
    stub.replies = [ollama_stream(*["and", " so", " on "] * 128, done="length")]
    assert lock.generate().stream.ending == "runaway"


@pytest.mark.parametrize(
    "pieces",
    [
        ["0", ",", " "] * 300,
        [piece for row in range(600) for piece in ("row", f" {row}", ",", " 0", "\\n")],
        ["x" * 50_000] * 2,
    ],
    ids=["zeros", "table", "two long pieces"],
)
def test_honest_repetition_is_left_alone(lock, stub, pieces):
    stub.replies = [ollama_stream('{"content": "', *pieces, '"}')]
    reply = lock.generate()
    assert reply.stream.ending == "done" and json.loads(reply.content)


def test_whitespace_after_the_object_is_not_waited_for(lock, stub):
    stub.replies = [ollama_stream('{"a": "}', *" " * 20, '"}', *"\n" * 20, done=None, stalls=True)]
    reply = lock.generate()
    assert reply.stream.ending == "done" and json.loads(reply.content) == {"a": "}" + " " * 20}


def test_pieces_are_shown_whole_and_coalesced(lock, stub):
    stub.replies = [ollama_stream(*map(str, range(500)))]
    reply = lock.generate()
    assert lock.said("content") == [reply.content] and not lock.said("waiting")
