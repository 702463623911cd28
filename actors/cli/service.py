"""Starting and stopping the runtime by hand, or under a service manager."""

import os
import sys
import time

from actors.cli.call import PYTHON, Call
from actors.cli.status import runtime_lines
from actors.cli.text import line
from actors.common.plural import count
from broker import presence
from p4proto.errors import UnavailableError, UsageError
from p4proto.paths import Root

READY_SECONDS = 30


def up(call: Call) -> None:
    client = call.connect(call.args.workers)
    client.ask("broker", "Stay", patience=READY_SECONDS)
    for actor in (presence.running(call.root) or {"actors": []})["actors"][1:]:
        client.ask(actor["name"], "Ping", patience=READY_SECONDS)
    if not (roster := presence.running(call.root)):
        raise UnavailableError(f"The runtime stopped as it started. See {call.root.runtime_log}.")
    call.answer({"running": True, **roster}, runtime_lines(roster))


def down(call: Call) -> None:
    stopped = presence.stop(call.root)
    waiting = presence.count_open_turns(call.root)
    words = "P4 has stopped." if stopped else "P4 was not running."
    words += f" {count(waiting, 'open turn')} will resume at its next start." if waiting else ""
    call.answer({"running": False, "stopped": stopped, "open_turns": waiting}, [line(words)])


def worker(call: Call) -> None:
    root, workers = call.root, call.args.workers
    if not (sys.flags.ignore_environment and sys.flags.safe_path):  # see PYTHON
        options = [*(["--workers", str(workers)] if workers else []), *["--json"] * call.args.json]
        os.execv(PYTHON[0], [*PYTHON, "-m", "actors.cli.main", "--root", str(root.path), "worker", *options])
    from actors.cli.runtime import serve
    from p4proto.config import load_config

    def announce() -> None:
        roster = presence.read_roster(root)
        if roster:
            call.answer({"running": True, **roster}, runtime_lines(roster))

    load_config(root.config)  # a bad config must not cost the user the runtime that they have
    os.chdir("/")
    serve(root, _take_over(root), workers, stay=True, on_started=announce)


def _take_over(root: Root) -> int:
    root.create()
    deadline = time.monotonic() + READY_SECONDS
    while (lock := presence.try_lock(root)) is None:
        if time.monotonic() > deadline or (presence.running(root) and not presence.is_idle(root)):
            raise UsageError("A runtime is at work in this root. Run `p4 down` first: its open turns resume.")
        presence.stop(root)
    presence.clear_roster(root)
    return lock
