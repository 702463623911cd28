"""`p4 dashboard`: starts the dashboard actor and prints its address."""

import errno
import ipaddress
import os
import secrets
import socket
import time
from contextlib import suppress

from actors.cli.call import Call
from actors.cli.text import line
from broker import presence
from p4proto.codec import Record
from p4proto.errors import UnavailableError, UsageError

HOST, PORT = "127.0.0.1", 8899
START_SECONDS = 20


def dashboard(call: Call) -> None:
    place = _current(call)
    earlier = place["settings"] if place else {}
    environments = earlier.get("environments", {}) | {call.project: dict(os.environ)}
    settings = _address(call, earlier) | {"project": call.project, "environments": environments}
    if not place or settings != earlier:
        place = _start(call, settings)
    if not _is_loopback(place["host"]):
        warning = (
            f"{place['host']} can be reached from other machines, over plain HTTP, and whoever has this "
            "address can run commands as you. An SSH tunnel to the default host is safer."
        )
        call.err.show(line(("yellow", "! "), warning))
    call.answer({key: place[key] for key in ("url", "host", "port")}, [line(place["url"], overflow="leave")])


def _current(call: Call) -> Record | None:
    roster = presence.running(call.root)
    if roster and any(actor["role"] == "dashboard" for actor in roster["actors"]):
        client = call.connect()
        if presence.running(call.root) == roster:  # not replaced by a runtime of this version
            with suppress(UsageError):  # it is there, but could not listen
                return client.ask("dashboard", "Locate", START_SECONDS)
    return None


def _address(call: Call, earlier: Record) -> Record:
    """The running dashboard's, so that open pages go on working, unless another is asked for."""
    host, port = call.args.host and call.args.host.strip("[]"), call.args.port
    if earlier and host in (None, earlier["host"]) and port in (None, 0, earlier["port"]):
        return {key: earlier[key] for key in ("host", "port", "token")}
    host, port = host or HOST, PORT if port is None else port
    if port != earlier.get("port"):  # else it is the dashboard itself that has the port
        port = _free_port(host, port)
    return {"host": host, "port": port, "token": secrets.token_urlsafe(24)}


def _start(call: Call, settings: Record) -> Record:
    client, deadline = call.connect(), time.monotonic() + START_SECONDS
    earlier = _pids(call)
    client.ask("broker", "Spawn", START_SECONDS, name="dashboard", settings=settings)
    while time.monotonic() < deadline:
        if _pids(call) - earlier:  # until then, an answer would be the earlier dashboard's
            place = client.ask("dashboard", "Locate", START_SECONDS)
            if (place["host"], place["port"]) == (settings["host"], settings["port"]):
                return place
        time.sleep(0.01)
    raise UnavailableError(f"The dashboard did not start. See {call.root.runtime_log}.")


def _pids(call: Call) -> set[int]:
    actors = (presence.running(call.root) or {}).get("actors", [])
    return {actor["pid"] for actor in actors if actor["role"] == "dashboard"}


def _free_port(host: str, port: int) -> int:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as listener:
            return int(listener.getsockname()[1])
    except (OSError, TypeError) as error:  # TypeError: the name cannot be encoded
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            cause = "is in use by another program" if code == errno.EADDRINUSE else "is for root alone"
            raise UsageError(f"Port {port} {cause}. Give another --port; 0 picks a free one.") from error
        raise UsageError(f"{host} is not an address of this machine. Give another --host.") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
