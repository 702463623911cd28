"""Tells watchers what one request is writing, or what it is waiting for."""

from collections import deque
from itertools import groupby
from typing import Literal

from actors.lock.attempt import Channel
from broker.link import BROKER, Link
from p4proto.messages.lock import Generate
from p4proto.messages.runtime import Live

FLUSH_SECONDS = 0.05
NOTICEABLE_SECONDS = 0.2


class Narrator:
    """Only `show` may be called from another thread."""

    def __init__(self, link: Link, request: Generate) -> None:
        self._link = link
        self._turn_id, self._role, self._number = request.turn_id, request.role, request.number
        self._muted = request.role == "observer"
        self._pieces: deque[tuple[Channel, str]] = deque()
        self._flush_due = self._notice_due = False
        self._cause = self._told = ""

    def show(self, channel: Channel, piece: str) -> None:
        if self._muted:
            return
        self._pieces.append((channel, piece))
        if not self._flush_due:
            self._flush_due = True
            self._link.post(lambda: self._link.after(FLUSH_SECONDS, self.flush))

    def flush(self) -> None:
        self._flush_due = False
        pieces = [self._pieces.popleft() for _ in range(len(self._pieces))]
        for channel, run in groupby(pieces, key=lambda piece: piece[0]):
            self._cause = self._told = ""
            self._tell(channel, "".join(text for _, text in run))

    def wait(self, cause: str) -> None:
        self._cause = cause
        if cause != self._told and not self._notice_due and not self._muted:
            self._notice_due = True
            self._link.after(NOTICEABLE_SECONDS, self._notice)

    def close(self) -> None:
        self.flush()
        self._muted = True

    def _notice(self) -> None:
        self._notice_due = False
        if self._cause != self._told and not self._pieces:
            self._told = self._cause
            self._tell("waiting", self._cause)

    def _tell(self, channel: Channel | Literal["waiting"], text: str) -> None:
        if not self._muted:
            live = Live(
                turn_id=self._turn_id, channel=channel, text=text, role=self._role, number=self._number
            )
            self._link.tell(BROKER, live)
