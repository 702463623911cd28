"""`p4 ollama-status`: the server, its models, and the role that each fills, as the lock actor finds."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from actors.cli.call import Call
from actors.cli.text import Line, line, pad, width
from actors.common.endpoint import locate_server, wanted_model
from broker.client import Client
from p4proto.codec import Record
from p4proto.config import DEFAULT_MODELS, Config, load_config
from p4proto.messages.lock import Choose, Wanted
from p4proto.task import Endpoint

ANSWER_SECONDS = 15


class Survey(NamedTuple):
    server: Endpoint
    api_key: str | None
    version: str
    installed: list[str]
    roles: dict[str, Record]  # each a ModelChoice

    @property
    def title(self) -> str:
        kind = "Ollama" if self.server.api == "ollama" else "OpenAI-style server"
        return " ".join(filter(None, [kind, self.version, "at", self.server.url]))


def wanted_by_role(config: Config, named: str | None = None) -> dict[str, Wanted]:
    wanted = {str(role): wanted_model(config.models, role, False, named) for role in DEFAULT_MODELS}
    for role in ("judge", "observer"):
        if getattr(config.runtime, f"{role}_enabled") and (name := getattr(config.models, role)):
            wanted[role] = Wanted(name=name, named=True)
    return wanted


def survey(client: Client, config: Config, wanted: dict[str, Wanted]) -> Survey:
    """Chooses models as a turn would. Raises a ServerError if one cannot be had."""
    server, api_key = locate_server(config.server, os.environ)
    order = Choose(
        server=server,
        api_key=api_key,
        wanted=list(wanted.values()),
        allowed=config.models.allowed,
        context_tokens=config.runtime.context_tokens,
    )
    chosen = client.ask("lock", "Choose", ANSWER_SECONDS, **order.model_dump())
    roles = dict(zip(wanted, chosen["models"], strict=True))
    return Survey(server, api_key, chosen["server_version"], chosen["installed"], roles)


def status(call: Call) -> None:
    config = load_config(call.root.config)
    found = survey(call.connect(), config, wanted_by_role(config))
    server = {"api": found.server.api, "url": found.server.url, "version": found.version}
    call.answer(server | {"models": found.installed, "roles": found.roles}, _lines(found))


def _lines(found: Survey) -> Iterator[Line]:
    yield line(("green", "● "), found.title)
    yield line()
    cells = max(width(model["name"]) for model in found.roles.values())
    for role, model in found.roles.items():
        context = f"  {model['context_tokens']:,} tokens"
        yield line(("dim", f"  {role:11}"), ("cyan", pad(model["name"], cells)), ("dim", context))
        if model["note"]:
            yield line(" " * 13, ("dim", model["note"]))
    yield line()
    yield line(("dim", f"  {'installed':11}"), ", ".join(found.installed))
