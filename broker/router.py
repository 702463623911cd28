"""The broker's process: passes envelopes between actors and clients, and serves those addressed to it."""

import logging
import time
from collections import defaultdict, deque

import zmq

from broker.core import Broker
from broker.link import BROKER, Respond
from broker.loop import Loop
from broker.seat import Seat
from broker.sockets import bind_router, socket_path
from p4proto.codec import Envelope, seal, unseal
from p4proto.messages.runtime import Done, PeerUp, Spawn, Stay

CLIENT_PREFIX = "client-"
IDLE_SECONDS = 600
HELD_MESSAGES = 32  # for each actor that is not connected yet

log = logging.getLogger(__name__)


class Router:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._socket = bind_router(seat.root)
        self._identities: dict[str, bytes] = {}  # of actors, by name
        self._held: defaultdict[str, deque[bytes]] = defaultdict(lambda: deque(maxlen=HELD_MESSAGES))
        self._loop = Loop(seat, self._socket, lambda envelope: self._forward(envelope.to, seal(envelope)))
        self._link = link = self._loop.link
        self._broker = Broker(link, seat.root, seat.settings["planners"], time.time)
        self._last_used = link.now()
        link.serve(Spawn, self._spawn)
        link.serve(Stay, self._stay)
        link.every(1, self._leave_if_idle)
        link.every(1, self._leave_if_unreachable)

    def run(self) -> None:
        self._loop.run(self._route)

    def _route(self, frames: list[bytes]) -> None:
        identity, frame = frames[0], frames[-1]
        if not frame:
            self._welcome(identity)
            return
        try:
            envelope: Envelope = unseal(frame)
        except (ValueError, TypeError) as error:
            log.warning("dropped a message from %r: %s", identity, error)
            return
        if envelope.sender.startswith(CLIENT_PREFIX):
            self._last_used = self._link.now()
        if envelope.to == BROKER:
            self._link.receive(envelope)
        else:
            self._forward(envelope.to, frame)

    def _welcome(self, identity: bytes) -> None:
        name, _, pid = identity.decode().partition("@")
        self._identities[name] = identity
        for frame in self._held.pop(name, ()):
            self._forward(name, frame)
        self._link.tell(name, PeerUp(name=BROKER, pid=self._link.pid))
        news = PeerUp(name=name, pid=int(pid))
        self._link.receive(Envelope(BROKER, BROKER, "", False, news.encode()))
        for other in self._identities.keys() - {name}:
            self._link.tell(other, news)

    def _forward(self, to: str, frame: bytes) -> None:
        """Never blocks: a frozen peer must not freeze the broker."""
        try:
            self._socket.send_multipart([self._identities.get(to) or to.encode(), frame], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            if (
                error.errno == zmq.EHOSTUNREACH
                and not to.startswith(CLIENT_PREFIX)
                and to not in self._identities
            ):
                self._held[to].append(frame)

    def _spawn(self, request: Spawn, respond: Respond) -> None:
        self._seat.wish("spawn", name=request.name, settings=request.settings)
        respond(Done())

    def _stay(self, _: Stay, respond: Respond) -> None:
        self._seat.wish("stay")
        respond(Done())

    def _leave_if_idle(self) -> None:
        if len(self._broker.queue):
            self._last_used = self._link.now()
        elif self._link.now() - self._last_used > IDLE_SECONDS:
            self._last_used = self._link.now()
            self._seat.wish("idle")

    def _leave_if_unreachable(self) -> None:
        """A successor binds the path again, once the supervisor has made its folder."""
        path = socket_path(self._seat.root)
        if not path.exists() and path.parent.exists():
            raise SystemExit(f"{path} has been deleted")


def run_broker(seat: Seat) -> None:
    Router(seat).run()
