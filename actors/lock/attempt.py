"""One try at one model request, from sending it to how it ended. It runs on a worker thread."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from actors.lock import repetition
from actors.lock.apis.base import Api, Progress
from actors.lock.connection import Call, NetworkError, Response, Silence
from actors.lock.trouble import (
    blames_budget,
    by_status,
    cause_of,
    complaint,
    diagnose,
    explain_refusal,
    quote,
)
from p4proto.evidence import Ending, Reply, Stream
from p4proto.messages.lock import Generate

Channel = Literal["content", "thinking"]

LONGEST_REPLY = 16_000_000  # characters; only a server that ignores the budget gets there
LONGEST_ERROR = 65_536

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    reply: Reply
    cost: float = 0  # seconds that the server spent loading the model and reading the prompt
    is_fault: bool = False  # the same request may work later
    instead: Generate | None = None  # a plainer request that should work now


class Attempt:
    def __init__(self, request: Generate, api: Api, call: Call, show: Callable[[Channel, str], None]) -> None:
        self._request, self._api, self._call, self._show = request, api, call, show
        self._progress = Progress()
        self._pieces: dict[Channel, list[str]] = {"thinking": [], "content": []}
        self._size = self._blanks = 0
        self._sent = self._last_piece = time.monotonic()
        self._first_piece: float | None = None

    def run(self) -> Outcome:
        try:
            return self._exchange()
        except Silence:
            return self._after_silence()
        except NetworkError as error:
            return self._broken(cause_of(self._call, error))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            log.warning("unreadable stream from %s: %r", self._call.url, type(error))
            self._progress = Progress()
            return self._broken("it sent a stream that P4 cannot read")

    def _exchange(self) -> Outcome:
        request = self._request
        body = self._api.chat_body(request)
        headers = {
            "X-P4-Role": request.role,
            "X-P4-Turn": request.turn_id,
            "X-P4-Request": str(request.number),
        }
        with self._call.open(self._api.chat_path, body, request.timeout_seconds, headers) as response:
            if not response.is_success:
                said = next(response.iter_bytes(LONGEST_ERROR), b"").decode(errors="replace")
                return self._refused(response.status_code, complaint(said))
            for payload in _payloads(response):
                if outcome := self._read(payload):
                    return outcome
        return self._closed()

    def _read(self, payload: str) -> Outcome | None:
        if payload == "[DONE]":
            self._progress.done_reason = self._progress.done_reason or "stop"
        elif payload:
            chunk = json.loads(payload, strict=False)
            if chunk.get("error") or chunk.get("object") == "error":
                return self._refused(200, complaint(chunk))
            thinking, content = self._api.read_chunk(chunk, self._progress)
            if self._progress.tool_calls and "tool_calls" in payload:
                self._last_piece = time.monotonic()
            if ending := self._add("thinking", thinking) or self._add("content", content):
                return self._ended(ending)
        # Heartbeats and empty chunks keep the socket alive, but they are still silence.
        if time.monotonic() - self._last_piece > self._request.timeout_seconds:
            return self._after_silence()
        return None

    def _add(self, channel: Channel, piece: str) -> Ending | None:
        """Returns an ending if there is no point in reading on."""
        if not piece:
            return None
        self._blanks = self._blanks + 1 if piece.isspace() else 0
        self._size += len(piece)
        self._last_piece = time.monotonic()
        self._first_piece = self._first_piece or self._last_piece
        pieces = self._pieces[channel]
        pieces.append(piece)
        self._show(channel, piece)
        trailing = channel == "content" and self._blanks == repetition.BLANKS_AFTER_OBJECT
        if trailing and repetition.is_whole_object("".join(pieces)):
            self._progress.done_reason = "stop"
            return "done"
        due = len(pieces) % repetition.CHECK_EVERY == 0
        looping = due and repetition.is_looping(pieces, repetition.LOOP_PIECES[channel])
        endless = self._blanks >= repetition.BLANKS_ANYWHERE or self._size > LONGEST_REPLY
        return "runaway" if looping or endless else None

    def _closed(self) -> Outcome:
        reason, latest = self._progress.done_reason, self._pieces["content"] or self._pieces["thinking"]
        if reason in ("abort", "error"):  # vLLM's words for a request that its engine dropped
            return self._ended("error", f"the server ended the reply with {reason}", is_fault=True)
        if not latest and not self._progress.tool_calls and self._prompt_is_too_long():
            return self._ended("overflow")  # LM Studio can answer such a prompt with an empty stream
        if reason == "stop" and self._schema_bound_the_thinking() and self._api.avoid_schema(self._request):
            return self._ended("done")._replace(instead=self._request)
        if reason:
            stuck = reason == "length" and repetition.used_up_budget_looping(latest)
            return self._ended("runaway" if stuck or reason == "repetition" else "done")
        return self._ended("runaway" if repetition.was_aborted_by_ollama(latest) else "unconfirmed")

    def _prompt_is_too_long(self) -> bool:
        context = self._request.model.context_tokens
        if self._progress.done_reason:
            return self._progress.prompt_tokens >= context
        return sum(len(text.encode(errors="replace")) for _, text in self._request.messages) > 3 * context

    def _schema_bound_the_thinking(self) -> bool:
        """The model then stops inside its thought, and no reply follows."""
        return (
            self._request.reply_schema is not None
            and not self._pieces["content"]
            and not self._progress.tool_calls
            and repetition.is_whole_object("".join(self._pieces["thinking"]))
        )

    def _refused(self, status: int, said: str) -> Outcome:
        request, trouble = self._request, diagnose(status, said)
        change: dict[str, object] = {}
        if trouble == "schema" and request.reply_schema is not None:
            change = {"reply_schema": None}
        elif trouble == "think" and request.model.think is not None:
            change = {"model": request.model.model_copy(update={"think": None})}
        elif trouble == "overflow" and request.max_tokens and blames_budget(said):
            change = {"max_tokens": 0}
        if change:
            return self._ended("error", quote(self._call, said))._replace(
                instead=request.model_copy(update=change)
            )
        if trouble == "markup" or trouble == "runaway" or trouble == "overflow":
            return self._ended(trouble, quote(self._call, said))
        if by_status(status) == "fault":
            return self._ended("error", quote(self._call, said) or f"status {status}", is_fault=True)
        return self._ended("error", explain_refusal(self._call, status, said))

    def _after_silence(self) -> Outcome:
        seconds = f"{self._request.timeout_seconds:g} s"
        if self._first_piece:
            return self._broken(f"the reply stalled for {seconds}")
        return self._ended(
            "error",
            f"The server at {self._call.url} sent no token for {seconds}. If it is only slow, "
            "raise runtime.chat_timeout_seconds in config.toml, or use a smaller model.",
        )

    def _broken(self, cause: str) -> Outcome:
        if self._progress.done_reason:  # the reply is whole; at most its token counts are lost
            return self._closed()
        return self._ended("error", cause, is_fault=True)

    def _ended(self, ending: Ending, error: str = "", is_fault: bool = False) -> Outcome:
        told, now = self._progress, time.monotonic()
        first = self._first_piece or now
        # Loading the model counts as prompt time, whether the server reports it or it is timed here.
        prompt_seconds = (
            first - self._sent if told.prompt_seconds is None else told.prompt_seconds + told.load_seconds
        )
        stream = Stream(
            ending=ending,
            done_reason=told.done_reason,
            error=error,
            prompt_tokens=told.prompt_tokens,
            cached_tokens=told.cached_tokens,
            output_tokens=told.output_tokens or sum(map(len, self._pieces.values())),
            prompt_seconds=prompt_seconds,
            generation_seconds=now - first if told.generation_seconds is None else told.generation_seconds,
        )
        thinking, content = "".join(self._pieces["thinking"]), "".join(self._pieces["content"])
        reply = Reply(content=content, thinking=thinking, tool_calls=told.tool_calls, stream=stream)
        return Outcome(reply, prompt_seconds, is_fault)


def _payloads(response: Response) -> Iterator[str]:
    """The data of each line, whether of JSON lines or of server-sent events; empty if it has none."""
    for line in _lines(response):
        text = line.decode(errors="replace").strip()
        field, _, value = text.partition(":")
        if field == "data":
            yield value.strip()
        elif field == "error":  # older llama-servers
            yield f'{{"error": {value}}}'
        else:
            yield "" if field in ("", "event", "id", "retry") else text


def _lines(response: Response) -> Iterator[bytes | bytearray]:
    # httpx's iter_lines also splits at U+2028 and its kin, which JSON strings may hold as they are.
    unfinished = bytearray()
    for data in response.iter_bytes():
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield unfinished + end
            unfinished.clear()
        unfinished += rest
        if len(unfinished) > LONGEST_REPLY:
            raise ValueError("endless line")
    yield unfinished
