"""Runs a peer as P4 runs a command: in the sandbox, with only the project and a scratch home to write in.

Its one way out is a gateway to the model server, which counts its steps and sets its sampling.
"""

import json
import os
import shlex
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from tempfile import TemporaryDirectory
from typing import NamedTuple

from peers import CACHE, Peer

from actors.common.environment import command_environment
from actors.executor import sandbox
from p4proto.codec import Record
from p4proto.errors import P4Error
from p4proto.messages.executor import Site

RELAY, RELAY_PORT = Path(__file__).resolve().with_name("relay.py"), 21435


class Terms(NamedTuple):
    """What is the same for every agent."""

    model: str
    max_steps: int
    max_minutes: float
    context_tokens: int
    output_tokens: int
    sampling: dict[str, float]


class Run(NamedTuple):
    says_done: bool
    reason: str | None  # why it did not
    seconds: float
    exchanges: list[Record]  # each a `request` and the `reply` as it came
    output: str

    @property
    def tool_results(self) -> list[str]:
        """What the peer's tools returned, as the model was last shown it."""
        messages = self.exchanges[-1]["request"]["messages"] if self.exchanges else []
        return [str(message["content"]) for message in messages if message["role"] == "tool"]


class Gateway(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: Path, host: str, terms: Terms, on_step_limit: Callable[[], None]) -> None:
        super().__init__(str(path), _Handler)
        self.host, self.terms, self.on_step_limit = host, terms, on_step_limit
        self.exchanges: list[Record] = []
        self.upstreams: list[HTTPConnection] = []
        self.faults: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        """Hangs up on the server too, or it would go on with a reply in the next run's time."""
        self.shutdown()
        self.server_close()
        for open_socket in filter(None, (upstream.sock for upstream in self.upstreams)):
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: Gateway

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        gateway, terms = self.server, self.server.terms
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= terms.sampling | {"max_tokens": terms.output_tokens}
        gateway.exchanges.append(exchange := {"request": request, "reply": ""})
        if len(gateway.exchanges) > terms.max_steps:
            gateway.on_step_limit()
            return
        gateway.upstreams.append(upstream := HTTPConnection(gateway.host))
        try:
            with closing(upstream):
                upstream.request("POST", "/v1/chat/completions", json.dumps(request), _JSON)
                response = upstream.getresponse()
                self.send_response(response.status)
                self.send_header("Content-Type", response.headers["Content-Type"])
                self.end_headers()
                while data := response.read1():
                    exchange["reply"] += data.decode(errors="replace")
                    self.wfile.write(data)
        except ConnectionRefusedError:
            gateway.faults.append(f"Nothing answers at {gateway.host}.")
        except Exception as error:  # one side hung up, as both do at the end of a run
            exchange["error"] = repr(error)


_JSON = {"Content-Type": "application/json"}


def run(peer: Peer, task: str, project: Path, host: str, terms: Terms, hide: list[str]) -> Run:
    """`host` is the model server's HOST:PORT."""
    search_path = os.environ.get("PATH", os.defpath)
    if sandbox.choose_confinement(search_path, sandbox=True, in_place=False).confinement != "bubblewrap":
        raise P4Error("The peers can write anywhere, so they run only under bubblewrap. Install it.")
    with TemporaryDirectory(prefix="p4-peer-") as folder:
        home, root, door = (Path(folder, name).resolve() for name in ("home", "root", "gateway"))
        for each in (home, root / "scratch"):
            each.mkdir(parents=True)
        launch = peer.launch(
            f"http://127.0.0.1:{RELAY_PORT}/v1", terms.model, task, home, terms.context_tokens
        )
        relay = [sys.executable, "-I", str(RELAY), str(RELAY_PORT), str(door)]
        # The sandbox has its own /tmp, and shows of the real one only what the environment names.
        needed = {"P4_NEEDED": os.pathsep.join(map(str, (sys.prefix, RELAY, CACHE)))}
        site = Site(
            turn_id="peer",
            project=str(project),
            hide=hide,
            writable=[str(home), str(door)],
            environment=command_environment(os.environ, ()) | launch.environment | needed,
        )
        layout, stop = sandbox.Layout(root, project, root / "scratch"), sandbox.Stop()
        command = f"{shlex.join(relay)} && {shlex.join(launch.arguments)}"
        with closing(Gateway(door, host, terms, stop.set)) as gateway:
            ended = sandbox.run(command, site, layout, terms.max_minutes * 60, stop)
        if gateway.faults or not (gateway.exchanges or ended.timed_out):  # that says nothing about the peer
            raise P4Error(f"{peer.name} did not reach the model. {(*gateway.faults, ended.output)[0]}")
        reason = "step_limit" if stop.is_set() else "time_limit" if ended.timed_out else None
        says_done = reason is None and peer.says_done(ended.exit_code, home)
        reason = None if says_done else reason or "gave_up"
        return Run(says_done, reason, ended.seconds, gateway.exchanges, ended.output)
