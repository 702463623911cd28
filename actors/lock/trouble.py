"""What a server's complaint means, and how to put it to a person."""

import json
import re
from typing import Any, Literal

from actors.common.secrets import conceal
from actors.lock.apis.base import Api
from actors.lock.connection import Call

Trouble = Literal["markup", "runaway", "overflow", "schema", "think", "fault", "refusal"]

LONGEST_COMPLAINT = 400

# In this order, since a complaint about markup can quote anything that the model wrote.
_SIGNS: dict[Trouble, str] = {
    "markup": r"^EOF$|XML syntax error|^failed to parse (input|XML|JSON|tool)|parsing tool call"
    r"|tool call parsing|^expected element type|^invalid character|^unexpected end of JSON input"
    r"|output that does not match",
    "runaway": r"token repeat limit",
    # Go's "context deadline exceeded" is a timeout.
    "overflow": r"(exceed|longer than|greater than).{0,40}(context(?! deadline| cancel)|model.len)"
    r"|context(?! deadline).{0,30}exceeded|(maximum|reached) context length|context length (is|of) only"
    r"|>= n_ctx",
    "think": r"does not support thinking|chat_template_kwargs|chat_template is not supported",
    "schema": r"schema|grammar|response_format|structured output|guided.(json|decoding)"
    r"|(invalid|for|unsupported) .?format",
}


def diagnose(status: int, said: str) -> Trouble:
    """`status` is 200 for an error in mid-stream."""
    if status not in (401, 403, 404):
        for trouble, signs in _SIGNS.items():
            if re.search(signs, said, re.IGNORECASE):
                return trouble
    return by_status(status)


def by_status(status: int) -> Trouble:
    return "fault" if status in (200, 408, 429) or status >= 500 else "refusal"


def blames_budget(said: str) -> bool:
    """vLLM wants room for the whole output budget. Given none, it uses what is left."""
    return "completion" in said or "output tokens" in said


def complaint(body: Any) -> str:
    """The words in an error, however deep the server has wrapped them."""
    if isinstance(body, str) and body.lstrip().startswith("{"):
        try:
            body = json.loads(body)
        except (ValueError, RecursionError):
            return " ".join(body.split())
    while isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("detail")
    ):
        body = inner
    return " ".join(str(body).split())


def quote(call: Call, said: str) -> str:
    """Some servers repeat the key that they were sent."""
    return conceal(said, {"API key": call.api_key or ""})[:LONGEST_COMPLAINT].rstrip(".")


def explain_refusal(call: Call, status: int, said: str) -> str:
    if status in (401, 403):
        if call.api_key:
            return f"The server at {call.url} refused the API key ({status}). Check the key that you gave P4."
        return (
            f"The server at {call.url} wants an API key ({status}). Export one, "
            "and name its variable as server.api_key_env in config.toml."
        )
    if status == 404 and re.search("model.*(not found|not exist)", said, re.IGNORECASE):
        return f"The server at {call.url} says: {quote(call, said)}. Install the model, or name another."
    if status in (404, 405) or 300 <= status < 400:
        return (
            f"What answers at {call.url} is not the kind of model server that P4 expects "
            f"({quote(call, said)[:80] or status}). Check the address, and server.api in config.toml: "
            '"ollama", or "openai" for llama-server, LM Studio and vLLM.'
        )
    return f"The server at {call.url} answered {status}: {quote(call, said)}. Its own log may say more."


def explain_unreachable(call: Call, api: Api, cause: Exception | str) -> str:
    if "[SSL" in str(cause):
        return (
            f"No secure connection to {call.url} ({cause_of(call, cause)}). If the server speaks plain http, "
            "say so in its address; otherwise add its certificate to those that this system trusts."
        )
    return f"No model server answers at {call.url} ({cause_of(call, cause)}). {api.how_to_start}"


def cause_of(call: Call, error: Exception | str) -> str:
    return quote(call, re.sub(r"^\[Errno -?\d+\] ", "", str(error))) or type(error).__name__
