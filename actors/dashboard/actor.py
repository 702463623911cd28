"""The dashboard's process. The actor's loop keeps the main thread, and the web server gets another."""

import asyncio
import logging
import socket
import threading

import uvicorn

from actors.dashboard.app import make_app
from actors.dashboard.settings import Settings
from broker.link import Link, Respond
from broker.loop import run_actor
from broker.seat import Seat
from p4proto.errors import UsageError
from p4proto.messages.dashboard import Locate, Located
from p4proto.paths import Root

log = logging.getLogger(__name__)


def run_dashboard(seat: Seat) -> None:
    run_actor(seat, lambda link: Dashboard(link, seat.root, Settings.model_validate(seat.settings)))


class Dashboard:
    def __init__(self, link: Link, root: Root, settings: Settings) -> None:
        self._link, self._root, self._settings = link, root, settings
        self._listening = False
        link.serve(Locate, self._locate)
        try:
            self._listen()
        except UsageError as error:  # stay, so that the next Locate can try again or say why not
            log.warning("%s", error)

    def _locate(self, _: Locate, respond: Respond) -> None:
        if not self._listening:
            self._listen()
        settings = self._settings
        respond(
            Located(host=settings.host, port=settings.port, url=settings.url, settings=settings.model_dump())
        )

    def _listen(self) -> None:
        host, port = self._settings.host, self._settings.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise UsageError(
                f"The dashboard cannot listen on {host}, port {port}: {error.strerror}. "
                "Choose another --host or --port; --port 0 picks a free one."
            ) from error
        # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._serve, args=(listener,), name="web", daemon=True).start()
        self._listening = True

    def _serve(self, listener: socket.socket) -> None:
        try:
            config = uvicorn.Config(
                make_app(self._root, self._settings),
                loop="asyncio",
                http="h11",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,  # every path holds the token
                proxy_headers=False,
                server_header=False,
                date_header=False,
            )
            _RestingServer(config).run([listener])
        finally:
            self._link.post(_end_process)


class _RestingServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second to look for a reason to stop. This one is killed."""
        await asyncio.Event().wait()


def _end_process() -> None:
    raise SystemExit("the web server has stopped")
