"""The front door. Whoever gets through it can run commands as the user, so every request comes this way.

The page's address has the token in its query; all that the page loads has it as the first part of the
path, which relative imports inherit. It is never a cookie: browsers send those to every port of a host,
and so to any other program that listens there.
"""

import hmac
import socket

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from actors.dashboard.settings import Settings, bracketed

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._names = {settings.host.lower(), "localhost"}
        if settings.on_all_addresses:
            self._names |= {"127.0.0.1", socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_secured)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._own_hosts(request.scope):
            return PlainTextResponse("That is not this dashboard's address. `p4 dashboard` prints it.\n", 403)
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("The dashboard takes requests from its own page only.\n", 403)
        token = request.scope["path"][1:].partition("/")[0] or request.query_params.get("token", "")
        if not hmac.compare_digest(token.encode(errors="replace"), self._settings.token.encode()):
            return PlainTextResponse("The token is missing or old. `p4 dashboard` prints the address.\n", 401)
        return None

    def _own_hosts(self, scope: Scope) -> set[str]:
        reached_at, _ = scope["server"]
        names = {bracketed(name) for name in (*self._names, reached_at)}
        port = self._settings.port
        return {f"{name}:{port}" for name in names} | (names if port == 80 else set())
