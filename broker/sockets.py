"""ZeroMQ sockets, set up the same way at each end. An actor's identity is `name@pid`; a client's has no @."""

import zmq

from p4proto.paths import Root

Socket = zmq.Socket[bytes]
BACKLOG_MESSAGES = 512  # for one peer; more are dropped, and requests among them are sent again


def address(root: Root) -> str:
    return f"ipc://{root.sockets}/broker"


def bind_router(root: Root) -> Socket:
    socket = _socket(zmq.ROUTER)
    socket.router_mandatory = 1  # or a message to an absent peer is dropped in silence
    socket.router_handover = 1  # or a peer that reconnects is not heard
    socket.bind(address(root))
    return socket


def connect_dealer(root: Root, identity: str) -> Socket:
    socket = _socket(zmq.DEALER)
    socket.identity = identity.encode()
    socket.probe_router = 1  # an empty message on each connection tells the broker who is back
    socket.reconnect_ivl = 5
    socket.reconnect_ivl_max = 200
    socket.connect(address(root))
    return socket


def _socket(kind: int) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0  # or exit waits for ever on an unsent message
    socket.sndhwm = BACKLOG_MESSAGES
    return socket
