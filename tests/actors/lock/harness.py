"""A lock actor driven in the test's own thread, and a server that sends what it is told to."""

import json
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from actors.lock.actor import Lock
from broker.link import Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.messages.lock import Generate
from p4proto.paths import Root
from p4proto.task import Endpoint, ModelChoice

WIRE = Path(__file__).parents[2] / "wire"
# Told none, the lock would time the stub itself, and the scheduler's choices would follow the machine's load.
TIMINGS = {"prompt_eval_duration": 1_000_000, "eval_duration": 1_000_000}
PATIENCE_SECONDS = 120


@dataclass
class Page:
    body: str | list[str] = ""
    status: int = 200
    gate: threading.Event | None = None  # not even headers are sent until it is set
    broken: bool = False  # the connection closes in mid-body
    dropped: bool = False  # it closes with no answer at all
    stalls: bool = False  # after the body, nothing more comes


def recorded(name):
    head, _, body = (WIRE / f"{name}.txt").read_text().partition("<<< ")[2].partition("\n")
    return Page(body, int(head[:3]))


def as_json(value, status=200):
    return Page(json.dumps(value), status)


def ollama_stream(*pieces, done="stop", channel="content", **options):
    lines = [{"message": {channel: piece}, "done": False} for piece in pieces]
    if done:
        lines.append({"message": {}, "done": True, "done_reason": done, **TIMINGS})
    return Page([json.dumps(line, ensure_ascii=False) + "\n" for line in lines], **options)


def held():
    return ollama_stream("late", gate=threading.Event())


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict | None
    hung_up: threading.Event = field(default_factory=threading.Event)


class Stub(ThreadingHTTPServer):
    """`pages` answers by path. Chats get `replies` in order, and the last of them from then on."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.replies, self.seen = {}, [ollama_stream("ok")], []
        self.closed = False
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def chats(self):
        return [seen for seen in self.seen if "chat" in seen.path]

    def page_for(self, seen):
        self.seen.append(seen)
        if "chat" in seen.path:
            return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        page = self.pages.get(seen.path, as_json({"error": "not found"}, 404))
        return page(seen.body) if callable(page) else page

    def stop(self):
        self.closed = True
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.path, dict(self.headers), json.loads(body.decode()) if body else None)
        page = self.server.page_for(seen)
        if self.server.closed or page.dropped or (page.gate and not self._wait(page.gate, seen)):
            self.close_connection = True
            return
        data = "".join(page.body).encode()
        length = len(data) + (page.broken or page.stalls)
        self.wfile.write(f"HTTP/1.1 {page.status} X\r\nContent-Length: {length}\r\n\r\n".encode() + data)
        self.close_connection = page.broken or page.stalls
        if page.stalls:
            self._wait(threading.Event(), seen)

    do_POST = do_GET  # noqa: N815

    def _wait(self, gate, seen):
        while not gate.is_set():
            if self.server.closed or select.select([self.connection], [], [], 0.005)[0]:
                seen.hung_up.set()
                return False
        return True


class Bench:
    """One root's lock actor. Its clock moves only when the test says so."""

    def __init__(self, folder, url, clock=None):
        self.url, self.lock_path = url, str(folder / "lease")
        self.time = 0.0
        self.live, self._answers, self._woken = [], {}, threading.Event()
        self.link = Link("lock", 1, self._deliver, clock or (lambda: self.time), self._woken.set)
        Lock(self.link, Root(folder))

    def endpoint(self, api="ollama", **more):
        return Endpoint(**{"api": api, "url": self.url, "lock_path": self.lock_path} | more)

    def request(self, turn_id="a", role="planner", api="ollama", slots=1, **more):
        usual = {
            "server": self.endpoint(api, slots=slots),
            "number": 1,
            "model": ModelChoice(name="smol", context_tokens=2048),
            "messages": [("user", "Say hi")],
            "max_tokens": 64,
        }
        return Generate(turn_id=turn_id, role=role, **usual | more)

    def send(self, message):
        """Returns a function that gives the answer, or None while there is none."""
        id = self.link.fresh_id()
        self.link.receive(Envelope("lock", "test", id, False, message.encode()))
        return lambda: self._answers.get(id)

    def ask(self, message, tick=0.0):
        return self.until(self.send(message), tick)

    def generate(self, tick=0.0, **more):
        return self.ask(self.request(**more), tick).reply

    def until(self, condition, tick=0.0, beside=None):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self._woken.clear()
            for bench in filter(None, (self, beside)):
                bench.advance(tick)
            if value := condition():
                return value
            assert time.monotonic() < deadline, "timed out"
            self._woken.wait(0.002)

    def advance(self, seconds):
        self.time += seconds
        self.link.run_due()

    def said(self, channel):
        return [live.text for live in self.live if live.channel == channel]

    def _deliver(self, envelope):
        message = Message.decode(envelope.body)
        if envelope.is_answer:
            self._answers[envelope.id] = message
        else:
            self.live.append(message)
