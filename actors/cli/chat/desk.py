"""A conversation's slow work, off the thread that reads keys.

One thread takes what the user does strictly in order, so a steer or a Ctrl-C cannot overtake the message
before it. Another follows the turn.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from actors.cli import markdown
from actors.cli.call import Call
from actors.cli.chat.conversation import Conversation, is_command
from actors.cli.following import BELL_SECONDS, Watch
from actors.cli.request import SUBMIT_SECONDS
from actors.cli.text import Line, line
from p4proto.errors import P4Error, RefusedError


class Desk:
    def __init__(self, call: Call, conversation: Conversation, show: Callable[[list[Line]], None]) -> None:
        """`show` is called from any thread, with no lines when only the live part has changed."""
        self._call, self._conversation, self._show = call, conversation, show
        self._worker = ThreadPoolExecutor(1)
        self._follower: threading.Thread | None = None
        self._latest = self._worker.submit(self._attempt, lambda: call.connect().close())  # while they type
        self.watched: Watch | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self.watched) or not self._latest.done()

    def take(self, text: str) -> None:
        self._later(lambda: self._obey(text) if is_command(text) else self._say(text))

    def stop_turn(self) -> None:
        self._later(self._cancel)

    def close(self) -> None:
        """Lets what was typed take effect, so that `watched` tells whether a turn goes on."""
        self._worker.shutdown()

    def _later(self, work: Callable[[], None]) -> None:
        self._latest = self._worker.submit(self._attempt, work)
        self._latest.add_done_callback(lambda _: self._show([]))

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # in a thread, nobody else would tell the user
            words = str(error) if isinstance(error, P4Error) else f"{type(error).__name__}: {error}"
            self._show([line(("red", "✗ "), words)])

    def _obey(self, text: str) -> None:
        if self.watched and text.split()[0] in ("/apply", "/undo", "/new"):
            raise RefusedError("A turn is running. Let it end, or stop it with Ctrl-C.")
        self._show(self._conversation.obey(text))

    def _say(self, text: str) -> None:
        with closing(self._call.connect()) as client:
            if watched := self.watched:
                with suppress(RefusedError):  # the turn has just ended, so this starts the next
                    return client.steer(watched.turn["turn_id"], text)
            if self._follower:
                self._follower.join()
            accepted = client.submit(patience=SUBMIT_SECONDS, text=text, **self._conversation.fields)
        self.watched = watched = Watch(accepted["turn"])
        self._follower = threading.Thread(
            target=self._attempt, args=[lambda: self._follow(watched)], daemon=True
        )
        return self._follower.start()

    def _cancel(self) -> None:
        if watched := self.watched:
            with closing(self._call.connect()) as client:
                client.cancel(watched.turn["turn_id"])

    def _follow(self, watched: Watch) -> None:
        started = time.monotonic()
        try:
            with closing(self._call.connect()) as client:
                for lines in watched.updates(client):
                    self._show(lines)
        finally:
            self.watched = None
        answer = watched.turn["answer"].rstrip()
        said = [line(), *markdown.styled(answer)] if answer else []
        self._show([*said, *self._conversation.account(watched.turn)])
        if time.monotonic() - started >= BELL_SECONDS:
            self._call.err.ring()
