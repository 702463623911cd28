"""Following a turn: its steps as lines that stay, and what it is doing now as a line that moves."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from actors.cli.activity import Activity
from actors.cli.call import Call
from actors.cli.narration import narrate
from actors.cli.text import Line, line
from broker import summary
from p4proto.codec import Record

if TYPE_CHECKING:
    from broker.client import Client

BELL_SECONDS = 10  # after a wait this long, the user has probably looked away
REDRAW_SECONDS = 0.05
QUIET_SECONDS = 5  # a shorter wait is not worth a line in a pipe
CANCEL_SECONDS = 10


class Watch:
    """A turn as a follower knows it."""

    def __init__(self, turn: Record) -> None:
        self.turn = turn
        self.activity = Activity(time.time())
        self._told_since = 0.0

    def updates(self, client: "Client", with_waits: bool = False) -> Iterator[list[Line]]:
        """Yields the lines to add, often none, each time that anything happens and twice a second.

        `with_waits` is for a screen that has no live line.
        """
        for news in client.follow(self.turn):
            if "type" not in news:
                self.activity.hear(news, time.time())
                yield self._long_wait() if with_waits else []
            else:
                self.turn = summary.advance(self.turn, news)
                self.activity.see(news)
                yield list(narrate(news))

    def _long_wait(self) -> list[Line]:
        """Not asked after an event: in a log that is read late, every wait would look long."""
        since = self.activity.since
        if since == self._told_since or time.time() - since < QUIET_SECONDS:
            return []
        self._told_since = since
        return [line("… ", self.activity.cause)]


def follow(call: Call, client: "Client", turn: Record) -> Record:
    """Shows the turn on stderr until it ends, and returns it as it then is."""
    watched = Watch(turn)
    screen, activity = call.err, watched.activity
    started, drawn = time.monotonic(), 0.0
    try:
        for lines in watched.updates(client, with_waits=not screen.styled):
            screen.show(*lines)
            if screen.styled and (lines or time.monotonic() - drawn >= REDRAW_SECONDS):
                screen.show_live(activity.status(time.time(), screen.columns or 80, screen.unicode))
                drawn = time.monotonic()
    finally:
        screen.show_live(None)
    if time.monotonic() - started >= BELL_SECONDS:
        screen.ring()
    return watched.turn


def await_end(client: "Client", turn: Record) -> Record:
    """Waits in silence for a cancelled turn to end, but not for ever."""
    watched, deadline = Watch(turn), time.monotonic() + CANCEL_SECONDS
    for _ in watched.updates(client):
        if time.monotonic() > deadline:
            break
    return watched.turn
