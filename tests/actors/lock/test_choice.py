import threading

import pytest

from p4proto.messages.lock import Choose, Wanted
from tests.actors.lock.harness import Page, as_json, recorded


def install(stub, *names, digest="", **sizes):
    def show(body):
        name = body["model"]
        can = ["embedding"] if "vectors" in name else ["completion"] + ["thinking"] * ("gemma" in name)
        facts = {"general.architecture": "x", "x.context_length": 8192}
        return as_json({"capabilities": can, "model_info": facts, "remote_host": "far" * ("far" in name)})

    tags = [{"name": n, "digest": digest, "details": {"parameter_size": sizes.get(n, "")}} for n in names]
    stub.pages |= {"/api/tags": as_json({"models": tags}), "/api/show": show}
    stub.pages["/api/version"] = as_json({"version": "0.24.0"})


def choose(lock, name="qwen3-coder", named=False, think=False, api="ollama", tick=0, **more):
    wanted = [Wanted(name=name, named=named, think=think)]
    order = {"server": lock.endpoint(api), "wanted": wanted, "context_tokens": 32768} | more
    return lock.ask(Choose(**order), tick)


def refusal(answer):
    assert answer.error == "ServerError"
    return answer.text


def test_the_default_model_with_its_own_context(lock, stub):
    install(stub, "big:70b", "qwen3-coder:latest")
    chosen = choose(lock, think=True)
    assert chosen.models[0].model_dump() == {
        "name": "qwen3-coder:latest",
        "context_tokens": 8192,
        "think": None,
        "note": "",
    }
    assert (chosen.installed, chosen.server_version) == (["big:70b", "qwen3-coder:latest"], "0.24.0")


@pytest.mark.parametrize("think", [True, False])
def test_thinking_is_switched_where_it_can_be(lock, stub, think):
    install(stub, "gemma4:26b")
    assert choose(lock, "gemma4:26b", think=think).models[0].think is think


@pytest.mark.parametrize(
    ("installed", "best"),
    [
        (["devstral:24b", "qwen3-coder:30b", "llama3:70b"], "qwen3-coder:30b"),
        (["smol:135m", "smol:1.7b"], "smol:1.7b"),
        (["llama3:8b", "other-coder:7b", "starcoder2:15b"], "other-coder:7b"),
        (["qwen3-coder:480b-cloud", "far:99b", "vectors:9b", "nomic-embed-text", "small:1b"], "small:1b"),
    ],
)
def test_a_missing_default_gives_way_to_the_best_local_chat_model(lock, stub, installed, best):
    install(stub, *installed)
    (model,) = choose(lock).models
    assert (model.name, model.note) == (best, f"qwen3-coder is not installed, so P4 uses {best}.")


def test_size_comes_from_the_server_when_the_name_has_none(lock, stub):
    install(stub, "a", "b", a="134.52M", b="7.6B")
    assert choose(lock).models[0].name == "b"


def test_a_named_model_is_never_replaced(lock, stub):
    install(stub, "qwen3-coder:30b", "vectors")
    assert "ollama pull qwen3-coder`" in refusal(choose(lock, named=True))
    assert "not a chat model" in refusal(choose(lock, "vectors", named=True))


def test_the_whitelist(lock, stub):
    install(stub, "qwen3-coder:latest", "small:latest")
    assert choose(lock, allowed=["small"]).models[0].name == "small:latest"
    assert "models.allowed" in refusal(choose(lock, named=True, allowed=["small"]))
    assert "ollama pull absent" in refusal(choose(lock, allowed=["absent"]))


def test_no_model(lock, stub):
    install(stub)
    assert "ollama pull qwen3-coder" in refusal(choose(lock))


def test_a_description_is_remembered_but_a_lost_server_is_noticed(lock, stub):
    install(stub, "qwen3-coder:latest", digest="abc")
    assert choose(lock) == choose(lock)
    assert [seen.path for seen in stub.seen].count("/api/show") == 1
    stub.stop()
    text = refusal(choose(lock))
    assert stub.url in text and "ollama serve" in text


def test_a_server_that_says_nothing(lock, stub):
    stub.pages["/api/tags"] = Page(gate=threading.Event())
    assert stub.url in refusal(choose(lock, tick=0.25)) and lock.time < 4


@pytest.mark.parametrize("page", [Page("<html>", 200), Page("", 404), as_json({"error": "?"}), as_json([1])])
def test_another_kind_of_server(lock, stub, page):
    stub.pages["/api/tags"] = page
    assert "server.api" in refusal(choose(lock))


def test_a_missing_or_wrong_key(lock, stub):
    stub.pages["/v1/models"] = recorded("ls-models")
    stub.pages["/props"] = as_json({"error": {"message": "Invalid", "type": "authentication_error"}}, 401)
    assert "api_key_env" in refusal(choose(lock, api="openai"))
    assert "refused the API key" in refusal(choose(lock, api="openai", api_key="k"))


def test_https_to_a_server_that_speaks_http(lock, stub):
    stub.RequestHandlerClass = lambda connection, *_: (
        connection.recv(4096) and connection.sendall(b"HTTP/1.1")
    )
    assert "plain http" in refusal(choose(lock, server=lock.endpoint(url=stub.url.replace("http", "https"))))


def test_an_unusable_lock_path(lock, stub, tmp_path):
    (tmp_path / "file").touch()
    answer = choose(lock, server=lock.endpoint(lock_path=str(tmp_path / "file" / "lease")))
    assert answer.error == "ConfigError" and "lock_path" in answer.text


def test_llama_server_is_not_taken_at_its_word_that_any_name_will_do(lock, stub):
    stub.pages = {"/v1/models": recorded("ls-models"), "/props": recorded("ls-props")}
    (model,) = choose(lock, api="openai").models
    assert model.name.startswith("sha256-") and (model.context_tokens, model.think) == (512, None)
    assert "has no model absent" in refusal(choose(lock, "absent", named=True, api="openai"))


def test_vllm(lock, stub):
    stub.pages["/v1/models"] = as_json({"data": [{"id": "Q/C", "owned_by": "vllm", "max_model_len": 9000}]})
    (model,) = choose(lock, "Q/C", named=True, api="openai").models
    assert (model.context_tokens, model.think) == (9000, False)


def test_lm_studio_prefers_what_is_loaded_and_trusts_only_a_loaded_context(lock, stub):
    instance = {"id": "small", "config": {"context_length": 16000}}
    downloads = [
        {"key": "large", "type": "llm", "params_string": "70B", "max_context_length": 131072},
        {"key": "small", "type": "llm", "max_context_length": 131072, "loaded_instances": [instance]},
    ]
    stub.pages = {
        "/v1/models": as_json({"data": [{"id": "large"}, {"id": "small"}]}),
        "/props": as_json({"error": "Unexpected endpoint or method. (GET /props)"}),
        "/api/v1/models": as_json({"models": downloads}),
    }
    (small,) = choose(lock, api="openai").models
    (large,) = choose(lock, "large", named=True, api="openai").models
    assert (small.name, small.context_tokens, large.context_tokens) == ("small", 16000, 4096)
    assert "lms load large" in large.note
