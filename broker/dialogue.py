"""Serving a request that takes other requests to answer, written as straight-line code.

A dialogue is a generator. It yields the requests that it wants made together, is sent their answers, and
returns its own. It does no I/O, so a test can play the other actors by hand.
"""

from collections.abc import Generator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from broker.link import Link, Respond, failure_of
from p4proto.base import Message
from p4proto.errors import RefusedError
from p4proto.messages.runtime import Failure

T = TypeVar("T")


class Request(NamedTuple):
    to: str
    message: Message
    id: str = ""


Dialogue = Generator[list[Request], list[Any], T]


class Conversation:
    """Drives one dialogue over a link. The first Failure among its answers is its answer too."""

    def __init__(self, link: Link, dialogue: Dialogue[Message], respond: Respond) -> None:
        self._link, self._dialogue, self._respond = link, dialogue, respond
        self._answers: dict[str, Message | None] = {}

    def start(self) -> None:
        self._resume(None)

    def abandon(self) -> None:
        self._end(Failure.of(RefusedError("The turn has ended.")))

    def _resume(self, answers: Any) -> None:
        try:
            requests = self._dialogue.send(answers)
        except StopIteration as end:
            self._end(end.value)
        except Exception as error:
            self._end(failure_of(error))
        else:
            self._answers = {request.id or self._link.fresh_id(): None for request in requests}
            for id, request in zip(list(self._answers), requests, strict=True):
                self._link.ask(request.to, request.message, partial(self._collect, id), id)

    def _collect(self, id: str, answer: Message) -> None:
        self._answers[id] = answer
        if isinstance(answer, Failure):
            self._end(answer)
        elif None not in self._answers.values():
            self._resume(list(self._answers.values()))

    def _end(self, answer: Message) -> None:
        for id in self._answers:
            self._link.forget(id)
        self._respond(answer)
