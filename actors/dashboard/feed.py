"""The one stream of server-sent events that keeps a page up to date."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from actors.dashboard.board import board
from actors.dashboard.news import Draft, Listener, News
from actors.dashboard.transcript import Transcript
from p4proto.codec import Record, json_line
from p4proto.errors import UsageError
from p4proto.paths import Root

FRAME_SECONDS = 0.04  # news that comes faster than this is sent together
BOARD_SECONDS = 0.25
RECHECK_SECONDS = 3  # the broker's news may be lost, and `p4 clean` sends none
RECONNECT_MILLISECONDS = 700


class Feed:
    def __init__(self, root: Root, news: News, transcript: Transcript | None) -> None:
        self._root, self._news, self._transcript = root, news, transcript
        self._board: Record = {}
        self._board_due = 0.0
        self._draft: Draft | None = None
        self._pieces_sent = 0

    async def stream(self) -> AsyncIterator[bytes]:
        yield b"retry: %d\n\n" % RECONNECT_MILLISECONDS
        with self._news.listen(self._transcript.turn_id if self._transcript else None) as listener:
            recheck = time.monotonic() + RECHECK_SECONDS
            while True:
                listener.woken.clear()
                async for update in self._updates(listener):
                    yield server_sent(update)
                await asyncio.sleep(FRAME_SECONDS)
                due = min(self._board_due, recheck) if listener.any_log_grew else recheck
                with suppress(TimeoutError):
                    async with asyncio.timeout(due - time.monotonic()):
                        await listener.woken.wait()
                if time.monotonic() >= recheck:
                    recheck = time.monotonic() + RECHECK_SECONDS
                    listener.any_log_grew = listener.own_log_grew = True

    async def _updates(self, listener: Listener) -> AsyncIterator[Record]:
        if listener.any_log_grew and (started := time.monotonic()) >= self._board_due:
            listener.any_log_grew = False
            fresh = await asyncio.to_thread(board, self._root)
            # A queue of thousands is slow to list, and gets at most a tenth of the time.
            self._board_due = started + max(BOARD_SECONDS, 10 * (time.monotonic() - started))
            if fresh != self._board:
                self._board = fresh
                yield {"board": fresh}
        while self._transcript and listener.own_log_grew:
            listener.own_log_grew = False
            try:
                update = await asyncio.to_thread(self._transcript.news)
            except UsageError as error:
                self._transcript, update = None, {"missing": str(error)}
            if update:
                yield update
            if not update.get("more"):
                break
            listener.own_log_grew = True
        if live := self._live(self._news.drafts.get(listener.turn_id or "")):
            yield {"live": live}

    def _live(self, draft: Draft | None) -> Record | None:
        """What has been added to the draft, or all of it if it is `fresh`."""
        is_fresh = draft is not self._draft
        if not draft or not (is_fresh or len(draft.pieces) > self._pieces_sent):
            return None
        pieces = draft.pieces[0 if is_fresh else self._pieces_sent :]
        self._draft, self._pieces_sent = draft, len(draft.pieces)
        live = {"fresh": is_fresh, "role": draft.role, "number": draft.number, "waiting": draft.waiting}
        return live | {
            name: "".join(text for channel, text in pieces if channel == name)
            for name in ("thinking", "content")
        }


def server_sent(update: Record) -> bytes:
    """A browser that reconnects sends the last `id` back, and so is told only what it missed."""
    events = update.get("events")
    return (b"id: %d\n" % events[-1]["seq"] if events else b"") + b"data: " + json_line(update) + b"\n"
