"""The ZeroMQ sockets of the broker, an actor and a client."""

from pathlib import Path

import zmq

from p4proto.paths import Root

Socket = zmq.Socket[bytes]
BACKLOG_MESSAGES = 512  # for one peer; more are dropped, and requests among them are sent again


def socket_path(root: Root) -> Path:
    return root.sockets / "broker"


def address(root: Root) -> str:
    return f"ipc://{socket_path(root)}"


def bind_router(root: Root) -> Socket:
    socket = _socket(zmq.ROUTER)
    socket.router_mandatory = 1  # or a message to an absent peer is dropped in silence
    socket.router_handover = 1  # or a peer that reconnects is not heard
    socket.bind(address(root))
    return socket


def connect_actor(root: Root, name: str, pid: int) -> Socket:
    socket = _socket(zmq.DEALER)
    socket.probe_router = 1  # an empty message on connecting tells the broker who is there
    socket.immediate = 1  # or that is sent to the first broker only, and not to its successor
    return _connect(socket, root, f"{name}@{pid}")


def connect_client(root: Root, name: str) -> Socket:
    return _connect(_socket(zmq.DEALER), root, name)


def _connect(socket: Socket, root: Root, identity: str) -> Socket:
    socket.identity = identity.encode()
    socket.reconnect_ivl = 5
    socket.reconnect_ivl_max = 200
    socket.connect(address(root))
    return socket


def _socket(kind: int) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0  # or exit waits for ever on an unsent message
    socket.sndhwm = BACKLOG_MESSAGES
    return socket
