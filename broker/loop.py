"""The loop in which every actor lives: one blocking poll over its socket, its threads and its lifeline."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress

import zmq

from broker.link import Link
from broker.seat import Seat
from broker.sockets import Socket, connect_actor
from p4proto.codec import Envelope, seal, unseal


class Loop:
    def __init__(self, seat: Seat, socket: Socket, send: Callable[[Envelope], None]) -> None:
        self._seat, self._socket = seat, socket
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_writer, False)
        self.link = Link(seat.name, os.getpid(), send, time.monotonic, self._wake)

    def run(self, on_frames: Callable[[list[bytes]], None]) -> None:
        """Returns when the supervisor has gone."""
        poller = zmq.Poller()
        for source in (self._socket, self._wake_reader, self._seat.lifeline):
            poller.register(source, zmq.POLLIN)
        while True:
            self._seat.beat()
            ready = dict(poller.poll(math.ceil(self.link.run_due() * 1000)))
            if self._seat.lifeline in ready:
                return
            if self._wake_reader in ready:
                os.read(self._wake_reader, 4096)
            if self._socket in ready:
                on_frames(self._socket.recv_multipart())

    def _wake(self) -> None:
        with suppress(BlockingIOError):  # full, so the loop will wake anyway
            os.write(self._wake_writer, b".")


def run_actor(seat: Seat, attach: Callable[[Link], object]) -> None:
    """Connects to the broker, lets `attach` register the actor's handlers, and serves them."""
    socket = connect_actor(seat.root, seat.name, os.getpid())

    def send(envelope: Envelope) -> None:
        with suppress(zmq.Again):
            socket.send(seal(envelope), zmq.NOBLOCK)

    loop = Loop(seat, socket, send)
    attach(loop.link)
    loop.run(lambda frames: loop.link.receive(unseal(frames[0])))
