"""Hears the broker's news for all open pages, and stops listening when there is none."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from broker.client import Client
from p4proto.codec import Record
from p4proto.paths import Root

LINGER_SECONDS = 5  # so that a page which reloads still gets the start of the reply that is streaming
MAX_DRAFTS = 256


def connect(root: Root) -> closing[Client]:
    # The dashboard dies with the runtime, so there is never one to revive.
    return closing(Client(root, revive=lambda: None))


@dataclass
class Draft:
    """A reply that is on its way."""

    role: str
    number: int
    waiting: str = ""
    pieces: list[tuple[str, str]] = field(default_factory=list)  # each with its channel


@dataclass(eq=False)
class Listener:
    turn_id: str | None
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    any_log_grew: bool = True
    own_log_grew: bool = True


class News:
    """Lives on the event loop. Its thread only passes messages there."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self.drafts: dict[str, Draft] = {}  # each turn's latest
        self._listeners: set[Listener] = set()
        self._last_wanted = 0.0
        self._stop: threading.Event | None = None  # the running thread's

    @contextmanager
    def listen(self, turn_id: str | None) -> Iterator[Listener]:
        self._listeners.add(listener := Listener(turn_id))
        if not self._stop:
            self._stop = threading.Event()
            arguments = asyncio.get_running_loop(), self._stop
            threading.Thread(target=self._relay, args=arguments, name="news", daemon=True).start()
        try:
            yield listener
        finally:
            self._listeners.remove(listener)
            self._last_wanted = time.monotonic()

    def take(self, message: Record) -> None:
        match message:
            case {"kind": "Grew", "turn_id": turn_id}:
                for listener in self._listeners:
                    listener.any_log_grew = True
                    listener.own_log_grew |= listener.turn_id == turn_id
                    listener.woken.set()
            case {"kind": "Live", "role": "planner" | "judge", "turn_id": turn_id}:
                self._extend_draft(message)
                for listener in self._listeners:
                    if listener.turn_id == turn_id:
                        listener.woken.set()
        if self._stop and not self._listeners and time.monotonic() - self._last_wanted > LINGER_SECONDS:
            self._stop.set()
            self._stop = None
            self.drafts.clear()

    def _relay(self, loop: asyncio.AbstractEventLoop, stop: threading.Event) -> None:
        with connect(self._root) as client:
            for message in client.news():
                if stop.is_set():
                    return
                loop.call_soon_threadsafe(self.take, message)

    def _extend_draft(self, live: Record) -> None:
        request, is_wait = (live["role"], live["number"]), live["channel"] == "waiting"
        draft = self.drafts.pop(live["turn_id"], None)
        # A wait in the middle of a reply means that the request is sent again, and the reply starts over.
        if is_wait or not draft or (draft.role, draft.number) != request:
            draft = Draft(*request, waiting=live["text"] if is_wait else "")
        if not is_wait:
            draft.pieces.append((live["channel"], live["text"]))
        self.drafts[live["turn_id"]] = draft
        if len(self.drafts) > MAX_DRAFTS:
            del self.drafts[next(iter(self.drafts))]
