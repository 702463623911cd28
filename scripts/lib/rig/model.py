"""A model server whose replies come from a function, for P4 and for agents that use native tool calls.

Unlike the tests' server, it serves any number of requests at once, and its cost does not grow with their
count.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from p4proto.codec import Record
from tests.support import scripted
from tests.support.scripted import Reply


@dataclass
class Exchange:
    role: str  # a peer's requests count as a planner's
    turn: str
    number: int  # from 1, among this role's requests in the conversation
    arrived: float
    answered: float = 0
    prompt_tokens: int = 0  # these two are reported to the client; an Answer may set them
    prompt_seconds: float = 0


Answer = Callable[[Exchange, Record], Reply]  # it gets the request's body too


class Model(scripted.Server):
    request_queue_size = 128

    def __init__(self, answer: Answer) -> None:
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.models.append("local")  # the name that the peers ask for
        self.answer = answer
        self.exchanges: list[Exchange] = []

    def steps(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.role == "planner"]


@contextmanager
def serving(answer: Answer) -> Iterator[Model]:
    with Model(answer) as model:
        try:
            yield model
        finally:
            model.shutdown()


def playing(*replies: Reply) -> Answer:
    """Every turn gets these replies, the last for ever, and the judge's approval."""

    def answer(exchange: Exchange, _: Record) -> Reply:
        if exchange.role == "planner":
            return replies[min(exchange.number, len(replies)) - 1]
        return scripted.OK if exchange.role == "judge" else scripted.act("finish", final_answer="ready")

    return answer


class _Handler(scripted.Handler):
    def parse_request(self) -> bool:
        self._arrived = time.monotonic()
        return super().parse_request()

    def do_POST(self) -> None:  # noqa: N802
        with suppress(json.JSONDecodeError):  # a client that was killed between its headers and its body
            super().do_POST()

    def chat(self, body: Record) -> None:
        header, messages = self.headers.get, body["messages"]
        number = header("X-P4-Request") or 1 + sum(each["role"] == "assistant" for each in messages)
        exchange = Exchange(
            header("X-P4-Role", "planner"), header("X-P4-Turn", ""), int(number), self._arrived
        )
        exchange.prompt_tokens = sum(len(str(each.get("content"))) for each in messages) // 4
        self.server.exchanges.append(exchange)
        reply = self.server.answer(exchange, body)
        if reply.delay:
            time.sleep(reply.delay)
        response = (_as_ollama if self.path == "/api/chat" else _as_openai)(exchange, body, reply)
        exchange.answered = time.monotonic()
        self.send(200, *response)


def _as_ollama(exchange: Exchange, body: Record, reply: Reply) -> tuple[str, str]:
    said = {"model": body["model"], "message": {"role": "assistant", "content": reply.content}, "done": False}
    end = {
        "model": body["model"],
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": exchange.prompt_tokens,
        "prompt_eval_duration": int(exchange.prompt_seconds * 1e9),
        "eval_count": scripted.tokens(reply.content),
        "eval_duration": int(reply.delay * 1e9),
    }
    return f"{json.dumps(said)}\n{json.dumps(end)}\n", "application/x-ndjson"


def _as_openai(exchange: Exchange, body: Record, reply: Reply) -> tuple[str, str]:
    message: Record = {"role": "assistant", "content": reply.content or None}
    if reply.tool_calls:
        message["tool_calls"] = reply.tool_calls
    ending = {"index": 0, "finish_reason": "tool_calls" if reply.tool_calls else "stop"}
    read, written = exchange.prompt_tokens, scripted.tokens(json.dumps(message))
    head = {"id": f"reply-{exchange.number}", "created": 0, "model": body["model"]}
    costs = {
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        "timings": {"prompt_n": read, "prompt_ms": exchange.prompt_seconds * 1000},  # llama-server's
    }
    if not body.get("stream"):
        whole = {**head, "object": "chat.completion", "choices": [{**ending, "message": message}], **costs}
        return json.dumps(whole), "application/json"
    head["object"] = "chat.completion.chunk"
    chunks = [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{**ending, "delta": {}}], **costs},
    ]
    return "".join(f"data: {line}\n\n" for line in [*map(json.dumps, chunks), "[DONE]"]), "text/event-stream"
