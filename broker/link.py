"""An actor's connection to the others: messages arrive at least once, and are served once.

The asking side sends a request again until it is answered. The serving side remembers request ids: a
repeat of one in progress is ignored, and a repeat of a finished one gets the same answer. There is no
socket and no clock in here, so a simulation can drive a Link as the real loop does.
"""

import heapq
import itertools
import logging
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.errors import P4Error
from p4proto.messages.runtime import Done, Failure, PeerUp, Ping

BROKER = "broker"
RESEND_SECONDS = 2.0  # a backstop: a peer that comes back is announced, and is asked again at once
REMEMBERED_ANSWERS = 128
MAX_PEER_DEATHS = 6  # a request that outlives this many of its receivers is taken to be killing them

M = TypeVar("M", bound=Message)
Respond = Callable[[Message], None]

log = logging.getLogger(__name__)


@dataclass
class _Question:
    envelope: Envelope
    on_answer: Callable[[Any], object]
    sent: float
    receivers: set[int] = field(default_factory=set)


def failure_of(error: Exception) -> Failure:
    """Call it while handling the error: one that nobody foresaw leaves its traceback in the runtime's log."""
    if not isinstance(error, P4Error | OSError):
        log.exception("a request could not be served")
    return Failure.of(error)


class Link:
    """Only `post` may be called from another thread."""

    def __init__(
        self,
        name: str,
        pid: int,
        send: Callable[[Envelope], None],
        now: Callable[[], float],
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        self.name, self.pid, self.now = name, pid, now
        self._send, self._wake = send, wake
        self._handlers: dict[type[Message], Callable[[Any, Respond], None]] = {}
        self._questions: dict[str, _Question] = {}
        self._serving: dict[str, str] = {}  # who asked last, by request id
        self._answers: OrderedDict[str, bytes] = OrderedDict()
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._posted: deque[Callable[[], None]] = deque()
        self._numbers = itertools.count()
        self._started = now()
        self.serve(Ping, lambda _, respond: respond(Done()))
        self.listen(PeerUp, self._on_peer_up)
        self.every(RESEND_SECONDS / 2, self._resend_overdue)

    def serve(self, kind: type[M], handler: Callable[[M, Respond], None]) -> None:
        """The handler responds once, now or later. If it raises, the answer is a Failure."""
        self._handlers[kind] = handler

    def listen(self, kind: type[M], handler: Callable[[M], None]) -> None:
        self.serve(kind, lambda message, _: handler(message))

    def tell(self, to: str, message: Message) -> None:
        """Sends a message that may be lost."""
        self._send(Envelope(to, self.name, "", False, message.encode()))

    def ask(
        self, to: str, message: Message, on_answer: Callable[[Any], object] = lambda _: None, id: str = ""
    ) -> str:
        """Sends a request until it is answered. Give an id that a successor would give too, if one might."""
        id = id or self.fresh_id()
        envelope = Envelope(to, self.name, id, False, message.encode())
        self._questions[id] = _Question(envelope, on_answer, self.now())
        self._send(envelope)
        return id

    def fresh_id(self) -> str:
        return f"{self.name}/{self.pid}/{self._started:.3f}/{next(self._numbers)}"

    def forget(self, id: str) -> None:
        self._questions.pop(id, None)

    def after(self, seconds: float, callback: Callable[[], object]) -> None:
        heapq.heappush(self._timers, (self.now() + seconds, next(self._numbers), callback))

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        def repeat() -> None:
            self.after(seconds, repeat)
            callback()

        self.after(seconds, repeat)

    def post(self, callback: Callable[[], None]) -> None:
        """Has the actor's own thread make this call."""
        self._posted.append(callback)
        self._wake()

    def run_due(self) -> float:
        """Makes the posted and timed calls that are due, and returns the seconds until the next."""
        while self._posted:
            self._posted.popleft()()
        now = self.now()
        while self._timers[0][0] <= now:
            heapq.heappop(self._timers)[2]()
        return max(0.0, self._timers[0][0] - self.now())

    def receive(self, envelope: Envelope) -> None:
        if envelope.is_answer:
            if question := self._questions.pop(envelope.id, None):
                question.on_answer(Message.decode(envelope.body))
        elif envelope.id in self._answers:
            self._send(Envelope(envelope.sender, self.name, envelope.id, True, self._answers[envelope.id]))
        elif envelope.id in self._serving:
            self._serving[envelope.id] = envelope.sender
        else:
            self._dispatch(envelope)

    def _dispatch(self, envelope: Envelope) -> None:
        id = envelope.id
        if id:
            self._serving[id] = envelope.sender
        try:
            message = Message.decode(envelope.body)
            self._handlers[type(message)](message, lambda answer: self._answer(id, answer))
        except Exception as error:
            self._answer(id, failure_of(error))

    def _answer(self, id: str, answer: Message) -> None:
        if asker := self._serving.pop(id, None):
            body = answer.encode()
            if not isinstance(answer, Failure):  # a cause can pass, so a repeat is tried afresh
                self._answers[id] = body
                if len(self._answers) > REMEMBERED_ANSWERS:
                    self._answers.popitem(last=False)
            self._send(Envelope(asker, self.name, id, True, body))

    def _on_peer_up(self, peer: PeerUp) -> None:
        for id, question in list(self._questions.items()):
            if question.envelope.to == peer.name != BROKER:
                question.receivers.add(peer.pid)
            if len(question.receivers) >= MAX_PEER_DEATHS:
                self.forget(id)
                question.on_answer(Failure(error="P4Error", text=f"{peer.name} kept dying on this work."))
            elif peer.name in (BROKER, question.envelope.to):
                self._resend(question)

    def _resend_overdue(self) -> None:
        for question in list(self._questions.values()):
            if self.now() - question.sent >= RESEND_SECONDS:
                self._resend(question)

    def _resend(self, question: _Question) -> None:
        question.sent = self.now()
        self._send(question.envelope)
