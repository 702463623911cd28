"""From the configuration and a client's environment to the server and the model that a turn asks for."""

import base64
import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

from p4proto.base import Role
from p4proto.config import DEFAULT_MODELS, Models, Server
from p4proto.errors import ConfigError
from p4proto.messages.lock import Wanted
from p4proto.task import Endpoint

_DEFAULT_PORTS = {"": 11434, "http": 80, "https": 443}
_DIALLED_AS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_ADDRESS = re.compile(
    r"""(?: (?P<scheme> https? ) :// )?
        (?: (?P<login> [^/]* ) @ )?
        (?: \[ (?P<bracketed> [0-9a-f:.]+ ) \] | (?P<bare> [0-9a-f]*:[0-9a-f]*:[0-9a-f:]* (?= /|$ ) )
          | (?P<name> [\w.-]* ) )
        (?: : (?! / ) (?P<port> [^/:\s]* ) )?
        (?P<path> / [^\s?\#@]* )?""",
    re.VERBOSE | re.IGNORECASE,
)


def locate_server(server: Server, environment: Mapping[str, str]) -> tuple[Endpoint, str | None]:
    """The endpoint, whose url has no `/v1` and no credentials, and the API key."""
    url, login = _read_address(server.url, environment.get("OLLAMA_HOST", ""))
    endpoint = Endpoint(api=server.api, url=url, slots=server.slots, lock_path=_lock_path(server.lock_path))
    if server.api_key_env:
        return endpoint, _api_key(server.api_key_env, environment)
    if login:
        user, _, password = map(unquote, login.partition(":"))
        return endpoint, "Basic " + base64.b64encode(os.fsencode(f"{user}:{password}")).decode()
    return endpoint, None


def wanted_model(models: Models, role: Role, think: bool, named: str | None = None) -> Wanted:
    chosen = named or getattr(models, role)
    return Wanted(name=chosen or DEFAULT_MODELS[role], named=bool(chosen), think=think)


def _read_address(configured: str | None, ollama_host: str) -> tuple[str, str | None]:
    text = (configured or ollama_host).strip().strip("\"'")
    source = "server.url in config.toml" if configured else "OLLAMA_HOST"
    shown = "" if re.search("[@?]", text) else f" ({text!r})"  # those can set off a password or a token
    refusal = ConfigError(f"{source}{shown} is not a server's address. Write it as http://HOST:PORT.")
    if not text.isprintable() or not (parts := _ADDRESS.fullmatch(text)):
        raise refusal

    scheme = (parts["scheme"] or "").lower()
    port = _DEFAULT_PORTS[scheme]
    if re.fullmatch("[0-9]{1,5}", parts["port"] or "") and int(parts["port"]) < 65536:
        port = int(parts["port"])
    elif parts["port"] and configured:  # Ollama's client ignores a bad port in its variable
        raise refusal

    host = (parts["bracketed"] or parts["bare"] or parts["name"]).lower()
    host = _DIALLED_AS.get(host, host)
    path = (parts["path"] or "").rstrip("/").removesuffix("/chat/completions").removesuffix("/v1")
    return f"{scheme or 'http'}://{f'[{host}]' if ':' in host else host}:{port}{path}", parts["login"]


def _api_key(variable: str, environment: Mapping[str, str]) -> str:
    key = environment.get(variable, "").strip()
    if not key:
        # The key itself is sometimes pasted where its variable's name belongs.
        name = variable if re.fullmatch("[A-Z_][A-Z0-9_]*|[a-z_]+", variable) else "the variable"
        raise ConfigError(
            f"{name}, named by server.api_key_env in config.toml, is not set. "
            "Export the API key under that name, or remove the setting."
        )
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{variable} holds characters that an API key cannot have. Copy the key again.")
    return key


def _lock_path(configured: str | None) -> str | None:
    if configured is None:
        return None
    path = os.path.expanduser(configured)
    if not os.path.isabs(path) or "\0" in path:
        raise ConfigError(f"server.lock_path in config.toml must be an absolute path, not {configured!r}.")
    return path
