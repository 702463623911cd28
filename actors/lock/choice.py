"""Which of a server's models serves a turn."""

import re
from collections.abc import Callable
from functools import cache, partial

from actors.common.clip import some
from actors.lock.apis.base import Api, Fetch, Installed, Json
from actors.lock.connection import Call, NetworkError
from actors.lock.trouble import complaint, explain_refusal, explain_unreachable
from p4proto.config import DEFAULT_MODELS
from p4proto.errors import ServerError
from p4proto.messages.lock import Choose, Chosen, Wanted
from p4proto.task import ModelChoice

CHOOSE_SECONDS = 3.5
NAMES_SHOWN = 12

# An OpenAI-style server does not say what a model is for.
_NOT_FOR_CHAT = re.compile(r"embed|rerank|minilm|whisper|\b(bge|e5|tts)\b")
_POOR_AT_TASKS = re.compile(r"guard|ocr|starcoder|\bbase\b")
_SIZE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)([mbt])\b")
_BILLIONS = {"m": 0.001, "b": 1, "t": 1000}

Describe = Callable[[Installed], Installed]


def choose(order: Choose, api: Api, call: Call) -> Chosen:
    fetch: Fetch = partial(_fetch, api, call)
    try:
        installed = api.list_models(fetch)
        describe = cache(lambda model: api.describe(model, fetch))
        models = [_choose_one(wanted, installed, describe, order, api) for wanted in order.wanted]
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise ServerError(explain_refusal(call, 404, "its list of models is of another kind")) from error
    return Chosen(models=models, installed=[m.name for m in installed], server_version=api.version(fetch))


def _choose_one(
    wanted: Wanted, installed: list[Installed], describe: Describe, order: Choose, api: Api
) -> ModelChoice:
    found = next((model for model in installed if _is_called(model, wanted.name)), None)
    if wanted.named:
        model = describe(_as_named(wanted.name, found, installed, order, api))
        if not model.chats:
            raise ServerError(f"{model.name} is not a chat model. Name another. {_listing(installed)}")
    else:
        model = _best_for(wanted.name, installed, describe, order, api)
    lack = "not installed" if not found else "not usable" if _is_allowed(found, order) else "not allowed"
    replaced = found is None or model.name != found.name
    notes = [f"{wanted.name} is {lack}, so P4 uses {model.name}." if replaced else "", model.caution]
    return ModelChoice(
        name=model.name,
        context_tokens=min(order.context_tokens, model.context_tokens or order.context_tokens),
        think=wanted.think if model.can_think else None,
        note=" ".join(filter(None, notes)),
    )


def _as_named(
    name: str, found: Installed | None, installed: list[Installed], order: Choose, api: Api
) -> Installed:
    if not _is_allowed(found or Installed(name), order):
        allowed = ", ".join(order.allowed or ["it is empty"])
        raise ServerError(f"{name} is not in models.allowed in config.toml ({allowed}). Add it there.")
    if not found:
        # llama-server would answer to any name, with a model other than the one that the user meant.
        raise ServerError(
            f"The server at {order.server.url} has no model {name}. "
            f"{api.how_to_install.format(name=name)}, or name another. {_listing(installed)}"
        )
    return found


def _best_for(
    name: str, installed: list[Installed], describe: Describe, order: Choose, api: Api
) -> Installed:
    fit = [m for m in installed if _is_allowed(m, order) and not _NOT_FOR_CHAT.search(m.name.lower())]
    ranked = sorted((m for m in fit if not m.remote), key=lambda m: _merit(m, name), reverse=True)
    for model in map(describe, ranked):
        if model.chats and not model.remote:
            return model
    restriction = "" if order.allowed is None else " that models.allowed in config.toml permits"
    suggestion = order.allowed[0] if order.allowed else name
    raise ServerError(
        f"The server at {order.server.url} has no local chat model{restriction}, and P4 wants {suggestion}. "
        f"{api.how_to_install.format(name=suggestion)}. {_listing(installed)}"
    )


def _merit(model: Installed, wanted: str) -> tuple[bool, bool, bool, bool, float]:
    name, family = model.name.lower(), _family(model.name)
    billions = billions_of(f"{model.parameters} {name}")
    kinship = 4 if family.startswith(_family(wanted)) else 2 if "code" in name else 1
    proven = family.startswith(tuple(map(_family, DEFAULT_MODELS.values())))
    return (
        _is_called(model, wanted),
        model.loaded,
        not _POOR_AT_TASKS.search(name),
        proven,
        billions * kinship,
    )


def billions_of(description: str) -> float:
    """The number of parameters in a text such as "134.52M" or "llama3:8b"; 1 if it has none."""
    size = _SIZE.search(description.lower())
    return float(size[1]) * _BILLIONS[size[2]] if size else 1


def _family(name: str) -> str:
    return re.sub("[-_]", "", name.lower().rpartition("/")[2].partition(":")[0])


def _is_called(model: Installed, name: str) -> bool:
    return _plain(name) in map(_plain, (model.name, *model.aliases))


def _plain(name: str) -> str:
    return name.strip().lower().removesuffix(":latest")


def _is_allowed(model: Installed, order: Choose) -> bool:
    return order.allowed is None or any(_is_called(model, name) for name in order.allowed)


def _listing(installed: list[Installed]) -> str:
    return f"Installed: {some([model.name for model in installed], NAMES_SHOWN) or 'none'}."


def _fetch(api: Api, call: Call, path: str, body: Json | None = None, *, optional: bool = False) -> Json:
    try:
        with call.open(path, body, CHOOSE_SECONDS) as response:
            response.read()
    except NetworkError as error:
        raise ServerError(explain_unreachable(call, api, error)) from error
    try:
        if response.is_success:
            return dict(response.json())
    except (ValueError, TypeError):
        pass
    # A gateway refuses any page that it does not know; only llama-server's own 401 is about the key.
    if optional and "authentication_error" not in response.text:
        return {}
    status, said = (
        (404, "not JSON") if response.is_success else (response.status_code, complaint(response.text))
    )
    raise ServerError(explain_refusal(call, status, said))
