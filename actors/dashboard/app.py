"""The routes, and the turning of HTTP into calls and back."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from actors.dashboard.api import AboutTurn, Api, Form, Glance, Goal, NewTurn, Search, Steer, WhichPrompt
from actors.dashboard.feed import Feed
from actors.dashboard.guard import Guard
from actors.dashboard.news import News
from actors.dashboard.settings import Settings
from actors.dashboard.transcript import Transcript
from p4proto.codec import Record, json_line
from p4proto.errors import P4Error, UsageError
from p4proto.paths import Root

STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 1 << 20

F = TypeVar("F", bound=Form)


class Following(Glance):
    after: int = 0


def make_app(root: Root, settings: Settings) -> ASGIApp:
    api, news = Api(root, settings), News(root)
    page = (STATIC / "index.html").read_text("utf-8").replace("{token}", settings.token)

    async def show_page(_: Request) -> Response:
        return HTMLResponse(page)

    async def follow(request: Request) -> Response:
        resumed = {"after": last} if (last := request.headers.get("last-event-id")) else {}
        form = _filled(Following, {**request.query_params, **resumed})
        transcript = Transcript(root, form.turn_id, form.after) if form.turn_id else None
        return StreamingResponse(Feed(root, news, transcript).stream(), media_type="text/event-stream")

    calls = [
        Route("/feed", follow),
        _call("GET", "/glance", Glance, api.glance),
        _call("GET", "/runtime", Form, api.runtime),
        _call("GET", "/projects", Form, api.projects),
        _call("POST", "/goal", Goal, api.set_goal),
        _call("GET", "/turns", Search, api.search),
        _call("POST", "/turns", NewTurn, api.start),
        _call("GET", "/turns/{turn_id}/prompt", WhichPrompt, api.prompt),
        _call("GET", "/turns/{turn_id}/diff", AboutTurn, api.diff),
        _call("POST", "/turns/{turn_id}/steer", Steer, api.steer),
        _call("POST", "/turns/{turn_id}/cancel", AboutTurn, api.cancel),
        _call("POST", "/turns/{turn_id}/apply", AboutTurn, api.apply),
        _call("POST", "/turns/{turn_id}/undo", AboutTurn, api.undo),
    ]
    routes = [
        Route("/", show_page),
        Mount(f"/{settings.token}/api", routes=calls),
        Mount(f"/{settings.token}/static", StaticFiles(directory=STATIC)),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={P4Error: _explain}), settings)


def _call(method: str, path: str, kind: type[F], serve: Callable[[F], Record]) -> Route:
    async def endpoint(request: Request) -> Response:
        given = await _body(request) if method == "POST" else request.query_params
        return _json(await asyncio.to_thread(serve, _filled(kind, {**given, **request.path_params})))

    return Route(path, endpoint, methods=[method])


async def _body(request: Request) -> Record:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise UsageError(f"That is over {MAX_BODY_BYTES >> 20} MB. Put long text in a file, and name it.")
    try:
        return {**json.loads(body or b"{}")}
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError("The request's body must be a JSON object.") from error


def _filled(kind: type[F], fields: Record) -> F:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"Bad value for {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from error


async def _explain(_: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 400 if isinstance(error, UsageError) else 409)


def _json(record: Record, status: int = 200) -> Response:
    return Response(json_line(record), status, media_type="application/json")
