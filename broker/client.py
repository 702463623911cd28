"""How a command or a page talks to the runtime. It imports no pydantic, so messages are plain records."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import zmq

from broker import journal, presence
from broker.sockets import connect_client
from p4proto.codec import Envelope, Record, pack, seal, unpack, unseal
from p4proto.errors import UnavailableError, error_named
from p4proto.paths import Root

RETRY_SECONDS = 0.5
PLANNER, EXECUTOR = "planner-1", "executor-1"  # every runtime has these, so they serve the clients


def new_id() -> str:
    return os.urandom(6).hex()


class Client:
    """For one thread. `revive` is called when the runtime seems to be gone; it starts one, or raises."""

    def __init__(self, root: Root, revive: Callable[[], None]) -> None:
        self.root, self._revive = root, revive
        self._name = f"client-{new_id()}"
        self._socket = connect_client(root, self._name)
        self._numbers = itertools.count()

    def close(self) -> None:
        self._socket.close()

    def ask(self, to: str, kind: str, /, patience: float = float("inf"), **fields: object) -> Record:
        """Sends a message of p4proto.messages until it is answered. A Failure is raised as its error."""
        id = f"{self._name}/{next(self._numbers)}"
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            self._send(to, id, kind, fields)
            for envelope in self._arrivals(RETRY_SECONDS):
                if envelope.is_answer and envelope.id == id:
                    answer: Record = unpack(envelope.body)
                    if answer["kind"] == "Failure":
                        raise error_named(answer["error"], answer["text"])
                    return answer
            self._check_runtime()
        raise UnavailableError(f"{to} does not answer. See {self.root.runtime_log}, or try `p4 down`.")

    def submit(self, **request: Any) -> Record:
        """Takes the fields of Submit, and returns those of Accepted."""
        request.setdefault("turn_id", new_id())
        return self.ask(PLANNER, "Submit", **request)

    def steer(self, turn_id: str, text: str) -> None:
        self.ask("broker", "Post", turn_id=turn_id, mail={"id": new_id(), "verb": "steer", "text": text})

    def cancel(self, turn_id: str) -> None:
        self.ask("broker", "Post", turn_id=turn_id, mail={"id": "cancel", "verb": "cancel"})

    def about_changes(self, kind: str, turn: Record) -> Record:
        """Asks for a turn's Diff, Apply or Undo."""
        return self.ask(EXECUTOR, kind, turn_id=turn["turn_id"], project=turn["project"])

    def news(self, turn_id: str | None = None) -> Iterator[Record]:
        """Grew and Live messages for one turn or all, for ever, with a Tick twice a second."""
        while True:
            self._send("broker", "", "Watch", {"client": self._name, "turn_id": turn_id})
            yield {"kind": "Tick"}
            yield from (unpack(each.body) for each in self._arrivals(RETRY_SECONDS) if not each.is_answer)
            self._check_runtime()

    def follow(self, turn: Record) -> Iterator[Record]:
        """A turn's events from its first to its `finish`, with Live and Tick messages among them.

        An event has a `type` and a message has a `kind`. Events are read from the log itself, so none is
        missed, whatever is dropped or restarted. `broker.summary` folds them into the turn as it now is.
        """
        turn_id, position = turn["turn_id"], turn["log_offset"]
        log = self.root.events(turn["session"])
        for message in self.news(turn_id):
            if message["kind"] != "Live":
                for event, span in journal.read(log, position):
                    position = span.stop
                    if event["turn_id"] == turn_id:
                        yield event
                        if event["type"] == "finish":
                            return
            if message["kind"] != "Grew":
                yield message

    def _send(self, to: str, id: str, kind: str, fields: Record) -> None:
        with suppress(zmq.Again):
            self._socket.send(
                seal(Envelope(to, self._name, id, False, pack({"kind": kind, **fields}))), zmq.NOBLOCK
            )

    def _arrivals(self, seconds: float) -> Iterator[Envelope]:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and self._socket.poll(int(left * 1000) + 1):
            yield unseal(self._socket.recv())

    def _check_runtime(self) -> None:
        if not presence.is_locked(self.root):
            self._revive()
