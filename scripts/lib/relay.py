"""Gives a sandbox with no network one way out: `relay.py PORT SOCKET`, run inside it.

It joins that loopback port to a Unix socket, and goes into the background once it listens.
"""

import os
import socket
import sys
import threading
from contextlib import suppress


def pump(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def main(port: str, path: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)))
    if os.fork():
        return
    while True:
        inner, outer = listener.accept()[0], socket.socket(socket.AF_UNIX)
        outer.connect(path)
        for ends in ((inner, outer), (outer, inner)):
            threading.Thread(target=pump, args=ends).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
