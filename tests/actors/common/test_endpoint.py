import os

import pytest

from actors.common.endpoint import locate_server, wanted_model
from p4proto.config import Models, Server
from p4proto.errors import ConfigError


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::1]:7", "http://[::1]:7"),
        ("::1", "http://[::1]:11434"),
        ("[::]", "http://[::1]:11434"),
        ("box/sub/", "http://box:11434/sub"),
        ("http://box", "http://box:80"),
        ("HTTPS://Box/", "https://box:443"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (' "box:1"\r\n', "http://box:1"),
        ("box:66000", "http://box:11434"),
    ],
)
def test_ollama_host(host, url):
    assert locate_server(Server(), {"OLLAMA_HOST": host})[0].url == url


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_configured_url_wins_with_or_without_v1(path):
    endpoint, key = locate_server(Server(api="openai", url=f"http://box:8{path}"), {"OLLAMA_HOST": "other"})
    assert (endpoint.url, key) == ("http://box:8", None)


@pytest.mark.parametrize(
    "url",
    [
        "ftp://box",
        "http://box:port",
        "my box",
        "http://[::1",
        "http:/box:1",
        "http://u:se/cret@box",
        "b?k=secret",
    ],
)
def test_a_bad_url_is_refused_without_its_secret(url):
    with pytest.raises(ConfigError, match=r"server\.url") as refusal:
        locate_server(Server(url=url), {})
    assert "cret" not in str(refusal.value)


def test_credentials_move_from_the_url_to_the_key():
    endpoint, key = locate_server(Server(url="https://me:p%40ss@box"), {})
    assert (endpoint.url, key) == ("https://box:443", "Basic bWU6cEBzcw==")


def test_the_api_key():
    assert locate_server(Server(api_key_env="KEY"), {"KEY": "abc\r\n"})[1] == "abc"
    for environment in ({}, {"KEY": "a\nb"}, {"KEY": "鍵"}):
        with pytest.raises(ConfigError, match="KEY"):
            locate_server(Server(api_key_env="KEY"), environment)
    with pytest.raises(ConfigError, match=r"^the variable"):
        locate_server(Server(api_key_env="sk-pasted-1234"), {})


def test_the_lock_path_is_absolute():
    assert locate_server(Server(lock_path="~/l"), {})[0].lock_path == os.path.expanduser("~/l")
    with pytest.raises(ConfigError, match="lock_path"):
        locate_server(Server(lock_path="l"), {})


def test_a_name_beats_the_config_which_beats_the_default():
    models = Models(fast="mine")
    asked = [("fast", "given"), ("fast", None), ("coding", None)]
    wanted = [wanted_model(models, role, False, named) for role, named in asked]
    assert [(w.name, w.named) for w in wanted] == [("given", True), ("mine", True), ("qwen3-coder", False)]
