"""A real server that reads every prompt, behind a model that answers from a script.

Prompts are rendered here, as ChatML with the tools in the system message, and sent raw. So the same
template serves every contender and both servers.
"""

import inspect
import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from p4proto.codec import Record
from scripts.lib.rig.model import Answer, Exchange
from scripts.lib.rig.scratch import PATIENCE_SECONDS, RigError
from tests.support import real_servers
from tests.support.scripted import Reply

CONTEXT_TOKENS = 8192  # SmolLM2's
_FIXTURES = {"Ollama": real_servers.ollama, "llama-server": real_servers.llama_server}


def render(body: Record) -> str:
    """The prompt, up to where the model's reply begins."""
    turns = [(message["role"], _text(message)) for message in body["messages"]]
    if tools := body.get("tools"):
        turns[0] = turns[0][0], f"{turns[0][1]}\n\n<tools>{json.dumps(tools, ensure_ascii=False)}</tools>"
    said = "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in turns)
    return f"{said}<|im_start|>assistant\n"


def _text(message: Record) -> str:
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part["text"] for part in content)
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        text += f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"
    return text


class Reader:
    """It has one slot, as Ollama has by default: requests are served singly, in order of arrival."""

    def __init__(self, kind: str, server: real_servers.RealServer, client: httpx.Client) -> None:
        self._kind, self._model, self._client = kind, server.model, client
        self._slot = ThreadPoolExecutor(1)

    def read(self, prompt: str) -> tuple[int, float]:
        """The prompt's tokens, and the seconds that the server says it spent on them."""
        if self._kind == "Ollama":
            options = {"num_predict": 1, "num_ctx": CONTEXT_TOKENS}
            plain = {"raw": True, "stream": False, "truncate": False}
            done = self._post("/api/generate", model=self._model, prompt=prompt, options=options, **plain)
            return done["prompt_eval_count"], done["prompt_eval_duration"] / 1e9
        timings = self._post("/completion", prompt=prompt, n_predict=1)["timings"]
        return timings["cache_n"] + timings["prompt_n"], timings["prompt_ms"] / 1000

    def behind(self, script: Answer) -> Answer:
        def serve(exchange: Exchange, body: Record) -> Reply:
            prompt, reply = render(body), script(exchange, body)
            exchange.prompt_tokens, exchange.prompt_seconds = self.read(prompt)
            # A real generation leaves its reply in the cache. Reading it does the same, only sooner.
            self.read(prompt + _text({"content": reply.content, "tool_calls": reply.tool_calls}))
            return reply

        return lambda exchange, body: self._slot.submit(serve, exchange, body).result()

    def _post(self, path: str, **body: object) -> Record:
        response = self._client.post(path, json=body)
        if not response.is_success:
            raise RigError(f"{self._kind} answered {response.status_code}: {response.text[:200]}")
        return response.json()


@contextmanager
def reading(kind: str) -> Iterator[Reader]:
    """Starts a private server as the tests do, with the model loaded and nothing of use in its cache."""
    start = contextmanager(inspect.unwrap(_FIXTURES[kind]))
    with (
        tempfile.TemporaryDirectory() as folder,
        start(SimpleNamespace(mktemp=lambda _: Path(folder))) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE_SECONDS) as client,
    ):
        reader = Reader(kind, server, client)
        reader.read("Hello")
        yield reader
