"""The one HTTP client, and calls on it that another thread can cut off."""
# ruff: noqa: E402

import json
import logging
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

# Otherwise httpx loads its command line, and with it click, rich and pygments: half of its import time.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpcore
import httpx

from p4proto import __version__

CONNECT_SECONDS = 3.0
# Notice within about a minute that a peer has vanished, as one does while a laptop sleeps.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), value)
    for name, value in {"TCP_KEEPIDLE": 20, "TCP_KEEPALIVE": 20, "TCP_KEEPINTVL": 5}.items()
    if hasattr(socket, name)
]

NetworkError = (httpx.HTTPError, httpx.InvalidURL, UnicodeError)  # the last is from a bad host name
Silence = httpx.ReadTimeout
Response = httpx.Response

_current_call: ContextVar["Call"] = ContextVar("call")
logging.getLogger("httpx").setLevel(logging.WARNING)


def new_client() -> httpx.Client:
    return httpx.Client(transport=_Transport(), trust_env=False, headers={"User-Agent": f"p4/{__version__}"})


class Call:
    """One thread's requests to one server. Any thread may `cut` them."""

    def __init__(self, client: httpx.Client, url: str, api_key: str | None) -> None:
        self.url, self.api_key = url, api_key
        self.is_cut = False
        self.dialled = False  # the latest request made a connection of its own
        self._client = client
        self._socket: socket.socket | None = None
        self._guard = threading.Lock()

    @contextmanager
    def open(
        self, path: str, body: object, silence: float, headers: dict[str, str] | None = None
    ) -> Iterator[Response]:
        """A POST, or a GET if there is no body."""
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **(headers or {})}
        if key := self.api_key:
            headers["Authorization"] = key if key.startswith("Basic ") else f"Bearer {key}"
        # Lone surrogates are replaced, since llama-server refuses even their JSON escapes.
        content = None if body is None else json.dumps(body, ensure_ascii=False).encode("utf-8", "replace")
        method, timeout = "POST" if content else "GET", httpx.Timeout(silence, connect=CONNECT_SECONDS)
        request = self._client.build_request(
            method, self.url + path, content=content, headers=headers, timeout=timeout
        )
        _current_call.set(self)
        try:
            with closing(self._send(request)) as response:
                yield response
        finally:
            self.attach(None)

    def _send(self, request: httpx.Request) -> Response:
        """llama-server offers to keep a connection, then hangs up just after each stream. So a kept
        connection that dies unanswered is no fault of the server's, and the next is tried at once."""
        while True:
            self.dialled = False
            try:
                return self._client.send(request, stream=True)
            except (httpx.RemoteProtocolError, httpx.ReadError):
                if self.dialled or self.is_cut:
                    raise

    def cut(self) -> None:
        with self._guard:
            self.is_cut = True
            self._hang_up()

    def attach(self, connection: socket.socket | None) -> None:
        with self._guard:
            self._socket = connection
            if self.is_cut:
                self._hang_up()

    def _hang_up(self) -> None:
        if self._socket:
            with suppress(OSError):  # unlike close, shutdown wakes the thread that is reading
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


# httpx shows a request's socket only with the response's headers, and a server sends none while it reads
# the prompt. These three classes hand the socket to the call as soon as it is written to.


class _Stream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        _current_call.get().attach(self._stream.get_extra_info("socket"))
        self._stream.write(buffer, timeout)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, timeout)

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        return _Stream(self._stream.start_tls(ssl_context, server_hostname, timeout))

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _Backend(httpcore.SyncBackend):
    def connect_tcp(self, *address: Any, **options: Any) -> httpcore.NetworkStream:
        _current_call.get().dialled = True
        return _Stream(super().connect_tcp(*address, **options))


class _Transport(httpx.HTTPTransport):
    def __init__(self) -> None:
        # Given no TLS context, the pool builds one only for an https connection. It is most of what a
        # default client costs. llama-server and vLLM close an idle connection after five seconds.
        self._pool = httpcore.ConnectionPool(
            max_connections=None, keepalive_expiry=4, network_backend=_Backend(), socket_options=_KEEP_ALIVE
        )
